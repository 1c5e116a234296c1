"""Null distributions that take their centre and spread from the bulk of the respondents.

Real data never fit a model exactly, so a statistic spreads wider among honest people than theory
says. As in Efron's empirical null, the theory gives the shape and the majority the rest.
"""

import math
from typing import Literal, NamedTuple, Self

import numpy as np

from robirt.arrays import Floats

FEWEST_NORMS = 30  # with fewer respondents, the theoretical null stands
_QUARTILE = 0.6745  # of the standard normal
_ROWS_PER_DEGREE = 6.4  # a spread from one quartile of n values has n / 6.4 degrees of freedom


class EmpiricalNull(NamedTuple):
    """Values are normal around ``centre``, with ``excess`` added to each one's own variance."""

    centre: float = 0.0
    excess: float = 0.0
    n: float = math.inf  # how many values these rest on

    @classmethod
    def of(cls, values: Floats, variance: Floats | float, side: Literal[-1, 1]) -> Self:
        """From the median and the quartile on one ``side`` of it. NaN values are left out."""
        known = ~np.isnan(values)
        if known.sum() < FEWEST_NORMS:
            return cls()
        values, own = values[known], np.broadcast_to(variance, known.shape)[known]
        centre = float(np.median(values))
        distance = side * (values - centre)
        # The excess variance at which each value would lie exactly on the quartile.
        needed = np.where(distance > 0, (distance / _QUARTILE) ** 2 - own, -own.max())
        return cls(centre, max(float(np.quantile(needed, 0.75)), 0.0), len(values))

    def p(self, values: Floats, variance: Floats | float) -> Floats:
        """The upper tail. Student's t allows for the error in the estimated spread."""
        z = (values - self.centre) / np.sqrt(variance + self.excess)
        if self.n == math.inf:
            return normal_tail(z)
        from scipy.special import stdtr

        return stdtr(self.n / _ROWS_PER_DEGREE, -z)


def normal_tail(z: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(-z)


def normal_point(tail: Floats | float) -> Floats:
    """The inverse of `normal_tail`."""
    from scipy.special import ndtri

    return -ndtri(tail)
