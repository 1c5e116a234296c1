"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import fastexcel

from robirt.data.codes import folded
from robirt.errors import InputError, listing, log, warn
from robirt.io.tables.header import HEAD_RECORDS, HeaderHints, find_header
from robirt.io.tables.table import Chunk, Table, pick_columns, unique_names
from robirt.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES

_REMEDY = "Delete stray cells far from the data, or save the sheet as CSV."
_ERROR_CELL = re.compile(rb'<c r="(\w+)"[^<>]* t="e"')


def workbook_table(path: Path, hints: HeaderHints, sheet: str | int | None) -> Table:
    """The named sheet, or else the one that best fits the hints and then the largest."""
    try:
        if zipfile.is_zipfile(path):
            _inspect(path)
        book = fastexcel.read_excel(path.read_bytes())
        names = book.sheet_names if sheet is None else [_sheet_name(path, book.sheet_names, sheet)]
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in names
        }
    except InputError:
        raise
    except Exception as error:  # the zip and workbook readers raise many kinds
        raise InputError(
            f"{path} cannot be read as a workbook: it is cut off, damaged or protected by a "
            "password. Save it again, or as CSV."
        ) from error
    heads = {
        name: [[cell or "" for cell in row] for row in grid.head(HEAD_RECORDS).iter_rows()]
        for name, grid in grids.items()
    }
    fit = {name: max(map(hints.matches, head), default=0) for name, head in heads.items()}
    best = max(names, key=lambda name: (fit[name], grids[name].height * grids[name].width))
    origin = f"{path}, sheet {best!r}"
    header = find_header(heads[best], hints, origin)
    top = heads[best][header.n_records - 1]
    if len(alike := [name for name in names if top in heads[name]]) > 1:
        raise InputError(f"{path}: the sheets {listing(alike)} look alike. Name one with --sheet.")
    if len(names) > 1:
        log.info(f"{path}: read the sheet {best!r} of {listing(names)}; --sheet names another.")
    frame = grids[best].slice(header.n_records)
    frame.columns = unique_names(header.headings, origin)
    rows = range(header.n_records + 1, header.n_records + 1 + frame.height)

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        yield Chunk(pick_columns(frame, wanted), rows, origin)

    return Table(origin, header.headings, read, frame, typed=True, aliases=header.aliases)


def _sheet_name(path: Path, names: list[str], wanted: str | int) -> str:
    known = {str(n): name for n, name in enumerate(names, 1)} | {folded(n): n for n in names}
    if folded(wanted) not in known:
        raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are {listing(names)}.")
    return known[folded(wanted)]


def _inspect(path: Path) -> None:
    """The reader holds every cell up to the furthest used one, and blanks errors silently."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20:,} MB, the limit. {_REMEDY}"
            )
        cells, errors = 0, []
        for name in archive.namelist():
            if "worksheets/" not in name or not name.endswith(".xml"):
                continue
            rows, columns = 1, 26
            with archive.open(name) as sheet:
                while text := sheet.read(1 << 24):
                    rows = max([rows, *map(int, re.findall(rb'row r="(\d{1,9})"[^>/]*>', text))])
                    for letters in set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', text)):
                        number = sum((c - 64) * 26**k for k, c in enumerate(reversed(letters)))
                        columns = max(columns, number)
                    if b't="e"' in text:
                        errors += [found.decode() for found in _ERROR_CELL.findall(text)]
            cells += rows * columns
        if cells > MAX_SHEET_CELLS:
            raise InputError(
                f"{path} spans more than {MAX_SHEET_CELLS:,} cells, the limit. {_REMEDY}"
            )
    if errors:
        warn(f"{path}: the cells {listing(errors)} hold formula errors, and are read as blank.")
