"""SPSS and Stata files, with their labels and declared missing values."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat

from robirt.data.codes import as_code
from robirt.errors import InputError, log
from robirt.io.tables.frames import as_series
from robirt.io.tables.table import (
    Table,
    frame_table,
    intact,
)


def labelled_table(path: Path, kind: str, encoding: str | None) -> Table:
    """The codes, with declared missing values blank and the labels beside them."""
    read = pyreadstat.read_sav if kind == "sav" else pyreadstat.read_dta
    errors = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError
    with intact(path, "SPSS" if kind == "sav" else "Stata", *errors), _decoded(path, encoding):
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
    frame = pl.DataFrame([as_series(name, np.asarray(values)) for name, values in columns.items()])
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
