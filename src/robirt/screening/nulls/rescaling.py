"""Allowing for the ordinary misfit of real data, by an empirical null (Efron, 2004).

Real people differ in consistency and style, so their statistics spread more than a model allows,
on both sides. Aberrance only ever worsens fit. So the model is doubted only when too many
respondents fit *better* than it allows, and each null is then stretched to the bulk of the sample.
"""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats

SURPRISING_RUN = 4.0  # a run this surprising fits well for the wrong reason

_FEWEST = 50
_BEST = 0.1  # the share of the simulated who count as fitting very well
_SIGNIFICANT, _MATERIAL = 2.5, 0.02  # the excess that counts: in standard errors, and as a share
_BULK = np.linspace(0.1, 0.8, 15)
_TAIL, _MOST_ABERRANT = 0.05, 0.4


class LocationScale(NamedTuple):
    """Honest respondents' standardized values are ``shift + scale *`` the simulated ones."""

    shift: float = 0.0
    scale: float = 1.0


def too_many_fit_well(real: Floats, simulated: Floats) -> bool:
    """Both are standardized values of one statistic, without NaN."""
    if min(len(real), len(simulated)) < _FEWEST:
        return False
    cut = np.quantile(simulated, _BEST) - 1e-6
    excess = (real < cut).mean() - (simulated < cut).mean()
    error = math.sqrt(_BEST * (1 - _BEST) * (1 / len(real) + 1 / len(simulated)))
    return bool(excess > max(_SIGNIFICANT * error, _MATERIAL))


def fit_location_scale(real: Floats, simulated: Floats) -> LocationScale:
    """Match the quantiles of the bulk, leaving out the share that the tail shows to be aberrant.

    The result never makes a null stricter in its tail.
    """
    if min(len(real), len(simulated)) < _FEWEST:
        return LocationScale()
    bulk, tail = np.quantile(simulated, _BULK), np.quantile(simulated, 1 - _TAIL)
    if np.ptp(bulk) < 1e-6:
        return LocationScale()
    aberrant = 0.0
    for _ in range(20):
        scale, shift = np.polyfit(bulk, np.quantile(real, _BULK * (1 - aberrant)), 1)
        beyond = (real > shift + scale * tail).mean()
        aberrant = min(max((beyond - _TAIL) / (1 - _TAIL), 0.0), _MOST_ABERRANT)
    scale = max(scale, 1.0)
    return LocationScale(float(max(shift, tail * (1 - scale))), float(scale))
