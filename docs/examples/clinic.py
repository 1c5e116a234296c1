"""Write the files of the clinic's walk: 300 simulated patients at intake and at discharge.

They answer eight items of a bank of 28. Half improve by 12 T points, and the others not at all.
At discharge one in eight ticks without reading. Men score higher on q7 than women who are as ill.
"""

import numpy as np
import polars as pl

import robirt

rng = np.random.default_rng(1)
bank = robirt.ItemTable(
    [
        robirt.Item.from_thresholds(
            f"q{k}", "grm", rng.uniform(2, 3.5), rng.uniform(-0.6, 0.4) + np.arange(4) * 0.7
        )
        for k in range(1, 29)
    ]
)
robirt.write_items(bank, "bank.csv")
form = bank.select(["q2", "q5", "q7", "q11", "q16", "q19", "q23", "q27"])

severity, improved = rng.normal(1.3, 0.7, 300), rng.random(300) < 0.5
intake = robirt.simulate(form, theta=severity, seed=1)
discharge = robirt.simulate(
    form, theta=severity - 1.2 * improved, behaviours="scattered:0.125:1", seed=2
)
is_man = pl.Series(rng.random(300) < 0.5)
sex = pl.when(is_man).then(pl.lit("man")).otherwise(pl.lit("woman"))
visits = []
for name, visit in (("intake", intake), ("discharge", discharge)):
    answers = visit.to_polars().with_columns(q7=(pl.col("q7") + is_man).clip(1, 5), sex=sex)
    answers.write_csv(f"{name}.csv")
    visits.append(answers.with_columns(visit=pl.lit(name)))
pl.concat(visits).write_csv("visits.csv")
pl.DataFrame({"improved": improved, "careless": discharge.aberrant}).write_csv("truth.csv")
