"""The curves that both the page and the plots draw."""

import numpy as np

from robirt.arrays import Floats
from robirt.model.items import Item, ItemTable
from robirt.reporting.answers import level_names


def theta_grid(items: ItemTable, n_points: int) -> Floats:
    """Points that cover every trait's population, and at least -4 to 4."""
    mean, reach = items.trait_mean, 3 * items.trait_sd.clip(max=3)
    low, high = min(-4, np.floor((mean - reach).min())), max(4, np.ceil((mean + reach).max()))
    return np.linspace(low, high, n_points)


def category_names(item: Item) -> list[str]:
    """The answer, as ticked, that each scored category stands for."""
    return level_names(item)[:: -1 if item.keying.reverse else 1]


def information(items: ItemTable, theta: Floats, shares: Floats | None = None) -> Floats:
    """Each trait's test information, (traits, points), with any other traits at their means.

    Items count by their ``shares``: of the respondents who answered them.
    """
    slopes = np.array([item.slope or 1.0 for item in items])
    weights = (items.loadings / slopes[:, None]).T ** 2 * (1.0 if shares is None else shares)
    if not items.has_cross_loadings:
        return weights @ items.information(theta)
    curves = []
    for trait, weight in enumerate(weights):
        people = np.tile(items.trait_mean, (len(theta), 1))
        people[:, trait] = theta
        curves.append(
            weight @ items.tabulate_at(lambda at: at.information, people)[items.first_cell]
        )
    return np.array(curves)
