"""Rows that repeat an id, or an id and an item: mere copies, or other occasions."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from robirt.arrays import Ints
from robirt.data.codes import word
from robirt.drafting.doubts import LayoutError
from robirt.drafting.headings import OCCASION_WORDS, POSITION_WORDS, SCALE_WORDS, TIME_WORDS
from robirt.errors import warn
from robirt.io.responses.rows.layout import Rows
from robirt.io.tables.table import Chunk, as_text, contradicts, is_new

_INSTRUMENT_WORDS = (*SCALE_WORDS, "questionnaire", "instrument")
_MOST_COLUMNS = 30  # looked at for an occasion in wide data


def check_repeated_answers(rows: Rows, parts: Iterable[tuple[Chunk, Ints]]) -> None:
    """Let copies pass with a warning, and refuse other repeats with what tells them apart.

    ``parts`` are the rows that share a respondent and item, with a number for that pair.
    """
    chunks, numbers = zip(*parts, strict=True)
    frame = pl.concat(pl.DataFrame(map(as_text, chunk.frame)) for chunk in chunks)
    places = [(chunk.origin, int(row)) for chunk in chunks for row in chunk.rows]
    pair = pl.Series(np.concatenate(numbers))
    assert rows.id and rows.item and rows.answer
    row_names = [
        n for n, heading in zip(rows.table.names, rows.table.headings, strict=True) if not heading
    ]
    rest = frame.drop(*rows.key_columns, rows.item, *row_names, strict=False)
    is_repeat = ~pair.is_first_distinct()
    differs = contradicts(pair, *rest)
    row = int((differs if differs.any() else is_repeat).arg_max() or 0)
    first = int((pair == pair[row]).arg_max() or 0)
    example = (
        f"{places[row][0]}, row {places[row][1]}: id {frame[rows.id][row]!r} answers item "
        f"{frame[rows.item][row]!r} again, after row {places[first][1]}."
    )
    count = f"{is_repeat.sum():,} row(s) repeat an id and item"
    if not differs.any():
        warn(f"{example} {count}, all identical to the first, which alone was kept.")
        return
    measures = (*TIME_WORDS, *POSITION_WORDS)
    others = [c for c in rest if c.name != rows.answer and word(c.name) not in measures]
    column, occasion = _separating(pair, others), None
    if column and word(column) in _INSTRUMENT_WORDS:
        remedy = f"The column {column!r} tells them apart. Put it before each item's name."
    elif column:
        remedy = f"The column {column!r} tells them apart. {_remedy(rows, column)}"
        occasion = column if word(column) in OCCASION_WORDS else None
    else:
        remedy = (
            f"{differs.sum():,} of them differ from the first. Keep one row of each, or add a "
            "column for the occasion and name it with --occasion."
        )
    raise LayoutError(f"{example} In all, {count}. {remedy}", occasion=occasion)


def warn_of_repeated_ids(rows: Rows, keys: pl.Series) -> None:
    """In wide data each row stands, but the user may have meant occasions."""
    ids = keys.drop_nulls()
    hashes = np.sort(ids.hash().to_numpy())  # far quicker than comparing text
    if not (hashes[1:] == hashes[:-1]).any() or not (n_repeats := len(ids) - ids.n_unique()):
        return
    head = Chunk(rows.table.head, range(rows.table.head.height), "")
    columns = [c for c in head.frame[:, :_MOST_COLUMNS] if word(c.name) in OCCASION_WORDS]
    own = rows.keys(head)
    column = None if own is None else _separating(own, [as_text(c) for c in columns])
    warn(
        f"{rows.table.origin}: {n_repeats:,} row(s) repeat an earlier id, such as "
        f"{ids.filter(ids.is_duplicated())[0]!r}. Each row counts as its own respondent."
        + (f" {_remedy(rows, column)}" if column and column != rows.occasion else "")
    )


def warn_of_similar_ids(ids: pl.Series, origin: str) -> None:
    """Where rows are joined by their id, one that is typed in two ways splits a respondent."""
    if ids.dtype != pl.String:
        return
    ids = ids.drop_nulls().unique(maintain_order=True)
    plain = ids.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".0").str.strip_chars(".")
    for text in plain.filter(plain.is_duplicated()).head(1):
        warn(
            f"{origin}: some ids differ only in spelling, such as "
            f"{' and '.join(map(repr, ids.filter(plain == text)[:2]))}. They count as different "
            "respondents; if they are one, spell them alike."
        )


def _separating(group: pl.Series, columns: list[pl.Series]) -> str | None:
    """Of the columns that differ within every group, an occasion or else the simplest."""
    n_rows = is_new(group, *columns).sum()  # copies aside
    fitting = [c for c in columns if group.n_unique() < n_rows == is_new(group, c).sum()]
    fitting.sort(key=lambda c: (word(c.name) not in OCCASION_WORDS, c.n_unique()))
    return fitting[0].name if fitting else None


def _remedy(rows: Rows, column: str) -> str:
    ids = f"--id {','.join([str(rows.id), *rows.more_ids, column])}"
    if rows.occasion:
        return f"Make it part of the id with {ids}."
    return f"For repeated measures give --occasion {column}, or make it part of the id with {ids}."
