"""What the correlations between a scale's items say before any model is fitted.

They give starting values, and they catch the data on which a fit would mislead.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING, Responses
from robirt.errors import listing
from robirt.model.items import Code, Keying

_ROWS = 2500
_ENOUGH_TO_ADJUST = 10  # items
_RUN = 4  # equal answers in a row, which may be a straight line
MOST_ITEMS = 1000  # a larger bank is sparse, and its correlations say little
_SECOND_TRAIT = 0.4  # a second factor's strength relative to the first: two traits at r = 0.43


class Structure:
    """The first factors of some columns, from a seeded sample."""

    def __init__(self, responses: Responses, columns: list[int], runs: bool = True) -> None:
        self._source = responses, columns
        self.names = [responses.names[j] for j in columns]
        self.keyings: list[Keying] = [responses.keyings[j] for j in columns]
        sample = replace(responses, ids=None, extra=None, times=None).sample(_ROWS)
        self.ticked = sample.ticked_matrix()[:, columns]
        categories = sample.category_matrix()[:, columns]
        self._ticks_up = np.where([keying.reverse for keying in self.keyings], -1, 1)
        if not runs:
            in_run = self._in_run
            self.ticked[in_run] = categories[in_run] = MISSING
        self.answered = categories != MISSING
        counts = np.maximum(self.answered.sum(axis=0), 1)
        means = (categories * self.answered).sum(axis=0) / counts
        centred = (categories - means) * self.answered
        self.sd = np.sqrt((centred**2).sum(axis=0) / counts + 1e-12)
        self.z = centred / self.sd
        present = self.answered.astype(np.float32)
        pairs = present.T @ present
        self.n = max(float(pairs.mean()), 1.0)
        self.overlapping = bool((pairs < min(30, self.n / 2)).mean() < 0.05)
        correlation = self.z.T @ self.z / np.maximum(pairs, self.n / 2)
        np.fill_diagonal(correlation, 1.0)
        values, vectors = np.linalg.eigh(correlation)
        self.eigenvalues = values[::-1]
        # Steep right/wrong items of like difficulty correlate more, which is no second trait.
        spread = means - means.mean()
        self._second_is_difficulty = max(k.n_categories for k in self.keyings) == 2 and (
            abs(vectors[:, -2] @ spread) > 0.85 * np.linalg.norm(spread) > 0.1
        )
        common = values[-1] - (values[:-1].mean() if len(values) > 1 else 0.5)
        self.loadings: Floats = np.clip(vectors[:, -1] * math.sqrt(max(common, 0.05)), -0.9, 0.9)
        if np.sign(self.loadings[self.clear]).sum() + 1e-3 * self.loadings.sum() < 0:
            self.loadings = -self.loadings

    @cached_property
    def _in_run(self) -> Bools:
        if len(self.names) < _RUN:
            return np.zeros(self.ticked.shape, bool)
        windows = sliding_window_view(self.ticked, _RUN, axis=1)
        straight = np.pad((windows == windows[..., :1]).all(axis=2), ((0, 0), (_RUN - 1,) * 2))
        in_run = sliding_window_view(straight, _RUN, axis=1).any(axis=2)
        return in_run & np.array([keying.n_categories > 2 for keying in self.keyings])

    @cached_property
    def without_runs(self) -> "Structure":
        """A second opinion. Straight-liners alone can fake a second factor or a disordered code."""
        return Structure(*self._source, runs=False)

    @property
    def clear(self) -> Bools:
        """Which items are surely related to the first factor."""
        return np.abs(self.loadings) > min(0.1 + 2 / math.sqrt(self.n), 0.3)

    @cached_property
    def _noise(self) -> float:
        """The largest eigenvalue that unrelated items would rarely pass."""
        others = len(self.names) - 1
        return 1 + 2 * math.sqrt(others / self.n) + others / self.n

    @property
    def unrelated(self) -> bool:
        return self.overlapping and self.eigenvalues[0] < self._noise

    @property
    def several_traits(self) -> bool:
        """Whether a second factor is both real and strong beside the first."""
        if len(self.names) < 6 or not self.overlapping:
            return False
        if self._second_is_difficulty:
            return False
        first, second = self.eigenvalues[:2]
        unique = float(np.median(self.eigenvalues))
        return second > 1.1 * self._noise and second - unique > _SECOND_TRAIT * (first - unique)

    @property
    def against(self) -> list[str]:
        """The items that clearly run against the first factor."""
        return [self.names[j] for j in np.flatnonzero(self.clear & (self.loadings < 0))]

    @property
    def evenly_split(self) -> bool:
        return len(self.against) >= 0.4 * max(self.clear.sum(), 1)

    def _rest_scores(self, z: Floats, usable: Bools) -> tuple[Floats, Bools]:
        """For each answer, the trait as the respondent's other usable answers give it."""
        terms, weights = z * self.loadings * usable, self.loadings**2 * usable
        others = weights.sum(axis=1, keepdims=True) - weights
        return (terms.sum(axis=1, keepdims=True) - terms) / (others + 0.5), others > 1e-9

    def _ends(self) -> Iterator[tuple[Code, int, Ints]]:
        """Each end code, its side (-1 or 1), and its place on each item; -2 where it is none."""
        ends: dict[tuple[Code, int], list[int]] = defaultdict(list)
        for j, keying in enumerate(self.keyings):
            if keying.key is None and keying.categories and keying.n_categories > 2:
                ends[keying.categories[0], -1].append(j)
                ends[keying.categories[-1], 1].append(j)
        for (code, side), members in ends.items():
            end = np.full(len(self.names), -2)
            end[members] = [(self.keyings[j].n_categories - 1) * (side > 0) for j in members]
            yield code, side, end

    def unordered_end(self) -> tuple[Code, str] | None:
        """An end code that does not mark the most extreme respondents, and its items."""
        for code, side, end in self._ends():
            if self._only_in_runs(end, side) or (
                self._falls_back(end, side) and self.without_runs._falls_back(end, side)
            ):
                used = np.flatnonzero((self.ticked == end).any(axis=0))
                return code, listing(self.names[j] for j in used)
        return None

    def _only_in_runs(self, end: Ints, side: int) -> bool:
        """Whether the code fills stretches, like a mark for skipped pages, and nothing else."""
        at_end, beside = self.ticked == end, (self.ticked == end - side) & (end >= 0)
        loose = ~self._in_run
        rare = (at_end & loose).sum() < min(0.03 * at_end.sum(), 0.01 * (beside & loose).sum())
        return bool(rare and at_end.any(axis=1).sum() >= 2 and beside[loose].mean() > 0.05)

    def _falls_back(self, end: Ints, side: int) -> bool:
        """Whether, by their other answers, those at the end code are milder than those beside it.

        With enough items it takes two looks. Other answers at the end first count as the code
        beside it, and are then left out, so that people who give the code often cannot hide it.
        """
        at_end = self.ticked == end
        if len(self.names) < _ENOUGH_TO_ADJUST:  # either would make a true end look disordered
            return self._is_milder(end, side, self.z, self.answered, 0.25)
        softened = self.z - at_end * side * self._ticks_up / self.sd
        return self._is_milder(end, side, softened, self.answered, 0.15) or self._is_milder(
            end, side, softened, self.answered & ~at_end, 0.4
        )

    def _is_milder(self, end: Ints, side: int, z: Floats, usable: Bools, least: float) -> bool:
        at_end, (rest, known) = self.ticked == end, self._rest_scores(z, usable)
        if len(self.names) >= _ENOUGH_TO_ADJUST:
            # Careless respondents also tick rare end codes, so the least consistent third goes.
            error = ((z - rest * self.loadings) ** 2 * usable).sum(axis=1)
            misfit = error / np.maximum(usable.sum(axis=1), 1)
            known &= (misfit <= np.quantile(misfit, 0.67))[:, None]
        outward = rest * side * np.sign(self.loadings) * self._ticks_up
        ends, beside = at_end & known, (self.ticked == end - side) & (end >= 0) & known
        n_end, n_beside = ends.sum(axis=0), beside.sum(axis=0)
        weight = n_end * n_beside / np.maximum(n_end + n_beside, 1) * self.clear
        if weight.sum() < 5:
            return False
        end_mean = weight @ ((outward * ends).sum(axis=0) / np.maximum(n_end, 1)) / weight.sum()
        next_mean = (
            weight @ ((outward * beside).sum(axis=0) / np.maximum(n_beside, 1)) / weight.sum()
        )
        independent = min(weight.sum(), 2.0 * ends.any(axis=1).sum())
        margin = 3.0 * outward[known].std() / math.sqrt(independent)
        margin = max(margin, least)
        return bool(end_mean < next_mean - margin and end_mean < max(next_mean / 2, 0.0) + 0.1)

    def better_keys(self) -> dict[str, Code]:
        """Keyed items on which another option marks the able respondents better than the key."""
        if all(keying.key is None for keying in self.keyings):
            return {}
        rest, known = self._rest_scores(self.z, self.answered)
        found = {}
        for j, keying in enumerate(self.keyings):
            rows = known[:, j] & self.answered[:, j]
            if keying.key is None or not keying.categories or rows.sum() < 30:
                continue
            chosen = self.ticked[rows, j, None] == np.arange(len(keying.categories))
            share, ability = chosen.mean(axis=0), rest[rows, j] - rest[rows, j].mean()
            spread = np.sqrt(share * (1 - share) * ability.var() * rows.sum()) + 1e-12
            z = ability @ chosen / spread
            best = int(z.argmax())
            if z[best] > 2.5 and keying.categories[best] != keying.key:
                found[self.names[j]] = keying.categories[best]
        return found
