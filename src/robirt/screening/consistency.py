"""Careless-response indices of how a respondent's answers hang together (Meade and Craig, 2012).

The squared Mahalanobis distance is (x - m)' S^-1 (x - m), for the item means m and covariances S.
The others are correlations within a respondent: over pairs of items, or over halves of scales.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.data import MISSING, Responses
from robirt.engine.blocks import Columns
from robirt.errors import warn
from robirt.screening.patterns import Patterns, ratio, row_sums
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

MOST_ITEMS = 1_000  # the covariance matrix grows with the square
_TOO_MANY = f"it is limited to {MOST_ITEMS:,} items"
_FEWEST_PAIRS = 3
_FEWEST_TOGETHER = 10  # respondents behind a correlation


def _scored(responses: Responses) -> tuple[Floats, Bools]:
    """The categories, with 0 for no answer, and which were answered."""
    categories = responses.category_matrix()
    return np.maximum(categories, 0).astype(float), categories != MISSING


def _by_parts(responses: Responses, work: Callable[[Floats, Bools], Floats]) -> Floats:
    parts = responses.blocks(dense=True)
    return np.concatenate([work(*_scored(responses.take(rows))) for rows in parts])


class Covariances(NamedTuple):
    """The items' means, and their covariances over the respondents who answered both."""

    mean: Floats
    covariance: Floats
    together: Floats

    @classmethod
    def of(cls, context: ScreeningContext) -> Self | None:
        group, n = context.norm_group, len(context.norm_group.names)
        if n > MOST_ITEMS:
            return None
        products, sums, together = np.zeros((3, n, n))
        for rows in group.blocks(dense=True):
            x, answered = _scored(group.take(rows))
            present = answered.astype(float)
            products += x.T @ x
            sums += x.T @ present
            together += present.T @ present
        means = sums / np.maximum(together, 1)
        covariance = (products - means * sums.T) / np.maximum(together - 1, 1)
        return cls(np.diag(means).copy(), covariance, together)


