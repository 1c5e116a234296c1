"""Ordinary files on which a careless model of carelessness goes wrong."""

import numpy as np
import polars as pl
import pytest
from mixture.samples import declared, exam_ticks, frame_of, scored, symptom_items, with_bots
from numpy.testing import assert_allclose

import robirt

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def assert_scored_as_by_eap(frame, **options):
    scores = robirt.score(frame, **options)
    distance = scores.theta - robirt.score(frame, scores.items, "eap").theta
    assert np.mean(scores.p_aberrant > 0.5) < 0.01
    assert np.sqrt(np.mean(distance**2)) < 0.1


@pytest.mark.parametrize(("n_items", "options", "seed"), [(40, 4, 1), (25, 3, 2), (60, 5, 3)])
def test_weak_candidates_guess(n_items, options, seed):
    items = robirt.random_items(n_items, 2, options=options, seed=seed)
    survey, rng = robirt.simulate(items, 800, seed=seed), np.random.default_rng(seed)
    ticks, key = survey.to_numpy(), [item.keying.key for item in items]
    ticks = np.where(ticks == key, ticks, rng.integers(1, options + 1, ticks.shape))
    scores, eap = scored(ticks, items, "calibrated")
    weak = survey.theta.ravel() < -1.5
    assert np.mean(scores.p_aberrant > 0.5) < 0.01
    assert scores.theta[weak].mean() < min(eap.theta[weak].mean() + 0.1, -1)


@pytest.mark.parametrize("popularity", [(1, 1, 1, 0, 0), (12, 6, 2, 1, 1)])
def test_wrong_options_that_are_popular_or_not_offered_are_no_habit(popularity):
    items, rng = robirt.random_items(24, 2, options=5, seed=3), np.random.default_rng(3)
    ticks = robirt.simulate(items, 700, seed=3).to_numpy()
    for column, item in zip(ticks.T, items, strict=True):
        shares = np.where(np.arange(1, 6) == item.keying.key, 0.0, popularity)
        wrong = column != item.keying.key
        column[wrong] = rng.choice(np.arange(1, 6), wrong.sum(), p=shares / shares.sum())
    ticks[:20] = 2
    scores, _ = scored(ticks, items, "given")
    assert np.mean(scores.p_aberrant[20:] > 0.5) < 0.01
    assert (scores.behaviour[:20] == "straight_lining").all()


@pytest.mark.parametrize("correlation", [0.3, 0.6])
def test_poles_that_are_not_opposites_are_no_missed_reversals(correlation):
    """Few are tense, so most of those who are not calm deny every item."""
    rng = np.random.default_rng(4)
    poles = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 2000)
    reverse = np.arange(12) % 2
    agreement = np.where(reverse, -1.6 * poles[:, 1:], 2.2 * poles[:, :1] - 2.5)
    ticks = np.digitize(agreement + rng.logistic(size=agreement.shape), [-1.5, 0.5, 2.5])
    frame = pl.DataFrame(ticks, [f"q{j}" for j in range(12)], orient="row")
    scales = pl.DataFrame({"item": frame.columns, "scale": "tension", "reverse": reverse})
    assert_scored_as_by_eap(frame, scales=scales)


@pytest.mark.parametrize("n", [100, 400])
def test_sampling_error_makes_no_wrong_option_popular(n):
    items = robirt.random_items(32, 2, options=4, seed=1)
    scores = robirt.score(robirt.simulate(items, n, seed=2).to_polars(), items)
    assert max((pull for *_, pull in scores.items.attention.distractors), default=1) < 1.1


@pytest.mark.parametrize(("n_items", "seed"), [(40, 1), (24, 2)])
def test_a_perfect_score_with_three_doubtful_keys(n_items, seed):
    items = robirt.random_items(n_items, 2, options=4, seed=seed)
    key = np.array([item.keying.key for item in items])
    right = robirt.simulate(items, 300, seed=seed).to_numpy() == key
    right[:, [3, 11, 20]] ^= True
    right[0] = True
    ticks = exam_ticks(right, items, np.random.default_rng(seed))
    scores, eap = scored(ticks, items, "calibrated")
    assert scores.behaviour[0] == "attentive"
    assert scores.theta[0] == pytest.approx(eap.theta[0], abs=0.1)
    assert scores.theta[0] > np.nanquantile(scores.theta, 0.9)
    assert "straight" not in robirt.screen(frame_of(ticks, items), **declared(items)).reason[0]


