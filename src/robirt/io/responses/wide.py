"""Data with one row per respondent, read batch by batch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from robirt.arrays import Floats, Ints
from robirt.data import MISSING, Records
from robirt.data.tokens import BLANK, UNKNOWN, recode
from robirt.errors import InputError, log
from robirt.io.responses.columns.drafted import ColumnDraft, with_slider_bands, with_timers
from robirt.io.responses.columns.items import select_items
from robirt.io.responses.columns.reserved import Reserved
from robirt.io.responses.dataset import Dataset
from robirt.io.responses.evidence.order import presented_order
from robirt.io.responses.evidence.reader import Evidence
from robirt.io.responses.request import Request
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.rows.previews import Previews
from robirt.io.tables.table import Chunk, pick_columns


class RawBatch(NamedTuple):
    """Some respondents, before their tokens have become categories."""

    tokens: Ints
    ids: pl.Series | None
    keys: pl.Series | None  # the ids with their occasions
    extra: pl.DataFrame | None
    times: Floats | None  # as recorded: per item, per page or in total
    positions: Floats | None  # of the items, and after them of the checks
    failed: Ints | None
    durations: Floats | None
    weights: Floats | None
    rows: Ints | None  # in a pandas frame
    previews: Ints | None

    @property
    def size(self) -> float:
        """In bytes."""
        parts = {id(part): part for part in self if part is not None}.values()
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
        self.extra, self._previews = rows.carried(extra), Previews.of(table)
        reserved = Reserved.of(table, request)
        reserved = replace(reserved, ignored=[*reserved.ignored, *rows.key_columns[1:]])
        guess = ColumnDraft(rows, request.declarations, reserved.columns)
        columns, scheme = select_items(
            table,
            request,
            (lambda _: [n for n in table.names if n not in rows.key_columns])
            if all_items
            else guess,
            reserved.columns,
            id_column=rows.id,
        )
        scheme = with_slider_bands(rows, columns, guess.recorded_in(scheme))
        reserved = with_timers(rows, request, scheme, columns, reserved)
        rank = {name: float(k) for k, name in enumerate(table.names)}
        ranks = np.array([rank[column] for column in (*columns, *reserved.checks)])
        self.evidence = Evidence(table, rows, request, scheme, columns, reserved, ranks)
        self.columns, self.scheme = self.evidence.answers, self.evidence.scheme
        self.vocabulary = self.scheme.vocabulary()
        self._lookup: Ints | None = None
        if table.typed and not rows.id:
            log.info(f"{table.origin}: numbered the rows; --id names a column of ids.")

    def batches(self) -> Iterator[RawBatch]:
        evidence = self.evidence
        own_times, own_positions = evidence.time_values(), evidence.shown.values()
        display = evidence.display
        used = [*evidence.reserved.used, *(display.columns if display else ())]
        wanted = list(dict.fromkeys([*self.columns, *self.extra.values(), *used]))
        self.rows.table.check_usable([*self.columns, *evidence.reserved.used])
        previews = self._previews
        wanted += [name for name in (previews.columns if previews else ()) if name not in wanted]
        types: dict[str, pl.DataType] = {}
        pairs = zip(self.columns, self.scheme.names, strict=True)
        numeric = {column for column, item in pairs if item not in self.scheme.as_typed}
        for chunk in self.rows.chunks(wanted, numeric - set(self.extra.values())):
            place = partial(self._place, chunk)
            tokens = self.vocabulary.read_frame(pick_columns(chunk.frame, self.columns), place)
            ids = self.rows.ids(chunk)
            keys = self.rows.keys(chunk) if self.rows.occasion else ids
            extra = [chunk.frame.get_column(c).alias(name) for name, c in self.extra.items()]
            for column in (*extra, *([] if ids is None else [ids])):
                if types.setdefault(column.name, column.dtype) != column.dtype:
                    raise InputError(
                        f"{chunk.origin}: the column {column.name!r} has another type than in the "
                        "files before it. Write all files in the same way."
                    )
            if evidence.timing:
                evidence.timing.expect(np.count_nonzero(tokens != BLANK) / max(len(tokens), 1))
            positions = own_positions.take(keys, len(tokens)) if own_positions else None
            yield RawBatch(
                tokens,
                ids,
                keys,
                pl.DataFrame(extra) if extra else None,
                evidence.seconds(chunk.holding, own_times, keys, len(tokens)),
                display(chunk.holding, evidence.shown.common) if display else positions,
                evidence.failed(chunk.holding),
                evidence.durations(chunk.holding),
                evidence.weights(chunk.holding, ids),
                None if self.rows.table.pandas_index is None else np.asarray(chunk.rows, int),
                previews(chunk, ids) if previews else None,
            )
        for reader in filter(None, (own_times, own_positions)):
            reader.finish()

    def _place(self, chunk: Chunk, row: int, column: int) -> str:
        return chunk.place(row, self.columns[column])

    def settle(self) -> None:
        self.evidence.review()
        if self._previews:
            self._previews.review(self.rows.table.origin)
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
        evidence, n_items = self.evidence, len(self.columns)
        parts: dict[str, Any] = {"ids": batch.ids, "extra": batch.extra, "first_row": first_row}
        parts["durations"], parts["weights"] = batch.durations, batch.weights
        parts["index"] = self.rows.table.labels_of(batch.rows)
        if batch.previews is not None and self._previews:
            marked = self._previews.set_aside(batch.previews, batch.weights, batch.extra)
            parts["weights"], parts["extra"] = marked
        positions = evidence.shown.common if batch.positions is None else batch.positions
        of_items = positions[..., :n_items]
        parts["checks"] = evidence.checks(
            batch.failed,
            positions[..., n_items:],
            lambda check: ((of_items < check[:, None]) & (ticked != MISSING)).sum(axis=1),
        )
        times = None
        if evidence.timing and batch.times is not None:
            shown = None if batch.positions is None else ~np.isnan(of_items)
            times = evidence.timing.for_matrix(batch.times, ticked != MISSING, shown)
            parts["timed_by"] = evidence.timing.layout.timed_by
        if batch.positions is None:
            return self.scheme.dataset(ticked, times=times, **parts)
        shown_blank = self.scheme.counts_blanks & ~np.isnan(of_items)
        person, item = np.nonzero((ticked != MISSING) | shown_blank)
        order = presented_order(person, batch.positions[person, item])
        person, item = person[order], item[order]
        times = None if times is None else times[person, item]
        records = Records(len(ticked), person, item, ticked[person, item], times, own_order=True)
        return self.scheme.dataset(records, **parts)
