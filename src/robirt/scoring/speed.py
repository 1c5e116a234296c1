"""Each respondent's speed, and how well their times fit it."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data.times import Times
from robirt.methods import Weighted
from robirt.model.times import TimeModel

_MOST_STEPS, _TOLERANCE = 500, 1e-9


class Speed(NamedTuple):
    """NaN for a respondent without times. A speed of 0.69 is twice the usual pace."""

    speed: Floats
    se: Floats


def plain_speed(model: TimeModel, times: Times) -> Speed:
    """The ML estimate, ``sum alpha^2 (beta - log t) / sum alpha^2``."""
    precision = (model.alpha**2)[times.item]
    information = np.where(times.counts > 0, times.row_sums(precision), np.nan)
    lead = times.row_sums(precision * (model.beta[times.item] - times.logs))
    return Speed(lead / information, information**-0.5)


def residuals(model: TimeModel, times: Times, speed: Floats) -> Floats:
    """Standard normal under the model; negative for an answer that is quick for this respondent."""
    return model.alpha[times.item] * (times.logs - model.beta[times.item] + times.spread(speed))


def time_misfit(model: TimeModel, times: Times) -> Floats:
    """``l_t``: the squared residuals at the ML speed, chi-square on one less than their number."""
    squares = times.row_sums(residuals(model, times, plain_speed(model, times).speed) ** 2)
    return np.where(times.counts > 1, squares, np.nan)


def weighted_speed(model: TimeModel, times: Times, method: Weighted) -> Speed:
    """The root of ``sum alpha w(r) r``, by reweighting from the next milder estimate.

    The standard error is the larger of the sandwich and the model's.
    """
    speed, plain_se = plain_speed(model, times)
    for stage in filter(None, (method.milder, method)):
        _reweight(model, times, stage, speed)

    def psi(residual: Floats) -> Floats:
        return method.weight(residual) * residual

    alpha, residual = model.alpha[times.item], residuals(model, times, speed)
    slope = times.row_sums(alpha**2 * (psi(residual + 1e-6) - psi(residual - 1e-6)) / 2e-6)
    spread = np.sqrt(times.row_sums((alpha * psi(residual)) ** 2))
    z = np.linspace(-8, 8, 1601)
    normal = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    inefficiency = np.sqrt(normal @ psi(z) ** 2) / (normal @ (z * psi(z)))
    sandwich = spread / np.where(slope > 1e-6, slope, np.nan)
    return Speed(speed, np.fmax(sandwich, inefficiency * plain_se))


def _reweight(model: TimeModel, times: Times, method: Weighted, speed: Floats) -> None:
    """Move ``speed`` in place. A row whose weights are all zero stays where it is."""
    rows = np.arange(len(times))
    for _ in range(_MOST_STEPS):
        alpha, residual = model.alpha[times.item], residuals(model, times, speed[rows])
        weight = method.weight(residual) * alpha
        step = times.row_sums(weight * residual) / np.maximum(times.row_sums(weight * alpha), 1e-99)
        speed[rows] -= step
        moving = np.flatnonzero(np.abs(step) > _TOLERANCE)
        if not len(moving):
            return
        if len(moving) < len(rows):
            rows, times = rows[moving], times.take(moving)
