"""Principal components of the correlations between a scale's items, before any model is fitted.

If J items load equally on one factor, the first eigenvalue exceeds each of the others by the sum of
the squared loadings. So the loadings are about ``v1 * sqrt(e1 - mean(e2 ... eJ))``, for the
eigenvalues ``e`` and the first eigenvector ``v1``. Among unrelated items and n respondents, ``e1``
is near ``(1 + sqrt((J - 1) / n))^2``, the upper edge of the Marchenko-Pastur law.

Under a stop rule or a gate, later items are answered only by those who did well on earlier ones,
which shrinks some correlations and leaves others. A one-factor model that is fitted to the answers
given is not misled by that (they are missing at random), and the correlations are rebuilt from it.

The loadings serve as starting values, and the checks of the data read the rest.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from robirt.arrays import Bools, Floats
from robirt.data import MISSING, Responses
from robirt.model.items import Keying

MOST_ITEMS = 1000  # a larger bank is sparse, and its correlations say little
ROWS = 2500
_CYCLES, _SETTLED, _PRIOR_ANSWERS = 50, 1e-4, 20
_RUN = 4  # equal answers in a row, which may be a straight line
_SECOND_TRAIT = 0.4  # a second factor's strength relative to the first: two traits at r = 0.43


def _components(correlations: Floats) -> tuple[Floats, Floats]:
    np.fill_diagonal(correlations, 1.0)
    return np.linalg.eigh(correlations)


def _loadings(values: Floats, vectors: Floats) -> Floats:
    """On the first component, from eigenvalues in rising order."""
    unique_variance = values[:-1].mean() if len(values) > 1 else 0.5
    common_variance = max(values[-1] - unique_variance, 0.05)
    loadings: Floats = np.clip(vectors[:, -1] * math.sqrt(common_variance), -0.9, 0.9)
    return loadings


class Components:
    """The first components of some columns, from a seeded sample.

    ``ticked``, the scored ``categories``, ``answered`` and the standardized answers ``z`` are
    (respondents, items), and ``n`` is the mean number of respondents behind a correlation. The
    ``loadings`` are on the first component, signed so that most are positive.
    """

    def __init__(self, responses: Responses, columns: list[int], runs: bool = True) -> None:
        self.names = [responses.names[j] for j in columns]
        self.keyings: list[Keying] = [responses.keyings[j] for j in columns]
        sample = replace(responses, ids=None, extra=None, times=None).sample(ROWS)
        self._source = sample, columns
        self.ticked = sample.ticked_matrix()[:, columns]
        self.categories = categories = sample.category_matrix()[:, columns]
        if not runs:
            in_run = self.in_run
            self.ticked[in_run] = categories[in_run] = MISSING

        self.answered = categories != MISSING
        counts = np.maximum(self.answered.sum(axis=0), 1)
        self._means = (categories * self.answered).sum(axis=0) / counts
        centred = (categories - self._means) * self.answered
        self.sd = np.sqrt((centred**2).sum(axis=0) / counts + 1e-12)
        self.z = centred / self.sd

        present = self.answered.astype(np.float32)
        self._pair_counts = present.T @ present
        self.n = max(float(self._pair_counts.mean()), 1.0)
        values, vectors = _components(self._pairwise(self.z.T @ self.z))
        if not self.answered.all():
            values, vectors = _components(self._allow_for_selection(_loadings(values, vectors)))
        self.eigenvalues, self.eigenvectors = values[::-1], vectors[:, ::-1]

        self.loadings = _loadings(values, vectors)
        majority, tie_break = np.sign(self.loadings[self.salient]).sum(), 1e-3 * self.loadings.sum()
        if majority + tie_break < 0:
            self.loadings = -self.loadings

    def _pairwise(self, products: Floats) -> Floats:
        """Sums over pairs as means. Those of items that few answered together shrink towards 0."""
        return products / np.maximum(self._pair_counts, self.n / 2)

    def _allow_for_selection(self, loadings: Floats) -> Floats:
        """Standardize the answers as in the whole sample, and return the correlations there.

        EM fits ``z = mean + loading * trait + error``. A correlation is then the part that the
        trait explains, plus the covariance of the errors among those who answered both items.
        """
        z, present = self.z, self.answered.astype(float)
        counts = np.maximum(present.sum(axis=0), 1)
        means, unique = np.zeros(len(loadings)), 1 - loadings**2
        # An item that few reached borrows from the others' loadings.
        prior = _PRIOR_ANSWERS * (1 / counts - 1 / len(z))
        for _ in range(_CYCLES):
            weights = loadings / unique
            variance = 1 / (1 + present @ (weights * loadings))
            trait = variance * (z @ weights - present @ (weights * means))
            # Each item's regression on the trait. Its z has mean 0 and variance 1 where answered.
            level = trait @ present / counts
            spread = ((trait**2 + variance) @ present + 1) / (counts + 1) - level**2
            covariance = trait @ z / counts
            before, loadings = loadings, (covariance + prior * loadings.mean()) / (spread + prior)
            means, unique = -loadings * level, np.maximum(1 - loadings * covariance, 0.1)
            if np.abs(loadings - before).max() < _SETTLED:
                break

        sd = np.sqrt(loadings**2 + unique)
        self._means, self.sd = self._means + means * self.sd, self.sd * sd
        self.z, loadings = (z - means) * present / sd, loadings / sd
        errors = (self.z - np.outer(trait, loadings)) * present
        common = np.outer(loadings, loadings)
        expected = errors.T @ errors + common * ((present.T * variance) @ present)
        return common + self._pairwise(expected)

    @property
    def reached_by(self) -> Floats:
        """The mean trait of those who answered each item, in the direction of the ``loadings``."""
        terms = self.z @ self.loadings
        trait = terms / (self.answered @ self.loadings**2 + 1 - np.mean(self.loadings**2))
        level: Floats = trait @ self.answered / np.maximum(self.answered.sum(axis=0), 1)
        return level

    @property
    def gates(self) -> Bools:
        """Which items vary only among those who answered nothing else, so have no correlations."""
        went_on = self.answered & (self.answered.sum(axis=1, keepdims=True) > 1)
        highest = np.where(went_on, self.z, -np.inf).max(axis=0)
        return np.equal(highest, np.where(went_on, self.z, np.inf).min(axis=0))

    @cached_property
    def in_run(self) -> Bools:
        """Which answers to rating items lie in a run of equal ticks."""
        if len(self.names) < _RUN:
            return np.zeros(self.ticked.shape, bool)
        windows = sliding_window_view(self.ticked, _RUN, axis=1)
        begins_run = (windows == windows[..., :1]).all(axis=2)
        padded = np.pad(begins_run, ((0, 0), (_RUN - 1, _RUN - 1)))
        in_run = sliding_window_view(padded, _RUN, axis=1).any(axis=2)
        return in_run & np.array([keying.n_categories > 2 for keying in self.keyings])

    @cached_property
    def without_runs(self) -> "Components":
        """A second opinion. Straight-liners alone can fake a second factor or a disordered code."""
        return Components(*self._source, runs=False)

    def part(self, members: list[int]) -> "Components":
        """Of some of its items, by their places in ``names``."""
        sample, columns = self._source
        return Components(sample, [columns[k] for k in members])

    def among(self, kept: Bools) -> "Components":
        sample, columns = self._source
        return Components(sample.take(np.flatnonzero(kept)), columns)

    @property
    def overlapping(self) -> bool:
        """Whether nearly every pair of items has enough respondents in common."""
        return bool((self._pair_counts < min(30, self.n / 2)).mean() < 0.05)

    @property
    def salient(self) -> Bools:
        """Which loadings are surely not 0."""
        return np.abs(self.loadings) > min(0.1 + 2 / math.sqrt(self.n), 0.3)

    @property
    def chance_eigenvalue(self) -> float:
        """The largest eigenvalue that unrelated items would rarely pass."""
        others = len(self.names) - 1
        return 1 + 2 * math.sqrt(others / self.n) + others / self.n

    @property
    def unrelated(self) -> bool:
        return self.overlapping and self.eigenvalues[0] < self.chance_eigenvalue

    @property
    def _has_difficulty_factor(self) -> bool:
        """Steep right/wrong items of like difficulty correlate more, which is no second trait."""
        if max(keying.n_categories for keying in self.keyings) != 2:
            return False
        easiness = self._means - self._means.mean()
        return bool(abs(self.eigenvectors[:, 1] @ easiness) > 0.85 * np.linalg.norm(easiness) > 0.1)

    @property
    def several_traits(self) -> bool:
        """Whether a second factor is both real and strong beside the first."""
        if len(self.names) < 6 or not self.overlapping or self._has_difficulty_factor:
            return False
        first, second = self.eigenvalues[:2]
        unique = float(np.median(self.eigenvalues))
        is_real = second > 1.1 * self.chance_eigenvalue
        return bool(is_real and second - unique > _SECOND_TRAIT * (first - unique))

    @property
    def negative_items(self) -> list[str]:
        """The items that clearly run against the first component."""
        return [self.names[j] for j in np.flatnonzero(self.salient & (self.loadings < 0))]

    @property
    def likely_reversed(self) -> list[str]:
        """With as many items each way, the first is taken to be worded in the scale's direction."""
        signs = np.sign(self.loadings) * self.salient
        if signs.sum() or not signs.any():
            return self.negative_items
        return [self.names[j] for j in np.flatnonzero(signs == -signs[self.salient][0])]

    @property
    def evenly_split(self) -> bool:
        return len(self.negative_items) >= 0.4 * max(self.salient.sum(), 1)

    def rest_scores(self, z: Floats, usable: Bools) -> tuple[Floats, Bools]:
        """For each answer: the trait by the respondent's other usable answers, and if any exist."""
        terms, weights = z * self.loadings * usable, self.loadings**2 * usable
        others = weights.sum(axis=1, keepdims=True) - weights
        return (terms.sum(axis=1, keepdims=True) - terms) / (others + 0.5), others > 1e-9