class Mahalanobis(Statistic):
    """The squared distance from the means, on the answered items. Large values are unusual."""

    criteria = (
        Criterion(
            "mahalanobis", "far from the others (squared Mahalanobis distance {mahalanobis:.0f})"
        ),
    )

    def __init__(self, context: ScreeningContext) -> None:
        self.moments = moments = context.once(Covariances.of)
        why = "no answers" if moments else _TOO_MANY
        if moments and np.median(np.diag(moments.together)) <= len(moments.mean) + 1:
            self.moments, why = None, "it needs more respondents than items"
        self.blank_because = {"mahalanobis": why}
        if self.moments:
            variances, axes = np.linalg.eigh(self.moments.covariance)
            # Pairwise covariances can contradict each other; the lowest eigenvalue shows how much.
            variances = np.maximum(variances, max(-variances[0], 1e-7 * variances[-1], 1e-12))
            self.covariance, self.precision = (
                (axes * variances) @ axes.T,
                (axes / variances) @ axes.T,
            )

    def _distances(self, x: Floats, answered: Bools) -> Floats:
        """Rows with gaps solve for the answered items or the missing ones, whichever are fewer."""
        assert self.moments
        z = (x - self.moments.mean) * answered
        pulled = z @ self.precision
        distance, counts = np.einsum("ij,ij->i", z, pulled), answered.sum(axis=1)
        for count in np.unique(counts[(counts > 0) & (counts < x.shape[1])]).tolist():
            few = 2 * count < x.shape[1]
            matrix, vectors, part = (
                (self.covariance, z, answered) if few else (self.precision, pulled, ~answered)
            )
            alike = np.flatnonzero(counts == count)
            size = count if few else x.shape[1] - count
            for rows in np.array_split(alike, 1 + len(alike) * size**2 // (1 << 21)):
                at = np.nonzero(part[rows])[1].reshape(len(rows), size)
                vector = vectors[rows[:, None], at]
                solved = np.linalg.solve(matrix[at[:, :, None], at[:, None, :]], vector[..., None])
                form = np.einsum("ij,ij->i", vector, solved[..., 0])
                distance[rows] = form if few else distance[rows] - form
        return np.where(counts > 0, np.maximum(distance, 0.0), np.nan)

    def __call__(self, patterns: Patterns) -> Columns:
        distance = np.full(len(patterns), np.nan)
        if self.moments:
            distance = _by_parts(patterns.responses, self._distances)
        counts = np.maximum(patterns.answers.counts, 1)
        return {
            "mahalanobis": distance,
            "_mahalanobis": (np.cbrt(distance / counts) - 1) * counts**0.5,
        }


def _correlation(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    """Pearson's correlation from sums; NaN for too few pairs or a constant side."""
    spread_x, spread_y = n * xx - x * x, n * yy - y * y
    defined = (n >= _FEWEST_PAIRS) & (spread_x > 1e-9) & (spread_y > 1e-9)
    return np.clip(
        (n * xy - x * y) / np.sqrt(np.where(defined, spread_x * spread_y, np.nan)), -1, 1
    )


class _ItemPairs(Statistic):
    """A respondent's correlation between the later and the earlier items of related pairs."""

    name: str
    sign: int

    def __init__(self, context: ScreeningContext) -> None:
        moments, least = context.once(Covariances.of), context.options.pair_correlation
        self.pairs, why = None, _TOO_MANY
        # Reversal would turn antonyms into synonyms, so it is undone for them.
        self.turned = np.array([self.sign < 0 and k.reverse for k in context.pilot_sample.keyings])
        self.top = np.array([keying.n_categories - 1 for keying in context.pilot_sample.keyings])
        if moments:
            sd = np.sqrt(np.maximum(np.diag(moments.covariance), 1e-12)) * (1 - 2 * self.turned)
            related = self.sign * moments.covariance / np.outer(sd, sd) > least
            pairs = np.tril(related & (moments.together >= _FEWEST_TOGETHER), -1)
            why = f"fewer than {_FEWEST_PAIRS} item pairs correlate beyond {self.sign * least:g}"
            if pairs.sum() >= _FEWEST_PAIRS:
                self.pairs, why = pairs.astype(float), "too few pairs, or no variation in them"
        self.blank_because = {self.name: why}

    def _index(self, x: Floats, answered: Bools) -> Floats:
        assert self.pairs is not None
        present = answered.astype(float)
        x = np.where(self.turned, self.top - x, x) * present
        count, first, square = (side @ self.pairs for side in (present, x, x * x))
        sides = (count, present), (first, present), (count, x), (square, present), (count, x * x)
        return _correlation(*(np.einsum("ij,ij->i", *pair) for pair in (*sides, (first, x))))

    def __call__(self, patterns: Patterns) -> Columns:
        index = np.full(len(patterns), np.nan)
        if self.pairs is not None:
            index = _by_parts(patterns.responses, self._index)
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

    High values mean carelessness, as in the R package careless.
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
        presented = np.array(
            [items.position[n] for n in context.pilot_sample.names if n in items.position]
        )
        odd = np.zeros(len(items), bool)
        for trait in range(len(items.traits)):
            odd[presented[items.trait_of_item[presented] == trait][::2]] = True
        halves = np.stack([odd, ~odd])[:, items.item_of_cell].astype(float)
        self.terms = np.concatenate([halves * items.category_of_cell, halves])

    def __call__(self, patterns: Patterns) -> Columns:
        sums = np.stack(
            [row_sums(self.terms.take(a.cells, axis=1), a) for a in patterns.by_trait], axis=1
        )
        means = ratio(sums[:2], sums[2:])
        both = ~np.isnan(means).any(axis=0)
        x, y = np.where(both, means, 0.0)
        r = _correlation(*(v.sum(axis=0) for v in (both * 1.0, x, y, x * x, y * y, x * y)))
        index = -2 * np.maximum(r, -1 / 3) / (1 + np.maximum(r, -1 / 3))
        return {"even_odd": index, "_even_odd": -r}
