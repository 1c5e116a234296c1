"""A number for each answer from a second source: response times, or positions of presentation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from robirt.arrays import Floats, Ints
from robirt.data.codes import USUAL_MISSING, as_code, as_number, comparable, folded
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.dataset import Request
from robirt.io.responses.rows import Rows
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.headings import ANSWER_WORDS, ID_WORDS, ITEM_WORDS, POSITION_WORDS, TIME_WORDS
from robirt.io.tables.sources import array_table, open_table
from robirt.io.tables.table import Chunk, Table, as_text, word
from robirt.model.items import Code
from robirt.options import DataOptions

_AFFIXES = re.compile(r"^(rt|time|t|sec|pos)[\W_]+|[\W_]+(rt|time|t|sec|seconds|pos|page submit)$")

Part = tuple[pl.Series | None, Floats]  # ids, and a row of numbers for each


def read_nonnegative(chunk: Chunk, column: str, missing: frozenset[Code]) -> Floats:
    """A column of numbers that cannot be negative, with NaN where there is none.

    A missing code such as 9 or 99 is a real amount here.
    """
    cells = chunk.frame.get_column(column)
    if isinstance(cells.dtype, pl.Duration):
        cells = cells.dt.total_microseconds() / 1e6
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String)
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    odd = np.flatnonzero(~(np.isfinite(values) & (values >= 0)) & cells.is_not_null().to_numpy())
    meanings: dict[Any, float] = {}
    for row, cell in zip(odd.tolist(), cells.gather(odd).cast(pl.String), strict=True):
        if cell not in meanings:
            code, number = comparable(as_code(cell)), as_number(cell)
            if code in missing or code in USUAL_MISSING or code == "none":
                number = np.nan
            elif number is None or not 0 <= number < np.inf:
                raise InputError(
                    f"{chunk.place(row, column)}: {cell[:40]!r} is not a number from 0 up. Correct "
                    "it or, if it means that there is none, add it to --missing."
                )
            meanings[cell] = number
        values[row] = meanings[cell]
    if any("," in cell for cell in meanings):
        _check_decimal_mark(chunk, column)
    return values


def _check_decimal_mark(chunk: Chunk, column: str) -> None:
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


@dataclass
class AnswerValues:
    """Hands out the numbers of each batch of respondents in turn.

    A source in the order of the responses is streamed. Any other is held whole and matched by id.
    """

    origin: str
    parts: Iterator[Part]
    by_id: bool
    _held: Part | None = None
    _in_step: bool = True
    _unmatched: int = 0
    _matched: int = 0

    def take(self, ids: pl.Series | None, n_rows: int) -> Floats:
        while (self._held is None or len(self._held[1]) < n_rows) and self._hold(1):
            pass
        assert self._held is not None
        own, values = self._held
        wanted = _id_keys(ids) if self.by_id and ids is not None else None
        if own is None or wanted is None:
            if len(values) < n_rows:
                raise self._other_length()
        elif not (self._in_step and own.head(n_rows).equals(wanted)):
            return self._look_up(wanted)
        self._held = None if own is None else own.slice(n_rows), values[n_rows:]
        self._matched += n_rows
        return values[:n_rows]

    def finish(self) -> None:
        if not self.by_id and self._held and (len(self._held[1]) or self._hold(1)):
            raise self._other_length()
        if self._unmatched and not self._matched:
            raise InputError(f"{self.origin} has none of the respondents' ids. Use the same ids.")
        if self._unmatched:
            warn(f"{self.origin} has no row for {self._unmatched:,} respondent(s).")

    def _hold(self, most: int | None) -> bool:
        parts = [part for _, part in zip(range(most or 1 << 62), self.parts, strict=False)]
        if parts:
            ids, values = zip(*([self._held] if self._held else []), *parts, strict=True)
            self._held = None if ids[0] is None else pl.concat(ids), np.concatenate(values)
        return bool(parts)

    def _look_up(self, wanted: pl.Series) -> Floats:
        self._hold(None)
        assert self._held is not None
        own, values = self._held
        assert own is not None
        if self._in_step and len(repeated := own.filter(own.is_duplicated())):
            raise InputError(
                f"{self.origin} repeats the id {repeated[0]!r}. Keep one row per respondent, or "
                "put the rows in the order of the responses."
            )
        self._in_step = False
        rows = places_in(own, wanted)
        result = np.full((len(rows), values.shape[1]), np.nan)
        result[rows >= 0] = values[rows[rows >= 0]]
        self._unmatched += int((rows < 0).sum())
        self._matched += int((rows >= 0).sum())
        return result

    def _other_length(self) -> InputError:
        return InputError(
            f"{self.origin} and the responses differ in their number of rows. Give one row per "
            "respondent in the same order, or give both an id column."
        )


def _id_keys(ids: pl.Series) -> pl.Series:
    """Ids as they are matched: one program may have written 101 where another wrote 101.0."""
    return as_text(ids).str.strip_suffix(".0")


def places_in(known: pl.Series, values: pl.Series) -> Ints:
    """The place of each value among the distinct ``known``, or -1."""
    places = pl.DataFrame({"value": known}).with_row_index("place")
    found = pl.DataFrame({"value": values}).join(places, "value", "left", maintain_order="left")
    return found["place"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def open_answer_values(
    source: Any,
    what: str,
    request: Request,
    rows: Rows,
    names: Sequence[str],
    columns: Sequence[str],
) -> AnswerValues:
    """``names`` are the items, and ``columns`` what the responses in ``rows`` call them."""
    if isinstance(source, np.ndarray | list | tuple):
        table = _array_table(source, what, names)
    else:
        words = {*map(word, [*names, *columns]), *ID_WORDS, *ITEM_WORDS, *TIME_WORDS}
        table = open_table(source, HeaderHints(words), what)
    options = DataOptions(id=table.find(rows.id) if rows.id and rows.id_is_named else None)
    own = Rows.of(table, options, names, (*TIME_WORDS, "time", *POSITION_WORDS, *ANSWER_WORDS))
    both_indexed = bool(table.index and rows.table.index)
    by_id = bool(own.id and rows.id) and (own.id_is_named == rows.id_is_named or both_indexed)
    missing = request.declarations.missing
    if own.item:
        return AnswerValues(table.origin, iter([_spread(own, names, columns, missing)]), by_id)
    found = _matching_columns(own, names, columns)
    present = [column for column in found if column]

    def parts() -> Iterator[Part]:
        for chunk in own.chunks(present, present):
            values = np.full((chunk.frame.height, len(found)), np.nan)
            for j, column in enumerate(found):
                if column:
                    values[:, j] = read_nonnegative(chunk, column, missing)
            ids = own.ids(chunk)
            yield None if ids is None else _id_keys(ids), values

    return AnswerValues(table.origin, parts(), by_id)


def _array_table(source: Any, what: str, names: Sequence[str]) -> Table:
    try:
        values: Floats = np.ma.atleast_2d(np.ma.asarray(source, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"Give {what} as a matrix of numbers, a frame or a path.") from None
    if values.shape[1:] != (len(names),):
        raise InputError(
            f"Give {what} as a matrix with one column per item, {len(names):,} in all."
        )
    return array_table(values, names, what)


def _matching_columns(own: Rows, names: Sequence[str], columns: Sequence[str]) -> list[str | None]:
    """By name, which may be dressed as in ``q1_rt``; by position if no name matches."""
    table = own.table
    others = [name for name in table.names if name not in (own.id, table.index)]
    bare = replace(table, aliases={name: _AFFIXES.sub("", folded(name)) for name in others})
    found = [bare.find(n) or bare.find(c) for n, c in zip(names, columns, strict=True)]
    if not any(found) and len(others) == len(names):
        pairing = (f"{name} = {other}" for name, other in zip(names, others, strict=True))
        log.info(f"{table.origin}: paired with the items by position: {listing(pairing)}.")
        return list(others)
    if not any(found):
        raise InputError(
            f"{table.origin} has no column for the items {listing(names)}. Its columns are "
            f"{listing(table.names)}. Use the items' names."
        )
    if absent := [name for name, column in zip(names, found, strict=True) if not column]:
        warn(f"{table.origin} has no column for {listing(absent)}.")
    return found


def _spread(
    own: Rows, names: Sequence[str], columns: Sequence[str], missing: frozenset[Code]
) -> Part:
    """Long data as a matrix."""
    assert own.id and own.item and own.answer
    chunk = own.table.whole()
    ids, items = _id_keys(chunk.frame[own.id]), as_text(chunk.frame[own.item])
    place = {folded(name): j for named in (columns, names) for j, name in enumerate(named)}
    item = items.replace_strict({i: place.get(folded(i), -1) for i in items.unique()}).to_numpy()
    people, used = ids.unique(maintain_order=True), np.flatnonzero(item >= 0)
    if not len(used):
        raise InputError(f"{own.table.origin} has none of the items {listing(names)}.")
    cells = places_in(people, ids)[used].astype(np.int64) * len(names) + item[used]
    for row in used[~pl.Series(cells).is_first_distinct().to_numpy()]:
        raise InputError(f"{chunk.place(row, own.item)}: this id and item come twice. Keep one.")
    values = np.full((len(people), len(names)), np.nan)
    values.flat[cells] = read_nonnegative(chunk, own.answer, missing)[used]
    return people, values
