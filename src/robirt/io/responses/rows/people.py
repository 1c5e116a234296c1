"""A second file with a row per respondent, whose columns serve as if the responses had them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from robirt.data.codes import as_list, word
from robirt.drafting.headings import ID_WORDS
from robirt.errors import InputError, warn
from robirt.io.responses.evidence.weights import WeightReader
from robirt.io.responses.rows.ids import id_keys, places_in
from robirt.io.responses.rows.layout import Rows
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.sources import open_table
from robirt.io.tables.table import Chunk, Table
from robirt.options import DataOptions


def open_people(options: DataOptions, known: Sequence[str]) -> Table:
    """``known`` are headings to expect."""
    words = {*map(word, [*known, *as_list(options.id)]), *ID_WORDS}
    return open_table(options.people, HeaderHints(words), "the people")


def with_people(rows: Rows, options: DataOptions, extra: Sequence[str]) -> Rows:
    """``rows``, with those of ``extra`` and the weights that only ``--people`` has."""
    if options.people is None:
        return rows
    table, wanted = rows.table, [*extra, *filter(None, [options.weights])]
    people = open_people(options, wanted)
    lacking = [name for name in wanted if not table.find(name)]
    columns = list(dict.fromkeys(people.require(name, "the options") for name in lacking))
    if not columns:
        return rows
    join = _Join(rows, people, columns)
    if options.weights in lacking:  # so that a bad weight is reported where it stands
        WeightReader(people.require(options.weights, "--weights"))(join.people, None)
    blank = join.people.frame[columns].clear(table.head.height)
    joined = replace(
        table,
        headings=[*table.headings, *columns],
        read=join.read,
        head=table.head.hstack(blank),
        labels={**table.labels, **{c: people.labels[c] for c in columns if c in people.labels}},
    )
    return replace(rows, table=joined)


class _Join:
    """Matches by id or, where the responses have none, row by row."""

    def __init__(self, responses: Rows, people: Table, columns: list[str]) -> None:
        self.responses, self.columns, self._has_warned = responses, columns, False
        named = people.find(responses.id) if responses.id and responses.id_is_named else None
        more = tuple(people.require(name, "the ids") for name in responses.more_ids)
        own = Rows(people, named or Rows.of(people, DataOptions()).id, more_ids=more)
        kept = list(dict.fromkeys([*columns, *own.key_columns]))
        chunks = [chunk._replace(frame=chunk.frame[kept]) for chunk in own.chunks(columns)]
        self.people, self.ids = Chunk.joined(chunks, people.origin), None
        both_indexed = bool(people.index and responses.table.index)
        if responses.id and (responses.id_is_named or (own.id and both_indexed)):
            id_column = own.id or people.require(responses.id, "the ids")
            self.people = self.people.keep(id_keys(self.people.frame[id_column]) != "")
            own_ids = replace(own, id=id_column).ids(self.people)
            assert own_ids is not None
            self.ids = id_keys(own_ids)
            for row in (~self.ids.is_first_distinct()).arg_true().head(1):
                raise InputError(
                    f"{self.people.place(row, id_column)}: the id {self.ids[row]!r} comes twice. "
                    "Keep one row per respondent."
                )

    def read(self, wanted: Sequence[str], numeric: Collection[str]) -> Iterator[Chunk]:
        responses, frame = self.responses, self.people.frame
        own = [name for name in wanted if name not in self.columns]
        if len(own) == len(wanted):
            yield from responses.table.read(own, numeric)
            return
        added = frame[[name for name in wanted if name in self.columns]]
        added = pl.concat([added, added.clear(1)])  # the place -1 is blank
        n_rows, unmatched = 0, list[str]()
        for chunk in responses.chunks(own or responses.table.names[:1], numeric):
            if self.ids is not None and (ids := responses.ids(chunk)) is not None:
                ids = id_keys(ids)
                places = places_in(self.ids, ids)
                unmatched += ids.filter(places < 0).to_list()
            else:
                places = np.arange(n_rows, n_rows + chunk.frame.height)
                places[places >= frame.height] = -1
            n_rows += len(places)
            cells = added[places]
            yield chunk._replace(frame=chunk.frame.hstack(cells)[list(wanted)])
        self._review(n_rows, unmatched)

    def _review(self, n_rows: int, unmatched: list[str]) -> None:
        origin, height = self.people.origin, self.people.frame.height
        if self.ids is None and n_rows != height:
            raise InputError(
                f"{origin} has {height:,} rows and the responses {n_rows:,}. Give one row per "
                "respondent in the same order, or give both an id column."
            )
        if unmatched and len(unmatched) == n_rows:
            raise InputError(f"{origin} has none of the respondents' ids. Use the same ids.")
        if unmatched and not self._has_warned:
            self._has_warned = True
            warn(
                f"{origin} has no row for {len(set(unmatched)):,} respondent(s), such as "
                f"{unmatched[0]!r}. Their columns count as blank."
            )
