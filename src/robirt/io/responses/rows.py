"""What the rows of a table are: respondents with an id, or single answers in long format."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from robirt.data.codes import as_code, as_list
from robirt.data.tokens import distinct
from robirt.errors import InputError
from robirt.io.tables.header import HEAD_RECORDS
from robirt.io.tables.headings import ANSWER_WORDS, ID_WORDS, ITEM_WORDS, PERSON_WORDS
from robirt.io.tables.sources import without_empty_rows
from robirt.io.tables.table import Chunk, Table, as_text, word
from robirt.model.items import Code
from robirt.options import DataOptions

_SUMMARIES = ("total", "totals", "grandtotal", "sum", "mean", "average")

Filter = Callable[[Chunk], Chunk]


@dataclass(frozen=True)
class Rows:
    """``item`` and ``answer`` name the columns of long data, and are None for wide data."""

    table: Table
    id: str | None
    item: str | None = None
    answer: str | None = None

    @classmethod
    def of(
        cls,
        table: Table,
        options: DataOptions,
        item_names: Collection[str] = (),
        answer_words: Sequence[str] = ANSWER_WORDS,
    ) -> Self:
        if options.long is not None:
            if len(names := as_list(options.long)) != 3:
                raise InputError("--long names three columns: the id, the item and the response.")
            return cls(table, *(table.require(name, "--long") for name in names))
        id_ = table.require(options.id, "--id") if options.id else _id_column(table, item_names)
        item, answer = table.find_role(ITEM_WORDS), table.find_role(answer_words)
        if not item or not answer or any(map(table.find, item_names)):
            return cls(table, id_)
        if id_ is None or (id_ == table.index and not table.headings[0]):
            raise InputError(
                f"{table.origin} has one answer per row, in {item!r} and {answer!r}, but no id "
                "column. Name it with --id."
            )
        return cls(table, id_, item, answer)

    @property
    def id_is_named(self) -> bool:
        """False for row names and a plain pandas index, which may be mere row numbers."""
        return bool(self.id and self.table.headings[self.table.names.index(self.id)])

    def chunks(self, wanted: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Chunk]:
        """The wanted columns and the id. An empty row is a respondent only if nobody has an id."""
        table = self.table
        if not table.typed:
            names = dict.fromkeys([*wanted, self.id] if self.id else wanted)
            yield from table.read(list(names), numeric)
            return
        first = table.names[0]
        id_like = self.id or (first if _is_unique(table, first, least=8) else None)
        for chunk in table.read(table.names, numeric):
            yield _respondents_of(chunk, id_like) if id_like else chunk

    def place_of(self, column: str, code: Code, among: Filter = lambda chunk: chunk) -> str:
        """Where a column first holds a code. It reads the data again, to word an error."""
        for chunk in map(among, self.chunks([column, self.item] if self.item else [column])):
            values, index = distinct(chunk.frame.get_column(column))
            found = np.array([as_code(value) == code for value in values], bool)[index]
            if found.any():
                return chunk.place(int(found.argmax()), column)
        return f"{self.table.origin}, column {column!r}"

    def ids(self, chunk: Chunk) -> pl.Series | None:
        if self.id is None:
            return None
        ids = chunk.frame.get_column(self.id)
        return ids.str.strip_chars().replace("", None) if self.table.typed else ids


def _is_unique(table: Table, column: str, least: int = 1) -> bool:
    cells = [cell for cell in as_text(table.head.get_column(column).head(HEAD_RECORDS)) if cell]
    return len(set(cells)) == len(cells) >= least


def _respondents_of(chunk: Chunk, id_like: str) -> Chunk:
    chunk = without_empty_rows(chunk, id_like)
    last = chunk.frame.get_column(id_like).tail(1).to_list()
    if last and word(str(last[0])) in _SUMMARIES:
        place = chunk.place(chunk.frame.height - 1, id_like)
        raise InputError(f"{place}: {last[0]!r} looks like a summary row. Delete it.")
    return chunk


def _id_column(table: Table, item_names: Collection[str]) -> str | None:
    if table.index and table.headings[0]:
        return table.index
    if (named := table.find_role(ID_WORDS, aliases=True)) and named not in item_names:
        could_be_a_group = word(named) in PERSON_WORDS and not table.find_role(ITEM_WORDS)
        if not could_be_a_group or _is_unique(table, named):
            return named
    if table.index or not table.names:
        return table.index
    first = table.names[0]
    unnamed = not table.headings[0] or word(first) == "unnamed0"
    if first not in item_names and (unnamed or first.lower().endswith(("_id", " id", ".id"))):
        return first
    return None
