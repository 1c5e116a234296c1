"""Awkward data through every kernel. `make bounds` runs this with the indices checked."""

import importlib
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import robirt

SOURCE = Path(robirt.__file__).parent
TABLES = [
    {"n_items": 13, "categories": [2, 5, 7], "scales": 2, "correlation": 0.4, "reversed": 0.3},
    {"n_items": 21, "model": "3pl"},
    {"n_items": 12, "categories": 4, "scales": 3, "cross_loadings": 0.3},
]


def kernels():
    for path in SOURCE.rglob("*.py"):
        module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        for name in re.findall(
            r"^@\w*kernel\b.*\ndef (\w+)", path.read_text("utf-8"), re.MULTILINE
        ):
            yield f"{module}.{name}", getattr(importlib.import_module(module), name)


def awkward_answers(items):
    """With gaps, and with rows that are empty, nearly empty, or at either end."""
    answers = robirt.simulate(items, 257, behaviours="back-random", missing=0.1).to_numpy()
    answers[0], answers[1] = np.nanmin(answers, axis=0), np.nanmax(answers, axis=0)
    answers[2], answers[3, 1:], answers[4, :-1], answers[-1] = np.nan, np.nan, np.nan, np.nan
    return answers


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_every_kernel_runs_on_awkward_data():
    for table in TABLES:
        items = robirt.random_items(**table, seed=1)
        answers = awkward_answers(items)
        for method in ("ml", "wle", "map", "eap", "huber", "bisquare", "mixture"):
            if not (items.has_cross_loadings and method == "wle"):
                robirt.score(answers, items, method=method)
        robirt.score(answers, items, randomized=True).answers()
        robirt.screen(answers, items, statistics="all")

    items = robirt.random_items(**TABLES[0], seed=1)
    robirt.score(awkward_answers(items), items, method="eap", correlated=True)
    robirt.score(awkward_answers(items), items, plausible=2, sums=True)
    scales = {item.name: item.scale for item in items}
    reverse = [item.name for item in items if item.keying.reverse]
    robirt.calibrate(
        pl.DataFrame(awkward_answers(items), list(items.names)),
        scales=scales,
        reverse=reverse,
        correlated=True,
    )
    robirt.table(items)
    robirt.score(awkward_answers(items), items, cut=0.5)
    items = robirt.random_items(25, 2, seed=1)
    sparse = robirt.simulate(items, 300, answered=9, missing=0.1)
    robirt.score(sparse.to_polars(), items).answers()
    timed = robirt.simulate(items, 300, behaviours="rapid-guessing", missing=0.1, times=True)
    robirt.score(timed.to_polars().cast(pl.Float64), items, times=timed.times_to_polars())
    robirt.score(timed.to_polars().cast(pl.String), items, method="ml")
    robirt.score(np.asfortranarray(np.tile(timed.to_numpy(), (120, 1))), items, method="ml")
    robirt.calibrate(timed.to_polars()).to_polars()
    robirt.estimate(timed.to_polars().with_columns(arm=pl.col("id") % 2), by="arm")
    for data in (sparse, timed):
        robirt.score(data.to_polars(), items, method="ml").responses.representative(50)
    robirt.similarity(timed.to_polars(), items, copying=True, alpha=0.5)

    found = dict(kernels())
    assert len(found) > 20
    assert [name for name, kernel in found.items() if not kernel.signatures] == []
