"""Statistics that follow the answers in presented order.

CUSUM (van Krimpen-Stoop and Meijer, 2001) takes the extremes of

    C+_j = max(0, C+_{j-1} + r_j),    C-_j = min(0, C-_{j-1} + r_j),    r_j = (x_j - E[X_j]) / n

The change point (Shao, Li and Cheng, 2016) is the split c with the greatest

    2 (l(answers up to c) + l(answers after c) - l(all answers))

where each log-likelihood l is at its own maximum. For back random responding, the answers after c
are uniform over the options instead.
"""

from collections.abc import Mapping

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import Columns
from robirt.engine.peaks import best_splits
from robirt.engine.scans import cumulative_extremes
from robirt.model.items import Curves
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.screening.patterns import Patterns, ratio, row_sums
from robirt.screening.person_fit.likelihood_grid import likelihood_grid
from robirt.screening.person_fit.lz import AT_BOUND
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_UNORDERED = "the order of the items is unknown"
_USUAL_SPLIT_BOUNDS = (-4.0, 4.0)  # a few answers often have no finite estimate


def _deviations(at: Curves) -> Floats:
    """Signed so that positive means a higher trait, whichever way the item runs."""
    return np.stack(np.broadcast_arrays(np.sign(at.slope) * at.deviation, at.variance))


class Cusum(Statistic):
    """Van Krimpen-Stoop and Meijer (2001), on ``(x - E[X]) / n``. Large values mean misfit."""

    criteria = (
        Criterion("cusum", "a stretch of answers is too high or too low (CUSUM {cusum:.2f})"),
    )

    def __init__(self, context: ScreeningContext) -> None:
        self.blank_because = {"cusum": AT_BOUND if context.layout.ordered else _UNORDERED}

    def __call__(self, patterns: Patterns) -> Columns:
        answers = patterns.answers
        deviation, variance = patterns.each(_deviations)
        counts = answers.counts * (patterns.estimated & patterns.responses.ordered)
        upper, lower = (ratio(v, counts) for v in cumulative_extremes(answers.starts, deviation))
        cusum = np.maximum(upper, -lower)
        return {
            "cusum": cusum,
            "cusum_upper": upper,
            "cusum_lower": lower,
            "_cusum": ratio(cusum * counts, np.sqrt(np.abs(row_sums(variance, answers)))),
        }


def _why_no_split(context: ScreeningContext) -> str:
    if context.model.joint is not None:
        return "it is not defined with cross-loadings"
    return "too few answers" if context.layout.ordered else _UNORDERED


def _splits(patterns: Patterns) -> Floats:
    items, bounds = patterns.items, patterns.model.bounds
    if patterns.model.joint is not None or not patterns.responses.ordered:
        return np.full((4, len(patterns)), np.nan)
    # A blind answer takes each option alike, so a wrong one is likelier than the key.
    n_options = np.bincount(patterns.lookup[patterns.lookup >= 0], minlength=items.n_cells).clip(1)
    blind = np.log(n_options / np.add.reduceat(n_options, items.first_cell)[items.item_of_cell])
    grid = likelihood_grid(items, _USUAL_SPLIT_BOUNDS if bounds == DEFAULT_BOUNDS else bounds)
    return best_splits(grid, blind, *patterns.answers)


class ChangePoint(Statistic):
    """The greatest likelihood ratio for one change of trait (Shao, Li and Cheng, 2016)."""

    criteria = (
        Criterion("change_point", "the level of the answers changes after item {change_point:.0f}"),
    )
    whole_numbers = ("change_point",)

    def __init__(self, context: ScreeningContext) -> None:
        self.blank_because: Mapping[str, str] = {"change_point": _why_no_split(context)}

    def __call__(self, patterns: Patterns) -> Columns:
        gain, before, _, _ = patterns.once(_splits)
        statistic = 2 * np.maximum(gain, 0.0)
        return {
            "change_point": patterns.position(before),
            "change_point_lr": statistic,
            "_change_point": statistic,
        }


class BackRandom(Statistic):
    """The greatest likelihood ratio for uniformly random answers from some item to the end."""

    criteria = (Criterion("back_random", "answers look random from item {back_random_onset:.0f}"),)
    whole_numbers = ("back_random_onset",)

    def __init__(self, context: ScreeningContext) -> None:
        self.blank_because: Mapping[str, str] = {"back_random": _why_no_split(context)}

    def __call__(self, patterns: Patterns) -> Columns:
        _, _, gain, before = patterns.once(_splits)
        return {
            "back_random": 2 * gain,
            "back_random_onset": patterns.position(before + 1),
            "_back_random": gain,
        }
