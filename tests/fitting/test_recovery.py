"""Calibration against a simulation's known truth."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import norm

import robirt
from robirt import InputError, Item, ItemTable, RobirtWarning
from robirt.fitting import start

import plain

ITEMS = robirt.random_items(10, 4, seed=1)
FRAME = robirt.simulate(ITEMS, 800, missing=0.05, seed=2).to_polars()


def values(items):
    return np.concatenate([(item.slope, *item.thresholds) for item in items])


def errors(fit):
    table = fit.standard_errors.drop("item").to_numpy()
    return table[~np.isnan(table)]


@pytest.mark.parametrize(
    ("categories", "model", "robust"),
    [(2, "2pl", False), (4, "grm", False), (3, "gpcm", False), (4, "grm", True)],
)
def test_intervals_cover_and_items_fit(categories, model, robust):
    z, p_values, mean_squares = [], [], []
    for seed in range(8):
        items = robirt.random_items(12, categories, model=model, seed=seed)
        data = robirt.simulate(items, 1500, missing=0.01, seed=seed).to_polars()
        fit = robirt.calibrate(data, model=model, robust=robust)
        z += list((values(fit.items) - values(items)) / errors(fit))
        p_values += fit.item_fit["s_x2_p"].to_list()
        mean_squares += [*fit.item_fit["infit"], *fit.item_fit["outfit"]]
    assert 0.91 < np.mean(np.abs(z) < 1.96) < 0.99
    assert np.mean(np.array(p_values) < 0.05) < 0.12
    assert 0.38 < np.mean(p_values) < 0.62
    assert np.mean(mean_squares) == pytest.approx(1, abs=0.02)


def test_standard_errors_match_a_numerical_hessian():
    items = robirt.random_items(4, 2, seed=3)
    data = robirt.simulate(items, 700, seed=4).to_numpy()
    fit, theta = robirt.calibrate(data, robust=False), np.linspace(-7, 7, 141)
    patterns, counts = np.unique(data, axis=0, return_counts=True)

    def log_likelihood(point):
        table = [Item.from_thresholds("q", "2pl", a, b) for a, b in point.reshape(-1, 2).tolist()]
        rows = [plain.log_likelihood(table, row, theta) + norm.logpdf(theta) for row in patterns]
        return counts @ (logsumexp(rows, axis=1) + np.log(0.1))

    point, steps = values(fit.items), 1e-3 * np.eye(8)
    assert fit.log_likelihood == pytest.approx(log_likelihood(point), abs=1e-4)
    hessian = [
        [
            sum(s * t * log_likelihood(point + s * a + t * b) for s in (1, -1) for t in (1, -1))
            / 4e-6
            for a in steps
        ]
        for b in steps
    ]
    assert_allclose(errors(fit), np.sqrt(np.diag(np.linalg.inv(-np.array(hessian)))), rtol=0.01)


def test_a_misfitting_item_has_the_smallest_p_value():
    survey = robirt.simulate(robirt.random_items(15, 2, seed=5), 3000, seed=6)
    data = survey.to_numpy()
    data[:, 4] = np.abs(survey.theta.ravel() + 0.5) > 0.9
    p_values = robirt.calibrate(data, robust=False).item_fit["s_x2_p"].to_numpy()
    assert p_values.argmin() == 4
    assert p_values[4] < 1e-6


@pytest.mark.parametrize(
    ("model", "steps"), [("rasch", [0.0]), ("pcm", [-0.7, 0.7]), ("1pl", [0.0])]
)
def test_models_with_one_slope(model, steps):
    shifts = np.linspace(-1.5, 1.5, 12)
    items = ItemTable(
        [Item.from_thresholds(f"q{j}", model, 1.0, list(b + steps)) for j, b in enumerate(shifts)]
    )
    theta = np.random.default_rng(7).normal(0, 1.4, 4000)
    fit = robirt.calibrate(
        robirt.simulate(items, theta=theta).to_polars(), model=model, robust=False
    )
    (slope,) = {item.slope for item in fit.items}
    assert slope * fit.items.trait_covariance[0, 0] ** 0.5 == pytest.approx(1.4, abs=0.06)
    assert (slope == 1) == (model != "1pl")
    assert_allclose([i.intercepts for i in fit.items], [i.intercepts for i in items], atol=0.2)
    assert fit.n_parameters == 12 * len(steps) + 1
    assert fit.standard_errors.null_count().sum_horizontal()[0] == 0


@pytest.mark.parametrize("model", ["3pl", "4pl"])
def test_asymptotes_are_recovered(model):
    items = robirt.random_items(25, model=model, seed=8)
    fit = robirt.calibrate(
        robirt.simulate(items, 6000, seed=9).to_polars(), model=model, robust=False
    )
    assert np.sqrt(np.mean((values(fit.items) - values(items)) ** 2)) < 0.2
    assert_allclose(
        [(i.lower, i.upper) for i in fit.items], [(i.lower, i.upper) for i in items], atol=0.12
    )
    assert "logit c" in fit.priors[0]


@pytest.mark.parametrize("robust", [False, True])
def test_new_items_are_placed_on_the_scale_of_fixed_ones(robust):
    theta = np.random.default_rng(10).normal(0.8, 0.7, 4000)
    anchors = ITEMS.select(ITEMS.names[:5])
    fit = robirt.calibrate(robirt.simulate(ITEMS, theta=theta).to_polars(), anchors, robust=robust)
    assert fit.items.items[:5] == anchors.items
    assert_allclose(
        [*fit.items.trait_mean, fit.items.trait_covariance[0, 0]], [0.8, 0.49], atol=0.06
    )
    assert np.sqrt(np.mean((values(fit.items) - values(ITEMS)) ** 2)) < 0.12
    assert fit.standard_errors["se_a"].is_null().to_list() == [True] * 5 + [False] * 5


@pytest.mark.parametrize("unchosen", [1, 3, 4])
@pytest.mark.parametrize("model", ["grm", "gpcm"])
def test_an_unchosen_category_keeps_its_place(unchosen, model):
    frame = FRAME.with_columns(pl.col("q2").replace(unchosen, 2))
    with pytest.warns(RobirtWarning, match="Nobody.* chose some category of q2"):
        fit = robirt.calibrate(frame, model=model)
    assert fit.items["q2"].n_categories == 4
    later = frame.head(1).with_columns(q2=pl.lit(unchosen))
    assert robirt.score(later, fit.items, "huber").status[0] == "ok"


@pytest.mark.parametrize("model", ["grm", "pcm"])
def test_an_item_against_its_scale_is_scored_rightly_and_named(model):
    with pytest.warns(RobirtWarning, match="run against their scale: q4"):
        turned = robirt.score(FRAME.with_columns(q4=5 - pl.col("q4")), method="eap", model=model)
    assert_allclose(turned.theta, robirt.score(FRAME, method="eap", model=model).theta, atol=1e-3)


def test_constant_and_repeated_items():
    with pytest.warns(RobirtWarning, match="Set aside.*q5"):
        fit = robirt.calibrate(FRAME.with_columns(q5=pl.lit(2)), robust=False)
    assert (fit.set_aside, len(fit.items)) == (("q5",), 9)
    with pytest.warns(RobirtWarning, match="q1, q2 ran off"):
        robirt.calibrate(FRAME.with_columns(q2="q1"), robust=False)


def test_short_scales_and_a_general_factor_run():
    for length in (2, 3):
        assert robirt.score(FRAME.select(ITEMS.names[:length])).status.shape == (800,)
    subtests = robirt.random_items(24, 4, scales=3, correlation=0.55, seed=11)
    assert (
        len(robirt.calibrate(robirt.simulate(subtests, 800).to_polars(), robust=False).items) == 24
    )


@pytest.mark.parametrize(
    "data",
    [FRAME.head(12), np.random.default_rng(12).integers(1, 6, (500, 8))],
    ids=["few people", "noise"],
)
def test_what_cannot_be_identified_gives_no_scores(data):
    with pytest.raises(InputError, match="identif"):
        robirt.score(data)


def test_a_fit_that_does_not_converge_gives_no_scores(monkeypatch):
    monkeypatch.setattr(start, "Specification", partial(start.Specification, most_cycles=2))
    with pytest.raises(InputError, match="did not converge"):
        robirt.score(FRAME.head(100), method="eap")


@pytest.mark.parametrize("robust", [False, True])
def test_threads_do_not_change_a_calibration(robust):
    data = robirt.simulate(ITEMS, 15_000 if not robust else 4000, seed=13).to_numpy()
    one, three = (robirt.calibrate(data, robust=robust, threads=n).items for n in (1, 3))
    assert_array_equal(values(one), values(three))


@pytest.mark.parametrize("robust", [False, True])
def test_a_saved_model_repeats_the_scores_for_one_respondent(tmp_path, robust):
    at_the_time = robirt.score(FRAME, robust=robust).to_polars()
    robirt.save_model(robirt.calibrate(FRAME, robust=robust), tmp_path / "model.json")
    for rows in (slice(None), slice(5, 6)):
        later = robirt.score(FRAME[rows], tmp_path / "model.json").to_polars()
        assert later.equals(at_the_time[rows])


@pytest.mark.parametrize("model", ["grm", "pcm"])
def test_an_exported_table_repeats_the_classical_scores(tmp_path, model):
    turned = FRAME.with_columns(q1=5 - pl.col("q1"))
    fit = robirt.calibrate(turned, model=model, reverse="q1")
    robirt.save_model(fit, tmp_path / "items.csv")
    for method in ("eap", "huber"):
        from_file = robirt.score(turned, tmp_path / "items.csv", method).theta
        assert_allclose(from_file, robirt.score(turned, fit.items, method).theta, atol=1e-9)
