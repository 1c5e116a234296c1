"""P-values from simulated values, among respondents alike in trait and number of answers.

p = (1 + simulated values at least as great) / (1 + simulated values)
"""

from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.blocks import Columns
from robirt.engine.scans import SortedGroups, cell_sums, count_below
from robirt.screening.nulls.rescaling import LocationScale
from robirt.screening.patterns import Patterns, ratio

_STRATUM = 500
_TAIL = 20  # the greatest values of a stratum, which set the decay beyond them


def matched_on(patterns: Patterns) -> Columns:
    """What the null is conditional on: ``_status``, ``_counts`` of answers, and ``_matching``.

    That is the ML estimate; with several traits, their agreement; without a model, the mean answer.
    """
    if not patterns.model.is_fitted:
        items = patterns.items
        share = items.category_of_cell / (items.n_categories[items.item_of_cell] - 1)
        matching = ratio(cell_sums(share[None], *patterns.answers)[0], patterns.answers.counts)
    else:
        matching = patterns.theta[:, 0] if len(patterns.items.traits) == 1 else patterns.agreement
    return {"_status": patterns.status, "_counts": patterns.answers.counts, "_matching": matching}


def _edges(values: Floats | Ints, n_groups: int) -> Floats:
    """Cuts into groups of about equal size that keep equal values together."""
    if n_groups < 2:
        return np.zeros(0)
    cuts = np.unique(
        np.quantile(values, np.arange(1, n_groups) / n_groups, method="lower").round(6)
    )
    return cuts[cuts + 1e-5 < values.max()] + 1e-5


class Strata(NamedTuple):
    """Groups by number of answers, each cut by ``_matching``."""

    count_edges: Floats
    edges: SortedGroups

    @classmethod
    def of(cls, counts: Ints, matching: Floats) -> Self:
        few, many = np.quantile(counts, [0.03, 0.97]) if len(counts) else (1, 1)
        count_edges = _edges(counts, min(int(1 + 2 * np.log(many / few)), 4))
        group = np.searchsorted(count_edges, counts)
        members = (matching[group == g] for g in range(len(count_edges) + 1))
        return cls(
            count_edges, SortedGroups.of([_edges(own, len(own) // _STRATUM) for own in members])
        )

    @property
    def size(self) -> int:
        return len(self.count_edges) + len(self.edges.values)

    def __call__(self, counts: Ints, matching: Floats) -> Ints:
        group = sum((counts > edge for edge in self.count_edges), np.zeros(len(counts), np.int64))
        place = count_below(self.edges, group, np.ascontiguousarray(matching))
        return place + (self.edges.starts[group] + group) if len(self.count_edges) else place


class Distribution(NamedTuple):
    """A statistic's simulated values by stratum, and their match to the real ones."""

    ordered: SortedGroups
    decay: Floats  # beyond the greatest value, p falls by a factor of e for each
    centre: Floats
    spread: Floats
    rescaling: LocationScale = LocationScale()

    @classmethod
    def of(cls, values: Floats, stratum: Ints, n_strata: int) -> Self:
        known = ~np.isnan(values)
        parts = [np.sort(values[known & (stratum == s)]) for s in range(n_strata)]
        return cls(SortedGroups.of(parts), *np.array([_shape(part) for part in parts]).T)

    def standardized(self, values: Floats, stratum: Ints) -> Floats:
        """The values that are not NaN, on a scale that the strata share."""
        return ((values - self.centre[stratum]) / self.spread[stratum])[~np.isnan(values)]

    def p(self, values: Floats, stratum: Ints, *, simulated: bool = False) -> Floats:
        """The chance of each value or more. ``simulated`` says that they are this null's own."""
        starts, ordered, *_ = self.ordered
        values = np.subtract(values, 1e-7, dtype=float)  # equal patterns tie despite rounding
        if not simulated and self.rescaling != LocationScale():
            centre, (shift, scale) = self.centre[stratum], self.rescaling
            stretched = centre + (values - centre - shift * self.spread[stratum]) / scale
            values = np.minimum(values, stretched)  # a stratum may hold only a few, tied values
        size = np.diff(starts).take(stratum)
        others = size - count_below(self.ordered, stratum, values) - simulated  # as great or more
        p = (others + 1) / (size + 1.0)
        beyond = np.flatnonzero((others == 0) & (size > 1))
        excess = values[beyond] - ordered[starts[stratum[beyond] + 1] - 1 - simulated]
        p[beyond] *= np.exp(-np.clip(excess, 0.0, 1e6) / self.decay[stratum[beyond]])
        p[np.isnan(values) | (size == 0)] = np.nan
        return p


def _shape(ordered: Floats) -> tuple[float, float, float]:
    """The decay of the tail, the centre and the spread."""
    if not len(ordered):
        return np.inf, 0.0, 1.0
    # Twice the mean excess of the tail, to err towards large p-values.
    decay = 2 * float(ordered[-_TAIL:].mean() - ordered[-_TAIL:][0])
    spread = float(ordered.std())
    return decay if decay > 1e-6 else np.inf, ordered[len(ordered) // 2], spread or 1.0
