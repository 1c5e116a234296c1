"""The population that an item table states, or leaves open."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.data.codes import as_list, as_number
from robirt.errors import InputError, listing
from robirt.io.items.layouts import ParameterRows
from robirt.io.tables.small import SmallTable
from robirt.model.items import Item, ItemTable

_PRIOR_WORDS = ("priormean", "priorsd", "priorcovariance")


def lacks_variance(
    items: ItemTable, rows: ParameterRows, stated: Sequence[str | None], contents: SmallTable
) -> bool:
    """Whether the trait's variance is a parameter, as with slopes of 1, that the table omits."""
    if any(any(contents.optional_text(role)) for role in _PRIOR_WORDS) or items.has_cross_loadings:
        return False
    if rows.always_frees_variance or contents.table.find_role(["priorsd"]):  # there, but blank
        return True

    def sets_unit(item: Item, named: str | None) -> bool:
        unnamed = named is None and (rows.frees_variance or item.model == "gpcm")
        return abs(item.slope) == 1 and (item.model in ("rasch", "pcm") or unnamed)

    return all(map(sets_unit, items, stated))


def with_stated_population(items: ItemTable, contents: SmallTable) -> ItemTable:
    """``traits`` lists the traits that the prior describes; without it, each row has its own."""
    n = len(items.traits)
    if contents.table.find_role(["traits"]):
        traits, mean, covariance = _listed_population(contents)
        if items.dimensions and len(traits) == n:
            items = replace(items, dimensions=tuple(traits))
        if len(traits) == n == 1:
            traits = list(items.traits)
        if not set(items.traits) <= set(traits):
            raise contents.refuse(0, "traits", f"it must list the traits {listing(items.traits)}.")
        kept = [traits.index(trait) for trait in items.traits]
        mean, covariance = mean[kept], covariance[kept][:, kept]
    else:
        mean, sd = np.zeros(n), np.ones(n)
        for role, values in (("priormean", mean), ("priorsd", sd)):
            if column := contents.table.find_role([role]):
                cells = contents.numbers(column)
                given = np.flatnonzero(~np.isnan(cells))
                values[items.trait_of_item[given]] = cells[given]
                for row in given[values[items.trait_of_item[given]] != cells[given]]:
                    raise contents.refuse(row, column, "give one value for all items of a scale.")
        covariance = np.diag(sd * np.abs(sd))
    standard = not mean.any() and np.array_equal(covariance, np.eye(n))
    return items if standard else items.with_population(mean, covariance)


def _listed_population(contents: SmallTable) -> tuple[list[str], Floats, Floats]:
    traits, means, triangle = (
        as_list(contents.optional_text(role)[0], "|")
        for role in ("traits", "priormean", "priorcovariance")
    )
    n, numbers = len(traits), [as_number(cell) for cell in (*means, *triangle)]
    if None in numbers or (len(means), len(triangle)) != (n, n * (n + 1) // 2):
        raise InputError(
            f"{contents.table.origin}: prior_mean needs a number per trait and prior_covariance "
            "the lower triangle, row by row, separated by |."
        )
    covariance = np.zeros((n, n))
    covariance[np.tril_indices(n)] = numbers[n:]
    return traits, np.array(numbers[:n], float), covariance + np.tril(covariance, -1).T
