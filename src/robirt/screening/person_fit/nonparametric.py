"""Statistics that compare a pattern with the group's order of difficulty, without the item model.

An item of K + 1 categories counts as K steps. With W the sum of a weight over the steps passed,
and W_max and W_min its extremes among the patterns with the same total, most of them are

    (W_max - W) / (W_max - W_min)

The weight is the step's rank for normed Guttman errors, the logit of its pass rate for U3 (van der
Flier, 1982), and its pass rate for the modified caution index (Harnisch and Linn, 1981). Each scale
has its own order and total, and the scales are pooled by adding numerators and denominators.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers
from robirt.engine.blocks import Columns, gather_blocks
from robirt.engine.scans import SortedGroups, count_below
from robirt.engine.steps import step_sums
from robirt.screening.patterns import Patterns, pooled, ratio
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_ONE_PATTERN = "every pattern with this total is alike"
_RATE, _LOGIT, _RANK = range(3)  # the weights, in the order of `step_sums`


class _Sums(NamedTuple):
    """One weight's W, W_max and W_min, and the steps passed and met. Each is (traits, rows)."""

    observed: Floats
    greatest: Floats
    least: Floats
    total: Floats
    n_steps: Floats
    sum_of_rates: Floats  # over the steps met


class StepNorms:
    """Each step's pass rate in the group, by cell, and what follows for a complete row."""

    def __init__(self, context: ScreeningContext) -> None:
        items, group = context.items, context.norm_group
        item, slots = items.item_of_cell, context.model.slots(group)
        self.first = first = items.first_cell[item]
        self.last = last = first + items.n_categories[item] - 1
        counts = np.bincount(slots.cell, slots.counts(group), items.n_cells)
        up_to = np.append(0, counts.cumsum())
        passed, answered = up_to[last + 1] - up_to[:-1], up_to[last + 1] - up_to[first]
        self.rate = np.where(answered > 0, passed / np.maximum(answered, 1), 0.5)
        inner = self.rate.clip(0.5 / (len(group) + 1), 1 - 0.5 / (len(group) + 1))
        self.logit = np.log(inner / (1 - inner))
        self.weights = np.array([self.rate, self.logit])

        by_ease, rank = np.argsort(-self.rate, kind="stable"), np.zeros(items.n_cells)
        steps = by_ease[items.category_of_cell[by_ease] > 0]
        self.orders, self.ranges = [], []
        for trait in range(len(items.traits)):
            order = steps[items.trait_of_item[item[steps]] == trait]
            rank[order] = -np.arange(len(order))
            lowest = items.first_cell[items.trait_of_item == trait].astype(np.uint32)
            self.orders.append(order)
            self.ranges.append(
                self._step_sums(order, Answers(np.array([0, len(lowest)]), lowest))[1:]
            )
        running = np.array([self.rate, self.logit, rank]).cumsum(axis=1)
        passed_weights = running - running[:, first]
        others = [items.category_of_cell, last - first, passed_weights[_RATE, last]]
        self.terms = [np.array([own, *others]) for own in passed_weights]

    def _step_sums(self, order: Ints, answers: Answers) -> tuple[Floats, Floats, Floats]:
        return step_sums(self.weights, order, self.first, self.last, *answers)

    def sums(self, patterns: Patterns, weight: int) -> _Sums:
        """Complete rows share their ranges. A row with gaps has ranges and ranks of its own."""
        parts = []
        for trait, totals in enumerate(patterns.totals(self.terms[weight])):
            observed, total, n_steps, sum_of_rates = totals
            order, ranges = self.orders[trait], self.ranges[trait]
            whole_total = total.astype(np.intp)
            greatest, least = (extreme[weight].take(whole_total) for extreme in ranges)
            if len(rows := np.flatnonzero(n_steps < len(order))):
                own = self._step_sums(order, patterns.by_trait[trait].take(rows))[0][weight]
                observed[rows], greatest[rows], least[rows] = own
            parts.append((observed, greatest, least, total, n_steps, sum_of_rates))
        if len(parts) == 1:
            return _Sums(*(values[None] for values in parts[0]))
        return _Sums(*map(np.array, zip(*parts, strict=True)))


def _pooled(above: Floats, below: Floats) -> Floats:
    below = pooled(below)
    return pooled(above) / np.where(below > 1e-9, below, np.nan)


def _within_range(sums: _Sums) -> Floats:
    """0 for the likeliest pattern with that total, and 1 for the least likely."""
    shortfall = np.maximum(sums.greatest - sums.observed, 0.0)
    return _pooled(shortfall, sums.greatest - sums.least)


class _GroupBased(Statistic):
    def __init__(self, context: ScreeningContext) -> None:
        self.norms = context.once(StepNorms)


