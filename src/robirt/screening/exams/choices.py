"""The options that each respondent chose, and the chance of every option under the model."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine.blocks import map_blocks
from robirt.model.items import ItemTable

_LEVELS = np.linspace(-2.5, 2.5, 21)  # standardized trait values at which distractors are counted
_PRIOR_PRECISION = np.array([0.25, 4.0])  # of a distractor's intercept and slope


class ChosenOptions(NamedTuple):
    """Row i's answers are ``starts[i]:starts[i + 1]`` of the other arrays."""

    starts: Ints
    item: Ints
    option: Ints  # as ticked, so that two different wrong options do not match
    chances: Floats  # (answers, options): of each option, at the respondent's traits
    n_items: int

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1


def chosen_options(responses: Responses, items: ItemTable, theta: Floats) -> ChosenOptions:
    """``theta`` is (respondents, traits).

    Keyed items get a nested logit: the item model gives the chance of a wrong answer, and a
    multinomial logit in the trait, fitted to these respondents, shares it among the distractors.
    """
    lookup = responses.cell_lookup(items)
    answers = responses.ticked_options(lookup)
    starts, row = answers.starts, answers.row_of_answer
    column, option = (part.astype(np.int32) for part in np.divmod(answers.cells, lookup.shape[1]))
    cells = lookup[:, : max(int((lookup >= 0).sum(axis=1).max()), 1)]
    theta = np.where(np.isnan(theta), items.trait_mean, theta)

    trait = items.trait_of_item[items.item_of_cell[cells[:, 0]]]
    standard = (theta - items.trait_mean) / items.trait_sd
    level = np.searchsorted((_LEVELS[1:] + _LEVELS[:-1]) / 2, standard)[row, trait[column]]
    shares = _option_shares(cells, column, option, level)
    chances = np.empty((len(column), cells.shape[1]))

    def fill(rows: slice) -> None:
        span = slice(starts[rows.start], starts[rows.stop])
        p = items.tabulate_at(lambda at: at.p, theta[rows])
        own = p[cells[column[span]], row[span, None] - rows.start]
        chances[span] = own * shares[column[span], level[span]]

    list(map_blocks(fill, responses.blocks(dense=True) if len(column) else []))
    return ChosenOptions(starts, column, option, chances, len(cells))


def _option_shares(cells: Ints, column: Ints, option: Ints, level: Ints) -> Floats:
    """(columns, levels, options): each option's share of the category that it is scored as."""
    exists = (cells >= 0)[:, None, :]
    together = (cells[:, :, None] == cells[:, None, :]) * 1.0
    shape = len(cells), len(_LEVELS), cells.shape[1]
    if not ((together.sum(axis=2) > 1) & (cells >= 0)).any():
        return np.broadcast_to(exists, shape) * 1.0
    flat = np.ravel_multi_index((column, level, option), shape)
    counts = np.bincount(flat, minlength=int(np.prod(shape))).reshape(shape) * 1.0
    totals = counts @ together
    design = np.stack([np.ones(len(_LEVELS)), _LEVELS], axis=1)
    # Böhning's fixed bound on the curvature makes every step an ascent.
    bound = np.einsum("jlk,la,lb->jkab", totals / 2, design, design) + np.diag(_PRIOR_PRECISION)
    inverse, logit = np.linalg.inv(bound), np.zeros((len(cells), 2, cells.shape[1]))
    for _ in range(300):
        odds = np.exp(design @ logit)
        shares = odds / (odds @ together)
        gradient = design.T @ (counts - totals * shares) - _PRIOR_PRECISION[:, None] * logit
        step = np.einsum("jkab,jbk->jak", inverse, gradient)
        logit += step
        if np.abs(step).max() < 1e-4:
            break
    return shares * exists
