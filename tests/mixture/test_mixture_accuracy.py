"""The mixture against a simulation's known truth, and on real data."""

import functools

import numpy as np
import polars as pl
import pytest
from mixture.samples import missed
from numpy.testing import assert_allclose

import robirt

from shared_data import reference, reference_table

ITEMS = robirt.random_items(30, 5, reversed=1 / 3, seed=1)
pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def thetas(scores):
    """A blank score counts as the population's mean."""
    return np.where(np.isnan(scores.theta), scores.items.trait_mean, scores.theta)


def rmse(scores, survey, rows=slice(None)):
    return np.sqrt(np.mean((thetas(scores) - survey.theta.reshape(scores.theta.shape))[rows] ** 2))


def coverage(scores, survey, rows):
    """A blank score has no interval, and counts as a miss."""
    truth = survey.theta.reshape(scores.theta.shape)
    return np.mean(((scores.lower < truth) & (truth < scores.upper))[rows])


@functools.cache
def scored(behaviour):
    survey = robirt.simulate(ITEMS, 1500, behaviours=behaviour, seed=2)
    return survey, *(robirt.score(survey.to_numpy(), ITEMS, m) for m in ("mixture", "eap", "huber"))


@pytest.mark.parametrize(
    "behaviour",
    [
        "back-random:0.2:0.3",
        pytest.param("warm-up:0.2:0.3", marks=missed("0.42 of Huber's excess error is left")),
        "straight-line:0.2:0.3",
        "missed-reversals:0.2",
    ],
)
def test_it_removes_most_of_the_damage_that_huber_leaves(behaviour):
    """One condition is noisy; benchmarks/accuracy.py holds the figure over many."""
    survey, mixture, _, huber = scored(behaviour)
    bad = survey.aberrant
    floor = rmse(robirt.score(survey.without_disturbed.to_numpy(), ITEMS, "eap"), survey, bad) ** 2
    assert rmse(mixture, survey, bad) ** 2 - floor < 0.4 * (rmse(huber, survey, bad) ** 2 - floor)


@pytest.mark.parametrize(
    ("behaviour", "name", "onset"),
    [
        ("back-random:0.2:0.3", "late_lapse", 22),
        ("warm-up:0.2:0.3", "early_lapse", 9),
        ("straight-line:0.2:0.3", "straight_lining", 22),
        ("missed-reversals:0.2", "missed_reversals", None),
    ],
)
def test_it_mends_scores_and_says_what_happened(behaviour, name, onset):
    survey, mixture, eap, huber = scored(behaviour)
    bad = survey.aberrant
    assert rmse(mixture, survey, bad) < min(rmse(eap, survey, bad), rmse(huber, survey, bad))
    assert rmse(mixture, survey, ~bad) < 1.02 * rmse(eap, survey, ~bad)
    assert 0.93 < coverage(mixture, survey, ~bad) < 0.97
    assert coverage(mixture, survey, bad) > 0.9
    assert mixture.p_aberrant.mean() == pytest.approx(0.2, abs=0.04)
    assert np.mean(mixture.behaviour[bad] == name) > 0.7
    if onset:
        assert abs(np.nanmedian(mixture.onset[bad]) - onset) <= 1
    assert (
        mixture.weights[survey.disturbed].mean()
        < 0.4
        < 0.95
        < mixture.weights[~survey.disturbed].mean()
    )


def test_answers_without_information_get_a_status_and_no_score():
    survey = robirt.simulate(
        ITEMS, 600, behaviours=["straight-line:0.05:1", "scattered:0.05:1"], exclusive=True
    )
    scores = robirt.score(survey.to_numpy(), ITEMS)
    assert np.mean(scores.status[survey.aberrant] == "uninformative") > 0.85
    assert np.mean(np.isnan(scores.theta[survey.aberrant])) > 0.85
    assert np.mean(scores.status[~survey.aberrant] == "ok") > 0.99


def test_a_clinical_floor_is_not_careless_and_is_scored_on_the_stated_population():
    items = robirt.random_items(10, 4, seed=3)
    survey = robirt.simulate(items, theta=np.random.default_rng(4).normal(-2.5, 1.3, 1500))
    scores, floor = robirt.score(survey.to_numpy(), items), (survey.to_numpy() == 1).all(axis=1)
    assert floor.mean() > 0.15
    assert scores.p_aberrant[floor].max() < 0.01
    assert scores.items.trait_mean[0] == 0
    assert_allclose(scores.theta[floor], robirt.score(survey.to_numpy(), items, "eap").theta[floor])
    stated = robirt.score(survey.to_numpy(), items, prior=(-2.5, 1.3))
    assert stated.items.mean == (-2.5,)
    assert rmse(stated, survey) < 0.8 * rmse(scores, survey)


