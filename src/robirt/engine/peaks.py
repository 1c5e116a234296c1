"""Kernels that find the peaks of many partial sums of one respondent's curves.

The curves are tabulated at equally spaced nodes. A peak is the highest node, refined by the
polynomial through the seven nodes around it.
"""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import helper, kernel

REACH = 3  # spare nodes beyond each bound


class LikelihoodGrid(NamedTuple):
    """Log-likelihood curves by cell.

    The bounds of theta are the nodes ``REACH`` and ``last``.
    """

    heights: Floats  # (cells, nodes)
    group_of_cell: Ints  # each group of cells has a sum, and so a peak, of its own
    n_groups: int
    last: int
    spacing: float
    several_peaks: bool


@helper
def _add(sums: Floats, row: int, heights: Floats, cell: int, times: float) -> None:
    for g in range(np.uint64(heights.shape[1])):
        sums[np.uint64(row), g] += times * heights[np.uint64(cell), g]


@helper
def _height(sums: Floats, row: int, heights: Floats, cell: int, times: float, g: int) -> float:
    node = np.uint64(g)
    return sums[np.uint64(row), node] + times * heights[np.uint64(cell), node]


@helper
def _peak(
    grid: LikelihoodGrid, sums: Floats, row: int, cell: int, times: float, g: int
) -> tuple[int, float, float]:
    """The highest node of ``sums[row] + times * heights[cell]``, the peak's place, and its height.

    With a single peak, it climbs from the node ``g``.
    """
    heights = grid.heights
    top = _height(sums, row, heights, cell, times, g)
    if grid.several_peaks:
        for node in range(REACH, grid.last + 1):
            height = _height(sums, row, heights, cell, times, node)
            if height > top:
                g, top = node, height
    else:
        while g < grid.last and _height(sums, row, heights, cell, times, g + 1) > top:
            g += 1
            top = _height(sums, row, heights, cell, times, g)
        while g > REACH and _height(sums, row, heights, cell, times, g - 1) > top:
            g -= 1
            top = _height(sums, row, heights, cell, times, g)
    r1 = _height(sums, row, heights, cell, times, g + 1) - top
    r2 = _height(sums, row, heights, cell, times, g + 2) - top
    r3 = _height(sums, row, heights, cell, times, g + 3) - top
    l1 = _height(sums, row, heights, cell, times, g - 1) - top
    l2 = _height(sums, row, heights, cell, times, g - 2) - top
    l3 = _height(sums, row, heights, cell, times, g - 3) - top
    c1 = (45 * (r1 - l1) - 9 * (r2 - l2) + (r3 - l3)) * (1 / 60)
    c2 = (270 * (r1 + l1) - 27 * (r2 + l2) + 2 * (r3 + l3)) * (1 / 360)
    c3 = (-13 * (r1 - l1) + 8 * (r2 - l2) - (r3 - l3)) * (1 / 48)
    c4 = (-39 * (r1 + l1) + 12 * (r2 + l2) - (r3 + l3)) * (1 / 144)
    c5 = (5 * (r1 - l1) - 4 * (r2 - l2) + (r3 - l3)) * (1 / 240)
    c6 = (15 * (r1 + l1) - 6 * (r2 + l2) + (r3 + l3)) * (1 / 720)
    low, high = -1.0 * (g > REACH), 1.0 * (g < grid.last)
    u = min(max(c1 / max(-2 * c2, 1e-300), low), high)
    for _ in range(2):
        u2 = u * u
        slope = c1 + 2 * c2 * u + u2 * (3 * c3 + 4 * c4 * u + u2 * (5 * c5 + 6 * c6 * u))
        bend = 2 * c2 + 6 * c3 * u + u2 * (12 * c4 + 20 * c5 * u + 30 * c6 * u2)
        u = min(max(u + slope / max(-bend, 1e-300), low), high)
    u2 = u * u
    rise = u * (c1 + c2 * u + u2 * (c3 + c4 * u + u2 * (c5 + c6 * u)))
    return g, g + u, top + max(rise, 0.0)


@helper
def _sum_groups(
    grid: LikelihoodGrid,
    cells: Ints,
    start: int,
    stop: int,
    sums: Floats,
    nodes: Ints,
    peaks: Floats,
) -> None:
    """Sum each group into ``sums``; note its highest node, and its peak's place and height."""
    for group in range(grid.n_groups):
        for g in range(sums.shape[1]):
            sums[group, g] = 0.0
    for k in range(start, stop):
        _add(sums, grid.group_of_cell[cells[k]], grid.heights, cells[k], 1.0)
    for group in range(grid.n_groups):
        found = _peak(grid, sums, group, 0, 0.0, (REACH + grid.last) // 2)
        nodes[group], peaks[0, group], peaks[1, group] = found


@kernel
def doubling_shifts(grid: LikelihoodGrid, starts: Ints, cells: Ints) -> Floats:
    """For each answer, how far its group's peak moves when that answer counts twice."""
    shifts = np.empty(len(cells))
    sums = np.empty((grid.n_groups, grid.heights.shape[1]))
    nodes, peaks = np.empty(grid.n_groups, np.int64), np.empty((2, grid.n_groups))
    for i in range(len(starts) - 1):
        _sum_groups(grid, cells, starts[i], starts[i + 1], sums, nodes, peaks)
        for k in range(starts[i], starts[i + 1]):
            group = grid.group_of_cell[cells[k]]
            place = _peak(grid, sums, group, cells[k], 1.0, nodes[group])[1]
            shifts[k] = (place - peaks[0, group]) * grid.spacing
    return shifts


@kernel
def best_splits(grid: LikelihoodGrid, level: Floats, starts: Ints, cells: Ints) -> Floats:
    """How much higher the peaks are when a row is split in two, at the best split: (4, rows).

    First the gain when each part has its own peaks, and the number of answers before the split.
    Then the same when the later answers, which may be all, count with their cells' ``level``.
    """
    n_groups = grid.n_groups
    best = np.full((4, len(starts) - 1), np.nan)
    sums = np.empty((2 * n_groups, grid.heights.shape[1]))  # after the split, then before it
    nodes, peaks = np.empty(2 * n_groups, np.int64), np.empty((2, 2 * n_groups))
    for i in range(len(starts) - 1):
        start, stop = starts[i], starts[i + 1]
        if stop - start < 2:
            continue
        _sum_groups(grid, cells, start, stop, sums, nodes, peaks)
        gain, level_gain = 0.0, 0.0
        for group in range(n_groups):
            level_gain -= peaks[1, group]
            nodes[n_groups + group], peaks[1, n_groups + group] = nodes[group], 0.0
            for g in range(sums.shape[1]):
                sums[n_groups + group, g] = 0.0
        for k in range(start, stop):
            level_gain += level[cells[k]]
        best[0, i], best[2, i], best[3, i] = -np.inf, level_gain, 0
        for k in range(start, stop - 1):
            level_gain -= level[cells[k]]
            for before in range(2):
                row = grid.group_of_cell[cells[k]] + before * n_groups
                _add(sums, row, grid.heights, cells[k], 2.0 * before - 1.0)
                nodes[row], _, height = _peak(grid, sums, row, 0, 0.0, nodes[row])
                gain += height - peaks[1, row]
                level_gain += before * (height - peaks[1, row])
                peaks[1, row] = height
            if gain > best[0, i] + 1e-9:
                best[0, i], best[1, i] = gain, k + 1 - start
            if level_gain > best[2, i] + 1e-9:
                best[2, i], best[3, i] = level_gain, k + 1 - start
    return best
