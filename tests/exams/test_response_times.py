import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import robirt
from robirt import InputError, RobirtWarning

from shared_data import reference, reference_table

ITEMS = robirt.random_items(20, categories=2, seed=1)


def simulated(n, *behaviours, seed=1):
    return robirt.simulate(ITEMS, n, behaviours=behaviours, times=True, seed=seed)


def given(**settings):
    return robirt.response_times(reference("rt"), reference("rt_items"), **settings)


def test_speed_and_fit_match_the_reference():
    found, expected = given(method="ml"), reference_table("rt_persons")
    for ours, theirs in {"speed": "tau", "l_t": "l_t", "l_t_p": "l_t_p"}.items():
        assert_allclose(found[ours], expected[theirs], atol=1e-6)


@pytest.mark.parametrize(
    ("rule", "settings"), [("nt10", {"cap": np.inf}), ("nt30_cap10", {"percent": 30})]
)
def test_normative_thresholds_match_the_reference(rule, settings):
    found, by_item = given(**settings), reference_table("rt_thresholds")
    assert_allclose(found.items()["threshold"], by_item[f"threshold_{rule}"], atol=1e-6)
    assert_allclose(found.items()["fidelity"], by_item[f"rtf_{rule}"])
    assert_allclose(found.effort, reference_table("rt_persons")[f"rte_{rule}"])
    assert found.flags().drop("id").rows() == reference_table(f"rt_flags_{rule}").drop("id").rows()


def test_fixed_thresholds_are_strict_and_skip_zeros_and_blanks():
    model = robirt.TimeModel(("a", "b", "c"), [2, 2, 2], [3, 3, 3])
    seconds = [[2.9, 3, 20], [0, np.nan, 1], [0, 0, np.nan]]
    found = robirt.response_times(seconds, model, threshold=3)
    assert found.flags().drop("id").rows() == [(1, 0, 0), (None, None, 1), (None,) * 3]
    assert_allclose(found.effort, [2 / 3, 0, np.nan])
    assert_allclose(found.speed[1:], [3, np.nan])
    assert np.isnan(found.l_t[1:]).all()
    by_item = robirt.response_times(seconds, model, threshold={"a": 1, "b": 4, "c": 1})
    assert by_item.flags(long=True)["rapid"].to_list() == [0, 1, 0, 0]


@pytest.mark.parametrize("method", [robirt.Huber(), robirt.Huber(1.5), robirt.Bisquare()])
def test_weighted_speed_is_a_root_of_its_equation(method):
    items, logs = reference_table("rt_items"), np.log(reference_table("rt").drop("id").to_numpy())
    alpha, beta = items["alpha"].to_numpy(), items["beta"].to_numpy()
    residual = alpha * (logs - beta + given(method=method).speed[:, None])
    assert_allclose((alpha * method.weight(residual) * residual).sum(axis=1), 0, atol=1e-6)


def test_weights_resist_rapid_guesses_and_their_intervals_cover():
    exam = simulated(2000, robirt.RapidGuessing(0.2, 0.2))
    model, errors = robirt.calibrate_times(exam.times), []
    for method in ("ml", "huber", "bisquare"):
        found = robirt.response_times(exam.times, model, method)
        error = found.speed - exam.speed
        errors.append(np.sqrt(np.mean(error[exam.aberrant] ** 2)))
        assert 0.93 < np.mean((np.abs(error) < 1.96 * found.speed_se)[~exam.aberrant]) < 0.98
    assert errors[0] > 2 * errors[1] > 2 * errors[2]


def test_plain_calibration_maximizes_the_marginal_likelihood():
    seconds = simulated(150).times[:, :4]

    def deviance(values):
        covariance = np.diag(values[4:8] ** -2.0) + values[8] ** 2
        return -stats.multivariate_normal(values[:4], covariance).logpdf(np.log(seconds)).sum()

    best = optimize.minimize(deviance, [3] * 4 + [2] * 4 + [0.3]).x
    model = robirt.calibrate_times(seconds, robust=False)
    assert_allclose([*model.beta, *model.alpha, model.speed_sd], np.abs(best), atol=1e-3)


@pytest.mark.parametrize("prevalence", [0.0, 0.2, 0.6])
def test_robust_calibration_recovers_the_engaged_times(prevalence):
    exam = simulated(2000, robirt.RapidGuessing(prevalence, 0.3))
    model = robirt.calibrate_times(exam.times)
    assert_allclose(model.beta, np.log(exam.timing.seconds), atol=0.06)
    assert_allclose(model.alpha, 2.0, atol=0.17)
    assert model.speed_sd == pytest.approx(0.25, abs=0.02)


def test_the_empirical_null_holds_where_the_chi_square_fails():
    rng = np.random.default_rng(1)
    noise = rng.lognormal(-0.7, 0.15, (3000, 1)) * rng.standard_t(8, (3000, 100))
    found = robirt.response_times(np.exp(4 + noise - 0.06 * rng.gamma(10, size=(3000, 1))))
    assert np.mean(found.l_t_p < 0.05) > 0.15
    assert 0.03 < np.mean(found.time_fit_p < 0.05) < 0.08
    assert 0.03 < np.mean(found.speed_p < 0.05) < 0.08


def test_long_times_in_any_order_give_the_same_results():
    wide = reference_table("rt")
    long = wide.unpivot(index="id", variable_name="item", value_name="rt")
    shuffled = robirt.response_times(long.sample(fraction=1, shuffle=True, seed=1)).to_polars()
    assert_allclose(
        shuffled.sort(pl.col("id").cast(int))["speed"], robirt.response_times(wide).speed
    )


def test_times_that_never_vary_give_finite_results():
    found = robirt.response_times(np.full((40, 5), 3.0))
    assert_allclose(found.speed, 0, atol=1e-9)
    assert (found.speed_p > 0.4).all()


def test_items_without_parameters_are_named():
    with pytest.warns(RobirtWarning, match="T20"):
        robirt.response_times(reference("rt"), reference_table("rt_items")[:19], columns="T01..T20")


@pytest.mark.parametrize(
    ("times", "settings", "message"),
    [
        ([[1.0, -2.0]] * 20, {}, "not a number from 0"),
        (np.zeros((20, 3)), {}, "no time above zero"),
        (np.ones((3, 3)), {}, "more respondents"),
        (np.ones((20, 3)), {"method": "eap"}, "ml, huber or bisquare"),
        (np.ones((20, 3)), {"threshold": -1}, "positive time"),
        (np.ones((20, 3)), {"threshold": 2, "cap": 5}, "replaces"),
        (np.ones((20, 3)), {"percent": 0}, "--percent"),
        (np.ones((20, 3)), {"key": "key.csv"}, "no option 'key'"),
        (np.ones((20, 3)), {"items": ITEMS}, "has no times"),
        ([[1.0]], {"items": {"item": ["a"], "alpha": [0], "beta": [3]}}, "positive alpha"),
        ({"id": [1, 1], "item": ["a", "a"], "rt": [2, 3]}, {}, "twice"),
    ],
)
def test_bad_input_is_refused(times, settings, message):
    with pytest.raises(InputError, match=message):
        robirt.response_times(times, **settings)
