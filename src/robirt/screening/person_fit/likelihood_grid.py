"""Log-likelihood curves on a grid of theta, for statistics that refit a respondent many times."""

import math

import numpy as np

from robirt.arrays import aligned_zeros
from robirt.engine.peaks import REACH, LikelihoodGrid
from robirt.model.items import ItemTable, table_cache
from robirt.scoring.estimate import Bounds


@table_cache(maxsize=8)
def likelihood_grid(items: ItemTable, bounds: Bounds) -> LikelihoodGrid:
    """Nodes close enough to place a peak to about 1e-6. Needs no cross-loadings."""
    low, high = bounds
    information = items.information(np.linspace(low, high, 25)).max()
    steepness = max(1.5, 2 * math.sqrt(information), *(abs(item.slope) for item in items))
    wanted = min((high - low) * steepness / 0.35, 1500) + 2 * REACH + 1
    n_nodes = 16 * math.ceil(wanted / 16)
    spacing = (high - low) / (n_nodes - 2 * REACH - 1)
    heights = aligned_zeros((items.n_cells, n_nodes))
    heights[:] = items.tabulate(lambda at: at.log_p, low + spacing * (np.arange(n_nodes) - REACH))
    trait_of_cell = items.trait_of_item[items.item_of_cell].astype(np.int64)
    last = n_nodes - REACH - 1
    return LikelihoodGrid(
        heights, trait_of_cell, len(items.traits), last, spacing, items.has_asymptotes
    )
