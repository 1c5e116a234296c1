"""The directions along which items see the traits."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.model.items import ItemTable

_LOGISTIC_VARIANCE = 1.7**2  # of the normal ogive that matches the logistic curve


class Projections(NamedTuple):
    """Item j's linear predictor is ``item.slope * directions[of_item[j]] @ theta``."""

    directions: Floats  # (projections, traits), of length 1
    of_item: Ints

    @classmethod
    def of(cls, items: ItemTable) -> "Projections":
        """Without cross-loadings, the projections are the traits themselves."""
        if not items.has_cross_loadings:
            return cls(np.eye(len(items.traits)), items.trait_of_item)
        slope = np.array([item.slope for item in items])[:, None]
        unit = np.where(slope != 0, items.loadings / np.where(slope != 0, slope, 1), 0.0)
        unit[slope[:, 0] == 0, 0] = 1.0
        directions, of_item = np.unique(unit.round(13) + 0.0, axis=0, return_inverse=True)
        return cls(directions, of_item)

    def marginals(self, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Each projection's mean and variance, for one normal distribution or a row of them."""
        flat = covariance.reshape(*covariance.shape[:-2], self.outer.shape[1])
        return mean @ self.directions.T, flat @ self.outer.T

    @property
    def outer(self) -> Floats:
        d = self.directions
        return (d[:, :, None] * d[:, None, :]).reshape(len(d), -1)


def simple_structure(items: ItemTable) -> ItemTable:
    """Each item on the trait that predicts it best, flattened by what the other traits add."""
    if not items.has_cross_loadings:
        return items.table
    covariance, mean = items.trait_covariance, items.trait_mean
    regressions = items.loadings @ covariance / np.diag(covariance)
    explained = regressions**2 * np.diag(covariance)
    simple = []
    for j, item in enumerate(items):
        trait, slopes = explained[j].argmax(), np.zeros(len(mean))
        slopes[trait] = regressions[j, trait]
        residual = items.loadings[j] @ covariance @ items.loadings[j] - explained[j, trait]
        flattening = math.sqrt(1 + max(residual, 0) / _LOGISTIC_VARIANCE)
        intercepts = (np.array(item.intercepts) + (items.loadings[j] - slopes) @ mean) / flattening
        slopes /= flattening
        simple.append(replace(item, slopes=(*slopes.tolist(),), intercepts=(*intercepts.tolist(),)))
    return replace(items.table, items=tuple(simple))
