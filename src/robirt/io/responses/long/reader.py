"""Long data: one row per answer. Memory grows with the answers, not respondents x items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from robirt.arrays import Floats, Ints
from robirt.data import MISSING, Records
from robirt.data.codes import folded
from robirt.data.tokens import Vocabulary, distinct
from robirt.drafting.headings import POSITION_WORDS, TIME_WORDS
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.columns.drafted import long_items, refuse_unkeyed_options
from robirt.io.responses.columns.items import select_items
from robirt.io.responses.columns.reserved import Reserved
from robirt.io.responses.dataset import Dataset
from robirt.io.responses.evidence.amounts import read_nonnegative
from robirt.io.responses.evidence.order import presented_order
from robirt.io.responses.evidence.reader import Evidence
from robirt.io.responses.long.other_rows import OtherRows
from robirt.io.responses.long.respondents import Respondents
from robirt.io.responses.long.store import AnswerStore, Values
from robirt.io.responses.request import Request
from robirt.io.responses.rows.layout import Rows
from robirt.io.responses.rows.previews import Previews
from robirt.io.responses.rows.repeats import check_repeated_answers, warn_of_similar_ids
from robirt.io.responses.scheme import CodingScheme
from robirt.io.responses.times.units import TimeReader, checked_unit
from robirt.io.tables.table import Chunk, Table, as_text
from robirt.limits import MAX_ITEMS
from robirt.model.items import Code
from robirt.progress import track


class _ByRespondent(NamedTuple):
    """The evidence that has a row for each respondent."""

    ids: pl.Series
    extra: pl.DataFrame | None
    durations: Floats | None
    weights: Floats | None
    seconds: Floats | None  # as recorded outside the rows: per item, per page or in total
    positions: Floats | None  # of the items, from a source of their own
    of_checks: Floats  # the checks' positions
    failed: Ints | None

    def take(self, rows: slice | Ints) -> "_ByRespondent":
        return _ByRespondent(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]


class LongReader:
    """``read`` the rows once. After that, ``batch`` and ``dataset_of`` give respondents."""

    def __init__(self, rows: Rows, request: Request, extra: Sequence[str]) -> None:
        assert rows.item and rows.answer
        table, options = rows.table, request.options
        self.rows, self.request, self.item, self.answer = rows, request, rows.item, rows.answer
        refuse_unkeyed_options(rows, request)
        self.extra, self._previews = rows.carried(extra), Previews.of(table)
        self._first_columns = list(
            dict.fromkeys(
                [*self.extra.values(), *(self._previews.columns if self._previews else ())]
            )
        )
        self._time_column = self._own_column(
            None if request.times_are_own else options.times, TIME_WORDS
        )
        self._position_column = self._own_column(options.positions, POSITION_WORDS[:2])
        if options.times is None and request.declarations.roles.times:
            self._time_column = None
        if self._position_column and options.shuffled_pages:
            raise InputError(
                f"--shuffled-pages says that the order was not recorded, but {table.origin} has it "
                f"in {self._position_column!r}. Leave the option out."
            )
        self.value_columns = [*filter(None, [self._time_column, self._position_column])]
        # What these columns give is not looked for elsewhere.
        others = replace(
            options,
            times="none" if self._time_column else options.times,
            positions=None if self._position_column else options.positions,
        )
        self._select(replace(request, options=others))
        log.info(
            f"{table.origin}: long format, with the columns "
            f"{listing([rows.id, self.item, self.answer, *self.value_columns])}."
        )

    def _own_column(self, source: Any, words: Sequence[str]) -> str | None:
        table = self.rows.table
        if source is None:
            return table.find_role(words)
        column = table.find(source) if isinstance(source, str) else None
        if column in (self.answer, self.item, self.rows.id):
            raise InputError(
                f"{table.origin}: {column!r} holds the ids, items or answers, which cannot also be "
                "times or positions. Name another column."
            )
        return column

    def _select(self, request: Request) -> None:
        """Find the evidence with its scheme, and what each spelling of an item stands for."""
        table, items = self.rows.table, self.request.items
        spellings = self._spellings()
        known = set(items.names if items else ())
        first = {folded(name): name for name in sorted(known)}
        column = {s: s if s in known else first.setdefault(folded(s), s) for s in spellings}
        present = list(dict.fromkeys(column.values()))
        expected = list(items.names if items and not self.request.partial else ())
        found = set(map(folded, [*present, *self.request.declarations.rename.values()]))
        unanswered = [name for name in expected if folded(name) not in found]
        headings = present + (unanswered if len(unanswered) < len(expected) else [])
        as_wide = Table(
            f"{table.origin}, as one column per item,",
            headings,
            table.read,
            table.head,
            labels=dict.fromkeys(headings, table.labels.get(self.answer, {})),
        )
        # A check or a time may have rows like an item, or a column like the id.
        taken = {*self.rows.key_columns, self.item, self.answer, *self.value_columns}
        beside = [n for n in table.names if n not in taken and folded(n) not in found]
        whole = replace(
            as_wide, headings=present + beside, labels={**table.labels, **as_wide.labels}
        )
        reserved = Reserved.of(whole, request)
        columns, scheme = select_items(
            as_wide, request, partial(long_items, self.rows, present), reserved.columns
        )
        if request.options.columns is None and (left := {*present} - {*columns} - reserved.columns):
            say = warn if unanswered else log.info  # a misspelt name would look like this
            say(f"{table.origin}: left out the answers to {listing(sorted(left))}.")
        ranks = _ranks(scheme, columns, list(reserved.checks), present)
        self.evidence = Evidence(whole, self.rows, request, scheme, columns, reserved, ranks)
        self.scheme = self.evidence.scheme
        self._in_rows = [name for name in reserved.used if name not in beside]
        self._in_columns = [name for name in reserved.used if name in beside]
        number = {name: k for k, name in enumerate(self.evidence.answers)}
        number |= {name: -2 - k for k, name in enumerate(self._in_rows)}
        self.item_number = {spelling: number.get(name, -1) for spelling, name in column.items()}

    def _spellings(self) -> list[str]:
        spellings: dict[str, None] = {}
        for chunk in self.rows.chunks([self.item]):
            names = as_text(chunk.frame.get_column(self.item).unique(maintain_order=True))
            spellings |= dict.fromkeys(names)
            if "" in spellings:
                row = (as_text(chunk.frame.get_column(self.item)) == "").arg_max() or 0
                raise InputError(f"{chunk.place(row, self.item)}: the item is blank. Fill it in.")
            if len(spellings) > MAX_ITEMS:
                raise InputError(
                    f"{chunk.origin}: {self.item!r} names more than {MAX_ITEMS:,} items, the "
                    "limit. Check which column is which, and name them with --long."
                )
        if not spellings:
            raise InputError(f"{self.rows.table.origin} has a header but no answers.")
        if self.item in spellings:
            place = self.rows.place_of(self.item, self.item)
            raise InputError(f"{place}: the header is repeated among the answers. Delete that row.")
        return list(spellings)

    def _items_of(self, chunk: Chunk) -> Ints:
        column = chunk.frame.get_column(self.item)
        names, index = distinct(column if column.dtype == pl.String else as_text(column))
        return np.array([self.item_number[name.strip()] for name in names], np.int32)[index]

    def _records(
        self, people: Respondents, others: OtherRows | None = None
    ) -> Iterator[tuple[Chunk, Ints, Ints]]:
        """The rows that answer a chosen item, with the numbers of their respondents and items."""
        numeric = [self.answer, *self.value_columns]
        wanted = list(dict.fromkeys([self.item, *numeric, *self._first_columns, *self._in_columns]))
        self.rows.table.check_usable(wanted)
        as_typed = self.answer in self.extra.values() or len(numeric) > 1 or self._in_rows
        for chunk in track(
            self.rows.chunks(wanted, [] if as_typed or self.scheme.as_typed else numeric), "Reading"
        ):
            person, item = people.number(chunk), self._items_of(chunk)
            if others is not None:
                for k, name in enumerate(self._in_rows):
                    others.add(name, chunk, person, item == -2 - k)
                for name in self._in_columns:
                    others.add_column(name, chunk, person)
            yield chunk.keep(pl.Series(item >= 0)), person[item >= 0], item[item >= 0]

    def read(self, held_bytes: float) -> None:
        """Check every row and settle the coding. Rows beyond ``held_bytes`` wait on disk."""
        people = Respondents(self.rows, self._first_columns)
        others = OtherRows(self.answer, self._position_column)
        vocabulary, n_items = self.scheme.vocabulary(), len(self.scheme.names)
        self.store = AnswerStore(n_items, held_bytes)
        for values in self._coded(people, others, vocabulary):
            self.store.add(values)
        assert people.keys is not None
        self.n_rows, repeats = len(people.keys), self.store.sort(len(people.keys))
        if len(repeats["cell"]):
            check_repeated_answers(self.rows, self._rows_of(np.unique(repeats["cell"])))
        warn_of_similar_ids(people.keys, self.rows.table.origin)
        self._settled, self._lookup = self.scheme.settled(
            vocabulary, self.rows.table.origin, self._place_of
        )
        answered = self._lookup != MISSING
        self._n_answers = int(vocabulary.counts[answered].sum())
        self._n_answers -= int(answered[repeats["cell"] % n_items, repeats["token"]].sum())
        self._people = self._by_respondent(people, others)

    def _coded(
        self, people: Respondents, others: OtherRows, vocabulary: Vocabulary
    ) -> Iterator[Values]:
        """For each chunk, arrays with a value for each row that answers an item."""
        missing, unit = self.request.declarations.missing, self.request.options.time_unit
        read_times = TimeReader([self._time_column], checked_unit(unit), missing)
        for chunk, person, item in self._records(people, others):
            place = partial(self._place_in, chunk)
            values: Values = {"cell": person.astype(np.int64) * len(self.scheme.names) + item}
            values["token"] = vocabulary.read_records(item, chunk.frame[self.answer], place)
            if self._time_column:
                values["time"] = read_times(chunk.holding)[:, 0]
            if self._position_column:
                values["position"] = read_nonnegative(chunk, self._position_column, missing)
            yield values

    def _by_respondent(self, people: Respondents, others: OtherRows) -> _ByRespondent:
        assert people.ids is not None
        evidence, keys, n_rows = self.evidence, people.keys, self.n_rows
        cells = cache(partial(others.cells, n_rows))
        durations, weights = evidence.durations(cells), evidence.weights(cells, keys)
        times, positions = evidence.time_values(), evidence.shown.values()
        if evidence.timing:
            evidence.timing.expect(self._n_answers / n_rows)
        seconds = evidence.seconds(cells, times, keys, n_rows) if evidence.timing else None
        of_items, of_checks = None, evidence.shown.common[self.store.n_items :]
        if positions:
            of_items, of_checks = np.hsplit(positions.take(keys, n_rows), [self.store.n_items])
        elif self._position_column:
            missing = self.request.declarations.missing
            of_checks = others.positions(n_rows, list(evidence.reserved.checks), missing)
        of_checks = np.broadcast_to(of_checks, (n_rows, of_checks.shape[-1]))
        for source in filter(None, (times, positions)):
            source.finish()
        failed, extra = evidence.failed(cells), None
        evidence.review()
        if self.extra:
            first = people.first_row
            extra = pl.DataFrame([first[c].alias(name) for name, c in self.extra.items()])
        if self._previews:
            kinds = self._previews(Chunk(people.first_row, range(n_rows), ""), people.ids)
            self._previews.review(self.rows.table.origin)
            weights, extra = self._previews.set_aside(kinds, weights, extra)
        return _ByRespondent(
            people.ids, extra, durations, weights, seconds, of_items, of_checks, failed
        )

    def batch(self, k: int) -> Dataset:
        own, values = self.store.batches[k], self.store.batch(k)
        values["cell"] -= own.start * self.store.n_items
        return self._dataset(values, self._people.take(slice(own.start, own.stop)), own.start + 1)

    def dataset_of(self, people: Ints) -> Dataset:
        """Some respondents of data that wait on disk, in the order given."""
        rising = np.sort(people)
        dataset = self._dataset(self.store.of(rising), self._people.take(rising))
        if np.array_equal(rising, people):
            return dataset
        return replace(dataset, responses=dataset.responses.take(np.searchsorted(rising, people)))

    def _dataset(self, values: Values, people: _ByRespondent, first_row: int = 1) -> Dataset:
        """From sorted rows, whose cells count these ``people`` from 0."""
        evidence, n_rows, n_items = self.evidence, len(people.ids), self.store.n_items
        item = values["item"] = (values["cell"] % n_items).astype(np.int32)
        person = values["person"] = (values.pop("cell") // n_items).astype(np.int32)
        values["ticked"] = self._lookup[item, values.pop("token")]
        answered = values["ticked"] != MISSING
        parts: dict[str, Any] = {"ids": people.ids, "extra": people.extra, "first_row": first_row}
        parts["durations"], parts["weights"] = people.durations, people.weights
        if evidence.timing and people.seconds is not None:
            values["time"] = evidence.timing.for_records(people.seconds, person, item, answered)
            parts["timed_by"] = evidence.timing.layout.timed_by
        if people.positions is not None:
            values["position"] = people.positions[person, item]

        def answers_before(check: Floats) -> Ints:
            shown = values["position"] if "position" in values else evidence.shown.common[item]
            return np.bincount(person[answered & (shown < check[person])], minlength=n_rows)

        parts["checks"] = evidence.checks(people.failed, people.of_checks, answers_before)
        records = _as_records(values, n_rows)._replace(of_whole=(self.n_rows, self._n_answers))
        return self._settled.dataset(records, **parts)

    def _rows_of(self, cells: Ints) -> Iterator[tuple[Chunk, Ints]]:
        """All columns of the rows that answer some ``cells``, and each row's cell."""
        people = Respondents(self.rows, [])
        for chunk in self.rows.chunks(self.rows.table.names):
            item = self._items_of(chunk)
            cell = people.number(chunk).astype(np.int64) * len(self.scheme.names) + item
            wanted = (item >= 0) & np.isin(cell, cells)
            yield chunk.keep(pl.Series(wanted)), cell[wanted]

    def _place_in(self, chunk: Chunk, row: int, _: int) -> str:
        return chunk.place(row, self.answer)

    def _place_of(self, item: int, code: Code) -> str:
        def of_item(chunk: Chunk) -> Chunk:
            return chunk.keep(pl.Series(self._items_of(chunk) == item))

        return (
            f"{self.rows.place_of(self.answer, code, of_item)} (item {self.scheme.names[item]!r})"
        )


def _ranks(
    scheme: CodingScheme, columns: Sequence[str], checks: Sequence[str], present: Sequence[str]
) -> Floats:
    """Items rank as in their table, or else as they appear. A check follows the item before it."""
    position = scheme.items.position if scheme.items else {}
    rank = {
        column: float(position.get(name, len(position) + j))
        for j, (column, name) in enumerate(zip(columns, scheme.names, strict=True))
    }
    last = -1.0
    for name in present:
        if name in checks:
            rank[name] = last + 0.5
        elif name in rank:
            last = rank[name]
    return np.array([rank.get(name, np.nan) for name in (*columns, *checks)])


def _as_records(values: dict[str, Any], n_rows: int) -> Records:
    """From columns sorted by respondent and item. They are replaced in turn, to save memory."""

    def keep(rows: Any) -> None:
        for name in values:
            values[name] = values[name][rows]

    if not (answered := values["ticked"] != MISSING).all():
        keep(answered)
    if own_order := "position" in values:
        keep(presented_order(values["person"], values.pop("position")))
    answers = values["person"], values["item"], values["ticked"]
    return Records(n_rows, *answers, values.get("time"), own_order)
