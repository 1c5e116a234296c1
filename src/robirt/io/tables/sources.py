"""Open a file, a folder or a frame as a ``Table``."""

import codecs
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from robirt.data.codes import USUAL_MISSING, as_code
from robirt.errors import InputError, listing, log
from robirt.forks import require_polars_threads
from robirt.io.tables.header import HEAD_RECORDS, HeaderHints, is_export_row
from robirt.io.tables.records import as_columns, is_records
from robirt.io.tables.table import Chunk, Table, as_text, frame_table, pick_columns, unique_names
from robirt.model.items import Code

CHUNK_CELLS = 1 << 23
_SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"$FL2": "sav",
    b"$FL3": "sav",
}
_FOLDER_FILES = (".csv", ".tsv", ".parquet", ".gz")


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def open_table(
    source: Any,
    hints: HeaderHints,
    what: str,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """``what`` names a source in memory for messages, such as "the responses"."""
    if not is_path(source):
        table = _memory_table(source, what)
        return table if hints.plain else _without_header_rows(table)
    require_polars_threads()
    path = Path(source).expanduser()
    if path.is_dir():
        return _folder_table(path, hints, encoding)
    with readable(path):
        match file_format(path):
            case "parquet":
                return _parquet_table(path)
            case "workbook":
                from robirt.io.tables.workbook import workbook_table

                return workbook_table(path, hints, sheet)
            case "sav" | "dta" as kind:
                return _statistics_table(path, kind, encoding)
            case _:
                from robirt.io.tables.text import TextFile

                return TextFile.open(path, encoding).table(hints)


def file_format(path: Path) -> str:
    if not path.is_file():
        return "text"
    with path.open("rb") as file:
        return _SIGNATURES.get(file.read(4), "dta" if path.suffix.lower() == ".dta" else "text")


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"{path} cannot be read: {reason}. Check the name.") from None


