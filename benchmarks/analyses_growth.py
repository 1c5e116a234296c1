"""What ten times the respondents, items, scales or categories cost each task on raw answers."""

from functools import partial

import numpy as np
import polars as pl

import robirt

from cases import duration, seconds, show

# Respondents, items, scales and categories.
BASE = {"respondents": 2000, "items": 30, "scales": 1, "categories": 5}
TASKS = {
    "inspect": lambda s: robirt.inspect(s.answers),
    "score": lambda s: robirt.score(s.answers, scales=s.codebook),
    "score --correlated": lambda s: robirt.score(
        s.answers, scales=s.codebook, correlated=len(s.items.traits) > 1
    ),
    "score --plausible --sums": lambda s: robirt.score(
        s.answers, scales=s.codebook, plausible=10, by="group", sums=True
    ),
    "screen": lambda s: robirt.screen(s.answers, scales=s.codebook),
    "report": lambda s: robirt.report(s.answers, scales=s.codebook).html,
    "estimate": lambda s: robirt.estimate(s.answers, scales=s.codebook, by="group", on="age"),
    "dif": lambda s: robirt.dif(s.answers, scales=s.codebook, by="group"),
    "change": lambda s: robirt.change(s.answers, s.later, scales=s.codebook),
    "items": lambda s: robirt.item_analysis(s.answers, scales=s.codebook),
    "table": lambda s: robirt.table(s.items),
}


class Study:
    """Two groups on two occasions. A tenth lapse, and 30% of the items are reversed."""

    def __init__(self, respondents, items, scales, categories):
        self.items = robirt.random_items(
            items, categories, scales=scales, correlation=0.3, reversed=0.3, seed=items
        )
        draw = partial(robirt.simulate, self.items, behaviours="back-random:0.1:0.4")
        first, rng = draw(respondents, seed=1), np.random.default_rng(1)
        self.answers = first.to_polars().with_columns(
            group=pl.Series(rng.choice(["a", "b"], respondents)),
            age=pl.Series(rng.normal(40, 12, respondents)),
        )
        self.later = draw(theta=first.theta, seed=2).to_polars()
        rows = [(i.name, i.scale or "trait", int(i.keying.reverse)) for i in self.items]
        self.codebook = pl.DataFrame(rows, ["item", "scale", "reverse"], orient="row")


def analyses():
    """From raw answers: the time for 2,000 x 30, and its factor with ten times as many."""
    base = Study(**BASE)
    larger = {name: Study(**BASE | {name: 10 * size}) for name, size in BASE.items()}
    rows = []
    for name, task in TASKS.items():
        usual = seconds(partial(task, base), 0.3)
        factors = {what: seconds(partial(task, own), 0) / usual for what, own in larger.items()}
        rows.append(
            {"task": name, "time": duration(usual)} | {k: f"{v:.1f}" for k, v in factors.items()}
        )
    show(rows)
