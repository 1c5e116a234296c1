"""Each item's answers beside those that its curves predict, from low to high levels of the trait.

A respondent's level comes from their other answers, and the prediction is averaged over its
posterior. So the two agree when the item fits, however short the scale is.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.data.matrix import sampled_rows
from robirt.engine.quadrature import normal_log_weights
from robirt.model.items import ItemTable
from robirt.scoring.multidimensional.projections import simple_structure

FEWEST_ANSWERS = 50  # to an item, for its fit to be shown
_MOST_ANSWERS = 400_000  # in the sample that is used
_MOST_GROUPS, _FEWEST_IN_GROUP = 8, 25
_NODES = np.linspace(-5, 5, 61)  # in SDs of the population


class Observed(NamedTuple):
    """The last axis runs over groups of about equal size, from the lowest level."""

    level: Floats
    n: Ints
    options: Floats  # the share who tick each
    categories: Floats  # the share in each scored category
    expected: Floats  # the same, by the item's curves

    @property
    def means(self) -> tuple[Floats, Floats, Floats]:
        """The observed and the expected mean category, and the first's SE if the item fits."""
        points = np.arange(len(self.expected))
        mean = points @ self.expected
        variance = np.maximum(points**2 @ self.expected - mean**2, 0.0)
        return points @ self.categories, mean, np.sqrt(variance / self.n)


def observed_items(
    items: ItemTable, responses: Responses, rows: Ints | None = None
) -> dict[int, Observed]:
    """For each item with enough answers, by its place in ``items``. Only the ``rows`` count."""
    rows = np.arange(len(responses)) if rows is None else rows
    most = int(_MOST_ANSWERS / max(responses.row_size, 1))
    responses = responses.take(rows[sampled_rows(len(rows), most)]).as_ticked()
    return dict(_by_item(simple_structure(items), responses)) if len(responses) else {}


def _by_item(items: ItemTable, responses: Responses) -> Iterator[tuple[int, Observed]]:
    lookup = responses.cell_lookup(items)
    answers, ticked = responses.answers(lookup), responses.positions_and_ticks(lookup)[1]
    item, row = items.item_of_cell[answers.cells], answers.row_of_answer
    order = np.argsort(item, kind="stable")
    answers_to = np.split(order, np.searchsorted(item[order], np.arange(1, len(items))))
    nodes = items.trait_mean[:, None] + items.trait_sd[:, None] * _NODES
    log_p = items.tabulate(lambda at: at.log_p, nodes[items.trait_of_item]).clip(-300)
    keyings = dict(zip(responses.names, responses.keyings, strict=True))
    for trait, theta in enumerate(nodes):
        scale = np.flatnonzero(items.trait_of_item == trait).tolist()
        log_posterior = np.tile(normal_log_weights(_NODES, 0.0, 1.0), (len(responses), 1))
        for j in scale:
            log_posterior[row[answers_to[j]]] += log_p[answers.cells[answers_to[j]]]
        for j in scale if len(scale) > 1 else ():
            if len(own := answers_to[j]) < FEWEST_ANSWERS:
                continue
            rest = log_posterior[row[own]] - log_p[answers.cells[own]]
            rest = np.exp(rest - rest.max(axis=1, keepdims=True))
            rest /= rest.sum(axis=1, keepdims=True)
            curves = np.exp(log_p[items.first_cell[j] :][: items.n_categories[j]])
            n_options = len(keyings[items.names[j]].categories or ())
            member = _groups(level := rest @ theta)
            n = member.sum(axis=0)
            category = items.category_of_cell[answers.cells[own]]
            ticks, scored = np.eye(n_options)[ticked[own]], np.eye(len(curves))[category]
            shares = (values.T @ member / n for values in (ticks, scored, rest @ curves.T))
            yield j, Observed(level @ member / n, n, *shares)


def _groups(level: Floats) -> np.ndarray:
    """(respondents, groups): who is in which. Equal levels stay together."""
    n_groups, level = min(_MOST_GROUPS, len(level) // _FEWEST_IN_GROUP), level.round(8)
    group = np.searchsorted(np.quantile(level, np.arange(1, n_groups) / n_groups), level)
    return group[:, None] == np.unique(group)
