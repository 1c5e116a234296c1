"""P-values from simulated honest respondents, among those alike in trait and number of answers."""

from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.scans import tail_chances
from robirt.screening.block import Block

_STRATUM = 500
_TAIL = 20  # the greatest values of a stratum, which set the decay beyond them


def likeness(block: Block) -> Floats:
    """What the null is conditional on: the ML estimate, or with several traits their agreement."""
    return block.theta[:, 0] if len(block.items.traits) == 1 else block.agreement


def _edges(values: Floats | Ints, n_groups: int) -> Floats:
    """Cuts into groups of about equal size that keep equal values together."""
    if n_groups < 2:
        return np.zeros(0)
    cuts = np.unique(
        np.quantile(values, np.arange(1, n_groups) / n_groups, method="lower").round(6)
    )
    return cuts[cuts + 1e-5 < values.max()] + 1e-5


class Strata(NamedTuple):
    """Groups by number of answers, each cut by ``likeness``."""

    count_edges: Floats
    edges: list[Floats]

    @classmethod
    def of(cls, counts: Ints, like: Floats) -> Self:
        few, many = np.quantile(counts, [0.03, 0.97]) if len(counts) else (1, 1)
        count_edges = _edges(counts, min(int(1 + 2 * np.log(many / few)), 4))
        group = np.searchsorted(count_edges, counts)
        members = (like[group == g] for g in range(len(count_edges) + 1))
        return cls(count_edges, [_edges(mine, len(mine) // _STRATUM) for mine in members])

    @property
    def size(self) -> int:
        return sum(len(edges) + 1 for edges in self.edges)

    def __call__(self, counts: Ints, like: Floats) -> Ints:
        stratum, first = np.searchsorted(self.edges[0], like), 0
        for above, before, edges in zip(self.count_edges, self.edges, self.edges[1:], strict=False):
            first += len(before) + 1
            stratum[counts > above] = first + np.searchsorted(edges, like[counts > above])
        return stratum


class Distribution(NamedTuple):
    """A statistic's simulated values, in order within each stratum."""

    starts: Ints
    ordered: Floats
    decay: Floats

    @classmethod
    def of(cls, values: Floats, stratum: Ints, n_strata: int) -> Self:
        known = ~np.isnan(values)
        parts = [np.sort(values[known & (stratum == s)]) for s in range(n_strata)]
        # Twice the mean excess of the tail, to err towards large p-values.
        tails = [part[-_TAIL:] for part in parts]
        decay = np.array([2 * (tail - tail[0]).mean() if len(tail) else 0.0 for tail in tails])
        starts = np.cumsum([0, *map(len, parts)])
        return cls(starts, np.concatenate(parts), np.where(decay > 1e-6, decay, np.inf))

    def p(self, values: Floats, stratum: Ints, *, simulated: bool = False) -> Floats:
        """The chance of each value or more. ``simulated`` says that they are this null's own."""
        return tail_chances(*self, stratum, np.ascontiguousarray(values, float), int(not simulated))
