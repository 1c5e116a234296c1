"""Curves in theta for items of one family, and what follows from their probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.model.items.family import Family


@dataclass(frozen=True)
class ItemGroup:
    """Items that share a family and a number of categories, as arrays with a row per item."""

    family: Family
    index: Ints  # places in the item table
    cells: Ints  # (items, categories): rows in a curve table
    slope: Floats
    intercepts: Floats
    asymptotes: Floats

    @property
    def n_categories(self) -> int:
        return self.cells.shape[1]

    def take(self, rows: Ints | slice) -> Self:
        return replace(
            self,
            index=self.index[rows],
            cells=self.cells[rows],
            slope=self.slope[rows],
            intercepts=self.intercepts[rows],
            asymptotes=self.asymptotes[rows],
        )

    def curves(self, theta: Floats) -> "Curves":
        """The curves at ``theta``: (points,) for all items alike, or (items, points)."""
        return Curves(self, self.slope[:, None] * theta)


class Curves:
    """Arrays of shape (items, categories, points); a property of the item has one category.

    Derivatives are in theta. Categories count from 0, after reversal or keying.
    """

    def __init__(self, group: ItemGroup, predictor: Floats) -> None:
        self.group = group
        self.predictor = predictor
        self.slope = group.slope[:, None, None]
        self.log_p, score, self._curvature = group.family.log_curves(
            predictor, group.intercepts, group.asymptotes
        )
        self.score = self.slope * score
        self.p = np.exp(self.log_p)

    def expect(self, values: Floats) -> Floats:
        """The mean of ``values`` over each item's categories."""
        return (self.p * values).sum(axis=1, keepdims=True)

    @property
    def curvature(self) -> Floats:
        """The second derivative of the log-probability."""
        return self.slope**2 * self._curvature

    @property
    def information(self) -> Floats:
        return self.expect(self.score**2)

    @property
    def warm_term(self) -> Floats:
        """Warm's ``J``, the sum over categories of ``P' P'' / P``."""
        return self.expect(self.score * (self.curvature + self.score**2))

    @property
    def deviation(self) -> Floats:
        """``x - E[X]``, as a weighted sum of differences so that the tails stay accurate."""
        k = np.arange(float(self.group.n_categories))
        return (k[:, None] - k) @ self.p

    @property
    def mean(self) -> Floats:
        return -self.deviation[:, :1]

    @property
    def variance(self) -> Floats:
        return self.expect(self.deviation**2)

    @property
    def residual(self) -> Floats:
        """The standardized residual ``(x - E[X]) / SD[X]``."""
        deviation = self.deviation
        return deviation / np.sqrt(self.expect(deviation**2) + 1e-300)

    @property
    def distance(self) -> Floats:
        """``a (theta - b)``, for right/wrong items."""
        return self.predictor[:, None, :] + self.group.intercepts[:, :1, None]


CurveFunction = Callable[[Curves], Floats]
