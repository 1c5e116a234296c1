"""Checks of the settings that several tasks share."""

from collections.abc import Sequence

import numpy as np

from robirt.errors import InputError
from robirt.limits import MAX_THETA
from robirt.model.items import ItemTable
from robirt.scoring.estimate import Bounds


def checked_bounds(bounds: Sequence[float]) -> Bounds:
    if np.shape(bounds) != (2,) or not -MAX_THETA <= bounds[0] < bounds[1] <= MAX_THETA:
        raise InputError(
            f"--bounds takes a low and a higher value within ±{MAX_THETA:g}, not {bounds}."
        )
    return float(bounds[0]), float(bounds[1])


def checked_alpha(alpha: float) -> float:
    if not (isinstance(alpha, int | float | np.number) and 0 < alpha < 1):
        raise InputError(f"--alpha lies between 0 and 1, such as 0.05, not {alpha!r}.")
    return alpha


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"--level lies between 0 and 1, such as 0.95, not {level}.")
    return level


def with_prior(items: ItemTable, prior: Sequence[float] | None) -> ItemTable:
    """The items with ``prior``, a mean and an SD, on every trait. Correlations stay."""
    if prior is None:
        return items
    if np.shape(prior) != (2,) or not (abs(prior[0]) <= 10 and 0.01 <= prior[1] <= 1e6):
        raise InputError(
            f"--prior takes a mean and a positive SD of theta, such as 0 1, not {prior}."
        )
    covariance = items.trait_correlations * prior[1] ** 2
    return items.with_population(np.full(len(items.traits), float(prior[0])), covariance)