@pytest.mark.parametrize(("n_items", "categories", "seed"), [(20, 5, 1), (16, 7, 2), (30, 4, 3)])
def test_a_fifth_tick_the_top_option(n_items, categories, seed):
    items = robirt.random_items(n_items, categories, scales=2, reversed=0.4, seed=seed)
    ticks = robirt.simulate(items, 600, seed=seed).to_numpy()
    ticks[:120] = categories
    screening = robirt.screen(frame_of(ticks, items), **declared(items))
    assert screening.flag[:120].all()
    assert set(screening.behaviour[:120]) == {"straight_lining"}
    assert np.mean(screening.behaviour[120:] == "attentive") > 0.98


@pytest.mark.parametrize(("n_items", "seed"), [(20, 1), (30, 2)])
def test_nearly_half_answer_at_random(n_items, seed):
    items = robirt.random_items(n_items, 5, scales=2, reversed=0.4, seed=seed)
    ticks, bots = with_bots(items, "random", 0.45, 600, seed)
    flag = robirt.report(frame_of(ticks, items), **declared(items)).screening.flag
    assert flag[bots].mean() > 0.5
    assert flag[~bots].mean() < 0.07


@pytest.mark.parametrize(
    ("model", "wrong_in_a_row", "seed"), [("2pl", 3, 0), ("rasch", 5, 1), ("3pl", 4, 2)]
)
def test_a_discontinue_rule(model, wrong_in_a_row, seed):
    drawn = robirt.random_items(30, model=model, seed=seed)
    items = robirt.ItemTable(sorted(drawn, key=lambda item: item.thresholds))
    ticks = robirt.simulate(items, 600, seed=seed).to_numpy()
    for j in range(wrong_in_a_row, 30):
        ticks[~(ticks[:, j - wrong_in_a_row : j] == 1).any(axis=1), j:] = np.nan
    assert_scored_as_by_eap(frame_of(ticks, items), items=items)
    assert_scored_as_by_eap(frame_of(ticks, items), model=model)


@pytest.mark.parametrize(
    ("model", "categories", "n", "seed"),
    [
        ("2pl", 2, 600, 0),
        ("2pl", 2, 600, 1),
        ("rasch", 2, 600, 2),
        ("rasch", 2, 2000, 4),
        ("grm", 4, 600, 4),
    ],
)
def test_a_gate_question(model, categories, n, seed):
    items = robirt.random_items(9, [2, *[categories] * 8], model=model, seed=seed)
    ticks = robirt.simulate(items, n, seed=seed).to_numpy()
    ticks[ticks[:, 0] == 0, 1:] = np.nan
    assert_scored_as_by_eap(frame_of(ticks, items), items=items)
    assert_scored_as_by_eap(frame_of(ticks, items), model=model)


@pytest.mark.parametrize("seed", range(3))
def test_worse_symptoms_score_no_lower(seed):
    items = symptom_items(9, seed=seed)
    sample = robirt.simulate(items, 1000, skewness=0.5, seed=seed).to_polars()
    model = robirt.calibrate(sample).items
    milder = ["002221222", "002222222", "002222222", "001111111", "002222222", "003332333"]
    worse = ["002222222", "002222223", "102222222", "002222222", "003333333", "003333333"]
    ticks = [list(map(int, row)) for row in milder + worse]
    theta = robirt.score(frame_of(ticks, items), model).theta
    assert (theta[6:] >= theta[:6]).all()


@pytest.mark.parametrize(("n_items", "categories", "seed"), [(6, 5, 1), (12, 4, 2)])
def test_a_score_does_not_depend_on_the_batch(n_items, categories, seed):
    items, rng = robirt.random_items(n_items, categories, seed=seed), np.random.default_rng(seed)
    theta = np.append(rng.normal(-1, 1, 100), rng.normal(1.5, 0.7, 500))
    ticks = robirt.simulate(items, theta=theta, seed=seed).to_numpy()
    first, together = robirt.score(ticks[:100], items), robirt.score(ticks, items)
    sure = np.maximum(first.p_aberrant, together.p_aberrant[:100]) < 0.04
    assert sure.mean() > 0.8
    assert_allclose(first.theta[sure], together.theta[:100][sure], atol=1e-9)
    assert_allclose(first.theta, together.theta[:100], atol=0.15)
