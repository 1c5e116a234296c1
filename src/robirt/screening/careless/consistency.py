"""Careless-response indices of how a respondent's answers hang together (Meade and Craig, 2012).

They are correlations within a respondent: over pairs of items, or over halves of scales.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING
from robirt.engine.blocks import Columns
from robirt.engine.scans import cell_sums
from robirt.errors import warn
from robirt.screening.careless.covariances import (
    TOO_MANY,
    Covariances,
    exact_type,
    has_gaps,
    matrices,
)
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_FEWEST_PAIRS = 3
_FEWEST_TOGETHER = 10  # respondents behind a correlation


def _correlation(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    """Pearson's correlation from sums; NaN for too few pairs or a constant side."""
    spread_x, spread_y = n * xx - x * x, n * yy - y * y
    defined = (n >= _FEWEST_PAIRS) & (spread_x > 1e-9) & (spread_y > 1e-9)
    return np.clip(
        (n * xy - x * y) / np.sqrt(np.where(defined, spread_x * spread_y, np.nan)), -1, 1
    )


@lru_cache(maxsize=8)
def _ranks(names: tuple[str, ...]) -> Ints:
    """Each name's place in sorted order, in which q2 comes before q10."""
    keys = [(re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name) for name in names]
    return np.argsort(sorted(range(len(names)), key=keys.__getitem__))


class _ItemPairs(Statistic):
    """A respondent's correlation between the later and the earlier items of related pairs.

    The published index changes when two items swap sides. So the later item is the one whose name
    sorts later, wherever its column stands.
    """

    name: str
    sign: int

    def __init__(self, context: ScreeningContext) -> None:
        moments, least = context.once(Covariances.of), context.options.pair_correlation
        self.pairs, why, layout = None, TOO_MANY, context.layout
        # Reversal would turn antonyms into synonyms, so it is undone for them.
        self.turned = np.array([self.sign < 0 and k.reverse for k in layout.keyings])
        self.top = np.array([keying.n_categories - 1 for keying in layout.keyings], np.int8)
        if moments:
            sd = np.sqrt(np.maximum(np.diag(moments.covariance), 1e-12)) * (1 - 2 * self.turned)
            related = self.sign * moments.covariance / np.outer(sd, sd) > least
            rank = _ranks(layout.names)
            pairs = related & (moments.together >= _FEWEST_TOGETHER) & (rank[:, None] > rank)
            why = f"fewer than {_FEWEST_PAIRS} item pairs correlate beyond {self.sign * least:g}"
            if (n_pairs := pairs.sum()) >= _FEWEST_PAIRS:
                self.pairs = pairs.astype(exact_type(context.items, n_pairs))
                why = "too few pairs, or no variation in them"
            elif self.name in context.options.statistics:
                warn(f"{self.name} judges nobody: {why}. Lower --pair-correlation.")
        self.blank_because = {self.name: why}

    def _sums(self, categories: Ints) -> Floats:
        """(6, rows): the arguments of `_correlation`."""
        pairs = self.pairs
        assert pairs is not None
        x = (
            np.where(self.turned, self.top - categories, categories)
            if self.turned.any()
            else categories
        )
        x, sums = x.astype(pairs.dtype), np.empty((6, len(x)))
        if has_gaps(categories):
            present = (categories != MISSING).astype(pairs.dtype)
            x *= present
            count, first, square = (side @ pairs for side in (present, x, x * x))
            sides = (
                (count, present),
                (first, present),
                (count, x),
                (square, present),
                (count, x * x),
            )
            sums[:5] = [np.einsum("ij,ij->i", *side) for side in sides]
        else:
            uses, first = np.array([pairs.sum(axis=1), pairs.sum(axis=0)]), x @ pairs
            sums[0], sums[1:3], sums[3:5] = uses[0].sum(), uses @ x.T, uses @ (x * x).T
        sums[5] = np.einsum("ij,ij->i", first, x)
        return sums

    def __call__(self, patterns: Patterns) -> Columns:
        index = np.full(len(patterns), np.nan)
        if self.pairs is not None:
            index = _correlation(
                *np.hstack([self._sums(part) for part in matrices(patterns.responses)])
            )
        return {self.name: index, f"_{self.name}": -self.sign * index}


