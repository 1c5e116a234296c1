"""Time sum-score tables, item analysis and cut scores beside their peers, in CPU time.

Run ``OPENBLAS_NUM_THREADS=1 RAYON_NUM_THREADS=1 python benchmarks/exam_office.py``.
"""

import time
import warnings
from functools import partial

import mirt
import numpy as np
from mirt.scoring._eapsum import eapsum_table

import robirt

import peers
from cases import duration, show

_R_MODEL = "p <- mirt(x, 1, pars='values'); m <- mirt(x, 1, pars=p, TOL=NaN, verbose=FALSE)"


def cpu_seconds(call):
    """The least of several calls, after one that compiles."""
    call()
    times = []
    while len(times) < 3 or (sum(times) < 0.3 and len(times) < 100):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def row(feature, design, ours, python, r):
    ours, python = cpu_seconds(ours), cpu_seconds(python)
    best = min(filter(None, [python, r]))
    times = {"robirt": ours, "PyPI mirt": python, "R mirt": r}
    shown = {name: duration(value) for name, value in times.items()}
    return {"feature": feature, "design": design, **shown, "ratio": f"{best / ours:.2g}"}


def answers(items, n):
    """As categories from 0, which every program takes."""
    codes = robirt.simulate(items, n, seed=1).to_numpy().astype(int)
    return codes - codes.min()


def tables():
    for n_items, categories in [(8, 5), (30, 5), (200, 2), (100, 5)]:
        items = robirt.random_items(n_items, categories, seed=1)
        r = peers.r_mirt_seconds(
            answers(items, 1000), _R_MODEL, "fscores(m, 'EAPsum', full.scores=FALSE, verbose=FALSE)"
        )
        theirs = partial(eapsum_table, peers.mirt_model(items))
        design = f"{n_items} items, {categories} categories"
        yield row("table", design, partial(robirt.table, items), theirs, r)


def analyses():
    items = robirt.random_items(50, categories=2, seed=1)
    for n in (1_000, 100_000):
        data, design = answers(items, n), f"{n:,} by 50"
        r = (
            peers.r_mirt_seconds(data, "NULL", "itemstats(x)") if n <= 1_000 else None
        )  # it takes minutes
        for feature, robust in [("items --no-robust", False), ("items", True)]:

            def ours(data=data, robust=robust):
                return robirt.item_analysis(
                    data, robust=robust, one_scale=True, threads=1
                ).to_polars()

            yield row(feature, design, ours, partial(mirt.traditional, data), r)


def cuts():
    """The peer's chance is a normal approximation from EAP and its error."""
    items = robirt.random_items(50, categories=2, seed=1)
    model = peers.mirt_model(items)
    for n in (1_000, 100_000):
        data = answers(items, n)

        def theirs(data=data):
            return mirt.fscores(model, data, method="EAP").classification_probabilities(0.5)

        ours = partial(robirt.score, data.astype(np.int8), items, "eap", cut=0.5, threads=1)
        yield row("score --method eap --cut", f"{n:,} by 50", ours, theirs, None)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    show([*tables(), *analyses(), *cuts()])
