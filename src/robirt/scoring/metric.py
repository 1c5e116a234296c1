"""Notice item parameters that were read in the wrong metric."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from robirt.engine import quadrature
from robirt.errors import warn
from robirt.items import ItemTable
from robirt.responses import Responses

ROWS = 120  # enough to tell slopes apart that differ by 70%
_NORMAL_TO_LOGISTIC = 1.7
_MOST_ITEMS = 600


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


def check_metric(items: ItemTable, sample: Responses) -> None:
    """Warn when most respondents, and the sample as a whole, fit slopes 1.7 times off far better.

    Careless respondents favour flat slopes strongly, which is why a majority is needed too.
    """
    if items.has_cross_loadings or len(sample) < 8:
        return
    if len(items) > _MOST_ITEMS:
        items = items.select(items.names[:_MOST_ITEMS])
    evidence = np.zeros((3, len(sample)))
    for scale in items.scales.values():
        answers = sample.answers(sample.cell_lookup(scale))
        moments = np.array([quadrature.posterior_moments(grid, *answers) for grid in _grids(scale)])
        evidence += np.where(answers.counts > 2, moments[:, 2], 0.0)
    steeper, flatter = evidence[1:, evidence[0] != 0] - evidence[0, evidence[0] != 0]
    if steeper.sum() > 8 and (steeper > 0).mean() > 0.6:
        warn(
            "The responses contradict the given slopes: they fit slopes 1.7 times steeper far "
            "better. If the item table is in the normal metric, give --scaling 1.7."
        )
    elif flatter.sum() > 8 and (flatter > 0).mean() > 0.6:
        warn(
            "The responses contradict the given slopes: they fit slopes 1.7 times flatter far "
            "better. If the slopes were already logistic, they must not be multiplied again: "
            "check --scaling. Reversed items that were not declared (--reverse) look the same."
        )
