"""The mixture against its plain twin, through the public interface."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from mixture.plain_mixture import Twin
from numpy.testing import assert_allclose, assert_array_equal

import robirt

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

LAPSES = [
    "habit:0.06",
    "habit:0.08:0.5",
    "warm-up:0.08:0.4",
    "scattered:0.08:0.5",
    "straight-line:0.08:0.4..1",
]
MISSED = [*LAPSES, "missed-reversals:0.08"]


def in_blocks(items):
    return replace(items, items=tuple(sorted(items, key=lambda item: item.scale)))


def shifted(items):
    return replace(items, mean=(0.5,), covariance=((1.44,),))


SCALES = robirt.random_items(18, 5, scales=3, reversed=0.35, seed=1)
MIXED = robirt.random_items(18, [5, 2, 3], model=["grm", "2pl", "gpcm"], options=4, seed=6)
# The items, the behaviours, and how the answers are given.
DESIGNS = {
    "scales": (SCALES, MISSED, {}),
    "blocks": (in_blocks(SCALES), MISSED, {}),
    "one direction": (robirt.random_items(14, 4, seed=2), LAPSES, {}),
    "population": (shifted(robirt.random_items(14, 7, reversed=0.4, seed=7)), MISSED, {}),
    "yes or no": (robirt.random_items(22, 2, reversed=0.4, seed=3), MISSED, {}),
    "unkeyed": (robirt.random_items(24, 2, seed=4), LAPSES, {}),
    "keyed": (robirt.random_items(22, model="3pl", options=4, seed=5), LAPSES, {}),
    "mixed": (MIXED, LAPSES, {}),
    "missing": (SCALES, MISSED, {"missing": 0.3}),
    "own orders": (SCALES, MISSED, {"own_orders": True}),
    "randomized": (SCALES, MISSED, {"randomized": True}),
}


def scored_twice(items, behaviours, missing=0.0, own_orders=False, randomized=False):
    """The product's scores, some of their rows, and the twin's results for those."""
    survey = robirt.simulate(
        items, 300, behaviours=behaviours, exclusive=True, missing=missing, seed=8
    )
    frame, names = survey.to_polars(), np.array(items.names)
    orders, options = np.tile(np.arange(len(items)), (300, 1)), {"randomized": randomized}
    if own_orders:
        orders = np.random.default_rng(9).permuted(orders, axis=1)
        positions = pl.DataFrame(orders.argsort(axis=1) + 1, schema=list(items.names))
        options["positions"] = frame.with_columns(positions)
    scores = robirt.score(frame, items, **options)
    rows = np.argsort(scores.aberrance)[[0, 60, 120, 180, *range(209, 300, 6)]]
    twin = Twin(scores.items, ordered=not randomized)
    shown = [[(name, frame[name][int(i)]) for name in names[orders[i]].tolist()] for i in rows]
    results = {i: twin(own) for i, own in zip(rows, shown, strict=True)}
    return scores, {i: result for i, result in results.items() if not result.near_window}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_verdict_and_the_scores_are_those_of_the_equations(design):
    items, behaviours, options = DESIGNS[design]
    scores, results = scored_twice(items, behaviours, **options)
    rows = list(results)
    assert len(rows) >= 14

    def expected(name):
        return np.array([getattr(result, name) for result in results.values()])

    def found(name):
        return getattr(scores, name)[rows].reshape(len(rows), -1)

    assert_allclose(scores.aberrance[rows], expected("aberrance"), atol=0.05)
    assert_allclose(scores.p_aberrant[rows], expected("p_aberrant"), atol=0.015)
    assert_array_equal(scores.behaviour[rows], expected("behaviour"))
    assert_array_equal(scores.onset[rows], expected("onset"))
    blank = expected("blank")
    assert_array_equal(found("status") == "uninformative", blank)
    unscored = blank | np.isnan(expected("theta"))
    for name in ("theta", "se"):
        assert_allclose(found(name), np.where(unscored, np.nan, expected(name)), atol=0.02)
    answers = scores.take(np.array(rows)).answers().partition_by("id")
    for own, result in zip(answers, results.values(), strict=True):
        assert dict(own.select("item", "p_bad").rows()) == pytest.approx(result.p_bad, abs=0.015)