class Guttman(_GroupBased):
    """Pairs of steps in which the easier is failed and the harder passed. Many mean misfit."""

    criteria = (Criterion("guttman", "{guttman:.0f} Guttman errors"),)
    blank_because: Mapping[str, str] = {"guttman": _ONE_PATTERN}
    whole_numbers = ("guttman",)

    def __call__(self, patterns: Patterns) -> Columns:
        sums = self.norms.sums(patterns, _RANK)
        normed = _within_range(sums)
        errors = np.where(np.isnan(normed), np.nan, pooled(sums.greatest - sums.observed))
        return {"guttman": errors, "guttman_normed": normed, "_guttman": normed}


class U3(_GroupBased):
    """Van der Flier (1982), standardized too for right/wrong items. Large values mean misfit."""

    criteria = (Criterion("u3", "passes hard steps and fails easy ones (U3 {u3:.2f})"),)
    blank_because: Mapping[str, str] = {"u3": _ONE_PATTERN}

    def __call__(self, patterns: Patterns) -> Columns:
        sums = self.norms.sums(patterns, _LOGIT)
        u3 = _within_range(sums)
        columns = {"u3": u3}
        if patterns.items.n_categories.max() == 2:
            columns["zu3"] = np.where(np.isnan(u3), np.nan, self._standardized(patterns, sums))
        return columns | {"_u3": u3}

    def _standardized(self, patterns: Patterns, sums: _Sums) -> Floats:
        step = patterns.items.first_cell[patterns.items.item_of_cell] + 1
        p, u = self.norms.rate[step], self.norms.logit[step]
        terms = np.stack([p, p * u, *(p * (1 - p) * u**power for power in range(3))])
        sum_p, sum_pu, q, qu, quu = np.stack(patterns.totals(terms), axis=1)
        slope, varies = qu / np.maximum(q, 1e-300), (sums.total > 0) & (sums.total < sums.n_steps)
        shortfall = (sum_pu + slope * (sums.total - sum_p) - sums.observed) * varies
        variance = ((quu - slope * qu) * varies).sum(axis=0)
        return shortfall.sum(axis=0) / np.sqrt(np.where(variance > 1e-9, variance, np.nan))


class Caution(_GroupBased):
    """Sato's (1975) index, and Harnisch and Linn's (1981) modification. Large means misfit."""

    criteria = (
        Criterion("caution", "passes hard steps and fails easy ones (caution index {caution:.2f})"),
    )
    blank_because: Mapping[str, str] = {"caution": _ONE_PATTERN}

    def __call__(self, patterns: Patterns) -> Columns:
        sums = self.norms.sums(patterns, _RATE)
        by_chance = sums.total * sums.sum_of_rates / np.maximum(sums.n_steps, 1)
        caution = _pooled(sums.greatest - sums.observed, sums.greatest - by_chance)
        return {
            "caution": caution,
            "caution_modified": _within_range(sums),
            "_caution": caution,
        }


class Ht(_GroupBased):
    """Sijtsma (1986): covariance with the others, over its maximum. Small values mean misfit.

    Both sums over the others follow from the pass rates and the sorted totals, so no pairs are met.
    """

    criteria = (Criterion("ht", "the pattern is unlike those of the others (Ht {ht:.2f})"),)
    blank_because: Mapping[str, str] = {"ht": f"{_ONE_PATTERN}, or there is nobody to compare with"}

    def __init__(self, context: ScreeningContext) -> None:
        super().__init__(context)
        group, counting = context.norm_group, self.norms.terms[_RATE][1:3]

        def shares_passed(rows: slice) -> Columns:
            totals = Patterns(group.take(rows), context.model).totals(counting)
            return {"shares": np.array([ratio(*own) for own in totals]).T}

        # For each trait: the different shares of steps passed, and how many lie below each.
        self.shares = []
        for shares in gather_blocks(shares_passed, group.blocks())["shares"].T:
            values, counts = np.unique(shares[~np.isnan(shares)], return_counts=True)
            below = np.append(0, counts.cumsum()), np.append(0, (values * counts).cumsum())
            self.shares.append((SortedGroups.of([values]), *below))

    def __call__(self, patterns: Patterns) -> Columns:
        sums, one_group = self.norms.sums(patterns, _RATE), np.zeros(len(patterns), np.int64)
        n_steps = np.maximum(sums.n_steps, 1)
        f = sums.total / n_steps
        covariance, greatest = (sums.observed - f * sums.sum_of_rates) / n_steps, np.empty_like(f)
        for trait, (values, n_below, sum_below) in enumerate(self.shares):
            place = count_below(values, one_group, f[trait])
            overlap = sum_below[place] + f[trait] * (n_below[-1] - n_below[place])
            greatest[trait] = overlap - f[trait] * sum_below[-1]
            covariance[trait] *= n_below[-1]
        own = f * (1 - f)  # the respondent is one of the group
        ht = _pooled(covariance - own, greatest - own)
        return {"ht": ht, "_ht": -ht}
