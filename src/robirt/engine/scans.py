"""Kernels that pass once along each respondent's values, and that rank values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.engine.jit import kernel


@kernel
def runs(starts: Ints, values: Floats, counted: Bools) -> Floats:
    """(4, rows) on each row's runs of equal values; NaN for an empty row.

    They are the length of the longest, the number of runs, the most ``counted`` values in one run,
    and the length of the first run that has so many.
    """
    found = np.full((4, len(starts) - 1), np.nan)
    for i in range(len(starts) - 1):
        if starts[i] == starts[i + 1]:
            continue
        length, longest, number = 1, 1, 1
        count = most = int(counted[starts[i]])
        leading, its_length = 1, 1  # the number of the run that has the most
        for k in range(np.uint64(starts[i] + 1), np.uint64(starts[i + 1])):
            same = int(values[k] == values[k - np.uint64(1)])
            length, count = length * same + 1, count * same + int(counted[k])
            longest, number = max(longest, length), number + 1 - same
            leading = number if count > most else leading
            its_length = length if leading == number else its_length
            most = max(most, count)
        found[0, i], found[1, i], found[2, i], found[3, i] = longest, number, most, its_length
    return found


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


class SortedGroups(NamedTuple):
    """Groups of rising values. Equal slices of each one's range make a search nearly direct."""

    starts: Ints
    values: Floats
    low: Floats
    per_unit: Floats  # slices
    slice_starts: Ints  # (groups, slices + 1): places in ``values``

    @classmethod
    def of(cls, groups: Sequence[Floats]) -> "SortedGroups":
        n_slices, starts = 2 * max(map(len, groups)) + 256, np.cumsum([0, *map(len, groups)])
        low, high = np.array(
            [group[[0, -1]] if len(group) else (0, 0) for group in groups], float
        ).T
        per_unit = n_slices / np.maximum(high - low, 1e-9)
        slice_starts = [
            start
            + np.searchsorted(
                ((group - least) * rate).clip(0, n_slices - 1), np.arange(n_slices + 1)
            )
            for start, group, least, rate in zip(starts, groups, low, per_unit, strict=False)
        ]
        values = np.concatenate([*groups, [np.inf]])
        return cls(starts, values, low.copy(), per_unit, np.array(slice_starts, np.uint32))


@kernel
def count_below(groups: SortedGroups, group: Ints, values: Floats) -> Ints:
    """How many of its group's values lie below each of ``values``; 0 for NaN."""
    below = np.zeros(len(values), np.int64)
    ordered, last = groups.values, groups.slice_starts.shape[1] - 2.0
    for i in range(len(values)):
        value, g = values[i], np.uint64(group[i])
        if np.isnan(value):
            continue
        at = np.uint32(min(max((value - groups.low[g]) * groups.per_unit[g], 0.0), last))
        first = np.int64(groups.slice_starts[g, at])
        left = np.int64(groups.slice_starts[g, at + np.uint32(1)]) - first
        while left > 1:
            half = left >> 1
            first += half * (ordered[np.uint64(first + half - 1)] < value)
            left -= half
        below[i] = first + left * (ordered[np.uint64(first)] < value) - groups.starts[g]
    return below
