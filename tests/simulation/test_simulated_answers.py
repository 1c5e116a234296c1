"""The honest answers, layouts and seeds of the simulator, against formulas written out here."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, softmax

import robirt
from robirt import InputError, Item, ItemTable, Keying


def plain_probabilities(item, theta):
    z = np.dot(item.slopes, theta) + np.array(item.intercepts)
    if item.model in ("pcm", "gpcm"):
        return softmax(np.append(0, z.cumsum()))
    above = item.lower + (item.upper - item.lower) * expit(z)
    return -np.diff([1, *above, 0])


def fit_p_value(items, sample, theta):
    chi_square, freedom = 0.0, 0
    for item, categories in zip(items, sample.responses.category_matrix().T, strict=True):
        seen = np.bincount(categories[categories >= 0], minlength=item.n_categories)
        expected = seen.sum() * plain_probabilities(item, theta)
        chi_square += ((seen - expected) ** 2 / expected).sum()
        freedom += item.n_categories - 1
    return stats.chi2.sf(chi_square, freedom)


@pytest.mark.parametrize("theta", [-1.3, 0.4])
@pytest.mark.parametrize("design", [{}, {"answered": 5}, {"randomized": True}, {"missing": 0.3}])
def test_answers_follow_every_family(theta, design):
    models = ["rasch", "2pl", "3pl", "4pl", "grm", "gpcm", "pcm"]
    items = robirt.random_items(14, model=models, reversed=0.5, seed=1)
    sample = robirt.simulate(items, 100_000, theta=theta, **design)
    assert fit_p_value(items, sample, [theta]) > 1e-3


def test_answers_follow_cross_loadings():
    items = robirt.random_items(12, [2, 4], scales=3, cross_loadings=0.5, seed=2)
    assert items.has_cross_loadings
    theta = [1.0, -0.7, 0.2]
    assert fit_p_value(items, robirt.simulate(items, 100_000, theta=theta), theta) > 1e-3


def test_far_traits_and_steep_flat_or_negative_slopes():
    items = ItemTable(
        [
            Item("steep", "2pl", (90.0,), (-45.0,)),
            Item("flat", "2pl", (0.0,), (1.0,)),
            Item("negative", "grm", (-1.0,), (1.0, -1.0)),
        ]
    )
    theta = np.repeat([-40, 0.49, 40], 20_000)
    means = robirt.simulate(items, theta=theta).to_numpy().reshape(3, -1, 3).mean(axis=1)
    assert means[:, 0] == pytest.approx([0, expit(-0.9), 1], abs=0.01)
    assert means[:, 1] == pytest.approx(expit(1.0), abs=0.01)
    assert means[[0, 2], 2].tolist() == [3, 1]


def test_traits_follow_the_population():
    mean, covariance = np.array([1.0, -0.5]), np.array([[2.0, -0.6], [-0.6, 0.5]])
    items = robirt.random_items(4, scales=2).with_population(mean, covariance)
    sample = robirt.simulate(items, 100_000)
    assert sample.theta.mean(axis=0) == pytest.approx(mean, abs=0.02)
    assert np.cov(sample.theta.T) == pytest.approx(covariance, abs=0.03)
    assert sample.truth().columns[:3] == ["id", "theta_scale1", "theta_scale2"]


def test_answers_are_written_as_ticked():
    def item(name, **keying):
        return Item.from_thresholds(name, "grm", 2, [-1, 1], keying=Keying(**keying))

    labels = ("never", "often", "always")
    items = ItemTable([item("a"), item("b", reverse=True), item("c", categories=labels)])
    sample = robirt.simulate(items, theta=[30, -30])
    assert sample.to_polars().rows() == [(1, 3, 1, "always"), (2, 1, 3, "never")]
    with pytest.raises(InputError, match="labels"):
        sample.to_numpy()


@pytest.mark.parametrize(("key", "options"), [("B", "ABCD"), (5, range(1, 6))])
def test_wrong_answers_spread_over_the_distractors(key, options):
    items = ItemTable([Item("q", "2pl", (1.0,), (0.0,), keying=Keying(key=key))])
    shares = dict(robirt.simulate(items, 40_000, theta=0).to_polars()["q"].value_counts().rows())
    expected = {o: 20_000 if o == key else 20_000 / (len(options) - 1) for o in options}
    assert shares == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("design", [{"missing": 0.2}, {"answered": 6, "missing": 0.2}])
def test_frames_score_like_the_coded_answers(design):
    items = robirt.random_items(12, [2, 5], reversed=0.3, options=4)
    sample = robirt.simulate(items, 300, behaviours="scattered", **design)
    from_frame = robirt.score(sample.to_polars(), items, "eap")
    from_array = robirt.score(sample.to_numpy(), items, "eap")
    assert from_frame.theta == pytest.approx(from_array.theta)
    assert np.array_equal(from_array.responses.ticked, sample.responses.ticked_matrix())
    assert np.corrcoef(from_frame.theta, sample.theta)[0, 1] > 0.6


def test_a_sparse_design_is_flat_and_even():
    items = robirt.random_items(500)
    sample = robirt.simulate(items, 20_000, answered=10, behaviours="back-random:1:0.3")
    columns = sample.responses.columns.reshape(-1, 10)
    assert sample.responses.ticked.shape == sample.disturbed.shape == (200_000,)
    assert (np.diff(np.sort(columns), axis=1) > 0).all()
    assert stats.chisquare(np.bincount(columns.ravel())).pvalue > 1e-3
    assert (sample.disturbed.reshape(-1, 10) == (np.arange(10) >= 7)).all()
    assert (np.diff(sample.without_disturbed.responses.starts) == 7).all()


def test_a_random_order_hides_where_a_lapse_fell():
    items = robirt.random_items(10)
    sample = robirt.simulate(items, 5000, behaviours="back-random:1:0.3", randomized=True)
    assert not sample.responses.ordered
    assert sample.disturbed.mean(axis=0) == pytest.approx(0.3, abs=0.03)


def test_missing_answers_are_not_disturbed_and_have_no_time():
    items = robirt.random_items(10)
    sample = robirt.simulate(items, 5000, missing=0.1, behaviours="scattered:1", times=True)
    blank = np.isnan(sample.to_numpy())
    assert blank.mean() == pytest.approx(0.1, abs=0.005)
    assert not sample.disturbed[blank].any()
    assert np.array_equal(np.isnan(sample.times), blank)
    assert np.array_equal(np.isnan(sample.without_disturbed.to_numpy()), blank | sample.disturbed)


def test_times_are_lognormal():
    timing = robirt.Timing([10, 20, 40], [0.3, 0.5, 0.7], speed_sd=0.4, correlation=-0.5)
    sample = robirt.simulate(robirt.random_items(3), 50_000, times=timing)
    own = np.log(sample.times) + sample.speed[:, None]
    assert np.exp(own.mean(axis=0)) == pytest.approx([10, 20, 40], rel=0.02)
    assert own.std(axis=0) == pytest.approx([0.3, 0.5, 0.7], rel=0.02)
    assert np.cov(sample.speed, sample.theta)[0] == pytest.approx([0.16, -0.2], abs=0.01)


def test_the_seed_alone_decides():
    items = robirt.random_items(60)
    settings = {"behaviours": "scattered+copying+half-reading:0.01", "missing": 0.1, "times": True}
    one, three = (robirt.simulate(items, 15_000, threads=t, **settings) for t in (1, 3))
    assert len(one.responses.blocks()) > 3
    for table in ("to_polars", "truth", "times_to_polars", "disturbed_to_polars"):
        assert getattr(one, table)().equals(getattr(three, table)())
    assert len(np.unique(one.theta)) == 15_000
    assert not one.to_polars().equals(
        robirt.simulate(items, 15_000, seed=1, **settings).to_polars()
    )


def test_behaviours_leave_the_honest_answers_as_they_were():
    items = robirt.random_items(10)
    honest = robirt.simulate(items, 500, times=True)
    sample = robirt.simulate(items, 500, behaviours="rapid-guessing+extreme", times=True)
    assert sample.undisturbed.to_polars().equals(honest.to_polars())
    assert np.array_equal(sample.undisturbed.times, honest.times)
    assert np.array_equal(
        sample.to_numpy()[~sample.disturbed], honest.to_numpy()[~sample.disturbed]
    )


def test_random_items_have_the_shape_asked_for():
    items = robirt.random_items(24, [2, 5, 7], scales=["x", "y"], correlation=0.4, reversed=0.25)
    for scale in items.scales.values():
        assert scale.n_categories.tolist() == [2, 5, 7] * 4
        assert sum(item.keying.reverse for item in scale) == 3
    assert items.covariance == ((1.0, 0.4), (0.4, 1.0))
    assert robirt.random_items(5) == robirt.random_items(5) != robirt.random_items(5, seed=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "number of respondents"),
        ({"n": 10**12}, "too many"),
        ({"n": 2.5}, "whole number"),
        ({"n": 3, "theta": [0, 1]}, "each of the 3 respondents"),
        ({"theta": [0, np.nan]}, "none missing"),
        ({"theta": np.zeros((4, 2))}, "a column for each trait"),
        ({"theta": []}, "shape"),
        ({"n": 3, "missing": -99}, "share from 0 to 1"),
        ({"n": 3, "answered": 6}, "from 1 to 5"),
        ({"n": 3, "seed": -1}, "--seed"),
        ({"n": 3, "times": robirt.Timing([1, 2])}, "all 5 items"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        robirt.simulate(robirt.random_items(5), **arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"categories": 1},
        {"categories": 5, "model": "2pl"},
        {"model": "nominal"},
        {"scales": 7},
        {"scales": 3, "correlation": -0.9},
        {"cross_loadings": 0.5},
        {"reversed": 2},
    ],
)
def test_impossible_item_tables_are_refused(arguments):
    with pytest.raises(InputError):
        robirt.random_items(6, **arguments)


def test_an_item_may_be_called_id():
    items = robirt.random_items(2)
    items = replace(items, items=(replace(items[0], name="id"), items[1]))
    frame = robirt.simulate(items, 4).to_polars()
    assert frame.schema == {"id": pl.Int16, "q2": pl.Int16}
