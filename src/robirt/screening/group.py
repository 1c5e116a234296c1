"""Statistics that compare a pattern with the group's order of difficulty, without the item model.

An item of K + 1 categories counts as K steps. With W the sum of a weight over the steps passed,
and W_max and W_min its extremes among the patterns with the same total, most of them are

    (W_max - W) / (W_max - W_min)

The weight is the step's rank for normed Guttman errors, the logit of its pass rate for U3 (van der
Flier, 1982), and its pass rate for the modified caution index (Harnisch and Linn, 1981). Each scale
has its own order and total, and the scales are pooled by adding numerators and denominators.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers
from robirt.engine.blocks import Columns
from robirt.engine.steps import step_sums
from robirt.model.items import ItemTable
from robirt.screening.patterns import Patterns, ratio, row_sums
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_ONE_PATTERN = "every pattern with this total is alike"


class _Sums(NamedTuple):
    """Per trait and row. ``rate``, ``logit`` and ``rank`` stack observed, greatest and least."""

    rate: Floats
    logit: Floats
    rank: Floats
    total: Floats
    n_steps: Floats
    mean_rate: Floats


def _totals(items: ItemTable, answers: Answers) -> Floats:
    """The steps passed and the steps met."""
    by_cell = np.stack([items.category_of_cell, items.n_categories[items.item_of_cell] - 1.0])
    return row_sums(by_cell.take(answers.cells, axis=1), answers)


@dataclass(frozen=True, eq=False)
class StepNorms:
    """Each step's pass rate, by cell, and for each trait the group's shares of steps passed."""

    rate: Floats
    logit: Floats
    shares: list[Floats]  # in rising order

    @classmethod
    def of(cls, context: ScreeningContext) -> Self:
        items, group = context.items, Patterns(context.norm_group, context.model)
        item, counts = items.item_of_cell, np.bincount(group.answers.cells, minlength=items.n_cells)
        answered = np.add.reduceat(counts, items.first_cell)[item]
        before = np.cumsum(counts) - counts
        passed = answered - (before - before[items.first_cell][item])
        rate = np.nan_to_num(ratio(passed, answered), nan=0.5)
        inner = np.clip(rate, 0.5 / (len(group) + 1), 1 - 0.5 / (len(group) + 1))
        shares = [ratio(*_totals(items, answers)) for answers in group.by_trait]
        return cls(rate, np.log(inner / (1 - inner)), [np.sort(f[~np.isnan(f)]) for f in shares])

    def sums(self, patterns: Patterns) -> _Sums:
        items, item = patterns.items, patterns.items.item_of_cell
        first = items.first_cell[item]
        last = first + items.n_categories[item] - 1
        is_step = items.category_of_cell > 0
        item_rates = np.add.reduceat(self.rate * is_step, items.first_cell)[item]
        weights, parts = np.stack([self.rate, self.logit]), []
        for trait, answers in enumerate(patterns.by_trait):
            steps: Ints = np.flatnonzero(is_step & (items.trait_of_item[item] == trait))
            order = steps[np.argsort(-self.rate[steps], kind="stable")]
            sums = step_sums(weights, order, first, last, *answers, np.argsort(answers.counts))
            total, n_steps = _totals(items, answers)
            mean_rate = row_sums(item_rates.take(answers.cells), answers) / np.maximum(n_steps, 1)
            parts.append((*sums, total, n_steps, mean_rate))
        return _Sums(*(np.stack(part, axis=-2) for part in zip(*parts, strict=True)))


def _pooled(above: Floats, below: Floats) -> Floats:
    below = below.sum(axis=0)
    return above.sum(axis=0) / np.where(below > 1e-9, below, np.nan)


def _within_range(sums: Floats) -> Floats:
    """0 for the likeliest pattern with that total, and 1 for the least likely."""
    observed, greatest, least = sums
    return _pooled(greatest - observed, greatest - least)


class _GroupBased(Statistic):
    def __init__(self, context: ScreeningContext) -> None:
        self.norms = context.once(StepNorms.of)

    def sums(self, patterns: Patterns) -> _Sums:
        return patterns.once(self.norms.sums)


class Guttman(_GroupBased):
    """Pairs of steps in which the easier is failed and the harder passed. Many mean misfit."""

    criteria = (Criterion("guttman", "{guttman:.0f} Guttman errors"),)
    blank_because: Mapping[str, str] = {"guttman": _ONE_PATTERN}
    whole_numbers = ("guttman",)

    def __call__(self, patterns: Patterns) -> Columns:
        rank = self.sums(patterns).rank
        normed = _within_range(rank)
        errors = np.where(np.isnan(normed), np.nan, (rank[1] - rank[0]).sum(axis=0))
        return {"guttman": errors, "guttman_normed": normed, "_guttman": normed}


class U3(_GroupBased):
    """Van der Flier (1982), standardized too for right/wrong items. Large values mean misfit."""

    criteria = (Criterion("u3", "passes hard steps and fails easy ones (U3 {u3:.2f})"),)
    blank_because: Mapping[str, str] = {"u3": _ONE_PATTERN}

    def __call__(self, patterns: Patterns) -> Columns:
        sums = self.sums(patterns)
        u3 = _within_range(sums.logit)
        columns = {"u3": u3, "_u3": u3}
        if patterns.items.n_categories.max() == 2:
            columns["zu3"] = np.where(np.isnan(u3), np.nan, self._standardized(patterns, sums))
        return columns

    def _standardized(self, patterns: Patterns, sums: _Sums) -> Floats:
        step = patterns.items.first_cell[patterns.items.item_of_cell] + 1
        p, u = self.norms.rate[step], self.norms.logit[step]
        terms = np.stack([p, p * u, *(p * (1 - p) * u**power for power in range(3))])
        by_trait = [
            row_sums(terms.take(answers.cells, axis=1), answers) for answers in patterns.by_trait
        ]
        sum_p, sum_pu, q, qu, quu = np.stack(by_trait, axis=1)
        slope, varies = qu / np.maximum(q, 1e-300), (sums.total > 0) & (sums.total < sums.n_steps)
        shortfall = (sum_pu + slope * (sums.total - sum_p) - sums.logit[0]) * varies
        variance = ((quu - slope * qu) * varies).sum(axis=0)
        return shortfall.sum(axis=0) / np.sqrt(np.where(variance > 1e-9, variance, np.nan))


class Caution(_GroupBased):
    """Sato's (1975) index, and Harnisch and Linn's (1981) modification. Large means misfit."""

    criteria = (
        Criterion("caution", "passes hard steps and fails easy ones (caution index {caution:.2f})"),
    )
    blank_because: Mapping[str, str] = {"caution": _ONE_PATTERN}

    def __call__(self, patterns: Patterns) -> Columns:
        sums = self.sums(patterns)
        observed, greatest, _ = sums.rate
        caution = _pooled(greatest - observed, greatest - sums.total * sums.mean_rate)
        return {
            "caution": caution,
            "caution_modified": _within_range(sums.rate),
            "_caution": caution,
        }


class Ht(_GroupBased):
    """Sijtsma (1986): covariance with the others, over its maximum. Small values mean misfit.

    Both sums over the others follow from the pass rates and the sorted totals, so no pairs are met.
    """

    criteria = (Criterion("ht", "the pattern is unlike those of the others (Ht {ht:.2f})"),)
    blank_because: Mapping[str, str] = {"ht": f"{_ONE_PATTERN}, or there is nobody to compare with"}

    def __call__(self, patterns: Patterns) -> Columns:
        sums = self.sums(patterns)
        n_steps = np.maximum(sums.n_steps, 1)
        f = sums.total / n_steps
        covariance, greatest = sums.rate[0] / n_steps - f * sums.mean_rate, np.empty_like(f)
        for trait, shares in enumerate(self.norms.shares):
            running, below = np.append(0.0, shares.cumsum()), np.searchsorted(shares, f[trait])
            overlap = running[below] + f[trait] * (len(shares) - below)
            greatest[trait] = overlap - f[trait] * running[-1]
            covariance[trait] *= len(shares)
        own = f * (1 - f)  # the respondent is one of the group
        ht = _pooled(covariance - own, greatest - own)
        return {"ht": ht, "_ht": -ht}
