"""Kernels that pass once along each respondent's values, and that rank values."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.engine.jit import kernel, sum_rows_8


@kernel
def cell_sums(terms: Floats, starts: Ints, cells: Ints) -> Floats:
    """(terms, rows): each row's sums of up to eight ``terms``, which are (terms, cells)."""
    table, total = np.zeros((terms.shape[1], 8)), np.empty(8)
    for m in range(len(terms)):
        for cell in range(len(table)):
            table[cell, m] = terms[m, cell]
    sums = np.empty((len(terms), len(starts) - 1))
    for i in range(len(starts) - 1):
        sum_rows_8(total, 0, table, 0, cells, starts[i], starts[i + 1])
        for m in range(len(terms)):
            sums[m, i] = total[m]
    return sums


@kernel
def runs(values: Ints, counted: Bools, starts: Ints, cells: Ints) -> Floats:
    """(4, rows) on each row's runs of cells with equal ``values``; NaN for an empty row.

    They are the length of the longest, the number of runs, the most ``counted`` cells in one run,
    and the length of the first run that has so many. Values must not be negative.
    """
    found, all_count = np.full((4, len(starts) - 1), np.nan), True
    for counts in counted:
        all_count &= counts
    for i in range(len(starts) - 1):
        first, stop = np.uint64(starts[i]), np.uint64(starts[i + 1])
        if first == stop:
            continue
        length, longest, repeats, last = 0, 0, 0, -1
        if all_count:
            for k in range(first, stop):
                same, last = int(values[cells[k]] == last), values[cells[k]]
                length = (length & -same) + 1
                longest, repeats = max(longest, length), repeats + same
            most = its_length = longest
        else:
            count, most, its_length, leads = 0, -1, 0, 0
            for k in range(first, stop):
                same, last = int(values[cells[k]] == last), values[cells[k]]
                length, count = (length & -same) + 1, (count & -same) + int(counted[cells[k]])
                longest, repeats = max(longest, length), repeats + same
                leads = (leads & same) | int(count > most)  # this run has the most so far
                its_length += (length - its_length) & -leads
                most = max(most, count)
        found[0, i], found[1, i] = longest, starts[i + 1] - starts[i] - repeats
        found[2, i], found[3, i] = most, its_length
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
