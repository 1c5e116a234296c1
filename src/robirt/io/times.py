"""Response times without their responses, and tables of time parameters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from robirt.data.times import Times
from robirt.errors import InputError, listing, log
from robirt.io.companions import places_in, read_amounts
from robirt.io.declarations import Declarations
from robirt.io.header import Clues
from robirt.io.item_lists import NAME_WORDS, Sheet
from robirt.io.matrices import as_matrix
from robirt.io.model_file import read_model
from robirt.io.rows import ID_WORDS, ITEM_WORDS, TIME_WORDS, Rows
from robirt.io.selection import listed_columns
from robirt.io.sources import array_table, is_path, open_table
from robirt.io.table import as_text, word
from robirt.model.items import Code, ItemTable
from robirt.model.model import Model
from robirt.model.times import TimeModel
from robirt.options import DataOptions

_ORIGIN = "the times"


def read_times(source: Any, options: DataOptions, known: Sequence[str]) -> tuple[pl.Series, Times]:
    """Ids and times from wide or long data. ``known`` names the items of a given time model."""
    if (matrix := as_matrix(source)) is not None:
        if known and len(known) != matrix.shape[1]:
            raise InputError(f"Give the times with one column per item, {len(known):,} in all.")
        names = known or [f"item{k}" for k in range(1, matrix.shape[1] + 1)]
        rows = Rows(array_table(matrix, names, _ORIGIN), None)
    else:
        clues = Clues({*map(word, known), *ID_WORDS, *ITEM_WORDS, *TIME_WORDS})
        table = open_table(source, clues, _ORIGIN, options.sheet, options.encoding)
        rows = Rows.of(table, options, known, (*TIME_WORDS, "time"))
    missing = Declarations.of(options).missing
    ids, times = _long(rows, missing) if rows.item else _wide(rows, options, known, missing)
    if not len(times.seconds):
        raise InputError(f"{rows.table.origin} holds no time above zero. Check the file.")
    return pl.Series("id", np.arange(1, len(times) + 1)) if ids is None else ids.alias("id"), times


def _wide(
    rows: Rows, options: DataOptions, known: Sequence[str], missing: frozenset[Code]
) -> tuple[pl.Series | None, Times]:
    table = rows.table
    item_of = {column: name for name in known if (column := table.find(name))}
    if options.columns is not None:
        columns = listed_columns(table, options.columns, table.find)
    elif item_of:
        columns = [column for column in table.names if column in item_of]
    else:
        columns = [column for column in table.names if column not in (rows.id, table.index)]
        log.info(f"{table.origin}: took {listing(columns)} as items; --columns names others.")
    if not columns:
        raise InputError(f"{table.origin} has no column of times. Give one per item.")
    ids, parts = [], []
    for chunk in rows.chunks(columns, columns):
        parts.append(np.stack([read_amounts(chunk, name, missing) for name in columns], axis=1))
        ids.append(rows.ids(chunk))
    times = Times.from_matrix([item_of.get(name, name) for name in columns], np.concatenate(parts))
    return pl.concat([part for part in ids if part is not None]) if rows.id else None, times


def _long(rows: Rows, missing: frozenset[Code]) -> tuple[pl.Series, Times]:
    assert rows.id and rows.item and rows.answer
    chunk = rows.table.whole()
    ids, items = (as_text(chunk.frame.get_column(name)) for name in (rows.id, rows.item))
    people, names = ids.unique(maintain_order=True), items.unique(maintain_order=True)
    person, item = places_in(people, ids), places_in(names, items)
    repeats = ~pl.Series(person.astype(np.int64) * len(names) + item).is_first_distinct()
    for row in repeats.arg_true().head(1):
        raise InputError(f"{chunk.place(row, rows.item)}: this id and item come twice. Keep one.")
    order, starts = np.argsort(person, kind="stable"), np.append(0, np.bincount(person).cumsum())
    seconds = read_amounts(chunk, rows.answer, missing)
    return people, Times.recorded(names.to_list(), starts, item[order], seconds[order])


def read_time_model(source: Any) -> TimeModel:
    """From a table with the columns ``item, alpha, beta``, or from a model saved with times."""
    if isinstance(source, TimeModel):
        return source
    if is_path(source) and Path(source).suffix.lower() == ".json":
        source = read_model(Path(source).expanduser())
    if isinstance(source, ItemTable):
        if (model := Model.of(source).times) is None:
            raise InputError("The model has no times. Calibrate with --times, or leave it out.")
        return model
    words = (*NAME_WORDS, "alpha", "beta")
    sheet = Sheet.open(source, words, "item,alpha,beta", "the time parameters")
    alpha, beta = (sheet.numbers(sheet.table.require(name, "the times")) for name in words[-2:])
    given = ~(np.isnan(alpha) & np.isnan(beta))
    return TimeModel(tuple(np.array(sheet.item_names())[given].tolist()), alpha[given], beta[given])
