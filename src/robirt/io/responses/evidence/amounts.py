"""Amounts that cannot be negative: positions, weights, and times as numbers or clock text."""

import re
from typing import Any

import numpy as np
import polars as pl

from robirt.arrays import Floats
from robirt.data.codes import USUAL_MISSING, as_code, as_number, comparable, folded
from robirt.errors import InputError
from robirt.io.tables.table import Chunk, as_text
from robirt.model.items import Code

# Excel puts its day zero before a clock time, and pandas a number of days.
_CLOCK = re.compile(
    r"(?:1899-12-3[01][ t]|(\d{1,4}) days?,? )?(?:(\d{1,4}):(?=[0-5]?\d:))?"
    r"(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)",
    re.ASCII,
)
_GROUP_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}(?!\d))")


def clock_seconds(text: str) -> float | None:
    """The seconds in m:s or h:m:s, such as 1:05 or 00:01:05.3."""
    if not (found := _CLOCK.fullmatch(folded(text).removeprefix("'"))):
        return None
    days, hours, minutes, seconds = (float(p.replace(",", ".")) for p in found.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def read_nonnegative(
    chunk: Chunk,
    column: str,
    missing: frozenset[Code],
    per_second: float | None = None,
    remedy: str = "Correct it or, if it means that there is none, add it to --missing.",
) -> Floats:
    """A column of numbers, with NaN where there is none. A code such as 99 is a real amount here.

    With ``per_second`` they are times, and come back in seconds: plain numbers are divided by it.
    """
    cells = chunk.frame.get_column(column)
    if isinstance(cells.dtype, pl.Duration):
        cells, per_second = cells.dt.total_microseconds(), 1e6
    elif cells.dtype == pl.Time:
        cells, per_second = cells.to_physical(), 1e9
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String)
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    odd = np.flatnonzero(~(np.isfinite(values) & (values >= 0)) & cells.is_not_null().to_numpy())
    may_have_thousands = per_second is not None and _has_stray_fractions(values)
    if per_second not in (None, 1):
        values /= per_second
    meanings: dict[Any, float] = {}
    for row, cell in zip(odd.tolist(), cells.gather(odd).cast(pl.String), strict=True):
        if cell not in meanings:
            if (amount := _amount(cell, missing, per_second)) is None:
                raise InputError(
                    f"{chunk.place(row, column)}: {cell[:40]!r} is not a number from 0 up"
                    f"{' or a time such as 1:05' if per_second else ''}. {remedy}"
                )
            meanings[cell] = amount
        values[row] = meanings[cell]
    if may_have_thousands or any("," in cell and ":" not in cell for cell in meanings):
        check_decimal_mark(chunk, column)
    return values


def _has_stray_fractions(values: Floats) -> bool:
    """Whether most are whole numbers in the hundreds, among which 1.234 may mean 1234."""
    is_whole = values == np.floor(values)
    n_fractions = np.count_nonzero(~is_whole & (values > 0))
    return bool(0 < n_fractions < np.count_nonzero(is_whole & (values >= 100)))


def _amount(cell: str, missing: frozenset[Code], per_second: float | None) -> float | None:
    code, number = comparable(as_code(cell)), as_number(_GROUP_SPACE.sub("", cell))
    if code in missing or code in USUAL_MISSING or code == "none":
        return np.nan
    if number is None:
        return clock_seconds(cell) if per_second else None
    return number / (per_second or 1) if 0 <= number < np.inf else None


def check_decimal_mark(chunk: Chunk, column: str) -> None:
    """1,234 and 1.234 are decimals only where the rest of the column uses that mark as one."""
    cells = as_text(chunk.frame.get_column(column))
    for mark, other in (",.", ".,"):
        doubtful = cells.str.contains(rf"^[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
        used, rival = (cells.str.contains(rf"[{m}]\d+$") for m in (mark, other))
        proven = (used & ~doubtful).any() or (2 * used.sum() > len(cells) and not rival.any())
        if doubtful.any() and not proven:
            row = doubtful.arg_max() or 0
            raise InputError(
                f"{chunk.place(row, column)}: the mark in {cells[row]!r} could separate decimals "
                "or thousands. Write the numbers with a decimal point and no other mark."
            )
