"""The search of all pairs, or of those within groups, for answers that match too well."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data.matrix import sampled_rows
from robirt.engine.blocks import map_blocks
from robirt.progress import track
from robirt.screening.exams.choices import ChosenOptions
from robirt.screening.exams.matching import TILE, exact_tests, rough_omegas
from robirt.screening.nulls.empirical import FEWEST_NORMS, normal_point, normal_tail

_PANEL = 4 * TILE
_ROWS_AT_ONCE = 4_096
_TRIM, _TRIMMED_SD = 3.0, 0.9866  # the SD of a standard normal within 3 of its mean
# The normal deviate of the exact tail exceeds omega most when mismatches are rare and Poisson.
_MOST_UNDERSTATED = math.sqrt(2.0)


class PairTests(NamedTuple):
    """Pairs of rows with their tests. For copying, the first is the source."""

    first: Ints
    second: Ints
    n_common: Floats
    matches: Floats
    expected: Floats
    omega: Floats
    gbt_p: Floats
    p: Floats  # ``gbt_p``, allowing for how the two match everyone else

    def take(self, pairs: Ints) -> "PairTests":
        return PairTests(*map(itemgetter(pairs), self))


class OmegaNorms(NamedTuple):
    """The centre and spread of each respondent's omega with the others: at least 0 and 1."""

    centre: Floats
    spread: Floats

    def standardized(self, z: Floats, rows: Ints) -> Floats:
        return (z - self.centre[rows]) / self.spread[rows]


@dataclass(frozen=True, eq=False)
class PairSearch:
    """``group`` numbers each row's group, or is -1 for a row that is compared with nobody."""

    choices: ChosenOptions
    directed: bool
    group: Ints
    as_first: OmegaNorms
    as_second: OmegaNorms

    @classmethod
    def of(
        cls, choices: ChosenOptions, directed: bool, group: Ints | None, exact_model: bool
    ) -> Self:
        n = choices.n_rows
        answered = np.diff(choices.starts) > 0
        group = np.where(answered, 0 if group is None else group, -1)
        theory = OmegaNorms(np.zeros(n), np.ones(n))
        search = cls(choices, directed, group, theory, theory)
        if exact_model or answered.sum() <= FEWEST_NORMS:
            return search
        panel = np.flatnonzero(answered)[sampled_rows(int(answered.sum()), _PANEL, 0)]
        as_second = search._omega_norms(panel, first=False)
        as_first = search._omega_norms(panel, first=True) if directed else as_second
        return replace(search, as_first=as_first, as_second=as_second)

    def _omega_norms(self, panel: Ints, first: bool) -> OmegaNorms:
        """Each respondent's own null, from their omega with a panel of the others.

        People who share a strength that the model lacks match each other more, and the others less.
        That widens their own null, while the few with whom they worked are trimmed from it.
        """

        def describe(rows: Ints) -> Floats:
            if first:
                parts = [rough_omegas(self.choices, rows, t, self.directed) for t in _tiles(panel)]
                omega = np.hstack(parts)
            else:
                omega = rough_omegas(self.choices, panel, rows, self.directed).T.copy()
            omega[rows[:, None] == panel] = np.nan
            return _trimmed_moments(omega)

        return OmegaNorms(
            *np.hstack(list(map_blocks(describe, _tiles(np.arange(len(self.group))))))
        )

    @property
    def n_partners(self) -> Ints:
        """With how many others each row is compared."""
        sizes = np.bincount(self.group + 1)
        return np.where(self.group >= 0, sizes[self.group + 1] - 1, 0)

    @property
    def n_pairs(self) -> int:
        return int(self.n_partners.sum()) // (1 if self.directed else 2)

    def below(self, level: float) -> Iterator[PairTests]:
        """The pairs whose ``p`` is at most ``level``, in parts; with a level of 1, every pair."""
        order = np.argsort(self.group, kind="stable")[np.count_nonzero(self.group < 0) :]
        groups = self.group[order]
        tasks = []
        for at in range(0, len(order), TILE):
            end = min(at + TILE, len(order))
            start = int(np.searchsorted(groups, groups[at]))
            stop = int(np.searchsorted(groups, groups[end - 1], "right")) if self.directed else end
            for part in range(start, stop, _ROWS_AT_ONCE):
                tasks.append((order[part : min(part + _ROWS_AT_ONCE, stop)], order[at:end]))
        found = map_blocks(lambda task: self._test_tile(*task, level), tasks)
        yield self._test(order[:0], order[:0])
        yield from track(found, "Comparing pairs", len(tasks))

    def _test_tile(self, firsts: Ints, seconds: Ints, level: float) -> PairTests:
        """Only pairs whose omega leaves them a chance get the exact test."""
        if level < 0.5:
            omega = rough_omegas(self.choices, firsts, seconds, self.directed)
            by_row, by_column = (
                (norms.centre[rows] + normal_point(level) * norms.spread[rows]) / _MOST_UNDERSTATED
                for norms, rows in ((self.as_first, firsts), (self.as_second, seconds))
            )
            possible = (omega >= by_row[:, None] - 0.01) & (omega >= by_column - 0.01)
        else:
            possible = np.ones((len(firsts), len(seconds)), bool)
        row, column = np.nonzero(possible)
        first, second = firsts[row], seconds[column]
        wanted = first != second if self.directed else first < second
        wanted &= self.group[first] == self.group[second]
        tested = self._test(first[wanted], second[wanted])
        return tested if level >= 1 else tested.take(np.flatnonzero(tested.p <= level))

    def _test(self, first: Ints, second: Ints) -> PairTests:
        n_common, matches, expected, omega, gbt_p = exact_tests(
            self.choices, first, second, self.directed
        )
        z = normal_point(gbt_p)
        z = np.minimum(self.as_first.standardized(z, first), self.as_second.standardized(z, second))
        p = np.maximum(normal_tail(z), gbt_p)
        return PairTests(first, second, n_common, matches, expected, omega, gbt_p, p)


def joined(parts: list[PairTests]) -> PairTests:
    return PairTests(*map(np.concatenate, zip(*parts, strict=True)))


def _tiles(rows: Ints) -> list[Ints]:
    return [rows[at : at + TILE] for at in range(0, len(rows), TILE)]


def _trimmed_moments(omega: Floats) -> Floats:
    """Each row's mean and SD without its outliers, but at least 0 and 1. NaN is left out."""
    n = np.count_nonzero(~np.isnan(omega), axis=1)

    def median(values: Floats) -> Floats:
        return np.take_along_axis(np.sort(values, axis=1), n[:, None] // 2 % values.shape[1], 1)

    distance = np.abs(omega - median(omega))
    kept = distance <= _TRIM * np.maximum(1.4826 * median(distance), 1.0)
    n_kept = np.maximum(kept.sum(axis=1), 2)
    mean = omega.sum(axis=1, where=kept) / n_kept
    sd = np.sqrt(((omega - mean[:, None]) ** 2).sum(axis=1, where=kept) / (n_kept - 1))
    moments = np.stack([np.maximum(mean, 0.0), np.maximum(sd / _TRIMMED_SD, 1.0)])
    return np.where(n >= FEWEST_NORMS, moments, [[0.0], [1.0]])
