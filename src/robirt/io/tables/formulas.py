"""Text that a spreadsheet would run as a formula gets an apostrophe in CSV, and loses it when read.

Text that already begins with apostrophes and then a formula gets one more, so nothing is lost.
Signed numbers and lone signs are no formulas.
"""

import re

import polars as pl

_FORMULA = r"'*\s*[=+@\uff1d\uff0b\uff0d\uff20-]"
_HARMLESS = r"'*\s*[+-]+([0-9.,]+([eE][+-]?[0-9]+)?)?\s*$"
IS_FORMULA = re.compile(rf"(?!{_HARMLESS}){_FORMULA}")
_GUARD = re.compile(rf"'{_FORMULA}")


def _are_formulas(cells: pl.Series, start: str = "^") -> pl.Series:
    found = cells.str.contains(start + _FORMULA).fill_null(False)
    return found & ~cells.str.contains(start + _HARMLESS) if found.any() else found


def guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its cells and headings safe to open."""

    def guard(column: pl.Series) -> pl.Series:
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String)
            if (formulas := _are_formulas(column)).any():
                column = ("'" + column).zip_with(formulas, column).alias(column.name)
        return column.alias("'" + column.name) if IS_FORMULA.match(column.name) else column

    return pl.DataFrame([guard(column) for column in frame])


def has_guards(text: str) -> bool:
    """A quick look, after which most text needs no other."""
    return "'" in text and _GUARD.search(text) is not None


def unguarded_cell(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and IS_FORMULA.match(cell) else cell


def unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        [
            c.str.slice(1).zip_with(_are_formulas(c, "^'"), c) if c.dtype == pl.String else c
            for c in frame
        ]
    )
