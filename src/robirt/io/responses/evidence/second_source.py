"""Numbers for each respondent from a second source: times, or positions of presentation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from robirt.arrays import Floats
from robirt.data.codes import folded, word
from robirt.drafting.headings import ANSWER_WORDS, ID_WORDS, ITEM_WORDS, POSITION_WORDS, TIME_WORDS
from robirt.drafting.times import named_unit
from robirt.errors import InputError, warn
from robirt.io.responses.rows.ids import by_respondent, id_keys, places_in
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.times.units import TimeReader
from robirt.io.tables.frames import array_table
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.sources import open_table
from robirt.io.tables.table import Cells, Chunk, Table, as_text
from robirt.options import DataOptions

_VALUE_WORDS = (*TIME_WORDS, "time", *POSITION_WORDS, *ANSWER_WORDS)

Part = tuple[pl.Series | None, Floats]  # ids, and a row of numbers for each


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
        wanted = id_keys(ids) if self.by_id and ids is not None else None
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


class SecondSource:
    """A file, frame or array beside the ``responses``. ``table`` names its columns in wide form.

    ``known`` are headings to expect. An array's columns are the first of ``layouts`` that fits.
    """

    def __init__(
        self, source: Any, what: str, responses: Rows, known: Sequence[str], *layouts: Sequence[str]
    ) -> None:
        if isinstance(source, np.ndarray | list | tuple):
            table = _array_table(source, what, layouts)
        else:
            words = {*map(word, known), *ID_WORDS, *ITEM_WORDS, *TIME_WORDS}
            table = open_table(source, HeaderHints(words), what)
        named = table.find(responses.id) if responses.id and responses.id_is_named else None
        if not Rows.of(table, DataOptions(id=named), layouts[0], _VALUE_WORDS).id:
            responses = replace(responses, occasion=None)  # rows are matched by their order
        told = DataOptions(id=named and [named, *responses.more_ids], occasion=responses.occasion)
        own = Rows.of(table, told, layouts[0], _VALUE_WORDS)
        page, value = table.find_role(["page"]), table.find_role(_VALUE_WORDS)
        if own.id and page and value and not own.item:
            own = replace(own, item=page, answer=value)
        both_indexed = bool(table.index and responses.table.index)
        same_kind = bool(own.id and responses.id) and own.id_is_named == responses.id_is_named
        self.rows, self.by_id = own, same_kind or both_indexed
        self.table = table
        if own.item:
            spellings = as_text(self._whole.frame[own.item]).unique(maintain_order=True)
            headings = list({folded(name): name for name in spellings if name}.values())
            self.table = Table(table.origin, headings, table.read, table.head)
        self.columns = [
            name for name in self.table.names if name not in (*own.key_columns, table.index)
        ]

    @cached_property
    def _whole(self) -> Chunk:
        return self.rows.table.whole()

    def times(self, reader: TimeReader) -> AnswerValues:
        if self.rows.answer and not reader.unit:
            reader.unit = named_unit(self.rows.answer)
        return self.values([column for column in reader.columns if column], reader)

    def values(self, columns: Sequence[str], read: Callable[[Cells], Floats]) -> AnswerValues:
        """A pass over the source, in which ``read`` makes a matrix of the ``columns``."""
        parts = self._spread(columns, read) if self.rows.item else self._parts(columns, read)
        return AnswerValues(self.table.origin, parts, self.by_id)

    def _parts(self, columns: Sequence[str], read: Callable[[Cells], Floats]) -> Iterator[Part]:
        for chunk in self.rows.chunks(columns, columns):
            ids = self.rows.keys(chunk)
            yield None if ids is None else id_keys(ids), read(chunk.holding)

    def _spread(self, columns: Sequence[str], read: Callable[[Cells], Floats]) -> Iterator[Part]:
        own, chunk = self.rows, self._whole
        keys = own.keys(chunk)
        assert keys is not None and own.item and own.answer
        ids, items = id_keys(keys), as_text(chunk.frame[own.item])
        place = {folded(name): j for j, name in enumerate(columns)}
        item = items.replace_strict(
            {i: place.get(folded(i), -1) for i in items.unique()}
        ).to_numpy()
        people, used = ids.unique(maintain_order=True), np.flatnonzero(item >= 0)
        person = places_in(people, ids)
        cells = person[used].astype(np.int64) * len(columns) + item[used]
        for row in used[~pl.Series(cells).is_first_distinct().to_numpy()]:
            raise InputError(
                f"{chunk.place(row, own.item)}: this id and item come twice. Keep one."
            )
        used = used[np.argsort(item[used], kind="stable")]
        rows_of = np.split(used, np.bincount(item[used], minlength=len(columns)).cumsum()[:-1])
        values = chunk.frame.get_column(own.answer)

        def wide(name: str) -> Chunk:
            rows = rows_of[place[folded(name)]]
            part = Chunk(values.gather(rows).to_frame(), np.asarray(chunk.rows)[rows], chunk.origin)
            return by_respondent(part, values.name, person[rows], len(people), name)

        yield people, read(wide)


def _array_table(source: Any, what: str, layouts: Sequence[Sequence[str]]) -> Table:
    try:
        values: Floats = np.ma.atleast_2d(np.ma.asarray(source, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"Give {what} as a matrix of numbers, a frame or a path.") from None
    for names in layouts:
        if names and values.shape[1:] == (len(names),):
            return array_table(values, names, what)
    raise InputError(
        f"Give {what} as a matrix with one column per item, {len(layouts[0]):,} in all, or with "
        "one per page of --scales."
    )
