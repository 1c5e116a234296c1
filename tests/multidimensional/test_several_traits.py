"""Correlated traits and cross-loadings, against reference values, plain twins and known truth."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax

import robirt
from robirt import Item, ItemTable

import plain
from shared_data import reference, reference_table

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
CROSSED = robirt.random_items(
    16,
    [4, 2, 3],
    model=["grm", "2pl", "gpcm"],
    scales=2,
    correlation=0.4,
    cross_loadings=0.5,
    seed=1,
)


def on_predictor(item):
    return replace(item, slopes=(1.0,))


def log_likelihood(items, row, theta):
    """At each row of ``theta``."""
    terms = zip(items, items.loadings, row, strict=True)
    return sum(
        np.log(plain.probabilities(on_predictor(i), theta @ a)[int(x)])
        for i, a, x in terms
        if x == x
    )


def bifactor(groups, size):
    rng, items = np.random.default_rng(2), []
    for j in range(groups * size):
        slopes = np.zeros(groups + 1)
        slopes[[0, 1 + j % groups]] = rng.uniform(0.8, 2.0), rng.uniform(0.5, 1.5)
        items.append(
            Item(
                f"q{j}", "grm", tuple(slopes), (2.0, 0.0, -2.0), keying=robirt.Keying((1, 2, 3, 4))
            )
        )
    return ItemTable(items, dimensions=("general", *(f"s{g}" for g in range(groups))))


def test_map_of_five_real_factors():
    expected = reference_table("bfi2_5f_scores").to_numpy()
    for se, columns in [("observed", slice(6, 11)), ("expected", slice(11, 16))]:
        scores = robirt.score(
            reference("bfi2"),
            reference("bfi2_5f_items"),
            "map",
            covariance=reference("bfi2_5f_cov"),
            se=se,
        )
        assert scores.traits == tuple("EACNO")
        assert_allclose(scores.theta, expected[:, 1:6], atol=2e-4)
        assert_allclose(scores.se, expected[:, columns], atol=2e-4)


def test_calibration_of_five_real_factors(tmp_path):
    data = reference("bfi2_as_answered")
    fit = robirt.calibrate(data, scales=reference("bfi2_scales"), correlated=True, robust=False)
    expected = robirt.read_items(
        reference("bfi2_5f_items_mml"), covariance=reference("bfi2_5f_cov_mml")
    )
    assert_allclose(
        *([i.slopes + i.intercepts for i in t] for t in (fit.items, expected)), atol=0.01
    )
    assert_allclose(fit.items.trait_covariance, expected.trait_covariance, atol=0.01)
    assert fit.log_likelihood == pytest.approx(-67434.19, abs=0.05)
    robirt.save_model(fit, tmp_path / "items.csv")
    again = robirt.score(data, tmp_path / "items.csv", "map").theta
    assert_allclose(again, robirt.score(data, fit.items, "map").theta, atol=1e-8)


@pytest.mark.parametrize("method", ["ml", "map", "eap", "huber", "bisquare", "mixture"])
def test_uncorrelated_simple_structure_gives_the_one_dimensional_results(method):
    scales = robirt.random_items(12, 4, scales=2, seed=3)
    wide = [
        replace(item, slopes=tuple(a))
        for item, a in zip(scales, scales.loadings.tolist(), strict=True)
    ]
    frame = robirt.simulate(scales, 100, missing=0.1, seed=4).to_polars()
    joint = robirt.score(frame, ItemTable(wide, dimensions=scales.traits), method)
    assert joint.to_polars().equals(robirt.score(frame, scales, method).to_polars())


@pytest.mark.parametrize("method", ["ml", "map", "huber", "bisquare"])
def test_a_negligible_cross_loading_changes_nothing(method):
    scales = robirt.random_items(40, 5, scales=2, seed=5)
    wide = [
        replace(item, slopes=tuple(a + 1e-9))
        for item, a in zip(scales, scales.loadings, strict=True)
    ]
    data = robirt.simulate(scales, 200, seed=6).to_numpy()
    joint, apart = (
        robirt.score(data, t, method) for t in (ItemTable(wide, dimensions=scales.traits), scales)
    )
    agree = np.isclose(joint.theta, apart.theta, atol=1e-5) & np.isclose(
        joint.se, apart.se, rtol=1e-3
    )
    assert agree.mean() > (0.999 if method in ("ml", "map") else 0.97)


@pytest.mark.parametrize("method", ["ml", "map"])
def test_modes_with_cross_loadings(method):
    survey = robirt.simulate(CROSSED, 15, missing=0.1, seed=7)
    scores = robirt.score(survey.to_numpy(), CROSSED, method)
    precision = np.linalg.inv(CROSSED.trait_covariance) * (method == "map")
    for row, theta in zip(plain.categories(survey), scores.theta, strict=True):

        def loss(t, row=row):
            return 0.5 * t @ precision @ t - log_likelihood(CROSSED, row, t[None])[0]

        best = minimize(loss, np.zeros(2), bounds=[(-6, 6)] * 2, tol=1e-13)
        assert_allclose(theta, best.x, atol=2e-4)


@pytest.mark.parametrize(
    ("method", "weight"), [("huber", plain.huber), ("bisquare", plain.bisquare)]
)
def test_weighted_scores_solve_their_equations(method, weight):
    survey = robirt.simulate(CROSSED, 40, behaviours="scattered:0.5:0.2", seed=8)
    scores, term = robirt.score(survey.to_numpy(), CROSSED, method), plain.weighted_term(weight)
    solved = (scores.status == "ok").all(axis=1)
    assert solved.mean() > 0.7
    for row, theta in zip(plain.categories(survey)[solved], scores.theta[solved], strict=True):
        terms = zip(CROSSED, CROSSED.loadings, row, strict=True)
        assert_allclose(
            sum(term(on_predictor(i), theta[None] @ a)[int(x), 0] * a for i, a, x in terms),
            0,
            atol=1e-4,
        )


@pytest.mark.parametrize(
    ("items", "tolerance"),
    [(CROSSED, 0.01), (robirt.random_items(10, 4, scales=2, correlation=0.7), 0.003)],
)
def test_eap_against_a_full_grid(items, tolerance):
    survey = robirt.simulate(items, 20, missing=0.1, seed=9)
    scores = robirt.score(survey.to_numpy(), items, "eap")
    grid = np.stack(np.meshgrid(*[np.linspace(-6, 6, 81)] * 2), axis=-1).reshape(-1, 2)
    log_prior = -0.5 * (grid @ np.linalg.inv(items.trait_covariance) * grid).sum(axis=1)
    for i, row in enumerate(plain.categories(survey)):
        weights = softmax(log_likelihood(items, row, grid) + log_prior)
        mean = weights @ grid
        assert_allclose(scores.theta[i], mean, atol=tolerance)
        assert_allclose(scores.se[i], np.sqrt(weights @ (grid - mean) ** 2), atol=2 * tolerance)


@pytest.mark.parametrize("method", ["ml", "map", "eap", "huber", "bisquare", "mixture"])
def test_ten_dimensions_with_gaps_give_statuses(method):
    items = bifactor(9, 4)
    survey = robirt.simulate(items, 19, seed=10)
    data = survey.to_numpy()
    data[0], data[1, ::9], data[2, 1:], data[3] = np.nan, np.nan, np.nan, 4
    scores = robirt.score(data, items, method)
    assert set(scores.status[0]) == {"no_answers"}
    assert scores.status[1, 1] == "no_answers"
    assert (np.isfinite(scores.theta) & np.isfinite(scores.se) == (scores.n_answered > 0)).all()
    if method in ("ml", "huber", "bisquare"):
        assert set(scores.status[2, :2]) <= {"not_identified", "at_bound"}
    else:
        assert np.corrcoef(scores.theta[4:, 0], survey.theta[4:, 0])[0, 1] > 0.8


@pytest.mark.parametrize("crossed", [0.0, 0.3])
def test_the_joint_mixture_beats_scoring_without_it(crossed):
    items = robirt.random_items(
        20, 5, scales=4, correlation=0.6, reversed=0.4, cross_loadings=crossed, seed=11
    )
    survey = robirt.simulate(items, 700, behaviours="back-random:0.2:0.4", seed=12)
    frame, bad = survey.to_polars(), survey.aberrant
    joint = robirt.score(frame, items)
    if crossed:
        other = robirt.score(frame, items, "eap").theta
    else:
        other = np.column_stack(
            [robirt.score(frame, scale).theta for scale in items.scales.values()]
        )
    own, rival = (np.nan_to_num(theta) - survey.theta for theta in (joint.theta, other))
    assert np.mean(own[bad] ** 2) < 0.85 * np.mean(rival[bad] ** 2)  # a blank counts as the mean
    covered = (joint.lower < survey.theta) & (survey.theta < joint.upper)
    assert min(covered[bad].mean(), covered[~bad].mean()) > 0.9


def test_robust_calibration_recovers_correlations():
    items = robirt.random_items(18, 5, scales=3, correlation=0.5, seed=13)
    frame = robirt.simulate(items, 1200, behaviours="scattered:0.2:1", seed=14).to_polars()
    fit = robirt.calibrate(frame, scales={item.name: item.scale for item in items}, correlated=True)
    assert_allclose(fit.items.trait_covariance, items.trait_covariance, atol=0.08)
    assert np.sqrt(np.mean((fit.items.loadings - items.loadings).sum(axis=1) ** 2)) < 0.2
