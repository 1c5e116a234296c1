"""A kernel that sets a weighted sum of passed steps against its range for the same total.

An answer in category k passes the first k steps of its item. Step k is known by that cell.
"""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import helper, kernel


@helper
def _least_sums(
    weights: Floats, first_cell: Ints, last_cell: Ints, cells: Ints, least: Floats, spare: Floats
) -> None:
    """For each total, the least sum of any pattern on the items of ``cells``."""
    least[0], reached = 0.0, 0
    for cell in cells:
        first, n_steps = first_cell[cell], last_cell[cell] - first_cell[cell]
        for t in range(reached + 1):
            spare[t] = least[t]
        for t in range(reached + 1, reached + n_steps + 1):
            least[t] = np.inf
        passed = 0.0
        for k in range(1, n_steps + 1):
            passed += weights[first + k]
            for t in range(np.uint64(reached + 1)):
                least[t + np.uint64(k)] = min(least[t + np.uint64(k)], spare[t] + passed)
        reached += n_steps


@kernel
def step_sums(
    weights: Floats,
    order: Ints,
    first_cell: Ints,
    last_cell: Ints,
    starts: Ints,
    cells: Ints,
) -> tuple[Floats, Floats, Floats]:
    """(measures, 3, rows): the sum over the passed steps, and its greatest and least possible.

    The greatest and the least follow for every total, (measures, totals), on the last row's items.

    ``weights``, (measures, cells), must not rise along ``order``, which lists the steps from easy
    to hard. One more measure comes last: minus each step's rank among those answered.
    ``first_cell`` and ``last_cell`` are those of each cell's item.
    """
    n_measures = len(weights) + 1
    result = np.zeros((n_measures, 3, len(starts) - 1))
    own = np.zeros((n_measures, weights.shape[1]))
    for m in range(len(weights)):
        for cell in range(weights.shape[1]):
            own[m, cell] = weights[m, cell]
    greatest, least = np.zeros((n_measures, len(order) + 1)), np.zeros((n_measures, len(order) + 1))
    spare, answered_by = np.empty(len(order) + 1), np.full(weights.shape[1], -1)
    for i in range(len(starts) - 1):
        mine = cells[starts[i] : starts[i + 1]]
        total, n_steps = 0, 0
        for cell in mine:
            answered_by[first_cell[cell]] = i
            total += cell - first_cell[cell]
            n_steps += last_cell[cell] - first_cell[cell]
        rank = 0
        for step in order:
            if answered_by[first_cell[step]] == i:
                own[-1, step] = -rank
                for m in range(n_measures):
                    greatest[m, rank + 1] = greatest[m, rank] + own[m, step]
                rank += 1
        for m in range(n_measures):
            if n_steps > len(mine):
                _least_sums(own[m], first_cell, last_cell, mine, least[m], spare)
            else:  # single steps can be passed in any order
                for t in range(n_steps + 1):
                    least[m, t] = greatest[m, n_steps] - greatest[m, n_steps - t]
        for m in range(n_measures):
            observed = 0.0
            for cell in mine:
                for step in range(first_cell[cell] + 1, cell + 1):
                    observed += own[m, step]
            result[m, 0, i], result[m, 1, i] = observed, greatest[m, total]
            result[m, 2, i] = least[m, total]
    return result, greatest, least
