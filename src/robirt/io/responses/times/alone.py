"""Response times without their responses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from robirt.data.codes import word
from robirt.data.times import Times
from robirt.drafting.headings import ID_WORDS, ITEM_WORDS, TIME_WORDS
from robirt.errors import InputError, listing, log
from robirt.io.codebook.declarations import Declarations
from robirt.io.responses.arrays import as_matrix
from robirt.io.responses.columns.items import listed_columns
from robirt.io.responses.rows.ids import places_in
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.times.units import TimeReader, checked_unit
from robirt.io.tables.frames import array_table
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.sources import open_table
from robirt.io.tables.table import as_text
from robirt.options import DataOptions

_ORIGIN = "the times"


def read_times(
    source: Any, options: DataOptions, known: Sequence[str]
) -> tuple[pl.Series, Times, Any]:
    """Ids, times and any pandas index. ``known`` names the items of a given time model."""
    if (matrix := as_matrix(source)) is not None:
        if known and len(known) != matrix.shape[1]:
            raise InputError(f"Give the times with one column per item, {len(known):,} in all.")
        names = known or [f"item{k}" for k in range(1, matrix.shape[1] + 1)]
        rows = Rows(array_table(matrix, names, _ORIGIN), None)
    else:
        hints = HeaderHints({*map(word, known), *ID_WORDS, *ITEM_WORDS, *TIME_WORDS})
        table = open_table(source, hints, _ORIGIN, options.sheet, options.encoding)
        rows = Rows.of(table, options, known, (*TIME_WORDS, "time"))
    reader = TimeReader([], checked_unit(options.time_unit), Declarations.of(options).missing)
    ids, times, index = (
        (*_long(rows, reader), None) if rows.item else _wide(rows, options, known, reader)
    )
    if not len(times.seconds):
        raise InputError(f"{rows.table.origin} holds no time above zero. Check the file.")
    ids = pl.Series(np.arange(1, len(times) + 1)) if ids is None else ids
    return ids.alias("id"), times, index


def _wide(
    rows: Rows, options: DataOptions, known: Sequence[str], reader: TimeReader
) -> tuple[pl.Series | None, Times, Any]:
    table = rows.table
    item_of = {column: name for name in known if (column := table.find(name))}
    if options.columns is not None:
        columns = listed_columns(table, options.columns, table.find)
    elif item_of:
        columns = [column for column in table.names if column in item_of]
    else:
        columns = [
            column for column in table.names if column not in (*rows.key_columns, table.index)
        ]
        log.info(f"{table.origin}: took {listing(columns)} as items; --columns names others.")
    if not columns:
        raise InputError(f"{table.origin} has no column of times. Give one per item.")
    ids, parts, reader = [], [], replace(reader, columns=columns, bare=frozenset(item_of))
    index = None
    for chunk in rows.chunks(columns, columns):
        index = table.labels_of(chunk.rows)  # a frame is one chunk
        parts.append(reader(chunk.holding))
        ids.append(rows.ids(chunk))
    times = Times.from_matrix([item_of.get(name, name) for name in columns], np.concatenate(parts))
    return pl.concat([part for part in ids if part is not None]) if rows.id else None, times, index


def _long(rows: Rows, reader: TimeReader) -> tuple[pl.Series, Times]:
    assert rows.id and rows.item and rows.answer
    chunk = rows.table.whole()
    keys = rows.keys(chunk)
    assert keys is not None
    ids, items = as_text(keys), as_text(chunk.frame.get_column(rows.item))
    people, names = ids.unique(maintain_order=True), items.unique(maintain_order=True)
    person, item = places_in(people, ids), places_in(names, items)
    repeats = ~pl.Series(person.astype(np.int64) * len(names) + item).is_first_distinct()
    for row in repeats.arg_true().head(1):
        raise InputError(f"{chunk.place(row, rows.item)}: this id and item come twice. Keep one.")
    order, starts = np.argsort(person, kind="stable"), np.append(0, np.bincount(person).cumsum())
    seconds = replace(reader, columns=[rows.answer])(chunk.holding)[:, 0]
    return people, Times.recorded(names.to_list(), starts, item[order], seconds[order])
