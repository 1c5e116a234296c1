"""The fast path against solvers written from the equations."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt import Item, ItemTable, Keying

import plain

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def from_zero(items, stretch=lambda j: 1.0):
    """The items coded from 0, with their slopes stretched."""
    return ItemTable(
        [
            Item.from_thresholds(
                i.name, i.model, i.slope * stretch(j), sorted(i.thresholds, reverse=stretch(j) < 0)
                if i.model == "grm" else i.thresholds, i.lower, i.upper,
                keying=Keying(tuple(range(i.n_categories))),
            )
            for j, i in enumerate(items)
        ]
    )  # fmt: skip


MIXED = robirt.random_items(
    12, [2, 2, 2, 3, 5, 4], model=["2pl", "3pl", "4pl", "grm", "grm", "gpcm"]
)
TESTS = {
    "graded": from_zero(robirt.random_items(20, 5, seed=1)),
    "short and steep": from_zero(robirt.random_items(6, 4, seed=2), lambda j: 3.0),
    "mixed, some negative": from_zero(MIXED, lambda j: -1.0 if j % 5 == 4 else 1.0),
}


def contaminated(items, n, seed=0):
    behaviours = ["back-random:0.3:0.3", "scattered:0.2:0.5", "flipped:0.2:0.3"]
    return plain.categories(
        robirt.simulate(items, n, behaviours=behaviours, missing=0.05, seed=seed)
    )


@pytest.mark.parametrize("name", TESTS)
def test_ml_and_eap(name):
    items = TESTS[name]
    data, solver = contaminated(items, 60), plain.Solver(items, plain.score_term)
    found = robirt.score(data, items, "ml").theta
    assert_allclose(found, [solver.highest_peak(row) for row in data], atol=1e-5)
    eap = robirt.score(data, items, "eap", prior=(0.5, 1.3))
    expected = [plain.posterior_moments(items, row, 0.5, 1.3) for row in data]
    assert_allclose(np.c_[eap.theta, eap.se], expected, atol=1e-5)


@pytest.mark.parametrize("name", TESTS)
@pytest.mark.parametrize(
    ("method", "weight"),
    [
        (robirt.Huber(), plain.huber),
        (robirt.Huber(0.2, "standardized"), partial(plain.huber, tuning=0.2)),
        (robirt.Bisquare(), plain.bisquare),
        (robirt.Bisquare(2.0, "standardized"), partial(plain.bisquare, tuning=2.0)),
    ],
    ids=["huber", "narrow huber", "bisquare", "narrow bisquare"],
)
def test_the_first_root_from_ml(name, method, weight):
    items = TESTS[name]
    data = contaminated(items, 50, seed=1)
    solver = plain.Solver(items, plain.weighted_term(weight, method.residual))
    ml, scores = robirt.score(data, items, "ml"), robirt.score(data, items, method)
    milder = robirt.score(data, items, method.milder or "ml").theta
    for i, row in enumerate(data):
        root = solver.first_root(row, ml.theta[i])
        if root is not None:
            assert (scores.status[i], scores.theta[i]) == ("ok", pytest.approx(root, abs=1e-5))
        elif scores.status[i] == "at_bound":
            assert scores.theta[i] == ml.theta[i] in (-6, 6)
        else:
            assert (scores.status[i], scores.theta[i]) == ("no_root", milder[i])
    assert np.isfinite(scores.se).all()


@pytest.mark.parametrize(
    ("method", "weight"), [("huber", plain.huber), ("bisquare", plain.bisquare)]
)
def test_each_form_of_standard_error_and_the_weights(method, weight):
    items = TESTS["graded"]
    data = contaminated(items, 12, seed=2)
    forms = {
        f: robirt.score(data, items, method, se=f)
        for f in ("default", "sandwich", "model", "paper")
    }
    solver, scores = plain.Solver(items, plain.weighted_term(weight)), forms["default"]
    for i in np.flatnonzero(scores.status == "ok"):
        theta, sums = scores.theta[i : i + 1], np.zeros(4)
        for j, x in solver.answered(data[i]):
            p, score, curvature = (v[:, 0] for v in plain.derivatives(items[j], theta))
            residual = plain.residuals(items[j], theta)[:, 0]
            psi = weight(residual) * score
            sums += (
                psi[x] ** 2,
                weight(residual)[x] * curvature[x],
                p @ (psi - p @ psi) ** 2,
                p @ (psi * score),
            )
            assert_allclose(scores.residuals[i, j], residual[x], atol=1e-9)
            assert_allclose(scores.weights[i, j], weight(residual)[x], atol=1e-9)
        slope = (solver.at(data[i], theta[0] + 1e-5) - solver.at(data[i], theta[0] - 1e-5)) / 2e-5
        expected = {"sandwich": sums[0] ** 0.5 / -slope, "paper": sums[0] ** 0.5 / -sums[1]}
        expected["model"] = sums[2] ** 0.5 / sums[3]
        expected["default"] = max(expected["sandwich"], expected["model"])
        assert {f: s.se[i] for f, s in forms.items()} == pytest.approx(expected, rel=2e-4)
    assert (np.isnan(scores.weights) == np.isnan(data)).all()


def test_4pl_robust_stops_at_the_first_sign_change_even_at_a_jump():
    items = from_zero(robirt.random_items(25, 2, seed=3))

    def term(item, theta):
        guessing = plain.probabilities(item, theta)[1] < 0.15
        with_c, without = (replace(item, model="4pl", lower=c, upper=0.97) for c in (0.25, 0.0))
        return np.where(guessing, plain.score_term(with_c, theta), plain.score_term(without, theta))

    data, solver = contaminated(items, 80), plain.Solver(items, term)
    ml = robirt.score(data, items, "ml").theta
    scores = robirt.score(data, items, "4pl-robust", p_star=0.15, p_star_star=0.03, options=4)
    roots = [solver.first_root(row, start) for row, start in zip(data, ml, strict=True)]
    assert_allclose(
        scores.theta, [m if r is None else r for r, m in zip(roots, ml, strict=True)], atol=1e-5
    )


def test_a_test_of_1500_items():
    items = from_zero(robirt.random_items(1500, [2, 5], seed=4))
    survey = robirt.simulate(items, 4, behaviours="back-random:0.5:0.4", seed=5)
    data = plain.categories(survey)
    eap, expected = robirt.score(data, items, "eap"), plain.posterior_moments(items, data[0])
    assert_allclose([eap.theta[0], eap.se[0]], expected, atol=1e-5)
    for method, term in [("ml", plain.score_term), ("huber", plain.weighted_term(plain.huber))]:
        theta = robirt.score(data, items, method).theta[:1]
        low, high = (
            sum(term(item, theta + step)[int(x), 0] for item, x in zip(items, data[0], strict=True))
            for step in (-1e-5, 1e-5)
        )
        assert low > 0 > high
    mixture = robirt.score(data, items)
    assert (np.abs(mixture.theta - survey.theta.ravel()) < 4 * mixture.se).all()
    assert list(mixture.behaviour == "late_lapse") == list(survey.aberrant)
