"""Long data: one row per answer. Memory grows with the answers, not respondents x items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from robirt.arrays import Ints
from robirt.data import MISSING, Records
from robirt.data.codes import folded
from robirt.data.tokens import Vocabulary, distinct
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.dataset import CodingScheme, Dataset, Request
from robirt.io.responses.per_answer import open_answer_values, places_in, read_nonnegative
from robirt.io.responses.presentation import common_order, presented_order
from robirt.io.responses.rows import Rows
from robirt.io.responses.selection import select_items
from robirt.io.tables.headings import POSITION_WORDS, TIME_WORDS
from robirt.io.tables.table import Chunk, Table, as_text, pick_columns
from robirt.limits import MAX_ITEMS
from robirt.model.items import Code
from robirt.progress import track


class Respondents:
    """Respondents in order of first appearance, with chosen columns of their first row."""

    def __init__(self, rows: Rows, columns: Sequence[str]) -> None:
        self._rows, self._columns = rows, columns
        self.ids: pl.Series | None = None
        self.first_rows: list[pl.DataFrame] = []

    def number(self, chunk: Chunk) -> Ints:
        ids = self._rows.ids(chunk)
        assert ids is not None
        if (blank := ids.is_null() | (ids.is_nan() if ids.dtype.is_float() else False)).any():
            place = chunk.place(blank.arg_max() or 0, ids.name)
            raise InputError(f"{place}: the id is blank. Fill it in, or delete the row.")
        known = ids.clear() if self.ids is None else self.ids
        ids = ids.cast(known.dtype)
        first = ids.arg_unique()
        different = ids.gather(first)
        numbers = places_in(known, different)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(len(known), len(known) + len(new))
        self.ids = pl.concat([known, different.gather(new)])
        if self._columns:
            self.first_rows.append(pick_columns(chunk.frame, self._columns)[first.gather(new)])
        return numbers[places_in(different, ids)]


class LongReader:
    def __init__(self, rows: Rows, request: Request, extra: Sequence[str]) -> None:
        assert rows.item and rows.answer
        table, options = rows.table, request.options
        self.rows, self.request, self.item, self.answer = rows, request, rows.item, rows.answer
        self.extra = {name: table.require(name, "the output") for name in extra}
        self.sources = {"the times": options.times, "the positions": options.positions}
        if isinstance(options.times, str) and folded(options.times) == "none":
            del self.sources["the times"]
        words = {"the times": TIME_WORDS, "the positions": POSITION_WORDS[:2]}
        self.value_columns = {
            what: column
            for what, source in self.sources.items()
            if (column := self._own_column(source, words[what]))
        }
        self.scheme, self.item_number = self._select()
        log.info(
            f"{table.origin}: long format, with the columns "
            f"{listing([rows.id, self.item, self.answer, *self.value_columns.values()])}."
        )

    def _own_column(self, source: Any, words: Sequence[str]) -> str | None:
        table = self.rows.table
        if source is None:
            return table.find_role(words)
        return table.find(source) if isinstance(source, str) else None

    def _select(self) -> tuple[CodingScheme, dict[str, int]]:
        """The scheme, and the item that each spelling in the data stands for."""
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
        columns, scheme = select_items(as_wide, self.request, lambda _: present)
        if self.request.options.columns is None and (left := set(present) - set(columns)):
            say = warn if unanswered else log.info  # a misspelt name would look like this
            say(f"{table.origin}: left out the answers to {listing(sorted(left))}.")
        order = None
        if "the positions" not in self.value_columns:
            order = common_order(self.request.options.positions, scheme.names)
        if order:
            self.sources["the positions"] = None
        else:
            rank = scheme.items.position if scheme.items else {}
            order = sorted(range(len(columns)), key=lambda j: rank.get(scheme.names[j], len(rank)))
        number = {columns[j]: k for k, j in enumerate(order)}
        scheme = replace(scheme, names=tuple(scheme.names[j] for j in order))
        return scheme, {spelling: number.get(name, -1) for spelling, name in column.items()}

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

    def _records(self, people: Respondents) -> Iterator[tuple[Chunk, Ints, Ints]]:
        """The rows that answer a chosen item, with the numbers of their respondents and items."""
        numeric = [self.answer, *self.value_columns.values()]
        wanted = list(dict.fromkeys([self.item, *numeric, *self.extra.values()]))
        numeric = [] if self.answer in self.extra.values() or len(numeric) > 1 else numeric
        for chunk in track(self.rows.chunks(wanted, numeric), "Reading"):
            person, item = people.number(chunk), self._items_of(chunk)
            yield chunk.keep(pl.Series(item >= 0)), person[item >= 0], item[item >= 0]

    def dataset(self) -> Dataset:
        people = Respondents(self.rows, list(dict.fromkeys(self.extra.values())))
        n_items, missing = len(self.scheme.names), self.request.declarations.missing
        vocabulary = Vocabulary(n_items)
        parts: dict[str, list[Any]] = defaultdict(list)
        for chunk, person, item in self._records(people):
            place = partial(self._place_in, chunk)
            tokens = vocabulary.read_records(item, chunk.frame.get_column(self.answer), place)
            parts["cell"].append(person.astype(np.int64) * n_items + item)
            parts["token"].append(tokens)
            for what, column in self.value_columns.items():
                parts[what].append(read_nonnegative(chunk, column, missing))
        assert people.ids is not None
        values = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
        self._sort(values)
        scheme, lookup = self.scheme.settled(vocabulary, self.rows.table.origin, self._place_of)
        values["item"] = (values["cell"] % n_items).astype(np.int32)
        values["person"] = (values.pop("cell") // n_items).astype(np.int32)
        values["ticked"] = lookup[values["item"], values.pop("token")]
        for what, source in self.sources.items():
            if source is not None and what not in self.value_columns:
                names = scheme.names
                reader = open_answer_values(source, what, self.request, self.rows, names, names)
                matrix = reader.take(people.ids, len(people.ids))
                reader.finish()
                values[what] = matrix[values["person"], values["item"]]
        extra = None
        if self.extra:
            first = pl.concat(people.first_rows)
            extra = pl.DataFrame([first[c].alias(name) for name, c in self.extra.items()])
        return scheme.dataset(_as_records(values, len(people.ids)), ids=people.ids, extra=extra)

    def _sort(self, values: dict[str, Any]) -> None:
        """Sort by respondent and item, and refuse a pair that comes twice."""
        if (values["cell"][1:] > values["cell"][:-1]).all():
            return
        order = np.argsort(values["cell"])
        for name in values:
            values[name] = values[name][order]
        cells = values["cell"]
        if len(repeated := np.flatnonzero(cells[1:] == cells[:-1])):
            raise self._repeated(*divmod(int(cells[repeated[0]]), len(self.scheme.names)))

    def _repeated(self, person: int, item: int) -> InputError:
        people = Respondents(self.rows, [])
        places = [
            (chunk.origin, chunk.rows[row])
            for chunk, persons, items in self._records(people)
            for row in np.flatnonzero((persons == person) & (items == item))[:2]
        ]
        assert people.ids is not None
        return InputError(
            f"{places[1][0]}, row {places[1][1]}: id {people.ids[person]!r} answers item "
            f"{self.scheme.names[item]!r} again, after row {places[0][1]}. Keep one of them, or "
            "give each occasion its own id."
        )

    def _place_in(self, chunk: Chunk, row: int, _: int) -> str:
        return chunk.place(row, self.answer)

    def _place_of(self, item: int, code: Code) -> str:
        def of_item(chunk: Chunk) -> Chunk:
            return chunk.keep(pl.Series(self._items_of(chunk) == item))

        return (
            f"{self.rows.place_of(self.answer, code, of_item)} (item {self.scheme.names[item]!r})"
        )


def _as_records(values: dict[str, Any], n_rows: int) -> Records:
    """From columns sorted by respondent and item. They are replaced in turn, to save memory."""

    def keep(rows: Any) -> None:
        for name in values:
            values[name] = values[name][rows]

    if not (answered := values["ticked"] != MISSING).all():
        keep(answered)
    if own_order := "the positions" in values:
        keep(presented_order(values["person"], values.pop("the positions")))
    answers = values["person"], values["item"], values["ticked"]
    return Records(n_rows, *answers, values.get("the times"), own_order)
