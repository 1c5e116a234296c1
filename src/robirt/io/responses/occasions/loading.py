"""Load two occasions as one data set, so that they share their coding, items and metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from robirt.drafting.headings import OCCASION_WORDS
from robirt.drafting.occasions import usual_tags
from robirt.errors import InputError, listing, log, quietly
from robirt.io.responses.batches import read_batches
from robirt.io.responses.dataset import Dataset
from robirt.io.responses.occasions.in_names import COLUMN, occasion_tags
from robirt.io.responses.occasions.pairs import Pairing, pair_rows
from robirt.io.responses.occasions.two_sources import TwoSources
from robirt.io.responses.request import Request
from robirt.io.responses.rows.opening import open_rows
from robirt.io.tables.table import Table
from robirt.options import DataOptions


def load_occasions(
    before: Any, after: Any, items: Any, options: DataOptions, extra: Sequence[str], between: Any
) -> tuple[Dataset, Pairing]:
    """A row per respondent and occasion, and which rows belong together."""
    request = Request.of(items, options)
    if after is not None:
        if options.occasion is not None or between is not None:
            raise InputError("With two files, each is one occasion. Drop --occasion and --between.")
        request = replace(request, options=replace(request.options, occasion=None))
        source, column, order = TwoSources(before, after), COLUMN, list(TwoSources._fields)
    else:
        options = request.options  # with the codebook's layout
        with quietly():
            table = open_rows(
                before, replace(request, options=replace(options, occasion=None))
            ).table
        occasion = options.occasion or _occasion_in(table)
        request = replace(request, options=replace(options, occasion=occasion))
        source, order = before, occasion_tags(table, occasion)
        column = COLUMN if order else table.require(occasion, "--occasion")
    (dataset,) = read_batches(source, request, extra, whole=True)
    responses = dataset.responses
    assert responses.extra is not None
    name = next((n for n in responses.extra.columns if n.casefold() == column.casefold()), column)
    pairs = pair_rows(responses.id_column(), responses.extra[name], between, order)
    others = responses.extra.drop(name)
    responses = replace(responses, extra=others if others.width else None)
    return replace(dataset, responses=responses), pairs


def _occasion_in(table: Table) -> str | list[str]:
    """A column with a usual name for it, or else the usual parts of the items' names."""
    if tags := usual_tags(table.names):
        return tags
    if column := table.find_role(OCCASION_WORDS):
        log.info(f"{table.origin}: took {column!r} as the occasion; --occasion names another.")
        return column
    raise InputError(
        f"{table.origin} shows no occasions among its columns {listing(table.names, 20)}. Give a "
        "second file, or with --occasion the column that holds the occasion, or the parts of the "
        "items' names that do, such as pre,post."
    )
