"""|ABIAS| (Jia, Zhang and Zhu, 2019): how far the estimate moves when an answer counts twice."""

from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.engine.peaks import doubling_shifts
from robirt.scoring.blocks import BlockScorer
from robirt.screening.block import Block, directions, pooled, ratio, row_sums
from robirt.screening.landscape import landscape

_REFITTED_ANSWERS = 1 << 19


def shifts(block: Block) -> Floats:
    """Each answer's move of the estimate.

    With cross-loadings it is the length of the move, signed by the item's own direction.
    """
    if block.model.joint is None:
        return doubling_shifts(landscape(block.items, block.model.bounds), *block.answers)
    rows = block.responses.blocks(_REFITTED_ANSWERS // max(block.answers.counts.max(initial=1), 1))
    parts = (Block(block.responses.take(part), block.model) for part in rows)
    return np.concatenate([_refitted_shifts(part, block.model.joint) for part in parts])


def _refitted_shifts(block: Block, scorer: BlockScorer) -> Floats:
    """Score a sparse copy of the row for each of its answers, with that answer added again."""
    options, rows = block.options, block.answers.row_of_answer
    copies = options.take(rows)
    doubled = np.insert(copies.cells, copies.starts[1:], options.cells)
    responses = replace(
        block.responses,
        ticked=(doubled % 256).astype(np.int8),
        columns=(doubled // 256).astype(np.int32),
        starts=copies.starts + np.arange(len(rows) + 1),
        times=None,
        ids=None,
        extra=None,
    )
    moves = np.nan_to_num(scorer(responses)["theta"] - block.theta[rows])
    along = directions(block.items)[block.items.item_of_cell[block.answers.cells]]
    return np.copysign(np.linalg.norm(moves, axis=1), np.einsum("at,at->a", moves, along))


def abias(block: Block) -> Floats:
    """The mean absolute shift; NaN when no estimate lies within the bounds."""
    mean = ratio(row_sums(np.abs(block.once(shifts)), block.answers), block.answers.counts)
    return np.where(block.estimated, mean, np.nan)


def usual_size(block: Block) -> Floats:
    """About the |ABIAS| of an honest respondent with the same items and traits."""
    counts = block.answers.counts[None]
    if block.model.joint is None:
        counts = np.stack([answers.counts for answers in block.by_trait]) * block.inside.T
    sizes = np.sqrt(counts / np.maximum(block.moments.ss, 1e-12))
    return ratio(pooled(sizes), block.answers.counts)
