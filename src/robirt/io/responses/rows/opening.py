"""Open the responses as a clean table: a column per item, and rows that are respondents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from robirt.data.codes import as_list, comparable, folded, word
from robirt.drafting.headings import ANSWER_WORDS, ID_WORDS, ITEM_WORDS
from robirt.drafting.layout import heads_items, looks_transposed
from robirt.drafting.occasions import without_tag
from robirt.errors import InputError, listing, log, warn
from robirt.io.codebook.declarations import Declarations
from robirt.io.responses.arrays import ORIGIN, as_matrix, matrix_names
from robirt.io.responses.occasions.in_names import (
    occasion_tags,
    stacked,
    untagged_codebook,
    untagged_list,
)
from robirt.io.responses.occasions.two_sources import TwoSources, joined
from robirt.io.responses.request import Request
from robirt.io.responses.rows.layout import Rows
from robirt.io.tables import exports
from robirt.io.tables.fixed_width import with_strings_spread
from robirt.io.tables.frames import array_table
from robirt.io.tables.header import HEAD_RECORDS, HeaderHints, numbered_span
from robirt.io.tables.json_cells import with_json_spread
from robirt.io.tables.sources import open_table
from robirt.io.tables.table import Table, as_text
from robirt.limits import FEWEST_RESPONDENTS


def open_rows(source: Any, request: Request) -> Rows:
    """Pass the result to ``as_implied``: the file may hold its own key, or have lost columns."""
    options, declared = request.options, request.declarations
    if isinstance(source, TwoSources):
        return joined(*(open_rows(part, request) for part in source))
    if (matrix := as_matrix(source)) is not None:
        if options.id is not None or options.occasion is not None:
            raise InputError("An array has no id column. Pass a frame, or leave id out.")
        return Rows(array_table(matrix, matrix_names(matrix, request), ORIGIN), None)
    listed = list(declared.items or declared.keys)
    names = list(dict.fromkeys([*(request.items.names if request.items else ()), *listed]))
    hints = _hints(request, names)
    as_saved = open_table(source, hints, ORIGIN, options.sheet, options.encoding)
    hints.check_items(as_saved.headings, as_saved.origin)
    upright = _upright(as_saved, request, names)
    table = _with_a_column_per_item(upright, request, hints)
    hints.check_items(table.headings, table.origin)
    tags = occasion_tags(table, options.occasion)
    rows = Rows.of(table, replace(options, occasion=None) if tags else options, set(names))
    implied = _key_of(rows, request)
    if table is not upright:
        lists = {name: getattr(options, name) for name in ("columns", "times")}
        implied |= {n: new for n, v in lists.items() if (new := _followed(v, upright, table))}
    if not tags:
        return replace(rows, implied=implied)
    if any(without_tag(name, tags) for name in declared.items):
        implied["scales"] = untagged_codebook(options.scales, tags)
    for name in ("columns", "reverse"):
        if (given := implied.get(name, getattr(options, name))) is not None:
            implied[name] = untagged_list(table, given, tags)
    return replace(stacked(rows, tags), implied=implied)


def as_implied(request: Request, rows: Rows) -> Request:
    if not rows.implied:
        return request
    options = replace(request.options, **rows.implied)
    return replace(request, options=options, declarations=Declarations.of(options))


def _hints(request: Request, names: Sequence[str]) -> HeaderHints:
    options, declared = request.options, request.declarations
    named = [*names, *declared.rename, *declared.roles.names]
    named += map(str, [*as_list(options.columns), *as_list(options.id), *as_list(options.occasion)])
    words = {word(name) for name in named if not name.isdecimal()}
    stated = [c for item in request.items or () for c in item.keying.categories or ()]
    span = numbered_span(options.answer_span, "--answer-span", "12..51")
    return HeaderHints(
        {*words, *ID_WORDS, *ITEM_WORDS, *ANSWER_WORDS[:2]},
        set(map(folded, {*(declared.categories or ()), *declared.missing, *stated})),
        rows=numbered_span(options.header, "--header", "2 or 1..3, or none"),
        items=names,
        span=span,
        columns=None if names or options.transposed else list(map(str, as_list(options.columns))),
    )


def _upright(table: Table, request: Request, names: Sequence[str]) -> Table:
    """With a row per respondent. Naming the id says that the rows are respondents already."""
    options = request.options
    if options.transposed:
        return exports.transposed(table)
    is_named = options.id and (
        options.id != request.declarations.roles.id or table.find(options.id)
    )
    if is_named or options.long:
        return table
    if not _is_transposed(table, names):
        if not names and 1 < table.head.height < FEWEST_RESPONDENTS < len(table.names) / 2:
            log.info(f"{table.origin}: if its rows are items and not people, give --transposed.")
        return table
    finding = f"{table.origin} looks transposed, with a row per item and a column per respondent."
    otherwise = f"If its rows are respondents, give --id {table.names[0]!r}."
    if options.columns is not None:  # they would be other columns than the user counted
        raise InputError(
            f"{finding} Give --transposed and, if you need --columns, name the items there. "
            + otherwise
        )
    warn(f"{finding} It was read so, which --transposed confirms. {otherwise}")
    return exports.transposed(table)


def _is_transposed(table: Table, items: Sequence[str]) -> bool:
    head, columns = table.head, table.names
    if table.index and head[table.index].dtype != pl.String:
        columns = columns[1:]
    if len(columns) < 4 or head.height < 2:
        return False
    if not heads_items(columns[0]) and head[columns[0]].dtype != pl.String:
        return False
    names = [*filter(None, as_text(head[columns[0]].head(HEAD_RECORDS)))]
    cells = (cell for name in columns[1:][-50:] for cell in as_text(head[name]))
    return looks_transposed(columns, names, cells, items)


def _with_a_column_per_item(table: Table, request: Request, hints: HeaderHints) -> Table:
    options = request.options
    if table.typed or not (hints.items and set(table.names).issuperset(hints.items)):
        named = [str(name) for name in as_list(options.columns)]
        table = with_json_spread(table, named, [str(name) for name in as_list(options.id)])
        table = with_strings_spread(table, hints)
        table = exports.with_canvas_points(table, keyed=bool(request.declarations.keys))
        table = exports.with_options_merged(table)
        table = exports.with_moodle_marks(table)
        if not (request.declarations.keys or table.levels):  # which the marks would have given
            table = exports.with_moodle_responses(table)
    return exports.with_branches_merged(table)


def _followed(option: Any, before: Table, after: Table) -> list[str] | None:
    """A list of columns by their new names. Its numbers count the columns of the file."""
    if not isinstance(option, str | list | tuple | range | int):
        return None
    entries: list[str] = []
    for entry in map(str, as_list(option)):
        columns = [entry]
        if re.fullmatch(r"\d{1,6}( ?(\.\.|[:-]) ?\d{1,6})?", entry) and entry not in after.names:
            first, *_, last = map(int, re.findall(r"\d+", entry) * 2)
            numbered = before.names[bool(before.index) :]
            if 0 < first <= last <= len(numbered):
                columns = numbered[first - 1 : last]
        entries += [new for old in columns for new in after.successors.get(old, [old])]
    return None if entries == as_list(option) else list(dict.fromkeys(entries))


def _key_of(rows: Rows, request: Request) -> dict[str, Any]:
    """The key in a row of the file, unless another was given. The two should agree."""
    if not rows.answer_keys:
        return {}
    table, (key, *others) = rows.table, rows.answer_keys
    if any(other != key for other in others):
        raise InputError(
            f"{table.origin} has {1 + len(others)} different rows for the answer key. Put each "
            "form in a file of its own, with its key."
        )
    stated = {item.name: item.keying.key for item in request.items or () if item.keying.key}
    if given := {**stated, **request.declarations.keys}:
        own = {name: key.get(table.find(name) or "") for name in given}
        if differing := [
            f"{name} ({own[name]} for {right})"
            for name, right in given.items()
            if own[name] is not None and folded(comparable(own[name] or 0)) != folded(right)
        ]:
            warn(
                f"{table.origin}: the row with the key differs from the key that was given, which "
                f"was used: {listing(differing)}."
            )
        return {}
    if request.items is not None and any(item.keying.categories for item in request.items):
        return {}
    log.info(f"{table.origin}: took the key of {len(key):,} items from the row that holds it.")
    return {"key": {"item": list(key), "key": list(map(str, key.values()))}}
