"""|ABIAS| (Jia, Zhang and Zhu, 2019): how far the estimate moves when an answer counts twice.

    |ABIAS| = mean over the answers j of |theta_j - theta|

where theta is the ML estimate, and theta_j the ML estimate with answer j counted twice.
"""

from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.engine.peaks import doubling_shifts
from robirt.scoring.blocks import BlockScorer
from robirt.screening.patterns import Patterns, directions, pooled, ratio, row_sums
from robirt.screening.person_fit.likelihood_grid import likelihood_grid

_REFITTED_ANSWERS = 1 << 19


def shifts(patterns: Patterns) -> Floats:
    """Each answer's move of the estimate.

    With cross-loadings it is the length of the move, signed by the item's own direction.
    """
    if patterns.model.joint is None:
        return doubling_shifts(
            likelihood_grid(patterns.items, patterns.model.bounds), *patterns.answers
        )
    rows = patterns.responses.blocks(
        _REFITTED_ANSWERS // max(patterns.answers.counts.max(initial=1), 1)
    )
    parts = (Patterns(patterns.responses.take(part), patterns.model) for part in rows)
    return np.concatenate([_refitted_shifts(part, patterns.model.joint) for part in parts])


def _refitted_shifts(patterns: Patterns, scorer: BlockScorer) -> Floats:
    """Score a sparse copy of the row for each of its answers, with that answer added again."""
    options, rows = patterns.options, patterns.answers.row_of_answer
    copies = options.take(rows)
    doubled = np.insert(copies.cells, copies.starts[1:], options.cells)
    responses = replace(
        patterns.responses,
        ticked=(doubled % 256).astype(np.int8),
        columns=(doubled // 256).astype(np.int32),
        starts=copies.starts + np.arange(len(rows) + 1),
        times=None,
        checks=None,
        durations=None,
        ids=None,
        extra=None,
    )
    moves = np.nan_to_num(scorer(responses)["theta"] - patterns.theta[rows])
    along = directions(patterns.items)[patterns.items.item_of_cell[patterns.answers.cells]]
    return np.copysign(np.linalg.norm(moves, axis=1), np.einsum("at,at->a", moves, along))


def abias(patterns: Patterns) -> Floats:
    """The mean absolute shift; NaN when no estimate lies within the bounds."""
    mean = ratio(row_sums(np.abs(patterns.once(shifts)), patterns.answers), patterns.answers.counts)
    return np.where(patterns.estimated, mean, np.nan)


def usual_size(patterns: Patterns) -> Floats:
    """About the |ABIAS| of an honest respondent with the same items and traits."""
    counts = patterns.answers.counts[None]
    if patterns.model.joint is None:
        counts = np.stack([answers.counts for answers in patterns.by_trait]) * patterns.inside.T
    sizes = np.sqrt(counts / np.maximum(patterns.moments.ss, 1e-12))
    return ratio(pooled(sizes), patterns.answers.counts)
