"""Null distributions that take their centre and spread from the bulk of the respondents.

Real data never fit a model exactly, so a statistic spreads wider among honest people than theory
says. As in Efron's empirical null, the theory gives the shape and the majority the rest.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from robirt.arrays import Floats
from robirt.model.norms import EmpiricalNull

FEWEST_NORMS = 30  # with fewer respondents, the theoretical null stands
_QUARTILE = 0.6745  # of the standard normal
_ROWS_PER_DEGREE = 6.4  # a spread from one quartile of n values has n / 6.4 degrees of freedom


def empirical_null(values: Floats, variance: Floats | float, side: Literal[-1, 1]) -> EmpiricalNull:
    """From the median and the quartile on one ``side`` of it. NaN values are left out."""
    known = ~np.isnan(values)
    if known.sum() < FEWEST_NORMS:
        return EmpiricalNull()
    values, own = values[known], np.broadcast_to(variance, known.shape)[known]
    centre = float(np.median(values))
    return EmpiricalNull(centre, _excess(side * (values - centre), own), len(values))


def mirrored_null(values: Floats, variance: Floats) -> EmpiricalNull:
    """Centred on the theoretical 0, with the spread of the lower quartile. NaN values are left out.

    Whoever only raises the values cannot widen it, however many they are. It takes a sample of any
    size: the fewer the values, the heavier the tails, so one or two give no evidence.
    """
    if not (known := ~np.isnan(values)).any():
        return EmpiricalNull(n=1)
    return EmpiricalNull(0.0, _excess(-values[known], variance[known]), int(known.sum()))


def _excess(distance: Floats, own: Floats) -> float:
    """The added variance at which a quarter of the distances lie beyond the normal quartile."""
    needed = np.where(distance > 0, (distance / _QUARTILE) ** 2 - own, -own.max())
    return max(float(np.quantile(needed, 0.75)), 0.0)


def never_lower(null: EmpiricalNull) -> EmpiricalNull:
    """With its centre at least the theoretical 0, so that no sample tightens a cut-off."""
    return replace(null, centre=max(null.centre, 0.0))


def upper_tail(null: EmpiricalNull, values: Floats, variance: Floats | float) -> Floats:
    """Student's t allows for the error in the estimated spread."""
    z = (values - null.centre) / np.sqrt(variance + null.excess)
    if not null.n:
        return normal_tail(z)
    from scipy.special import stdtr

    return stdtr(null.n / _ROWS_PER_DEGREE, -z)


def normal_tail(z: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(-z)


def normal_point(tail: Floats | float) -> Floats:
    """The inverse of `normal_tail`."""
    from scipy.special import ndtri

    return -ndtri(tail)
