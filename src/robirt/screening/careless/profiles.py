"""Correlations of a respondent's ticks with those that the group leads one to expect.

A rating item gives one value x_j, from 0 to 1 across its options as ticked. The options of a
multiple-choice item have no order, so each gives a value: 1 if ticked, and 0 if not. With the
group's means m and covariances S, a respondent's x is correlated, over the answered items, with

    person-total correlation:   m_j
    predictability:             m_j + S_jo S_oo^-1 (x_o - m_o),    o being the other items

Both ignore the scales and the keying. A skipped item stands at its mean among the other items.
"""

from abc import abstractmethod
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING, Responses
from robirt.engine.blocks import Columns, row_blocks
from robirt.engine.scans import cell_sums
from robirt.screening.patterns import FEWEST_ANSWERS, Patterns
from robirt.screening.slots import Slots
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_MOST_VALUES = 2_000  # the covariance matrix grows with the square
_SHRINKAGE = 0.1  # of the covariances towards zero, so that S can be inverted in any sample
_NO_VARIANCE = 1e-12


class TickCoding(NamedTuple):
    """How ticks become the values x. The values of one item lie side by side."""

    slots: Slots
    column: Ints  # each value's column in the responses
    value: Ints  # for each slot: the one value that it sets, while the item's others are 0
    x: Floats  # for each slot: what it sets that value to

    @classmethod
    def of(cls, context: ScreeningContext) -> Self:
        slots = context.model.slots(context.layout)
        keyed = np.array([keying.key is not None for keying in context.layout.keyings])[
            slots.column
        ]
        starts_value = keyed | (slots.tick == 0)
        top = np.maximum(np.bincount(slots.column) - 1, 1)[slots.column]
        x = np.where(keyed, 1.0, slots.tick / top)
        return cls(slots, slots.column[starts_value], starts_value.cumsum() - 1, x)

    def blocks(self, responses: Responses) -> list[slice]:
        return row_blocks(len(responses), max(len(self.column), len(responses.names)))

    def values(self, responses: Responses) -> tuple[Floats, Bools]:
        """(rows, values): x, with 0 for no answer, and which were answered."""
        ticks, x = (
            self.slots.ticks(responses),
            np.zeros((len(responses), len(self.column))),
        )
        x[ticks.row_of_answer, self.value[ticks.cells]] = self.x[ticks.cells]
        return x, responses.ticked_matrix()[:, self.column] != MISSING


class GroupProfile(NamedTuple):
    """The mean of each value in the norm group."""

    coding: TickCoding
    mean: Floats

    @classmethod
    def of(cls, context: ScreeningContext) -> Self | None:
        coding, group = TickCoding.of(context), context.norm_group
        if len(coding.column) > _MOST_VALUES:
            return None
        counts = coding.slots.counts(group)
        total = np.bincount(coding.value, counts * coding.x)
        answered = np.bincount(coding.slots.column, counts)[coding.column]
        return cls(coding, np.where(answered > 0, total / np.maximum(answered, 1), 0.5))

    def regression(self, group: Responses) -> Floats:
        """(values, values): column j predicts the deviation of value j from the other items'."""
        products = np.zeros((len(self.mean), len(self.mean)))
        for rows in self.coding.blocks(group):
            x, answered = self.coding.values(group.take(rows))
            deviation = (x - self.mean) * answered
            products += deviation.T @ deviation
        shrunk = (1 - _SHRINKAGE) * products
        squares = products.diagonal()
        np.fill_diagonal(shrunk, np.where(squares > _NO_VARIANCE, squares, 1.0))
        # One inverse P gives every regression: an item's residuals are P_jj^-1 (P (x - m))_j.
        precision, slopes = np.linalg.inv(shrunk), np.eye(len(self.mean))
        for column in np.unique(self.coding.column):
            own = self.coding.column == column
            slopes[:, own] -= np.linalg.solve(precision[np.ix_(own, own)], precision[own]).T
        return slopes


def _row_correlations(x: Floats, y: Floats, among: Bools) -> Floats:
    """Pearson's correlation in each row, ``among`` its values; 0 if either side is constant."""
    count = np.maximum(among.sum(axis=1, keepdims=True), 1)
    x, y = ((side - (side * among).sum(axis=1, keepdims=True) / count) * among for side in (x, y))
    xx, yy, xy = (np.einsum("ij,ij->i", *pair) for pair in ((x, x), (y, y), (x, y)))
    varies = np.minimum(xx, yy) > _NO_VARIANCE
    return np.clip(xy / np.sqrt(np.where(varies, xx * yy, np.inf)), -1, 1)


class _ProfileCorrelation(Statistic):
    name: str

    def __init__(self, context: ScreeningContext) -> None:
        self.profile = context.once(GroupProfile.of)
        too_many = f"it is limited to {_MOST_VALUES:,} items, or options of multiple-choice items"
        self.blank_because = {self.name: "too few answers" if self.profile else too_many}

    @abstractmethod
    def correlations(self, profile: GroupProfile, patterns: Patterns) -> Floats: ...

    def __call__(self, patterns: Patterns) -> Columns:
        correlation = np.full(len(patterns), np.nan)
        if self.profile:
            correlation = self.correlations(self.profile, patterns)
            correlation[patterns.ticks.counts < FEWEST_ANSWERS] = np.nan
        return {self.name: correlation, f"_{self.name}": -correlation}


class PersonTotal(_ProfileCorrelation):
    """Donlon and Fischer (1968); Curran (2016). Low values mean carelessness."""

    name = "person_total"
    criteria = (
        Criterion(name, "answers do not follow the group's (correlation {person_total:.2f})"),
    )

    def correlations(self, profile: GroupProfile, patterns: Patterns) -> Floats:
        coding, mean = profile
        of_item = [np.bincount(coding.column, mean**k)[coding.slots.column] for k in range(3)]
        terms = np.array([*of_item, coding.x, coding.x**2, coding.x * mean[coding.value]])
        n, m, mm, x, xx, xm = cell_sums(terms, *patterns.ticks)
        xx, mm, xm = n * xx - x * x, n * mm - m * m, n * xm - x * m
        varies = np.minimum(xx, mm) > _NO_VARIANCE * n * n
        return (xm / np.sqrt(np.where(varies, xx * mm, np.inf))).clip(-1, 1)


class Predictability(_ProfileCorrelation):
    """How well each tick follows from the respondent's others. Low values mean carelessness."""

    name = "predictability"
    criteria = (
        Criterion(
            name, "answers do not follow from one another (correlation {predictability:.2f})"
        ),
    )

    def __init__(self, context: ScreeningContext) -> None:
        super().__init__(context)
        if self.profile:
            self.slopes = self.profile.regression(context.norm_group)

    def correlations(self, profile: GroupProfile, patterns: Patterns) -> Floats:
        (coding, mean), parts = profile, []
        for rows in coding.blocks(patterns.responses):
            x, answered = coding.values(patterns.responses.take(rows))
            predicted = mean + ((x - mean) * answered) @ self.slopes
            parts.append(_row_correlations(x, predicted, answered))
        return np.concatenate(parts)
