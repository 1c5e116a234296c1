"""Tables in memory: frames of pandas, Polars and Arrow, dicts and arrays."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from robirt.data.codes import as_code
from robirt.errors import InputError, log
from robirt.forks import require_polars_threads
from robirt.io.tables.header import is_export_row
from robirt.io.tables.records import as_columns, is_records
from robirt.io.tables.table import Table, frame_table, pick_columns, unique_names
from robirt.model.items import Code


def memory_table(source: Any, what: str) -> Table:
    if is_records(source):
        source = as_columns(source, what)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        source = source.to_frame().T.infer_objects()
    if pandas and isinstance(source, pandas.DataFrame):
        return _pandas_table(source, what)
    if isinstance(source, pl.LazyFrame):
        require_polars_threads()
        source = source.collect()
    elif isinstance(source, Mapping):
        cells = {name: np.atleast_1d(np.array(v, dtype=object)) for name, v in source.items()}
        if len(set(map(len, cells.values()))) != 1:
            raise InputError(f"The columns of {what} must all have the same length.")
        source = pl.DataFrame([as_series(str(name), column) for name, column in cells.items()])
    elif not isinstance(source, pl.DataFrame) and hasattr(source, "__arrow_c_stream__"):
        source = pl.DataFrame(source)
    if not isinstance(source, pl.DataFrame):
        raise InputError(f"Give {what} as a path or a frame, not as {type(source).__name__}.")
    table = frame_table(source, what)
    levels = {
        column.name: tuple(map(as_code, column.dtype.categories))
        for column in table.head
        if isinstance(column.dtype, pl.Enum)
    }
    return replace(table, levels=levels)


def without_header_rows(table: Table) -> Table:
    """A frame that was read from an export has its second and third header rows as data."""
    names = [name for name in table.names if name != table.index]
    if table.head.height < 2 or not names or table.head[names[-1]].dtype != pl.String:
        return table
    first = pick_columns(table.head, names).head(22)
    top, *rows = [names, *([str(cell or "") for cell in row] for row in first.iter_rows())]
    has_ids = any(cell.startswith('{"ImportId"') for cell in rows[1])
    if not (n_rows := 2 if has_ids else int(is_export_row(top, rows[0], rows[1:]))):
        return table
    log.info(f"{table.origin}: the first {n_rows} row(s) belong to the header, and were left out.")
    rest = frame_table(table.head.slice(n_rows), table.origin, 1 + n_rows, table.headings)
    aliases = {name: text for name, text in zip(names, rows[0], strict=True) if text != "Response"}
    return replace(table, read=rest.read, head=rest.head, aliases=aliases)


def _pandas_table(frame: Any, what: str) -> Table:
    """The index becomes the first column. The plain one, 0, 1, 2, serves as the id too."""
    index = frame.index.to_frame(index=False)
    headings = [str(name or "") for name in frame.index.names]
    if set(headings) & set(map(str, frame.columns)) - {""}:
        headings = [""] * len(headings)
    headings += [str(name).strip() for name in frame.columns]
    names = unique_names(headings, what)
    columns, levels = [], {}
    for name, (_, column) in zip(names, [*index.items(), *frame.items()], strict=True):
        if getattr(column.dtype, "ordered", False):
            levels[name] = tuple(map(as_code, column.dtype.categories))
        if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
            values = column.to_numpy()
        elif column.dtype.kind == "f" or (column.dtype.kind in "iu" and column.hasnans):
            values = column.to_numpy(float, na_value=np.nan)
        elif column.dtype.kind in "iu":
            values = column.to_numpy(column.dtype.numpy_dtype)
        else:
            values = column.astype(object).to_numpy(object, na_value=None)
        columns.append(as_series(name, values))
    table = frame_table(pl.DataFrame(columns), what)
    return replace(
        table, headings=headings, index=names[0], pandas_index=frame.index, levels=levels
    )


def array_table(values: Any, names: Sequence[str], what: str) -> Table:
    mask = np.ma.getmaskarray(values)
    columns = [
        as_series(name, np.ma.getdata(values)[:, j]).scatter(np.flatnonzero(mask[:, j]), None)
        for j, name in enumerate(names)
    ]
    return frame_table(pl.DataFrame(columns), what)


def as_series(name: str, values: Any) -> pl.Series:
    if values.dtype.kind == "m":
        return pl.Series(name, values.astype("timedelta64[us]"))
    if values.dtype.kind in "biufM" and values.dtype.isnative:
        return pl.Series(name, values)
    cells: list[Code | None] = [None if v is None or v != v else v for v in values.tolist()]
    if all(isinstance(cell, int | float | None) for cell in cells):
        whole = all(isinstance(cell, int | None) for cell in cells)
        return pl.Series(name, cells, pl.Int64 if whole else pl.Float64, strict=False)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)
