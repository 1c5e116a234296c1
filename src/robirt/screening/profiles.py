"""Correlations of a respondent's ticks with those that the group leads one to expect.

A rating item gives one value x_j, from 0 to 1 across its options as ticked. The options of a
multiple-choice item have no order, so each gives a value: 1 if ticked, and 0 if not. With the
group's means m and covariances S, a respondent's x is correlated, over the answered items, with

    person-total correlation:   m_j
    predictability:             m_j + S_jo S_oo^-1 (x_o - m_o),    o being the other items

Both ignore the scales and the keying. A skipped item stands at its mean among the other items.
"""

from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING, Responses
from robirt.engine.blocks import Columns, row_blocks
from robirt.screening.patterns import FEWEST_ANSWERS, Patterns, ratio
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_MOST_VALUES = 2_000  # the covariance matrix grows with the square
_SHRINKAGE = 0.1  # of the covariances towards zero, so that S can be inverted in any sample
_NO_VARIANCE = 1e-12


class TickCoding(NamedTuple):
    """How ticks become the values x. The values of one item lie side by side."""

    column: Ints  # each value's column in the responses
    by_tick: Floats  # (values, 256): the value for each option ticked, and 0 for ``MISSING``

    @classmethod
    def of(cls, context: ScreeningContext) -> Self:
        sample, columns, tables = context.pilot_sample, [], []
        for column, (name, keying) in enumerate(zip(sample.names, sample.keyings, strict=True)):
            if name in context.items.position:
                n_options = len(keying.categories or ())
                rating = np.linspace(0, 1, n_options)[None]
                table = rating if keying.key is None else np.eye(n_options)
                columns += [column] * len(table)
                tables.append(np.pad(table, ((0, 0), (0, 256 - n_options))))
        return cls(np.array(columns), np.concatenate(tables))

    def blocks(self, responses: Responses) -> list[slice]:
        return row_blocks(len(responses), max(len(self.column), len(responses.names)))

    def values(self, responses: Responses) -> tuple[Floats, Bools]:
        """(rows, values): x, with 0 for no answer, and which were answered."""
        ticked = responses.ticked_matrix()[:, self.column]
        return self.by_tick[np.arange(len(self.column)), ticked], ticked != MISSING


class GroupProfile(NamedTuple):
    """The mean of each value in the norm group."""

    coding: TickCoding
    mean: Floats

    @classmethod
    def of(cls, context: ScreeningContext) -> Self | None:
        coding, group = TickCoding.of(context), context.norm_group
        if len(coding.column) > _MOST_VALUES:
            return None
        total, count = np.zeros((2, len(coding.column)))
        for rows in coding.blocks(group):
            x, answered = coding.values(group.take(rows))
            total, count = total + x.sum(axis=0), count + answered.sum(axis=0)
        return cls(coding, np.nan_to_num(ratio(total, count), nan=0.5))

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
    slopes: Floats | None = None  # without them, the group's means are expected of everyone

    def __init__(self, context: ScreeningContext) -> None:
        self.profile = context.once(GroupProfile.of)
        too_many = f"it is limited to {_MOST_VALUES:,} items, or options of multiple-choice items"
        self.blank_because = {self.name: "too few answers" if self.profile else too_many}

    def __call__(self, patterns: Patterns) -> Columns:
        correlation = np.full(len(patterns), np.nan)
        if self.profile:
            coding, mean = self.profile
            for rows in coding.blocks(patterns.responses):
                x, answered = coding.values(patterns.responses.take(rows))
                shift = 0.0 if self.slopes is None else ((x - mean) * answered) @ self.slopes
                correlation[rows] = _row_correlations(x, mean + shift, answered)
        correlation[patterns.answers.counts < FEWEST_ANSWERS] = np.nan
        return {self.name: correlation, f"_{self.name}": -correlation}


class PersonTotal(_ProfileCorrelation):
    """Donlon and Fischer (1968); Curran (2016). Low values mean carelessness."""

    name = "person_total"
    criteria = (
        Criterion(name, "answers do not follow the group's (correlation {person_total:.2f})"),
    )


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
