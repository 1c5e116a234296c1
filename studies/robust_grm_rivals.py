"""Two estimators for ``robust_grm.py`` that robirt lacks, on a fine grid of the item curves."""

from functools import cache

import numpy as np

GRID, STEP = np.linspace(-12, 12, 2401, retstep=True)


@cache
def _curves(items):
    """The log-probability and its two derivatives, each flat over (grid points, cells)."""
    table = items.tabulate(lambda at: np.stack([at.log_p, at.score, at.curvature]), GRID)
    return table.transpose(0, 2, 1).reshape(3, -1)


def _places(items, answers, points):
    return points[:, None] * items.n_cells + (items.first_cell - 1) + answers


def newton_fails(items, answers):
    """Who has no ML estimate after the paper's 30 plain Newton steps from 0."""
    failed = np.ones(len(answers), bool)
    rows, theta, before = np.arange(len(answers)), np.zeros(len(answers)), np.inf
    for _ in range(30):
        places = _places(items, answers[rows], np.rint((theta - GRID[0]) / STEP).astype(int))
        value, slope, curvature = (curve.take(places).sum(axis=1) for curve in _curves(items))
        done = np.abs(value - before) < 0.01
        failed[rows[done]] = False
        theta = theta - slope / curvature
        going = ~done & (np.abs(theta) < GRID[-1])
        rows, theta, before = rows[going], theta[going], value[going]
    return failed


def position_weighted(items, answers):
    """ML with weights that fall in a line from 1 on the first item to 1 / J on the last."""
    weights = np.linspace(1, 0, len(items), endpoint=False)
    low, high = np.zeros(len(answers), int), np.full(len(answers), len(GRID) - 1)
    while (high - low > 1).any():
        middle = (low + high) // 2
        rising = _curves(items)[1].take(_places(items, answers, middle)) @ weights > 0
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    return np.where((low > 0) & (high < len(GRID) - 1), GRID[low] + STEP / 2, np.nan)
