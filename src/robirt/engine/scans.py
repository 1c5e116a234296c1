"""Kernels that pass once along each respondent's values, and that look up tail chances."""

import math

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import kernel


@kernel
def runs(starts: Ints, values: Floats) -> tuple[Floats, Floats]:
    """The length of each row's longest run of equal values, and its number of runs."""
    longest, number = np.full(len(starts) - 1, np.nan), np.full(len(starts) - 1, np.nan)
    for i in range(len(longest)):
        if starts[i] == starts[i + 1]:
            continue
        length, most, count = 1, 1, 1
        for k in range(np.uint64(starts[i] + 1), np.uint64(starts[i + 1])):
            same = np.int64(values[k] == values[k - np.uint64(1)])
            length = length * same + 1
            most, count = max(most, length), count + 1 - same
        longest[i], number[i] = most, count
    return longest, number


@kernel
def cumulative_extremes(starts: Ints, values: Floats) -> tuple[Floats, Floats]:
    """The greatest and the least sum of consecutive values in each row: the extremes of a CUSUM."""
    greatest, least = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1)
    for i in range(len(greatest)):
        up, down = 0.0, 0.0
        for k in range(starts[i], starts[i + 1]):
            up, down = max(up + values[k], 0.0), min(down + values[k], 0.0)
            greatest[i], least[i] = max(greatest[i], up), min(least[i], down)
    return greatest, least


@kernel
def normal_cdf(z: Floats) -> Floats:
    p = np.empty(len(z))
    for i in range(len(z)):
        p[i] = 0.5 * math.erfc(-z[i] / math.sqrt(2.0))
    return p


@kernel
def tail_chances(
    starts: Ints, ordered: Floats, decay: Floats, group: Ints, values: Floats, itself: int
) -> Floats:
    """The chance of each value or more, among the rising ``ordered[starts[g]:starts[g + 1]]``.

    A value counts as one more of its group's: ``itself`` is 1, or 0 if it is among them already.
    Beyond the greatest, the chance falls by a factor of e for each ``decay[g]``.
    """
    p = np.full(len(values), np.nan)
    for i in range(len(values)):
        value, g = values[i] - 1e-7, group[i]  # equal patterns tie, whatever the rounding
        below, size = starts[g], starts[g + 1] - starts[g]
        if np.isnan(value) or size == 0:
            continue
        left = size
        while left > 1:
            half = left >> 1
            below += half * (ordered[np.uint64(below + half - 1)] < value)
            left -= half
        excess = value - ordered[below]
        above = starts[g + 1] - below - (excess > 0)
        p[i] = (above + itself) / (size + 1)
        if above == 0:
            p[i] *= math.exp(-min(excess / decay[g], 600.0))
    return p
