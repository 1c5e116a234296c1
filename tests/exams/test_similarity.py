import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import special, stats

import robirt
from robirt import InputError, RobirtWarning
from robirt.io import load
from robirt.options import DataOptions
from robirt.screening.exams.choices import chosen_options

from shared_data import reference, reference_table

SCORED = robirt.random_items(80, categories=2, seed=1)
KEYED = robirt.random_items(80, categories=2, options=4, seed=1)
either_test = pytest.mark.parametrize("copying", [False, True])


def flagged(result):
    return {frozenset(pair[:2]) for pair in result.to_polars().filter("flag").rows()}


@either_test
def test_the_statistics_match_the_reference(copying):
    found = robirt.similarity(
        reference_table("sat12")[:40],
        reference("sat12_2pl_items"),
        copying=copying,
        all_pairs=True,
        bounds=(-4, 4),
    ).to_polars()
    expected = reference_table("sat12_copying" if copying else "sat12_similarity")
    assert found.height == expected.height
    both = expected.drop_nulls().join(found, expected.columns[:2])
    assert both.height == 36 * 35 // (2 - copying)
    for name in ("omega", "omega_p", "gbt_p"):
        assert_allclose(both[f"{name}_right"], both[name], atol=1e-5)


@either_test
def test_rating_items_with_gaps_match_a_plain_twin(copying):
    items = robirt.random_items(15, categories=4, seed=1)
    answers = robirt.simulate(items, 8, missing=0.2).to_numpy()
    theta = robirt.score(answers, items, "ml").theta
    p = items.tabulate(lambda at: at.p, theta).T.reshape(8, 15, 4)
    found = robirt.similarity(answers, items, copying=copying, all_pairs=True)
    for pair in found.to_polars().rows(named=True):
        i, k = (number - 1 for number in list(pair.values())[:2])
        common = np.flatnonzero(~np.isnan(answers[i] + answers[k]))
        first = np.eye(4)[answers[i, common].astype(int) - 1] if copying else p[i, common]
        chance, matches = (first * p[k, common]).sum(axis=1), (answers[i] == answers[k]).sum()
        omega = (matches - chance.sum()) / np.sqrt(chance @ (1 - chance))
        tail = stats.poisson_binom(chance).pmf(np.arange(matches, len(common) + 1)).sum()
        assert_allclose(
            [pair["n_common"], pair["omega"], pair["gbt_p"]], [len(common), omega, tail]
        )


@either_test
@pytest.mark.parametrize("items", [SCORED, KEYED])
def test_the_quick_search_misses_no_notable_pair(items, copying):
    behaviour = robirt.Copying(0.1, (0.2, 1.0))
    exam = robirt.simulate(items, 300, behaviours=behaviour, missing=0.05).to_polars()
    notable = robirt.similarity(exam, items, copying=copying).to_polars()
    every = robirt.similarity(exam, items, copying=copying, all_pairs=True, threads=1).to_polars()
    assert notable.height > 5
    assert_frame_equal(notable, every.filter(pl.col("adjusted_p") < 1), check_row_order=False)


@either_test
def test_copiers_are_found_on_their_options_and_nobody_else(copying):
    exam = robirt.simulate(KEYED, 1000, behaviours="copying:0.02:0.8", seed=2)
    true = {frozenset((i + 1, s + 1)) for i, s in enumerate(exam.source) if s >= 0}
    found = flagged(robirt.similarity(exam.to_polars(), KEYED, copying=copying))
    assert found <= true
    assert len(found) >= 15


def test_a_ring_does_not_hide_in_its_own_null():
    answers = robirt.simulate(SCORED, 600).to_numpy()
    answers[:40] = answers[np.abs(answers.mean(axis=1) - 0.5).argmin()]
    found = flagged(robirt.similarity(answers, SCORED))
    assert sum(max(pair) <= 40 for pair in found) == 40 * 39 // 2


@pytest.mark.filterwarnings("ignore:The 160 items")
def test_shared_strengths_are_not_taken_for_collusion():
    rng = np.random.default_rng(1)
    theta = rng.normal(size=(1000, 1)) + 1.2 * rng.normal(size=(1000, 2))[:, np.arange(160) // 80]
    answers = 1 * (rng.logistic(size=theta.shape) < theta - rng.normal(size=160))
    items = robirt.calibrate(answers, robust=False, one_scale=True).items
    assert robirt.similarity(answers, items, exact_model=True).flag.sum() > 3
    assert not robirt.similarity(answers, items).flag.any()


def test_distractors_follow_the_trait():
    rng = np.random.default_rng(1)
    theta = rng.normal(size=(4000, 1))
    logits = np.hstack([1 - theta, 0 * theta, theta / 2])
    shares, right = special.softmax(logits, axis=1), special.expit(theta)
    p = np.hstack([(1 - right) * shares, right])
    options = 1 + (rng.random((4000, 1)) > p.cumsum(axis=1)).sum(axis=1)
    item = robirt.Item.from_thresholds("q", "2pl", 1, 0)
    data = load({"q": options}, robirt.ItemTable((item,)), DataOptions(key={"q": 4}))
    assert np.abs(chosen_options(data.responses, data.items, theta).chances - p).mean() < 0.01


@either_test
def test_groups_keep_their_own_pairs(copying):
    room = [None, *(f"room {k % 40}" for k in range(399))]
    exam = robirt.simulate(SCORED, 400).to_polars().with_columns(room=pl.Series(room))
    how = {"copying": copying, "all_pairs": True}
    with pytest.warns(RobirtWarning, match="no group"):
        within = robirt.similarity(exam, SCORED, group="room", **how)
    every = robirt.similarity(exam, SCORED, **how).to_polars()
    same = every.filter([room[a - 1] == room[b - 1] for a, b in every[:, :2].rows()])
    assert within.n_pairs == len(within) == same.height
    assert_allclose(within.p, same["p"])
    assert_allclose(within.adjusted_p, np.minimum(same["p"] * same.height, 1))


def test_empty_perfect_and_disjoint_rows_do_not_stop_the_rest():
    answers = robirt.simulate(SCORED, 50).to_numpy()
    answers[0], answers[1:3] = np.nan, 1
    answers[3, :40] = answers[4, 40:] = np.nan
    found = robirt.similarity(answers, SCORED, all_pairs=True)
    assert found.n_pairs == 49 * 48 // 2
    assert not found.flag.any()
    assert found.to_polars().filter(id1=4, id2=5)["n_common", "gbt_p"].rows() == [(0, None)]


@pytest.mark.parametrize(
    ("n", "settings", "message"),
    [
        (1, {}, "no pair"),
        (5, {"group": [1, 2]}, "a label for each"),
        (5, {"alpha": 2}, "--alpha"),
        (5, {"grup": 2}, "no option 'grup'"),
        (3200, {"all_pairs": True, "exact_model": True}, "limit"),
    ],
)
def test_bad_input_is_refused(n, settings, message):
    with pytest.raises(InputError, match=message):
        robirt.similarity(robirt.simulate(SCORED, n).to_polars(), SCORED, **settings)
