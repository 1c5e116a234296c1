"""Open a file, a folder or a frame as a ``Table``."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from robirt.errors import InputError, listing, log
from robirt.forks import require_polars_threads
from robirt.io.tables.frames import memory_table, without_header_rows
from robirt.io.tables.header import HEAD_RECORDS, HeaderHints
from robirt.io.tables.table import Chunk, Table, intact

CHUNK_CELLS = 1 << 22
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
        table = memory_table(source, what)
        return table if hints.plain else without_header_rows(table)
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
                from robirt.io.tables.spss_stata import labelled_table

                return labelled_table(path, kind, encoding)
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


def _parquet_table(path: Path) -> Table:
    errors = pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError
    with intact(path, "Parquet", *errors):
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        n_rows, head = scan.select(pl.len()).collect().item(), scan.head(HEAD_RECORDS).collect()
    table = memory_table(head, str(path))

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        position = {name: j for j, name in enumerate(table.names)}
        columns = scan.select(pl.nth([position[name] for name in wanted]))
        step = max(1, CHUNK_CELLS // max(len(wanted), 8))
        for start in range(0, max(n_rows, 1), step):
            with intact(path, "Parquet", *errors):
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
