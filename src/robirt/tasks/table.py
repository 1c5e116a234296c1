"""The table from sum scores to the trait."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from robirt.analysis.sum_scores import SumScoreTable, sum_scores
from robirt.data.codes import as_list
from robirt.errors import InputError, listing, warn
from robirt.fitting.notes import WEAK_SLOPE
from robirt.fitting.population import require_population
from robirt.io.responses.request import Request
from robirt.keywords import accepts
from robirt.limits import MAX_SUM
from robirt.model.items import Item, ItemTable
from robirt.options import DataOptions


@accepts()
def table(
    items: Any,
    *,
    columns: Any = None,
    categories: Any = None,
    scales: Any = None,
    model: str | None = None,
    scaling: float | None = None,
    prior: Sequence[float] | None = None,
) -> SumScoreTable:
    """Theta and T, with their standard errors, for each possible sum score.

    They are the posterior mean and SD given the sum alone: R mirt's ``EAPsum``.

    Parameters
    ----------
    items
        An `ItemTable` or `Model`, or the path of one.
    columns
        The items of a short form: names, or ranges such as ``"q1..q8"``. By default, all.
    categories
        The codes that are summed, such as ``"1..5"``, if the table does not list them.
    scales
        Each item's scale, as for `score`. Items that it does not list are left out.
    model, scaling
        As for `read_items`.
    prior
        The mean and SD of the trait in the population. By default those of the item table.

    Examples
    --------
    >>> import robirt
    >>> bank = robirt.random_items(20, categories=5, seed=1)
    >>> robirt.table(bank, columns="q1..q4").to_polars()["sum"].to_list()[::8]
    [4, 12, 20]
    """
    if items is None:
        raise InputError("A table of sum scores needs an item table or a saved model.")
    options = DataOptions(categories=categories, scales=scales, model=model, scaling=scaling)
    request = Request.of(items, options)
    form = request.scheme(_form(request, columns), request.items).items
    assert form is not None
    require_population(form := form.with_prior(prior))
    _check(form)
    lowest = _lowest_codes(form, request)
    by_scale = {
        name: sum_scores(scale, sum(map(lowest.__getitem__, scale.names)))
        for name, scale in form.scales.items()
    }
    return SumScoreTable(form, by_scale)


def _form(request: Request, columns: Any) -> Sequence[str]:
    """The names of the items to sum."""
    assert request.items is not None
    names = request.items.names
    if columns is None:
        listed = set(request.declarations.matched(names).items)
        return [name for name in names if name in listed] or names
    if request.items.position.keys() >= set(listed := set(map(str, as_list(columns)))) and listed:
        return [name for name in names if name in listed]
    import polars as pl

    from robirt.io.responses.columns.items import listed_columns
    from robirt.io.tables.table import frame_table

    bank = frame_table(pl.DataFrame(schema=list(names)), "The item table")
    return listed_columns(bank, columns, bank.find)


def _check(form: ItemTable) -> None:
    if form.has_cross_loadings:
        raise InputError(
            "Some items load on several traits, so no sum belongs to one. Choose items of one "
            "trait each with --columns, or score the answers themselves with robirt score."
        )
    for name, scale in form.scales.items():
        if (highest := scale.n_cells - len(scale)) > MAX_SUM:
            raise InputError(
                f"The sums of {name} span {highest:,} points; the limit is {MAX_SUM:,}. Name the "
                "items of one form with --columns."
            )
    if against := [item.name for item in form if item.slope < -WEAK_SLOPE]:
        warn(
            f"{listing(against)} have negative slopes, and are summed as they are. For a sum that "
            "follows the trait, calibrate with --reverse."
        )


def _lowest_codes(form: ItemTable, request: Request) -> dict[str, int]:
    """What each item's lowest category adds to a sum: its code, or 0 if codes are no points."""
    declared, unlisted = request.declarations, []

    def lowest(item: Item) -> int:
        codes = item.keying.categories or declared.categories
        if item.keying.key is not None:
            return 0
        if codes and len(codes) != item.n_categories and item.n_categories > 2:
            raise InputError(
                f"--categories lists {len(codes)} codes, but {item.name!r} has "
                f"{item.n_categories} categories. List each item's own in the item table."
            )
        first = replace(item.keying, categories=codes).lowest_points
        if first is not None and len(codes or ()) == item.n_categories:
            return first
        if item.n_categories > 2:
            unlisted.append(item.name)
        return 0

    found = {item.name: lowest(item) for item in form}
    if unlisted:
        warn(
            f"The sums count the categories of {listing(unlisted, 3)} as 0, 1, 2 and so on. If "
            "your sums count from 1, give the codes with --categories, such as --categories 1..5."
        )
    return found
