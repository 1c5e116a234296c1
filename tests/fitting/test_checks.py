"""The checks before a calibration pass good data of awkward kinds, and still stop bad data."""

import warnings

import numpy as np
import pytest

import robirt
from robirt import InputError, RobirtWarning
from robirt.fitting.assumptions import Assumptions
from robirt.fitting.start import starting_values
from robirt.io import load
from robirt.options import DataOptions


def ratings(rng, n, length, n_codes=5, *, slope=1.7, shift=0.0, style=0.0, spread=0.5, reach=1.7):
    """Graded answers from 0. ``style`` is the SD of the log of a person's stretch of the scale."""
    location = rng.normal(size=(n, 1)) + shift + spread * np.linspace(-1.5, 1.5, length)
    felt = (location + rng.logistic(size=(n, length)) / slope) * np.exp(
        style * rng.normal(size=(n, 1))
    )
    return np.digitize(felt, np.linspace(-reach, reach, n_codes - 1))


def extreme_stylists(seed):
    rng = np.random.default_rng(seed)
    data = ratings(rng, 1500, 16, 7, slope=1.0, shift=1.0, style=0.9)
    data[:200] = rng.integers(0, 7, (200, 16))
    return data


@pytest.mark.parametrize("seed", range(4))
def test_an_end_that_extreme_stylists_tick_is_a_true_category(seed):
    fit = robirt.calibrate(extreme_stylists(seed), robust=False)
    assert all(item.n_categories == 7 for item in fit.items)


@pytest.mark.parametrize("code", [-1, 7])
def test_dont_know_is_caught_among_extreme_stylists(code):
    data = ratings(np.random.default_rng(0), 1500, 16, 7, style=0.5)
    data[np.random.default_rng(1).random(data.shape) < 0.06] = code
    with pytest.raises(InputError, match=f"--missing {code + 1}"):
        robirt.calibrate(data + 1, robust=False)


def start(data, **options):
    """The starting items. Any warning of the checks is an error."""
    dataset = load(data, None, DataOptions(**options))
    assumed = Assumptions(scales=dataset.scales, declared=dataset.declared, keyed=dataset.keyed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return starting_values(dataset.responses, assumed).items


DIFFICULTY = np.linspace(-2.2, 2.2, 30)


def discontinued(seed, n_traits=1):
    """A test of rising difficulty that stops after three wrong answers in a row."""
    rng = np.random.default_rng(seed)
    traits = rng.multivariate_normal(np.zeros(n_traits), 0.3 + 0.7 * np.eye(n_traits), 2000)
    theta = traits[:, np.arange(30) % n_traits]
    data = (1.8 * (theta - DIFFICULTY) + rng.logistic(size=theta.shape) > 0).astype(float)
    for j in range(3, 30):
        data[np.nansum(data[:, j - 3 : j], axis=1) == 0, j:] = np.nan
    return data


@pytest.mark.parametrize("seed", range(4))
def test_a_stop_rule_is_one_trait_and_starts_near_the_truth(seed):
    items = start(discontinued(seed))
    slopes = np.array([item.slope for item in items])
    difficulty = -np.array([item.intercepts[0] for item in items]) / slopes
    assert slopes.min() > 0.4 and np.median(slopes[-10:]) > 1
    assert np.median(np.abs(difficulty - DIFFICULTY)[-10:]) < 0.4


def test_two_traits_are_seen_through_a_stop_rule():
    with pytest.raises(InputError, match="several traits"):
        start(discontinued(0, n_traits=2))


def test_a_gate_starts_as_a_usual_item():
    data = (ratings(np.random.default_rng(0), 600, 8, 2, reach=0)).astype(float)
    data[data[:, 0] == 0, 1:] = np.nan
    assert all(0.6 < item.slope < 3 for item in start(data))


BOTS = {
    "top": lambda rng, n, place: np.full((n, len(place)), 4),
    "bottom": lambda rng, n, place: np.zeros((n, len(place))),
    "second": lambda rng, n, place: np.ones((n, len(place))),
    "own": lambda rng, n, place: rng.integers(0, 5, (n, 1)) + 0 * place,
    "alternating": lambda rng, n, place: np.tile(4 * (place % 2), (n, 1)),
    "random": lambda rng, n, place: rng.integers(0, 5, (n, len(place))),
}


def keyed_survey(length, n_scales, n_reversed, bots=(), **shape):
    """Half of the respondents are bots, if any kinds are named."""
    rng, place = np.random.default_rng(length), np.arange(length * n_scales)
    data = np.hstack([ratings(rng, 1200, length, **shape) for _ in range(n_scales)])
    reverse = place % length < n_reversed
    data[:, reverse] = 4 - data[:, reverse]
    for k, kind in enumerate(bots):
        data[k : 600 : len(bots)] = BOTS[kind](rng, 600 // len(bots), place)
    names = np.array([f"item{j + 1}" for j in place])
    scales = {name: f"s{j // length}" for j, name in enumerate(names.tolist())}
    return data + 1, {"scales": scales, "reverse": names[reverse].tolist() or "none"}


@pytest.mark.parametrize("bots", [*([kind] for kind in BOTS), list(BOTS)], ids="+".join)
@pytest.mark.parametrize("design", [(3, 4, 1), (3, 4, 0), (4, 1, 2), (6, 2, 4), (12, 1, 4)])
def test_bots_neither_stop_a_keyed_scale_nor_turn_it(design, bots):
    data, options = keyed_survey(*design, bots)
    assert all(item.slope > 0.5 for item in start(data, **options))


@pytest.mark.parametrize("shape", [{"reach": 3.5}, {"spread": 1.5}])
def test_random_ticks_in_rare_categories_are_no_fault_of_the_scale(shape):
    data, options = keyed_survey(10, 2, 3, ["random"], **shape)
    assert all(item.slope > 0.5 for item in start(data, **options))


def test_honest_straight_lines_on_a_short_scale_are_believed():
    data, options = keyed_survey(3, 1, 0, shift=0.7, spread=0, reach=4.5, slope=3)
    assert all(item.slope > 1 for item in start(data, **options))


def test_dont_know_is_caught_among_bots():
    data, options = keyed_survey(10, 1, 3, ["top", "alternating"])
    data[600:][np.random.default_rng(1).random((600, 10)) < 0.08] = 6
    with pytest.raises(InputError, match="--missing 6"):
        start(data, **options)


def test_items_already_recoded_are_still_pointed_out_among_bots():
    data, options = keyed_survey(10, 1, 5, ["alternating"])
    data[600:, :5] = 6 - data[600:, :5]
    with pytest.raises(RobirtWarning, match="already recoded"):
        start(data, **options)


def test_the_trait_follows_the_items_that_are_not_reversed():
    data, options = keyed_survey(10, 1, 7)
    data[:, :7] = 6 - data[:, :7]
    assert [item.slope > 0 for item in start(data, **options)] == [False] * 7 + [True] * 3


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
@pytest.mark.parametrize("correlated", [False, True])
def test_bots_do_not_turn_a_trait_in_a_robust_fit(correlated):
    data, options = keyed_survey(6, 2, 4, ["top"])
    fit = robirt.calibrate(data, correlated=correlated, **options)
    assert fit.robust
    assert all(item.slope > 0.5 for item in fit.items)
