"""Long data: one row per answer. Memory grows with the answers, not respondents x items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from robirt.arrays import Floats, Ints
from robirt.data import MISSING, Records
from robirt.data.codes import folded
from robirt.data.tokens import Vocabulary, distinct
from robirt.drafting.purposes import items_by_name
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.amounts import read_nonnegative
from robirt.io.responses.dataset import CodingScheme, Dataset, Request
from robirt.io.responses.evidence import Evidence
from robirt.io.responses.other_rows import OtherRows
from robirt.io.responses.per_answer import places_in
from robirt.io.responses.presentation import presented_order
from robirt.io.responses.repeats import check_repeated_answers, warn_of_similar_ids
from robirt.io.responses.reserved import Reserved
from robirt.io.responses.rows import Rows
from robirt.io.responses.selection import select_items
from robirt.io.responses.time_units import TimeReader, checked_unit
from robirt.io.tables.headings import POSITION_WORDS, TIME_WORDS
from robirt.io.tables.table import Chunk, Table, as_text, pick_columns
from robirt.limits import MAX_ITEMS
from robirt.model.items import Code
from robirt.progress import track


class Respondents:
    """Respondents in order of first appearance, with chosen columns of their first row.

    Each occasion counts as one, and ``keys`` tell them apart where ``ids`` do not.
    """

    def __init__(self, rows: Rows, columns: Sequence[str]) -> None:
        self._rows, self._columns = rows, columns
        self.ids: pl.Series | None = None
        self.keys: pl.Series | None = None
        self._first_rows: list[pl.DataFrame] = []

    @property
    def first_row(self) -> pl.DataFrame:
        return pl.concat(self._first_rows)

    def number(self, chunk: Chunk) -> Ints:
        ids = self._rows.keys(chunk)
        assert ids is not None
        if (blank := ids.is_null() | (ids.is_nan() if ids.dtype.is_float() else False)).any():
            place = chunk.place(blank.arg_max() or 0, ids.name)
            others = listing(chunk.rows[row] for row in blank.arg_true()[1:])
            raise InputError(
                f"{place}: the id is blank{others and f', as in the rows {others}'}. Fill it in, "
                "or delete the row."
            )
        known = ids.clear() if self.keys is None else self.keys
        ids = ids.cast(known.dtype)
        first = ids.arg_unique()
        different = ids.gather(first)
        numbers = places_in(known, different)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(len(known), len(known) + len(new))
        self.keys = pl.concat([known, different.gather(new)])
        if self._rows.occasion and (own := self._rows.ids(chunk)) is not None:
            own = own.gather(first.gather(new))
            self.ids = own if self.ids is None else pl.concat([self.ids, own.cast(self.ids.dtype)])
        else:
            self.ids = self.keys
        if self._columns:
            self._first_rows.append(pick_columns(chunk.frame, self._columns)[first.gather(new)])
        return numbers[places_in(different, ids)]


class LongReader:
    def __init__(self, rows: Rows, request: Request, extra: Sequence[str]) -> None:
        assert rows.item and rows.answer
        table, options = rows.table, request.options
        self.rows, self.request, self.item, self.answer = rows, request, rows.item, rows.answer
        self.extra = {name: table.require(name, "the options") for name in extra}
        if rows.occasion and rows.occasion not in self.extra.values():
            self.extra[rows.occasion] = rows.occasion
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
            as_wide, request, partial(items_by_name, present), reserved.columns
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
        wanted = list(dict.fromkeys([self.item, *numeric, *self.extra.values(), *self._in_columns]))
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

    def dataset(self) -> Dataset:
        people = Respondents(self.rows, list(dict.fromkeys(self.extra.values())))
        others = OtherRows(self.answer, self._position_column)
        vocabulary, n_items = self.scheme.vocabulary(), len(self.scheme.names)
        values = self._read(people, others, vocabulary)
        assert people.ids is not None and people.keys is not None
        self._sort(values)
        warn_of_similar_ids(people.keys, self.rows.table.origin)
        scheme, lookup = self.scheme.settled(vocabulary, self.rows.table.origin, self._place_of)
        values["item"] = (values["cell"] % n_items).astype(np.int32)
        values["person"] = (values.pop("cell") // n_items).astype(np.int32)
        values["ticked"] = lookup[values["item"], values.pop("token")]
        parts = self._add_evidence(values, others, people.keys)
        if self.extra:
            first = people.first_row
            parts["extra"] = pl.DataFrame([first[c].alias(name) for name, c in self.extra.items()])
        return scheme.dataset(_as_records(values, len(people.ids)), ids=people.ids, **parts)

    def _read(
        self, people: Respondents, others: OtherRows, vocabulary: Vocabulary
    ) -> dict[str, Any]:
        """Arrays with a value for each row that answers an item."""
        missing, unit = self.request.declarations.missing, self.request.options.time_unit
        read_times = TimeReader([self._time_column], checked_unit(unit), missing)
        parts: dict[str, list[Any]] = defaultdict(list)
        for chunk, person, item in self._records(people, others):
            place = partial(self._place_in, chunk)
            tokens = vocabulary.read_records(item, chunk.frame.get_column(self.answer), place)
            parts["cell"].append(person.astype(np.int64) * len(self.scheme.names) + item)
            parts["token"].append(tokens)
            if self._time_column:
                parts["time"].append(read_times(chunk.holding)[:, 0])
            if self._position_column:
                parts["position"].append(read_nonnegative(chunk, self._position_column, missing))
        return {name: np.concatenate(parts.pop(name)) for name in list(parts)}

    def _add_evidence(
        self, values: dict[str, Any], others: OtherRows, ids: pl.Series
    ) -> dict[str, Any]:
        """Add times and positions from elsewhere to ``values``; give the rest of `Responses`."""
        evidence, n_rows, n_items = self.evidence, len(ids), len(self.scheme.names)
        person, item, answered = values["person"], values["item"], values["ticked"] != MISSING
        cells = cache(partial(others.cells, n_rows))
        parts: dict[str, Any] = {"durations": evidence.durations(cells)}
        parts["weights"] = evidence.weights(cells, ids)
        times, positions = evidence.time_values(), evidence.shown.values()
        if evidence.timing:
            evidence.timing.expect(answered.sum() / n_rows)
            seconds = evidence.seconds(cells, times, ids, n_rows)
            assert seconds is not None
            values["time"] = evidence.timing.for_records(seconds, person, item, answered)
            parts["timed_by"] = evidence.timing.layout.timed_by
        of_checks = evidence.shown.common[n_items:]
        if positions:
            matrix = positions.take(ids, n_rows)
            values["position"], of_checks = matrix[person, item], matrix[:, n_items:]
        elif self._position_column:
            missing = self.request.declarations.missing
            of_checks = others.positions(n_rows, list(evidence.reserved.checks), missing)
        for source in filter(None, (times, positions)):
            source.finish()

        def answers_before(check: Floats) -> Ints:
            shown = values["position"] if "position" in values else evidence.shown.common[item]
            return np.bincount(person[answered & (shown < check[person])], minlength=n_rows)

        parts["checks"] = evidence.checks(evidence.failed(cells), of_checks, answers_before)
        evidence.review()
        return parts

    def _sort(self, values: dict[str, Any]) -> None:
        """Sort by respondent and item, and keep one row of a pair that comes twice."""
        if (values["cell"][1:] > values["cell"][:-1]).all():
            return
        order = np.argsort(values["cell"])
        cells = values["cell"][order]
        if (is_repeat := np.append(False, cells[1:] == cells[:-1])).any():
            check_repeated_answers(self.rows, self._rows_of(np.unique(cells[is_repeat])))
            order = order[~is_repeat]
        for name in values:
            values[name] = values[name][order]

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
