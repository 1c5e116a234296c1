"""Data with one row per respondent, read batch by batch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from robirt.arrays import Floats, Ints
from robirt.data import MISSING, Records
from robirt.data.tokens import UNKNOWN, Vocabulary, recode
from robirt.errors import InputError, log
from robirt.io.responses.dataset import Dataset, Request
from robirt.io.responses.guessing import guess_item_columns
from robirt.io.responses.per_answer import open_answer_values
from robirt.io.responses.presentation import common_order, presented_order
from robirt.io.responses.rows import Rows
from robirt.io.responses.selection import select_items
from robirt.io.tables.table import Chunk, pick_columns


class RawBatch(NamedTuple):
    """Some respondents, before their tokens have become categories."""

    tokens: Ints
    ids: pl.Series | None
    extra: pl.DataFrame | None
    times: Floats | None
    positions: Floats | None

    @property
    def size(self) -> float:
        """In bytes."""
        parts = (part for part in self if part is not None)
        return sum(p.nbytes if isinstance(p, np.ndarray) else p.estimated_size() for p in parts)

    def take(self, rows: Ints) -> "RawBatch":
        return RawBatch(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]

    @staticmethod
    def joined(batches: Sequence["RawBatch"]) -> "RawBatch":
        def join(parts: Sequence[Any]) -> Any:
            if parts[0] is None or len(parts) == 1:
                return parts[0]
            return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pl.concat(parts)

        return RawBatch(*map(join, zip(*batches, strict=True)))


class WideReader:
    """Go through ``batches`` once and ``settle``; after that, ``dataset`` codes any batch."""

    def __init__(self, rows: Rows, request: Request, extra: Sequence[str], all_items: bool) -> None:
        table = rows.table
        self.rows, self.request = rows, request
        self.extra = {name: table.require(name, "the output") for name in extra}
        guess = partial(guess_item_columns, rows, request.declarations)
        self.columns, self.scheme = select_items(
            table, request, (lambda _: table.names) if all_items else guess, id_column=rows.id
        )
        self._as_given = self.scheme.names, self.columns
        self._order = common_order(request.options.positions, self.scheme.names)
        if self._order:
            self.columns = [self.columns[j] for j in self._order]
            self.scheme = replace(
                self.scheme, names=tuple(self.scheme.names[j] for j in self._order)
            )
        self.vocabulary = Vocabulary(len(self.columns))
        self._lookup: Ints | None = None
        if table.typed and not rows.id:
            log.info(f"{table.origin}: numbered the rows; --id names a column of ids.")

    def batches(self) -> Iterator[RawBatch]:
        options = self.request.options
        sources = {"the times": options.times, "the positions": options.positions}
        if self._order:
            sources["the positions"] = None
        readers = [
            None
            if s is None
            else open_answer_values(s, what, self.request, self.rows, *self._as_given)
            for what, s in sources.items()
        ]
        wanted = list(dict.fromkeys([*self.columns, *self.extra.values()]))
        types: dict[str, pl.DataType] = {}
        for chunk in self.rows.chunks(wanted, set(self.columns) - set(self.extra.values())):
            place = partial(self._place, chunk)
            tokens = self.vocabulary.read_frame(pick_columns(chunk.frame, self.columns), place)
            ids = self.rows.ids(chunk)
            extra = [chunk.frame.get_column(c).alias(name) for name, c in self.extra.items()]
            for column in (*extra, *([] if ids is None else [ids])):
                if types.setdefault(column.name, column.dtype) != column.dtype:
                    raise InputError(
                        f"{chunk.origin}: the column {column.name!r} has another type than in the "
                        "files before it. Write all files in the same way."
                    )
            times, positions = (c.take(ids, len(tokens)) if c else None for c in readers)
            if times is not None and self._order:
                times = np.ascontiguousarray(times[:, self._order])
            yield RawBatch(tokens, ids, pl.DataFrame(extra) if extra else None, times, positions)
        for reader in filter(None, readers):
            reader.finish()

    def _place(self, chunk: Chunk, row: int, column: int) -> str:
        return chunk.place(row, self.columns[column])

    def settle(self) -> None:
        self.scheme, self._lookup = self.scheme.settled(
            self.vocabulary,
            self.rows.table.origin,
            lambda j, code: self.rows.place_of(self.columns[j], code),
        )

    def dataset(self, batch: RawBatch, first_row: int = 1) -> Dataset:
        assert self._lookup is not None
        if (self._lookup[self.vocabulary.counts > 0] == UNKNOWN).any():
            raise InputError(f"{self.rows.table.origin} changed while it was read. Run again.")
        ticked = recode(batch.tokens, self._lookup, self.vocabulary.counts)
        parts = {"ids": batch.ids, "extra": batch.extra, "first_row": first_row}
        if batch.positions is None:
            return self.scheme.dataset(ticked, times=batch.times, **parts)
        person, item = np.nonzero(ticked != MISSING)
        order = presented_order(person, batch.positions[person, item])
        person, item = person[order], item[order]
        times = None if batch.times is None else batch.times[person, item]
        records = Records(len(ticked), person, item, ticked[person, item], times, own_order=True)
        return self.scheme.dataset(records, **parts)
