"""What an attentive respondent at the same level would have answered."""

from functools import cached_property

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Responses
from robirt.methods import EAP
from robirt.model.items import ItemTable, table_cache
from robirt.scoring.blocks import BlockScorer
from robirt.scoring.estimate import Bounds
from robirt.scoring.scorers import block_scorer
from robirt.screening.patterns import directions
from robirt.screening.reasons.case import Case

_NODES = 481
_POSTERIOR = ((0.0, 2 / 3), (-(3**0.5), 1 / 6), (3**0.5, 1 / 6))  # Gauss-Hermite, in SDs


@table_cache(maxsize=4)
def _prepared(items: ItemTable, bounds: Bounds, reach: Bounds) -> tuple[BlockScorer, Floats]:
    p = items.tabulate(lambda at: at.p, np.linspace(*reach, _NODES))
    return block_scorer(items, EAP(), bounds), p.astype(np.float32)


class Expected:
    """The chance of each category for each answer of a case, at its respondent's EAP.

    With ``held_out`` answers the EAP rests on the others, and the chances allow for its error.
    """

    def __init__(self, case: Case, held_out: Bools | None = None) -> None:
        self.case, items, model = case, case.items, case.patterns.model
        scorer, p = _prepared(items, model.bounds, model.item_bounds)
        scores = scorer(case.responses if held_out is None else _without(case, held_out))
        unscored = np.isnan(scores["theta"])
        along, at = directions(items).T, (case.answers.row_of_answer, case.item)
        theta = _by_answer(np.where(unscored, items.trait_mean, scores["theta"]), along, *at)
        variance = np.where(unscored, items.trait_sd, scores["se"]) ** 2
        sd = 0.0 if held_out is None else np.sqrt(_by_answer(variance, along**2, *at))

        sizes, (low, high) = items.n_categories[case.item], model.item_bounds
        category = np.arange(sizes.max(initial=2))[:, None]
        first = (items.first_cell[case.item] + np.minimum(category, sizes - 1)) * _NODES
        self.chances: Floats = np.zeros(first.shape, np.float32)  # (categories, answers)
        for step, weight in ((0.0, 1.0),) if held_out is None else _POSTERIOR:
            node = ((theta + step * sd - low) / (high - low)).clip(0, 1) * (_NODES - 1)
            self.chances += np.float32(weight) * p.take(first + node.round().astype(int))
        self.chances *= category < sizes

    def of(self, category: Ints) -> Floats:
        return self.chances[category, np.arange(len(category))]

    @property
    def given(self) -> Ints:
        """The category of each answer."""
        return self.case.items.category_of_cell[self.case.answers.cells]

    @cached_property
    def mean(self) -> Floats:
        return np.arange(len(self.chances)) @ self.chances

    @property
    def right(self) -> Floats:
        return self.of(self.case.items.n_categories[self.case.item] - 1)


def _by_answer(by_trait: Floats, along: Floats, row: Ints, item: Ints) -> Floats:
    """Each answer's value along its item's direction."""
    return np.einsum("at,ta->a", by_trait[row], along[:, item])


def _without(case: Case, held_out: Bools) -> Responses:
    responses = case.responses
    columns = np.arange(len(responses.names)) if responses.columns is None else responses.columns
    marked = np.zeros(responses.ticked.shape, bool)
    marked[case.patterns.lookup[columns, responses.ticked] >= 0] = held_out
    return responses.without(marked)
