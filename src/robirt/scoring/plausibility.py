"""Notice responses that contradict their item table: a forgotten reversal, or the wrong metric."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from robirt.arrays import Floats
from robirt.data import Answers, Responses
from robirt.engine import quadrature
from robirt.errors import listing, warn
from robirt.model.items import ItemTable

ROWS = 200  # enough to tell slopes apart that differ by 70%
_NORMAL_TO_LOGISTIC = 1.7
_ANSWERS = 6_000  # on a long test, fewer rows will do
_MOST_ITEMS = 600
_CLEAR = 2.5  # standard errors; the item's own part in the trait makes this cautious


@lru_cache(maxsize=16)
def _grids(scale: ItemTable) -> list[quadrature.Grid]:
    """Grids for the slopes as given, steeper and flatter. A wide prior suits any population."""
    nodes = quadrature.make_nodes(-6, 6, max(0.8 / np.sqrt(len(scale)), 0.05))
    log_prior = quadrature.normal_log_weights(nodes, float(scale.trait_mean[0]), 1.5)
    grids = []
    for factor in (1.0, _NORMAL_TO_LOGISTIC, 1 / _NORMAL_TO_LOGISTIC):
        log_p = np.empty((scale.n_cells, len(nodes)))
        for group in scale.groups:
            scaled = replace(
                group, slope=factor * group.slope, intercepts=factor * group.intercepts
            )
            log_p[group.cells] = scaled.curves(nodes).log_p
        grids.append(quadrature.tabulate_grid(log_p, nodes, log_prior))
    return grids


def steps_from_ends(items: ItemTable, answers: Answers) -> Floats:
    """(2, rows): each row's categories above the traits' floor, and below their ceiling."""
    top, level = items.n_categories[items.item_of_cell] - 1, items.level_of_cell
    rows = answers.row_of_answer
    return np.array(
        [np.bincount(rows, steps[answers.cells], answers.n_rows) for steps in (level, top - level)]
    )


def check_items(items: ItemTable, sample: Responses) -> None:
    """Warn when the answers run against some items, or fit slopes 1.7 times off far better."""
    if items.has_cross_loadings or len(sample) < 8:
        return
    if len(items) > _MOST_ITEMS:
        items = items.select(items.names[:_MOST_ITEMS])
    sample = sample.sample(max(_ANSWERS * len(sample) // max(sample.size, 1), 40))
    evidence, against = np.zeros((3, len(sample))), []
    for scale in items.scales.values():
        answers = sample.answers(sample.cell_lookup(scale))
        grids = _grids(scale)
        moments = np.array([quadrature.posterior_moments(grid, *answers) for grid in grids])
        telling = (answers.counts > 2) & (steps_from_ends(scale, answers).min(axis=0) > 0)
        evidence += np.where(telling, moments[:, 2], 0.0)
        against += _running_against(scale, answers, moments[0, 0])
    if against:
        warn(
            f"The answers to {listing(against, 20)} run against the item table, so the scores and "
            "flags cannot be trusted. Check --reverse and --key: answers are given as ticked, and "
            "an item is reversed once."
        )
    else:
        _check_metric(evidence[:, evidence[0] != 0])


def _running_against(scale: ItemTable, answers: Answers, theta: Floats) -> list[str]:
    """The items whose answers clearly go with the trait the wrong way."""
    item, trait = scale.item_of_cell[answers.cells], theta[answers.row_of_answer]
    category = scale.category_of_cell[answers.cells]
    n, x, y, xx, yy, xy = (
        np.bincount(item, values, len(scale)) + 1e-9
        for values in (None, category, trait, category**2, trait**2, category * trait)
    )
    spread = np.sqrt(np.maximum((xx - x * x / n) * (yy - y * y / n), 1e-9))
    z = (xy - x * y / n) / spread * np.sqrt(n) * np.sign([item.slope for item in scale])
    return [scale.names[j] for j in np.flatnonzero(z < -_CLEAR)]


def _check_metric(evidence: Floats) -> None:
    """Careless respondents favour flat slopes strongly, so a majority must agree with the total."""
    steeper, flatter = evidence[1:] - evidence[0]
    if steeper.sum() > 8 and (steeper > 0).mean() > 0.5:
        warn(
            "The responses contradict the given slopes: they fit slopes 1.7 times steeper far "
            "better. If the item table is in the normal metric, give --scaling 1.7."
        )
    elif flatter.sum() > 8 and (flatter > 0).mean() > 0.58:
        warn(
            "The responses contradict the given slopes: they fit slopes 1.7 times flatter far "
            "better. If the slopes were already logistic, they must not be multiplied again: "
            "check --scaling. A mostly careless sample looks the same."
        )
