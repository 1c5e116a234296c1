"""Simulated data for the speed benchmarks, and how a call is timed."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

import robirt

DESIGNS = {
    "Likert": {"categories": 5},
    "right/wrong": {"categories": 2},
    "mixed": {"categories": [2, 5]},
    "sparse": {"categories": 5},
    "5 traits": {"categories": 5, "scales": 5, "correlation": 0.4},
}
SPARSE_ANSWERS = 30


@dataclass
class Case:
    """A fifth of the respondents answer the last 30% of the items at random, unless ``clean``."""

    design: str
    n: int
    length: int
    clean: bool = False

    @cached_property
    def items(self):
        return robirt.random_items(self.length, seed=self.length, **DESIGNS[self.design])

    @cached_property
    def survey(self):
        answered = SPARSE_ANSWERS if self.design == "sparse" else None
        behaviours = () if self.clean else "back-random:0.2:0.3"
        return robirt.simulate(self.items, self.n, behaviours=behaviours, answered=answered, seed=1)

    @cached_property
    def data(self):
        """What a user would pass: an array of doubles, or a long frame."""
        return self.survey.to_polars() if self.design == "sparse" else self.survey.to_numpy()

    def categories(self, n):
        """The first rows as the peers take them: integers from 0, with -1 for none."""
        block = self.survey.responses.take(slice(0, n))
        return block.category_matrix().astype(np.int64)


def seconds(call, budget=1.0, warm_up=True):
    """The least time of several calls. Without ``warm_up``, a slow one is timed only once."""
    times = []
    while len(times) <= warm_up or (sum(times[warm_up:]) < budget and len(times) < 30):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_seconds(prepare, case, budget=1.0):
    """A peer's time for the whole case. A long one is scaled up from fewer rows."""
    n = min(case.n, 100)
    while True:
        taken = seconds(prepare(case, n), budget / 4, warm_up=False)
        if n == case.n or taken > budget / 3:
            return taken * case.n / n
        n = min(case.n, int(n * min(10, max(2, budget / taken))))


def duration(value):
    return None if value is None else f"{value:.2f} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def show(rows):
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=250,
        fmt_str_lengths=90,
    ):
        table = pl.DataFrame(list(rows), infer_schema_length=None)
        print(table.select(pl.all().cast(pl.String).fill_null("")), flush=True)
