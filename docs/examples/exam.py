"""Write the files of the exam office's walk: two years of a simulated multiple-choice exam.

This year 800 candidates take 50 items, of which the last five are on trial. Some guess rapidly at
the end, some run out of time, some have seen the first 15 items, and a few copy. The draft of the
key has a typing error at q20.
"""

from dataclasses import replace

import numpy as np
import polars as pl

import robirt

items = robirt.random_items(50, categories=2, options=4, seed=1)
behaviours = [
    robirt.RapidGuessing(prevalence=0.08, severity=0.3),
    robirt.Preknowledge(prevalence=0.04, severity=1, items=items.names[:15]),
    robirt.Copying(prevalence=0.005, severity=0.95),
]
exam = robirt.simulate(items, 800, behaviours=behaviours, exclusive=True, times=True)
rng = np.random.default_rng(1)
reached = rng.choice([38, 50], 800, p=[0.05, 0.95])
answers = exam.to_polars().with_columns(
    pl.when(pl.Series((j < reached) & (rng.random(800) > 0.01))).then(name)
    for j, name in enumerate(items.names)
)
answers.with_columns(language=rng.choice(["first", "second"], 800)).write_csv("options.csv")
exam.times_to_polars().write_csv("seconds.csv")

keys = [item.keying.key for item in items]
codebook = pl.DataFrame({"item": items.names, "key": keys, "role": ["item"] * 45 + ["pretest"] * 5})
codebook.write_csv("codebook.csv")
typo = next(option for option in items["q20"].keying.categories if option != keys[19])
codebook.with_columns(key=pl.Series([*keys[:19], typo, *keys[20:]])).write_csv("draft.csv")

# Next year's form repeats 20 items and has 20 new ones. Its candidates are abler by 0.3, and q3
# has leaked.
anchors = list(items.select(items.names[:20]))
anchors[2] = replace(anchors[2], intercepts=(anchors[2].intercepts[0] + 2,))
drawn = robirt.random_items(20, categories=2, options=4, seed=2)
form = robirt.ItemTable([*anchors, *(replace(item, name=f"new_{item.name}") for item in drawn)])
robirt.simulate(form.with_prior((0.3, 1)), 800, seed=3).to_polars().write_csv("next-year.csv")
pl.DataFrame({"item": form.names, "key": [i.keying.key for i in form]}).write_csv("next-key.csv")
