"""Tests of a respondent's times against those of the others.

They rest on van der Linden's (2006) model: log t_j is normal with mean beta_j - speed and SD
1 / alpha_j, so l_t = sum alpha_j^2 (log t_j - beta_j + speed)^2 is chi-square with n - 1 degrees.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data.times import Times
from robirt.model.norms import EmpiricalNull
from robirt.model.times import TimeModel
from robirt.scoring.rapid import rapid_log_odds
from robirt.scoring.speed import plain_speed, time_misfit
from robirt.screening.nulls.empirical import empirical_null, never_lower, upper_tail

_RAPID_LOG_ODDS = np.log(20.0)
_LEAST_STRAY_SHARE = 0.05  # so that one quick answer is never much evidence


@dataclass(frozen=True)
class SpeedTest:
    """Whether the ML speed is unusually high.

    A time limit holds the slow together, so the spread comes from the fast side.
    """

    model: TimeModel
    null: EmpiricalNull

    @classmethod
    def of(cls, model: TimeModel, norms: Times) -> Self:
        speed, se = plain_speed(model, norms)
        return cls(model, empirical_null(speed, se**2, side=1))

    def __call__(self, times: Times) -> tuple[Floats, Floats]:
        """The speeds and their p-values, which are NaN when too few others had times."""
        speed, se = plain_speed(self.model, times)
        return speed, upper_tail(self.null, speed, se**2) if self.null.n else speed * np.nan


@dataclass(frozen=True)
class TimeFitTest:
    """Whether times vary too much around the respondent's own speed."""

    model: TimeModel
    null: EmpiricalNull

    @classmethod
    def of(cls, model: TimeModel, norms: Times) -> Self:
        null = empirical_null(*_cube_root(time_misfit(model, norms), norms.counts), side=1)
        return cls(model, never_lower(null))

    def __call__(self, times: Times) -> tuple[Floats, Floats, Floats]:
        """``l_t``, its chi-square p-value, and its p-value among these respondents."""
        from scipy.special import chdtrc

        misfit = time_misfit(self.model, times)
        empirical = upper_tail(self.null, *_cube_root(misfit, times.counts))
        return misfit, chdtrc(times.counts - 1, misfit), empirical


def _cube_root(misfit: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """Wilson and Hilferty's nearly normal form of a chi-square, centred, and its variance."""
    degrees = np.maximum(counts - 1, 1)
    variance = 2 / (9 * degrees)
    return np.cbrt(misfit / degrees) - 1 + variance, variance


@dataclass(frozen=True)
class RapidTest:
    """Whether there are too many times that are 20 times likelier for a rapid guess.

    Honest respondents have stray quick answers at rates that differ, so their count is taken to be
    geometric. Its ratio comes from those with one and with none, which guessers hardly affect.
    """

    model: TimeModel
    strays_per_answer: float

    @classmethod
    def of(cls, model: TimeModel, norms: Times) -> Self:
        timed = norms.counts > 0
        counts = _count_rapid(model, norms)[timed]
        none, one = (counts == 0).sum(), (counts == 1).sum()
        ratio = max(min((one + 1) / (none + 1), 1 - none / (len(counts) + 1)), _LEAST_STRAY_SHARE)
        length = max(norms.counts.sum(), 1) / max(timed.sum(), 1)
        return cls(model, min(ratio, 0.99) / (1 - min(ratio, 0.99)) / length)

    def __call__(self, times: Times) -> tuple[Floats, Floats]:
        counts = np.where(times.counts > 0, _count_rapid(self.model, times), np.nan)
        expected = self.strays_per_answer * times.counts
        return counts, (expected / (1 + expected)) ** counts


def is_rapid(model: TimeModel, times: Times) -> Bools:
    return rapid_log_odds(model, times) > _RAPID_LOG_ODDS


def _count_rapid(model: TimeModel, times: Times) -> Floats:
    return times.row_sums(is_rapid(model, times))
