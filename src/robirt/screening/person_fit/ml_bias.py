"""The bias of the ML estimate when answers follow other probabilities than the model's.

The expansion is that of Jia, Zhang and Zhu (2019), equations 27 to 32, for any item model.
"""

import numpy as np

from robirt.arrays import Floats
from robirt.model.items import ItemTable

_STEP = 1e-4


def expansion(items: ItemTable, theta: Floats, chances: Floats, paper: bool) -> Floats:
    """The second-order bias at each ``theta``; ``chances`` is (cells, points).

    With the score's mean G and variance V under ``chances``, minus its mean slope I, its mean
    second derivative T, and the covariance C of score and slope, the bias is
    ``G / I + C / I^2 + T E[x^2] / (2 I)``, where ``E[x^2] = (V + G^2) / I^2``. The paper has the
    sum of the items' squared drifts in place of ``G^2``. C is zero for its 2PL items.
    """
    score, slope = items.tabulate(lambda at: np.stack([at.score, at.curvature]), theta)
    above, below = (items.tabulate(lambda at: at.curvature, theta + h) for h in (_STEP, -_STEP))

    def by_item(values: Floats) -> Floats:
        return np.add.reduceat(chances * values, items.first_cell)

    drift, item_slope = by_item(score), by_item(slope)
    total_drift, information = drift.sum(axis=0), -item_slope.sum(axis=0)
    square = by_item(score**2).sum(axis=0)
    if not paper:
        square += total_drift**2 - (drift**2).sum(axis=0)
    covariance = (by_item(score * slope) - drift * item_slope).sum(axis=0)
    third = by_item((above - below) / (2 * _STEP)).sum(axis=0)
    information = np.where(information > 1e-50, information, np.nan)
    return (
        total_drift + (covariance + third * square / (2 * information)) / information
    ) / information
