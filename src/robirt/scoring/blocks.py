"""Scoring a block of respondents on every trait."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine.blocks import Columns
from robirt.engine.jit import kernel
from robirt.methods import Method, Weighted
from robirt.model.items import CurveFunction, Curves, ItemTable
from robirt.scoring import weighted
from robirt.scoring.estimate import Bounds
from robirt.scoring.estimators import estimator


class BlockScorer(Protocol):
    """Scores rows independently of one another, so blocks can run anywhere and in any order."""

    items: ItemTable
    method: Method
    bounds: Bounds
    labels: Mapping[str, Sequence[str]]  # the words for any coded columns

    def __call__(self, block: Responses) -> Columns:
        """``theta``, ``se``, ``status`` and ``n_answered`` as (rows, traits); others as (rows,)."""

    def weights(self, block: Responses, theta: Floats) -> Floats:
        """How much each answer counted, in the order of ``block.answers``."""


def at_answers(items: ItemTable, block: Responses, theta: Floats, curve: CurveFunction) -> Floats:
    """``curve`` for each answer of the block, at its respondent's traits, (rows, traits).

    It is NaN where the item loads on a trait whose score is blank.
    """
    answers = block.answers(block.cell_lookup(items))
    rows, item = answers.row_of_answer, items.item_of_cell[answers.cells]
    values = np.empty(len(item))
    known = np.nan_to_num(theta)
    for group in items.groups:
        mine = np.flatnonzero(np.isin(item, group.index))
        predictor = np.einsum("at,at->a", items.loadings[item[mine]], known[rows[mine]])
        at = Curves(group.take(np.searchsorted(group.index, item[mine])), predictor[:, None])
        result = np.broadcast_to(curve(at), at.p.shape)
        values[mine] = result[np.arange(len(mine)), items.category_of_cell[answers.cells[mine]], 0]
    blank = np.isnan(theta)
    doubtful = np.flatnonzero(np.take(blank.any(axis=1), rows))
    unscored = (blank[rows[doubtful]] & (items.loadings[item[doubtful]] != 0)).any(axis=1)
    values[doubtful[unscored]] = np.nan
    return values


class ClassicalScorer:
    """What the scorers without a model of behaviour share."""

    def __init__(self, items: ItemTable, method: Method, bounds: Bounds) -> None:
        self.items, self.method, self.bounds = items, method, bounds
        self.labels: Mapping[str, Sequence[str]] = {}

    def __reduce__(self) -> tuple[Any, ...]:  # the curve tables are rebuilt, not sent
        return type(self), (self.items, self.method, self.bounds)

    def weights(self, block: Responses, theta: Floats) -> Floats:
        def weight(at: Curves) -> Floats:
            if isinstance(self.method, Weighted):
                return self.method.weight(weighted.residual(self.method, at))
            return np.ones_like(at.p)

        return at_answers(self.items, block, theta, weight)


class SeparateScales(ClassicalScorer):
    """Scores each scale from its own items alone."""

    def __init__(self, items: ItemTable, method: Method, bounds: Bounds) -> None:
        super().__init__(items, method, bounds)
        self.estimators = [(s, estimator(s, method, bounds)) for s in items.scales.values()]

    def __call__(self, block: Responses) -> Columns:
        scales = []
        for scale, estimate in self.estimators:
            answers = block.answers(block.cell_lookup(scale))
            scales.append((*estimate(answers), answers.counts.astype(np.int32)))
        return {
            name: columns[0][:, None] if len(columns) == 1 else np.stack(columns, axis=1)
            for name, columns in zip(
                ("theta", "se", "status", "n_answered"), zip(*scales, strict=True), strict=True
            )
        }


def answers_per_trait(items: ItemTable, answers: Answers) -> Ints:
    """(rows, traits): how many of each row's answers are to items that load on each trait."""
    if len(items.traits) == 1:
        return answers.counts.astype(np.int32)[:, None]
    loads = (items.loadings != 0) | (np.arange(len(items.traits)) == items.trait_of_item[:, None])
    return _count_marked(loads[items.item_of_cell].view(np.uint8), *answers)


@kernel
def _count_marked(marks: Ints, starts: Ints, cells: Ints) -> Ints:
    counts = np.zeros((len(starts) - 1, marks.shape[1]), np.int32)
    for i in range(len(counts)):
        for t in range(starts[i], starts[i + 1]):
            for column in range(marks.shape[1]):
                counts[i, column] += marks[cells[t], column]
    return counts