@contextmanager
def _intact(path: Path, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except errors as error:
        raise InputError(
            f"{path} cannot be read as {kind} data: it is cut off or damaged. Export it again."
        ) from error


def _parquet_table(path: Path) -> Table:
    errors = pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError
    with _intact(path, "Parquet", *errors):
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        n_rows, head = scan.select(pl.len()).collect().item(), scan.head(HEAD_RECORDS).collect()
    table = _memory_table(head, str(path))

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        position = {name: j for j, name in enumerate(table.names)}
        columns = scan.select(pl.nth([position[name] for name in wanted]))
        step = max(1, CHUNK_CELLS // max(len(wanted), 8))
        for start in range(0, max(n_rows, 1), step):
            with _intact(path, "Parquet", *errors):
                frame = columns.slice(start, step).collect()
            frame.columns = wanted
            yield Chunk(frame, range(start + 1, start + 1 + frame.height), str(path))

    return replace(table, read=read, index=table.find("__index_level_0__"))


def _folder_table(folder: Path, hints: HeaderHints, encoding: str | None) -> Table:
    """The files of a folder, one after another in the natural order of their names."""

    def natural(path: Path) -> list[Any]:
        return [int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", str(path))]

    paths = sorted(
        (
            path
            for path in folder.rglob("*")
            if path.suffix.lower() in _FOLDER_FILES
            and path.is_file()
            and not any(part[0] in "._" for part in path.relative_to(folder).parts)
        ),
        key=natural,
    )
    if not paths:
        raise InputError(f"The folder {folder} holds no CSV or Parquet files. Name a file.")
    log.info(f"{folder}: reading {len(paths):,} file(s), {listing((p.name for p in paths), 3)}.")
    first = open_table(paths[0], hints, "", encoding=encoding)

    def read(wanted: Sequence[str], numeric: Collection[str]) -> Iterator[Chunk]:
        for path in paths:
            table = first if path == paths[0] else open_table(path, hints, "", encoding=encoding)
            if differing := set(table.names) ^ set(first.names):
                raise InputError(
                    f"{path} and {paths[0]} differ in the columns {listing(sorted(differing))}. "
                    "Keep only files of one layout in the folder."
                )
            yield from table.read(wanted, numeric)

    return replace(first, origin=str(folder), read=read)


def _statistics_table(path: Path, kind: str, encoding: str | None) -> Table:
    """SPSS and Stata: the codes, with declared missing values blank and the labels beside them."""
    import pyreadstat

    read = pyreadstat.read_sav if kind == "sav" else pyreadstat.read_dta
    errors = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError
    with _intact(path, "SPSS" if kind == "sav" else "Stata", *errors), _decoded(path, encoding):
        # The reader knows encodings by their standard names, not by Python's.
        standard = encoding and codecs.lookup(encoding).name.replace("_", "-")
        read = partial(read, path, output_format="dict", encoding=standard)
        try:
            columns, about = read()
        except (OverflowError, ValueError):
            columns, about = read(disable_datetime_conversion=True)
            log.info(f"{path} holds an impossible date, so its dates were read as plain numbers.")
        declared = read(metadataonly=True, user_missing=True)[1]
        if kind == "dta":
            _check_stata_end(path)
    frame = pl.DataFrame([_series(name, np.asarray(values)) for name, values in columns.items()])
    labels, levels = {}, {}
    for name, named in about.variable_value_labels.items():
        labels[name] = {as_code(code): str(label) for code, label in named.items()}
        gaps = declared.missing_ranges.get(name, [])
        codes = sorted(
            code
            for code in labels[name]
            if isinstance(code, int)
            and not any(isinstance(g["lo"], str) or g["lo"] <= code <= g["hi"] for g in gaps)
        )
        if len(codes) > 1 and codes[-1] - codes[0] == len(codes) - 1:
            levels[name] = tuple(codes)
    aliases = {name: text for name, text in about.column_names_to_labels.items() if text}
    whole = [_whole_if_possible(column) for column in frame]
    table = frame_table(pl.DataFrame(whole), str(path))
    return replace(table, aliases=aliases, labels=labels, levels=levels)


@contextmanager
def _decoded(path: Path, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        about_text = re.search("encoding|character set|convert string|codec", str(error))
        if not about_text:
            raise
        raise InputError(
            f"{path} cannot be read as {encoding or 'the kind of'} text"
            f"{'' if encoding else ' that it declares'}. Name its encoding with --encoding, such "
            "as cp1252 or utf-8."
        ) from None


def _check_stata_end(path: Path) -> None:
    """The reader does not notice a cut in the value labels, which come last."""
    with path.open("rb") as file:
        tagged = file.read(11) == b"<stata_dta>"
        file.seek(-12, os.SEEK_END)
        if tagged and file.read() != b"</stata_dta>":
            raise ValueError


def _whole_if_possible(column: pl.Series) -> pl.Series:
    """SPSS stores every number as a float, but the id 101 should not come back as 101.0."""
    if not column.dtype.is_float():
        return column
    column = column.fill_nan(None)
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(column).all() else column


def _memory_table(source: Any, what: str) -> Table:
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
        source = pl.DataFrame([_series(str(name), column) for name, column in cells.items()])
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


def _without_header_rows(table: Table) -> Table:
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
        columns.append(_series(name, values))
    table = frame_table(pl.DataFrame(columns), what)
    return replace(
        table, headings=headings, index=names[0], pandas_index=frame.index, levels=levels
    )


def array_table(values: Any, names: Sequence[str], what: str) -> Table:
    mask = np.ma.getmaskarray(values)
    columns = [
        _series(name, np.ma.getdata(values)[:, j]).scatter(np.flatnonzero(mask[:, j]), None)
        for j, name in enumerate(names)
    ]
    return frame_table(pl.DataFrame(columns), what)


def _series(name: str, values: Any) -> pl.Series:
    if values.dtype.kind == "m":
        return pl.Series(name, values.astype("timedelta64[us]"))
    if values.dtype.kind in "biufM" and values.dtype.isnative:
        return pl.Series(name, values)
    cells: list[Code | None] = [None if v is None or v != v else v for v in values.tolist()]
    if all(isinstance(cell, int | float | None) for cell in cells):
        whole = all(isinstance(cell, int | None) for cell in cells)
        return pl.Series(name, cells, pl.Int64 if whole else pl.Float64, strict=False)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def without_empty_rows(chunk: Chunk, id_like: str) -> Chunk:
    """Drop the rows that are blank or a dash in ``id_like``, and that or NA elsewhere."""
    wanted = ~as_text(chunk.frame.get_column(id_like)).is_in(["", "-"])
    if not wanted.all():
        for column in chunk.frame:
            wanted |= ~as_text(column).str.to_lowercase().is_in(list(USUAL_MISSING))
    return chunk.keep(wanted)