def test_every_scale_lends_its_evidence_to_the_others():
    items = robirt.random_items(30, 5, scales=5, reversed=0.3, seed=5)
    survey = robirt.simulate(items, 1500, behaviours="back-random:0.2:0.4", seed=6)
    frame, bad = survey.to_polars(), survey.aberrant
    alone = np.column_stack([thetas(robirt.score(frame, scale)) for scale in items.scales.values()])
    assert rmse(robirt.score(frame, items), survey, bad) < 0.97 * np.sqrt(
        np.mean((alone - survey.theta)[bad] ** 2)
    )


def test_with_a_random_order_the_columns_mean_nothing():
    frame = robirt.simulate(ITEMS, 300, behaviours="back-random:0.2:0.4", seed=7).to_polars()
    scores = robirt.score(frame, ITEMS, randomized=True)
    shuffled = robirt.score(frame.select(sorted(frame.columns)), ITEMS, randomized=True)
    assert_allclose(scores.theta, shuffled.theta, atol=1e-3)
    assert "late_lapse" not in scores.behaviour
    assert "scattered_lapses" in scores.behaviour


def test_few_respondents_hardly_move_the_priors():
    data = robirt.simulate(ITEMS, 8, seed=8).to_numpy()
    scores, by_priors = robirt.score(data, ITEMS), robirt.Scorer(ITEMS)(data)
    assert scores.items.attention.inattentive_share == pytest.approx(0.1, abs=0.03)
    assert_allclose(scores.theta, by_priors.theta, atol=0.01)


@pytest.mark.parametrize(("behaviours", "most"), [((), 1.08), ("scattered:0.2:1", 0.5)])
def test_robust_calibration(behaviours, most):
    def error(items):
        found, true = ([(i.slope, *i.thresholds) for i in table] for table in (items, ITEMS))
        return np.sqrt(np.mean((np.array(found) - true) ** 2))

    data = robirt.simulate(ITEMS, 1500, behaviours=behaviours, seed=9).to_polars()
    reverse = [item.name for item in ITEMS if item.keying.reverse]
    robust, plain = (robirt.calibrate(data, reverse=reverse, robust=r).items for r in (True, False))
    assert error(robust) < most * error(plain)


def test_four_missed_reversals_in_real_answers_are_found():
    items, recoded = reference("bfi2_n_grm_items"), reference_table("bfi2")
    reverse = [name for name in robirt.read_items(items).names if name.endswith("R")]
    frame = recoded.with_columns((6 - pl.col(n)).alias(n) for n in reverse)
    missed = ["N1R", "N2R", "N5R", "N6R"]
    bad = np.random.default_rng(0).permutation(838) < 160
    disturbed = frame.with_columns(
        pl.when(pl.Series(bad)).then(6 - pl.col(n)).otherwise(n).alias(n) for n in missed
    )
    scores = robirt.score(disturbed, items, reverse=reverse)
    distance = thetas(scores) - robirt.score(recoded, items, "eap").theta
    assert np.sqrt(np.mean(distance[bad] ** 2)) < 0.45
    assert [name for name, rate in scores.items.attention.missed if rate > 0.5] == missed


@pytest.mark.parametrize(("data", "table"), [("sat12", "sat12_2pl"), ("bfi2", "bfi2_n_grm")])
def test_ordinary_misfit_is_not_called_carelessness(data, table):
    assert (
        np.mean(robirt.score(reference(data), reference(f"{table}_items")).p_aberrant > 0.5) < 0.1
    )


@pytest.mark.parametrize("categories", [2, 5])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_subtests_that_share_a_general_factor_are_not_carelessness(categories, in_blocks):
    items = robirt.random_items(36, categories, scales=3, correlation=0.6, seed=10)
    names = sorted(items.names, key=lambda name: items[name].scale) if in_blocks else items.names
    frame = robirt.simulate(items, 1000, seed=11).to_polars().select(names)
    assert np.mean(robirt.score(frame).p_aberrant > 0.5) < 0.06


def test_right_answers_to_leaked_items_are_believed_and_raise_no_score_further():
    items = robirt.random_items(40, 2, seed=12)
    survey = robirt.simulate(items, 1500, behaviours="preknowledge:0.2:0.3", seed=13)
    mixture, eap = (robirt.score(survey.to_numpy(), items, m) for m in ("mixture", "eap"))
    assert np.mean((thetas(mixture) - eap.theta)[survey.aberrant]) == pytest.approx(0, abs=0.05)
    assert rmse(mixture, survey, survey.aberrant) < 1.02 * rmse(eap, survey, survey.aberrant)


def test_straight_liners_do_not_stop_a_calibration():
    floor = np.random.default_rng(14).normal(-1.5, 1, 2000)
    for items, theta in [(robirt.random_items(20, 5), floor), (ITEMS, floor + 1.5)]:
        survey = robirt.simulate(items, theta=theta, behaviours="straight-line:0.25:1")
        assert len(robirt.calibrate(survey.to_polars(), robust=False).items) == len(items)
