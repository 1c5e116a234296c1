"""The mixture against its plain twin, through the public interface."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from mixture.plain_mixture import Outcome, Twin
from mixture.samples import Survey, instructed, symptom_items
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
    "symptoms": (symptom_items(18, 3), LAPSES, {}),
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
    return scores, {i: twin(own) for i, own in zip(rows, shown, strict=True)}


def assert_alike(scores, results):
    results = {i: result for i, result in results.items() if not result.near_window}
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


@pytest.mark.parametrize("design", DESIGNS)
def test_the_verdict_and_the_scores_are_those_of_the_equations(design):
    items, behaviours, options = DESIGNS[design]
    assert_alike(*scored_twice(items, behaviours, **options))


def test_so_are_those_of_people_who_draw_patterns():
    ticks = robirt.simulate(SCALES, 200, seed=1).to_numpy()
    patterns = [[2, 4], [1, 2, 3, 4, 5], [5, 3, 1, 4, 2], [1, 2, 3, 4, 5, 4, 3, 2], [1, 3, 5, 3]]
    stretches = [slice(None), slice(9, None), slice(8), slice(13, None)]
    for row, (pattern, stretch) in enumerate(product(patterns, stretches)):
        ticks[row, stretch] = np.resize(pattern, 18)[stretch]
    scores = robirt.score(ticks, SCALES)
    twin = Twin(scores.items)
    assert_alike(scores, {i: twin(zip(SCALES.names, ticks[i], strict=True)) for i in range(20)})


# The items, the kind of times, the options, and behaviours that must be among those compared.
INDICATED = {
    "checks": (SCALES, None, {}, {"failed_checks", "late_lapse"}),
    "page times": (SCALES, "page", {}, {"failed_checks", "sped_up", "late_lapse", "early_lapse"}),
    "one direction": (symptom_items(18, 3), "page", {}, {"failed_checks", "sped_up"}),
    "total": (SCALES, "total", {}, {"failed_checks"}),
    "shuffled pages": (in_blocks(SCALES), "page", {"shuffled_pages": True}, {"failed_checks"}),
}


@pytest.mark.parametrize("design", INDICATED)
def test_so_are_they_with_checks_times_and_pages(design):
    items, timed_by, options, behaviours = INDICATED[design]
    survey = Survey.of(items, 500, [1, 7, 7, 10, 13, 13], share=0.3, seed=2, missing=0.05)
    after = [0, 4, 6, 15, 18]
    failed, seconds = survey.failures(after), survey.seconds()
    honest = np.flatnonzero(~survey.careless)
    skimmers, speeders, starters, odd = honest[:20].reshape(4, 5)
    failed[skimmers, 1:] = 1
    seconds[speeders, 6:] *= 0.15
    survey.ticks[starters, :6] = survey.rng.choice(items[0].keying.categories, (5, 6))
    seconds[starters, :6] *= 0.3
    failed[starters, :2] = 1
    failed[odd[0]], failed[odd[1], 2:], seconds[odd[2]], seconds[odd[3], :6] = np.nan, np.nan, 0, 0
    seconds[odd[4], 12] = 3000
    use_me = survey.failures([18])[:, 0]
    frame = survey.frame(after, failed).with_columns(use_me=1 + use_me.astype(int))
    question = pl.DataFrame({"item": ["use_me"], "role": ["self_report"], "key": [1]})
    codebook, pages = pl.concat([survey.codebook, question], how="diagonal"), survey.pages
    by_item = np.zeros(seconds.shape)
    if timed_by == "page":
        options = options | {"times": survey.by_page(seconds)}
        by_item = options["times"].to_numpy().repeat(6, axis=1) / 6
    else:
        codebook, pages = codebook.drop("page"), None
    if timed_by == "total":
        frame, options = frame.with_columns(took=seconds.sum(axis=1)), {"duration": "took"}
        by_item += (seconds.sum(axis=1) / np.isfinite(survey.ticks).sum(axis=1))[:, None]
    scores = robirt.score(frame, items, scales=codebook, instructed=instructed(5), **options)

    twin, results = Twin(scores.items, "shuffled_pages" not in options, pages), {}
    for i in [*honest[:22], *np.flatnonzero(survey.careless)[:8]]:
        shown = [(name, frame[name][int(i)]) for name in items.names]
        checks = [Outcome("use_me", use_me[i], None)] + [
            Outcome(f"check{k}", failed[i, k], after[k]) for k in np.flatnonzero(failed[i] >= 0)
        ]
        times = dict(zip(items.names, by_item[i], strict=True)) if timed_by else None
        results[i] = twin(shown, checks, times)
    assert_alike(scores, results)
    assert behaviours <= {result.behaviour for result in results.values()}
