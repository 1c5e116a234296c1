"""Ordinary sum and mean scores, and their robust twins in the same points."""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine.blocks import Columns
from robirt.errors import InputError, listing, log
from robirt.methods import Mixture, Weighted
from robirt.scoring.blocks import BlockScorer, at_answers


class WithSums:
    """A scorer's columns, with ``sum`` and ``mean`` and, if it discounts answers, their twins.

    Reversed items count backwards. Items that were not answered count at the share of their range
    that the answered ones reached. In the twins, an answer gives way to the one expected at the
    respondent's score, as far as it was discounted.
    """

    def __init__(self, scorer: BlockScorer) -> None:
        self.scorer, items = scorer, scorer.items
        if items.has_cross_loadings:
            raise InputError("--sums needs each item on one scale, and these load on several.")
        lowest = [item.keying.lowest_points for item in items]
        if ranked := [i.name for i, low in zip(items, lowest, strict=True) if low is None]:
            log.info(f"The sums count the categories of {listing(ranked, 3)} as 0, 1 and so on.")
        self._lowest, self._range, self._n_items = (
            np.bincount(items.trait_of_item, values, len(items.traits))
            for values in ([low or 0 for low in lowest], items.n_categories - 1, None)
        )

    def __call__(self, block: Responses) -> Columns:
        columns, items = self.scorer(block), self.scorer.items
        lookup, theta = block.cell_lookup(items), columns["theta"]
        answers = block.answers(lookup)
        sums = self._prorated(answers, items.category_of_cell[answers.cells])
        columns |= {"sum": sums, "mean": sums / self._n_items}
        if not isinstance(self.scorer.method, Mixture | Weighted):
            return columns
        robust = sums.copy()
        doubted = np.flatnonzero(columns.get("p_aberrant", np.ones(len(block))) > 0.5)
        if len(doubted):
            block, own = block.take(doubted), theta[doubted]
            answers, weights = block.answers(lookup), self.scorer.weights(block, own)
            given = items.category_of_cell[answers.cells]
            expected = at_answers(items, block, own, lambda at: at.mean)
            robust[doubted] = self._prorated(answers, expected + weights * (given - expected))
        robust[np.isnan(theta)] = np.nan
        return columns | {"robust_sum": robust, "robust_mean": robust / self._n_items}

    def _prorated(self, answers: Answers, points: Floats | Ints) -> Floats:
        """(rows, traits), from each answer's ``points`` above its item's lowest."""
        items, n_traits = self.scorer.items, len(self._range)
        item = items.item_of_cell[answers.cells]
        place = answers.row_of_answer * n_traits + items.trait_of_item[item]
        reached, possible = (
            np.bincount(place, values, answers.n_rows * n_traits).reshape(-1, n_traits)
            for values in (points, items.n_categories[item] - 1)
        )
        return self._lowest + reached * self._range / np.where(possible > 0, possible, np.nan)
