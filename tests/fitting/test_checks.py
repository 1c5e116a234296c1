"""The checks before a calibration pass good data of awkward kinds, and still stop bad data."""

import numpy as np
import pytest

import robirt
from robirt import InputError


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