class Synonyms(_ItemPairs):
    """Meade and Craig (2012). Low values mean carelessness."""

    name, sign = "psychsyn", 1
    criteria = (
        Criterion(name, "similar items get different answers (correlation {psychsyn:.2f})"),
    )


class Antonyms(_ItemPairs):
    """Goldberg (2000), on the answers as ticked. High values mean carelessness."""

    name, sign = "psychant", -1
    criteria = (Criterion(name, "opposite items get similar answers (correlation {psychant:.2f})"),)


class EvenOdd(Statistic):
    """Minus the Spearman-Brown correlation, over the scales, of the means of their two halves.

    High values mean carelessness, as in the R package careless. Items alternate between the halves
    in presented order or, where there is no common one, in the order of their names.
    """

    criteria = (
        Criterion("even_odd", "the two halves of the scales disagree (even-odd {even_odd:.2f})"),
    )
    blank_because: Mapping[str, str] = {
        "even_odd": f"it needs {_FEWEST_PAIRS} scales whose means differ"
    }

    def __init__(self, context: ScreeningContext) -> None:
        items = context.items
        if len(items.traits) < _FEWEST_PAIRS:
            warn(
                f"even_odd judges nobody: it needs {_FEWEST_PAIRS} scales, and there "
                f"{'is 1' if len(items.traits) == 1 else 'are 2'}. Name the scales with --scales."
            )
        # (halves, traits, columns): whether the item is in that half of that scale.
        self.halves = np.zeros((2, len(items.traits), len(context.layout.names)), np.float32)
        n_before = [0] * len(items.traits)
        names = context.layout.names
        order = range(len(names)) if context.layout.common_order else np.argsort(_ranks(names))
        for column in order:
            if (name := names[column]) in items.position:
                trait = items.trait_of_item[items.position[name]]
                self.halves[n_before[trait] % 2, trait, column] = 1
                n_before[trait] += 1

    def _sums(self, totals: Floats, counts: Floats) -> Floats:
        """(6, rows): the arguments of `_correlation`, from the halves' totals and their answers."""
        both = (counts[0] > 0) & (counts[1] > 0)
        x, y = totals * (both / np.maximum(counts, 1.0, dtype=float))
        n = np.broadcast_to(both.sum(axis=0), x.shape[1:])
        products = (np.einsum("tr,tr->r", *pair) for pair in ((x, x), (y, y), (x, y)))
        return np.array([n, x.sum(axis=0), y.sum(axis=0), *products])

    def _of_matrix(self, categories: Ints) -> Floats:
        def by_half(values: Ints | Bools) -> Floats:
            flat = self.halves.reshape(-1, values.shape[1]) @ values.astype(np.float32).T
            return flat.reshape(*self.halves.shape[:2], len(values))

        if has_gaps(categories):
            return self._sums(by_half(np.maximum(categories, 0)), by_half(categories >= 0))
        return self._sums(by_half(categories), self.halves.sum(axis=2, keepdims=True))

    def _of_sparse(self, patterns: Patterns) -> Floats:
        items, slots = patterns.items, patterns.slots
        halves = np.zeros((2, items.n_cells))
        halves[:, slots.cell] = self.halves.sum(axis=1)[:, slots.column]
        terms = np.concatenate([halves * items.category_of_cell, halves])
        sums = np.stack([cell_sums(terms, *answers) for answers in patterns.by_trait], axis=1)
        return self._sums(sums[:2], sums[2:])

    def __call__(self, patterns: Patterns) -> Columns:
        if patterns.responses.is_fixed_form:
            sums = np.hstack([self._of_matrix(part) for part in matrices(patterns.responses)])
        else:
            sums = self._of_sparse(patterns)
        r = _correlation(*sums)
        held = np.maximum(r, -1 / 3)
        return {"even_odd": -2 * held / (1 + held), "_even_odd": -r}
