"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import fastexcel

from robirt.data.codes import folded
from robirt.errors import InputError, listing, log, warn
from robirt.io.tables.header import HEAD_RECORDS, HeaderHints, find_header
from robirt.io.tables.table import Chunk, Table, pick_columns, unique_names
from robirt.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES

_REMEDY = "Delete stray cells far from the data, or save the sheet as CSV."
_ERROR_CELL = re.compile(rb'<c r="(\w+)"[^<>]* t="e"')
# A formula's place, and its stored value if it has one.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^<>]*)><f(?:[^<>]*/>|[^<>]*>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?'
)


class _Formulas(NamedTuple):
    """The cells of a sheet whose formulas failed, and those that were never calculated."""

    failed: list[str]
    uncalculated: list[tuple[str, str]]  # column and row


def workbook_table(path: Path, hints: HeaderHints, sheet: str | int | None) -> Table:
    """The named sheet, or else the one that best fits the hints and then the largest."""
    try:
        formulas = _inspect(path) if zipfile.is_zipfile(path) else {}
        book = fastexcel.read_excel(path.read_bytes())
        names = book.sheet_names if sheet is None else [_sheet_name(path, book.sheet_names, sheet)]
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in names
        }
        grids = {name: loaded.to_polars() for name, loaded in sheets.items()}
    except InputError:
        raise
    except Exception as error:  # the zip and workbook readers raise many kinds
        raise InputError(
            f"{path} cannot be read as a workbook: it is cut off, damaged or protected by a "
            "password. Save it again, or as CSV."
        ) from error
    for grid in grids.values():
        hints.check_items([cell or "" for cell in grid.row(0)] if grid.height else [], path)
    heads = {
        name: [[cell or "" for cell in row] for row in grid.head(HEAD_RECORDS).iter_rows()]
        for name, grid in grids.items()
    }
    fit = {name: max(map(hints.matches, head), default=0) for name, head in heads.items()}
    best = max(names, key=lambda name: (fit[name], grids[name].height * grids[name].width))
    origin = f"{path}, sheet {best!r}"
    failed, uncalculated = formulas.get(best, _Formulas([], []))
    if failed:
        warn(f"{origin}: the cells {listing(failed)} hold formula errors, and are read as blank.")
    fault = (
        f"{origin}: the cells {listing(map(''.join, uncalculated))} hold formulas without a stored "
        "value. Open the workbook in a spreadsheet, and save it again."
    )
    if uncalculated:
        warn(fault)
    header = find_header(heads[best], hints, origin)
    top = heads[best][max(header.n_records - 1, 0)]
    if len(alike := [name for name in names if top in heads[name]]) > 1:
        raise InputError(f"{path}: the sheets {listing(alike)} look alike. Name one with --sheet.")
    if len(names) > 1:
        log.info(f"{path}: read the sheet {best!r} of {listing(names)}; --sheet names another.")
    frame = grids[best].slice(header.n_records)
    frame.columns = unique_names(header.headings, origin)
    rows = range(header.n_records + 1, header.n_records + 1 + frame.height)

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        yield Chunk(pick_columns(frame, wanted), rows, origin)

    places = {_column_number(column) - 1 for column, row in uncalculated if int(row) in rows}
    faults = {
        name: fault
        for name, column in zip(frame.columns, sheets[best].selected_columns, strict=True)
        if column.absolute_index in places
    }
    return Table(
        origin, header.headings, read, frame, typed=True, aliases=header.aliases, faults=faults
    )


def _sheet_name(path: Path, names: list[str], wanted: str | int) -> str:
    known = {str(n): name for n, name in enumerate(names, 1)} | {folded(n): n for n in names}
    if folded(wanted) not in known:
        raise InputError(f"{path} has no sheet {wanted!r}. Its sheets are {listing(names)}.")
    return known[folded(wanted)]


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**k for k, letter in enumerate(reversed(letters)))


def _inspect(path: Path) -> dict[str, _Formulas]:
    """The reader holds every cell up to the furthest used one, and says nothing of formulas."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks to more than {MAX_WORKBOOK_BYTES >> 20:,} MB, the limit. {_REMEDY}"
            )
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        is_stale = any(c.get("fullCalcOnLoad") == "1" for c in book.iterfind("{*}calcPr"))
        cells, formulas = 0, {}
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            target = next(targets[link] for key, link in sheet.items() if key.endswith("}id"))
            part = target[1:] if target.startswith("/") else f"xl/{target}"
            size, formulas[sheet.get("name", "")] = _scan(archive, part, is_stale)
            cells += size
    if cells > MAX_SHEET_CELLS:
        raise InputError(f"{path} spans more than {MAX_SHEET_CELLS:,} cells, the limit. {_REMEDY}")
    return formulas


def _scan(archive: zipfile.ZipFile, part: str, is_stale: bool) -> tuple[int, _Formulas]:
    """How many cells a sheet spans, and its formulas without a result.

    A program that cannot calculate stores no value, or stores 0 and marks the book ``is_stale``.
    """
    rows, columns, rest = 1, 26, b""
    failed, blank, zero, has_results = [], [], [], False
    with archive.open(part) as sheet:
        while piece := sheet.read(1 << 24):
            text, _, rest = (rest + piece).rpartition(b"</c>")
            rest = rest[-(1 << 16) :]
            rows = max([rows, *map(int, re.findall(rb'row r="(\d{1,9})"[^>/]*>', text))])
            letters = set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', text))
            columns = max([columns, *(_column_number(found.decode()) for found in letters)])
            if b't="e"' in text:
                failed += [found.decode() for found in _ERROR_CELL.findall(text)]
            for column, row, kind, value in _FORMULA.findall(text) if b"<f" in text else ():
                if value == b"0":
                    zero.append((column.decode(), row.decode()))
                elif value or b't="str"' in kind:
                    has_results = True
                else:
                    blank.append((column.decode(), row.decode()))
    return rows * columns, _Formulas(failed, blank + zero * (is_stale and not has_results))
