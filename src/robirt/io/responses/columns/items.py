"""Match the columns of the data with the items."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from robirt.data.codes import as_list, folded
from robirt.drafting.draft import Draft
from robirt.drafting.names import misspelt
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.request import Request
from robirt.io.responses.scheme import CodingScheme
from robirt.io.tables.table import Table
from robirt.model.items import ItemTable
from robirt.model.model import provenance_of

Guess = Callable[[Sequence[str]], list[str]]  # chooses item columns; it is given the certain ones


def _renamed(table: Table, request: Request) -> dict[str, str]:
    rename = request.declarations.rename
    return {column: item for text, item in rename.items() if (column := table.find(text))}


def locator(table: Table, request: Request) -> Callable[[str], str | None]:
    """Finds the column that goes by a name, once ``--rename`` is applied."""
    renamed = _renamed(table, request)
    column_of = {folded(item): column for column, item in renamed.items()}

    def locate(item: str) -> str | None:
        column = column_of.get(folded(item)) or table.find(item)
        return column if folded(renamed.get(column or "", item)) == folded(item) else None

    return locate


def select_items(
    table: Table,
    request: Request,
    guess: Guess,
    reserved: Collection[str],
    *,
    id_column: str | None = None,
) -> tuple[list[str], CodingScheme]:
    """The item columns in the order of the table, and the scheme for their items.

    No ``reserved`` column is an item, whatever lists it.
    """
    renamed, locate = _renamed(table, request), locator(table, request)
    if request.declarations.rename and not renamed:
        table.require(next(iter(request.declarations.rename)), "--rename")

    def guess_others(certain: Sequence[str]) -> list[str]:
        return [c for c in guess([c for c in certain if c not in reserved]) if c not in reserved]

    listed = None
    if request.options.columns is not None:
        listed = listed_columns(table, request.options.columns, locate)
        listed = [column for column in listed if column not in reserved]
    items = request.items
    if items is None or request.partial:
        pairs = _for_calibration(table, request, listed, locate, guess_others, renamed)
    else:
        pairs, items = _for_table(table, request, items, listed, locate, guess_others)
    pretest = [column for name in request.declarations.pretest if (column := locate(name))]
    if request.options.pretest is not None:
        pretest += listed_columns(table, request.options.pretest, locate, "--pretest")
    left_out = {*reserved, *(() if request.partial else pretest)}
    if not (pairs := {column: item for column, item in pairs.items() if column not in left_out}):
        raise InputError(
            f"{table.origin}: no item is left beside the checks and times. Name the items with "
            "--columns or --scales."
        )
    if id_column in pairs:
        raise InputError(f"{table.origin}: {id_column!r} cannot be both the id and an item.")
    columns = [name for name in table.names if name in pairs]

    def other_name(name: str) -> str | None:
        if column := locate(name):
            return pairs.get(column, column)
        return name if request.items and name in request.items.position else None

    scheme = request.scheme([pairs[column] for column in columns], items, other_name)
    return columns, replace(
        scheme,
        pretest=frozenset(pairs.get(column, column) for column in pretest),
        labels={pairs[c]: labels for c, labels in table.labels.items() if c in pairs},
        levels={pairs[c]: levels for c, levels in table.levels.items() if c in pairs},
        draft=Draft(texts={pairs.get(c, c): text for c, text in table.aliases.items()}),
    )


def listed_columns(
    table: Table, option: Any, locate: Callable[[str], str | None], purpose: str = "--columns"
) -> list[str]:
    """Names, numbers from 1 and ranges of either. A name may hold commas without being quoted."""
    entries = [str(entry) for entry in as_list(option)]
    columns: list[str] = []
    start = 0
    while start < len(entries):
        for stop in range(start + 1, min(start + 12, len(entries)) + 1):
            joins = (glue.join(entries[start:stop]) for glue in (", ", ","))
            if name := next(filter(None, map(locate, joins)), None):
                columns.append(name)
                start = stop
                break
        else:
            columns += _span(table, entries[start], locate) or [
                table.require(entries[start], purpose)
            ]
            start += 1
    if len(set(columns)) < len(columns) or not columns:
        raise InputError(f"{purpose} must name each of its columns once.")
    return columns


def _span(table: Table, entry: str, locate: Callable[[str], str | None]) -> list[str]:
    def position(end: str) -> int | None:
        if name := locate(end):
            return table.names.index(name)
        number = int(end) if re.fullmatch(r" *\d{1,9} *", end) else 0
        return number - 1 + bool(table.index) if 0 < number <= len(table.names) else None

    splits = [(entry[: m.start()], entry[m.end() :]) for m in re.finditer(r"\.\.|:|-", entry)]
    for ends in [(entry, entry), *splits]:
        first, last = map(position, ends)
        if first is not None and last is not None:
            return table.names[min(first, last) : max(first, last) + 1][:: 1 - 2 * (last < first)]
    return []


def _located(
    table: Table, names: Sequence[str], locate: Callable[[str], str | None]
) -> dict[str, str]:
    """Column to item, for the items that have a column."""
    pairs: dict[str, str] = {}
    for name in names:
        if (column := locate(name)) and pairs.setdefault(column, name) != name:
            raise InputError(
                f"{table.origin}: the items {pairs[column]!r} and {name!r} both match the column "
                f"{column!r}. Give each its own."
            )
    return pairs


def _for_calibration(
    table: Table,
    request: Request,
    listed: list[str] | None,
    locate: Callable[[str], str | None],
    guess: Guess,
    renamed: dict[str, str],
) -> dict[str, str]:
    declared = request.declarations
    fixed = _located(table, request.items.names if request.items else (), locate)
    named = _located(table, list(declared.items or declared.keys), locate)
    if listed is None:
        found = set(named.values())
        if absent := [name for name in declared.items or declared.keys if name not in found]:
            raise _no_columns(table, absent, "--scales" if declared.items else "--key")
        listed = list(named) if declared.items else guess([*named, *fixed, *renamed])
    if request.items and fixed.keys().isdisjoint(listed):
        raise _no_columns(table, request.items.names, "the fixed items")
    for column in listed if request.options.columns is None else ():
        table.find(table.headings[table.names.index(column)] or column)  # refuses a repeated one
    names = renamed | named | fixed
    return {column: names.get(column, column) for column in listed}


def _for_table(
    table: Table,
    request: Request,
    items: ItemTable,
    listed: list[str] | None,
    locate: Callable[[str], str | None],
    guess: Guess,
) -> tuple[dict[str, str], ItemTable]:
    pairs = _located(table, items.names, locate)
    listed = listed and [c for c in listed if c not in provenance_of(items).set_aside_items]
    unnamed = items.names == tuple(str(k) for k in range(1, len(items) + 1))
    if listed is not None and pairs.keys() >= set(listed) and not (unnamed and "0" in listed):
        return {column: pairs[column] for column in listed}, items
    if listed is None and len(pairs) == len(items):
        return pairs, items
    if listed is None and table.index and table.names[1:] == list(map(str, range(len(items)))):
        listed, pairs = table.names[1:], {}  # a pandas frame made from a bare array
    elif listed is None and pairs and not unnamed:
        _accept_short_form(table, items, pairs)
        return pairs, items
    elif listed is None and not unnamed:
        raise _no_columns(table, items.names, "the item table")
    listed = listed or guess(list(_located(table, list(request.declarations.keys), locate)))
    if len(listed) != len(items) or (not unnamed and pairs.keys() & set(listed)):
        raise InputError(
            f"{table.origin}: the {len(listed):,} columns {listing(listed)} cannot be paired with "
            f"the {len(items):,} items {listing(items.names)}. With --columns, name either items "
            "of the table, or one column for each of its items in order; or map them with --rename."
        )
    pairing = (f"{item} = {column[:60]}" for item, column in zip(items.names, listed, strict=True))
    log.info(f"Paired items with columns by position: {listing(pairing, 200)}.")
    if unnamed and not request.keep_names:
        named = (replace(item, name=name) for item, name in zip(items, listed, strict=True))
        items = replace(items, items=tuple(named))
    return dict(zip(listed, items.names, strict=True)), items


def _accept_short_form(table: Table, items: ItemTable, pairs: Mapping[str, str]) -> None:
    """Say which items are absent, unless one seems to be there under a slightly different name."""
    found = set(pairs.values())
    absent = [name for name in items.names if name not in found]
    if slip := misspelt(absent, [column for column in table.names if column not in pairs]):
        raise InputError(
            f"{table.origin} has no column for {slip[0]} of the item table, but has "
            f"{slip[1][:60]!r}. If that is the item, correct its name or map it with "
            "--rename. If not, name the items that you have with --columns."
        )
    # A form that lacks only a few may be a whole test with columns lost.
    (warn if len(absent) < len(found) else log.info)(
        f"{table.origin}: found {len(found):,} of the table's {len(items):,} items, which are "
        f"scored on its metric as a short form. There is no column for {listing(absent)}."
    )


def _no_columns(table: Table, names: Sequence[str], source: str) -> InputError:
    return InputError(
        f"{table.origin} has no column for {listing(names)} of {source}. Its columns are "
        f"{listing((name[:40] for name in table.names), 20)}. Name the item columns, or those that "
        "you have, with --columns, or map them with --rename."
    )
