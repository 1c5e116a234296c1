"""What the rows of a table are: respondents with an id, or single answers in long format."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from robirt.errors import InputError
from robirt.io.sources import without_empty_rows
from robirt.io.table import Chunk, Table, as_text, word
from robirt.items import Code
from robirt.options import DataOptions
from robirt.responses.codes import as_code, as_list
from robirt.responses.tokens import distinct

_PEOPLE = (
    *("respondent", "record", "participant", "person", "subject", "candidate", "examinee"),
    *("student", "patient", "case", "user"),
)
ID_WORDS = ("id", "responseid", *(f"{who}id" for who in _PEOPLE), "pid", *_PEOPLE)
ITEM_WORDS = ("item", "itemid", "itemname", "question", "questionid", "variable")
ANSWER_WORDS = ("resp", "response", "answer", "value", "score")
TIME_WORDS = ("rt", "responsetime", "seconds")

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
        if not item or not answer or item in item_names:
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
        first = [cell for cell in as_text(table.head.to_series(0).head(200)) if cell]
        identified = self.id or (len(set(first)) == len(first) > 7 and table.names[0])
        for chunk in table.read(table.names, numeric):
            yield without_empty_rows(chunk, identified) if identified else chunk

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


def _id_column(table: Table, item_names: Collection[str]) -> str | None:
    if table.index and table.headings[0]:
        return table.index
    if (named := table.find_role(ID_WORDS, aliases=True)) and named not in item_names:
        cells = as_text(table.head.get_column(named).head(200))
        if word(named).endswith("id") or table.find_role(ITEM_WORDS) or cells.is_unique().all():
            return named
    if table.index or not table.names:
        return table.index
    first = table.names[0]
    unnamed = not table.headings[0] or word(first) == "unnamed0"
    if first not in item_names and (unnamed or first.lower().endswith(("_id", " id", ".id"))):
        return first
    return None
