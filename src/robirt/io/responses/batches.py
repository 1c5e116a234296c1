"""Read tables of responses: whole, or in batches when they are larger than memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from robirt.arrays import Ints
from robirt.data import Responses
from robirt.data.matrix import sampled_rows
from robirt.data.sampling import canonical_order
from robirt.errors import InputError
from robirt.io.responses.arrays import as_matrix
from robirt.io.responses.dataset import Dataset
from robirt.io.responses.long.reader import LongReader
from robirt.io.responses.long.respondents import Respondents
from robirt.io.responses.occasions.two_sources import TwoSources
from robirt.io.responses.request import Request
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.rows.opening import as_implied, open_rows
from robirt.io.responses.rows.people import with_people
from robirt.io.responses.rows.repeats import warn_of_repeated_ids
from robirt.io.responses.wide import RawBatch, WideReader
from robirt.io.tables.sources import is_path
from robirt.progress import track

HELD_BYTES = 1 << 27  # coded data up to this size are kept rather than read again
_POOL_CELLS = 1 << 23


@dataclass(frozen=True)
class Batches:
    """Respondents in order. Iterate as often as needed; the coding is the same throughout."""

    n_rows: int
    held: Dataset | None = None
    reader: WideReader | LongReader | None = None
    n_batches: int = 1
    _pools: dict[int | str, tuple[Ints, RawBatch]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Dataset]:
        if self.held is not None:
            yield self.held
        elif isinstance(self.reader, LongReader):
            yield from map(self.reader.batch, range(self.n_batches))
        elif self.reader is not None:
            for start, batch in self._raw_batches(self.reader):
                yield self.reader.dataset(batch, start + 1)

    def responses(self, description: str) -> Iterator[Responses]:
        """Each batch's responses, moving a progress bar along."""
        return (dataset.responses for dataset in track(self, description, self.n_batches))

    def reversing(self, names: frozenset[str]) -> "Batches":
        if self.held is not None:
            return replace(self, held=self.held.reversing(names))
        assert self.reader is not None
        reader = copy(self.reader)
        reader.scheme = reader.scheme.reversing(names)
        return replace(self, reader=reader)

    def sample(self, most: int, seed: int = 0) -> Dataset:
        """The respondents that ``Responses.sample`` would draw from the whole."""
        if self.held is not None:
            return replace(self.held, responses=self.held.responses.sample(most, seed))
        return self._read_rows(lambda n: sampled_rows(self.n_rows, n, seed), most, seed)

    def representative(self, most: int) -> Dataset:
        """The respondents that ``Responses.representative`` would give from the whole."""
        if self.held is not None:
            return replace(self.held, responses=self.held.responses.representative(most))
        order = self._canonical_order
        dataset = self._read_rows(lambda n: order[sampled_rows(len(order), n)], most, "canonical")
        return replace(dataset, responses=dataset.responses.without_unknown_order())

    @cached_property
    def _canonical_order(self) -> Ints:
        keys, start = np.empty(self.n_rows, np.uint64), 0
        weights = []
        for responses in self.responses("Sampling"):
            own = keys[start : start + len(responses)]  # short only if the file has since grown
            own[:] = responses.row_keys()[: len(own)]
            start += len(responses)
            if responses.weights is not None:
                weights.append(responses.weights)
        order = canonical_order(keys, np.concatenate(weights) if weights else None)
        del keys
        return order.astype(np.min_scalar_type(-self.n_rows))

    def _read_rows(self, draw: Callable[[int], Ints], most: int, name: int | str) -> Dataset:
        """The rows ``draw(most)``, in that order.

        A draw holds all smaller ones, so one pass through the file, kept by ``name``, serves many.
        """
        assert self.reader is not None
        rows = draw(most).astype(np.int64)
        if isinstance(self.reader, LongReader):
            return self.reader.dataset_of(rows)
        if name not in self._pools or len(self._pools[name][0]) < len(rows):
            pool = np.sort(draw(max(most, _POOL_CELLS // len(self.reader.columns)))).astype(int)
            parts = [
                batch.take(pool[(start <= pool) & (pool < start + len(batch.tokens))] - start)
                for start, batch in track(
                    self._raw_batches(self.reader), "Sampling", self.n_batches
                )
            ]
            self._pools[name] = pool, RawBatch.joined(parts)
        pool, pooled = self._pools[name]
        batch = pooled.take(np.searchsorted(pool, rows))
        if batch.ids is None:
            batch = batch._replace(ids=pl.Series("id", rows + 1))
        return self.reader.dataset(batch)

    def _raw_batches(self, reader: WideReader) -> Iterator[tuple[int, RawBatch]]:
        start = 0
        for batch in reader.batches():
            if len(batch.tokens):
                yield start, batch
            start += len(batch.tokens)
        if start != self.n_rows:
            raise InputError(f"{reader.rows.table.origin} changed while it was read. Run again.")


def read_batches(source: Any, request: Request, extra: Sequence[str], whole: bool) -> Batches:
    rows = open_rows(source, request)
    request = as_implied(request, rows)
    rows = with_people(rows, request.options, extra)
    request = replace(request, times_are_own=_is_same(request.options.times, source))
    if rows.item:
        return _long_batches(rows, request, extra, may_stream=is_path(source) and not whole)
    reader = WideReader(rows, request, extra, all_items=_are_arrays(source))
    on_disk = is_path(source)
    may_stream = on_disk and not whole
    held, size, n_rows, n_batches = [], 0.0, 0, 0
    for batch in track(reader.batches(), "Reading") if on_disk else reader.batches():
        size, n_rows = size + batch.size, n_rows + len(batch.tokens)
        n_batches += bool(len(batch.tokens))
        held.append(batch)
        if may_stream and size > HELD_BYTES:
            held.clear()
    if on_disk and not n_rows:
        raise InputError(f"{rows.table.origin} has a header but no responses. Export it again.")
    reader.settle()
    if not held:
        streamed = Batches(n_rows, reader=reader, n_batches=n_batches)
        if reader.scheme.counts_blanks:
            next(iter(streamed)).with_blanks_told(is_part=True)
        return streamed
    batch = RawBatch.joined(held)
    held.clear()
    if on_disk and batch.keys is not None:
        warn_of_repeated_ids(rows, batch.keys)
    return Batches(n_rows, reader.dataset(batch).with_blanks_told())


def _long_batches(rows: Rows, request: Request, extra: Sequence[str], may_stream: bool) -> Batches:
    reader = LongReader(rows, request, extra)
    reader.read(HELD_BYTES // 4 if may_stream else math.inf)  # sorting takes some copies
    first = reader.batch(0).with_blanks_told(is_part=not reader.store.is_held)
    if any(request.declarations.blanks) and not first.responses.is_fixed_form:
        raise InputError(
            f"{rows.table.origin}: in these long data, a blank cannot be told from an item "
            "that was not shown. Give each blank a wrong answer, or give a row per respondent."
        )
    if reader.store.is_held:
        return Batches(reader.n_rows, first)
    return Batches(reader.n_rows, reader=reader, n_batches=len(reader.store.batches))


def _are_arrays(source: Any) -> bool:
    parts = source if isinstance(source, TwoSources) else [source]
    return all(as_matrix(part) is not None for part in parts)


def _is_same(one: Any, other: Any) -> bool:
    if not (is_path(one) and is_path(other)):
        return one is other
    try:
        return Path(one).expanduser().samefile(Path(other).expanduser())
    except (OSError, RuntimeError):
        return False


def read_rows(source: Any, request: Request) -> pl.DataFrame:
    rows = open_rows(source, request)
    chunks = rows.chunks(rows.table.names)
    if not rows.item:
        return pl.concat([chunk.frame for chunk in chunks], how="vertical_relaxed")
    people = Respondents(rows, [*filter(None, [rows.occasion])])
    frames, numbers = zip(*((chunk.frame, people.number(chunk)) for chunk in chunks), strict=True)
    assert people.ids is not None and rows.answer is not None
    frame = pl.concat(frames)[[rows.item, rows.answer]]
    frame.columns = ["item", "answer"]
    frame = frame.with_columns(_person=np.concatenate(numbers))
    wide = frame.pivot("item", index="_person", values="answer", aggregate_function="first")
    wide = wide.drop("_person").insert_column(0, people.ids)
    return wide.insert_column(1, people.first_row[rows.occasion]) if rows.occasion else wide
