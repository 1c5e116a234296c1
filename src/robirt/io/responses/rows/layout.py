"""What the rows of a table are: respondents with an id, or single answers in long format."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from robirt.data.codes import as_code, as_list, word
from robirt.data.tokens import distinct
from robirt.drafting.doubts import LayoutError
from robirt.drafting.headings import (
    ANSWER_WORDS,
    ID_WORDS,
    ITEM_WORDS,
    OCCASION_WORDS,
    PERSON_WORDS,
)
from robirt.drafting.layout import is_first_id
from robirt.errors import InputError, log
from robirt.forks import require_polars_threads
from robirt.io.tables.header import HEAD_RECORDS
from robirt.io.tables.margins import SUMMARIES, key_rows, margin_rows
from robirt.io.tables.table import Chunk, Table, as_text, without_empty_rows
from robirt.model.items import Code
from robirt.options import DataOptions

_SUMMARY_IDS = [
    spell(text) for text in SUMMARIES for spell in (str.capitalize, str.title, str.upper)
]
_JOINT = "/"  # between the parts of an id

Filter = Callable[[Chunk], Chunk]


@dataclass(frozen=True)
class Rows:
    """``item`` and ``answer`` name the columns of long data, and are None for wide data.

    ``more_ids`` are further parts of the id. ``implied`` are options that the file itself gives.
    """

    table: Table
    id: str | None
    item: str | None = None
    answer: str | None = None
    more_ids: tuple[str, ...] = ()
    occasion: str | None = None
    implied: Mapping[str, Any] = field(default_factory=dict)
    _noted: set[str] = field(default_factory=set, repr=False)

    @classmethod
    def of(
        cls,
        table: Table,
        options: DataOptions,
        item_names: Collection[str] = (),
        answer_words: Sequence[str] = ANSWER_WORDS,
    ) -> Self:
        ids = named_columns(table, options.id, "--id")
        item, answer = table.find_role(ITEM_WORDS), table.find_role(answer_words)
        if options.long is not None:
            if len(names := as_list(options.long)) != 3:
                raise InputError("--long names three columns: the id, the item and the response.")
            first, item, answer = named_columns(table, names, "--long")
            ids = [first, *(name for name in ids if name != first)]
        elif not item or not answer or any(map(table.find, item_names)):
            item = answer = None
        id_ = ids[0] if ids else _id_column(table, item_names)
        occasion = table.require(options.occasion, "--occasion") if options.occasion else None
        if (item or occasion) and (id_ is None or (id_ == table.index and not table.headings[0])):
            layout = f"one answer per row, in {item!r} and {answer!r}" if item else "occasions"
            others = (n for n in table.headings if n and n not in (item, answer, occasion))
            raise LayoutError(
                f"{table.origin} has {layout}, but no id column. Name it with --id.",
                id=next(others, None) if item else None,
            )
        if occasion and occasion in (id_, item, answer):
            raise InputError(f"{table.origin}: {occasion!r} cannot also be the occasion.")
        more = tuple(name for name in ids[1:] if name != occasion)
        return cls(table, id_, item, answer, more, occasion)

    @property
    def id_is_named(self) -> bool:
        """False for row names and a plain pandas index, which may be mere row numbers."""
        return bool(self.id and self.table.headings[self.table.names.index(self.id)])

    @property
    def key_columns(self) -> list[str]:
        """All that tell one respondent's occasion from another."""
        return [*filter(None, [self.id, *self.more_ids, self.occasion])]

    def carried(self, names: Sequence[str]) -> dict[str, str]:
        """The column of each name that an option asks for, and the occasion."""
        columns = {name: self.table.require(name, "the options") for name in names}
        if self.occasion and self.occasion not in columns.values():
            columns[self.occasion] = self.occasion
        return columns

    @cached_property
    def answer_keys(self) -> list[dict[str, Code]]:
        """The right option by column, from each row that is labelled as the key."""
        if self.item:
            return []
        head = self.table.head
        if self.table.is_small and head.height > HEAD_RECORDS / 2:  # there may be more
            head = self.table.whole().frame
        return list(key_rows(head, self.id).values())

    def chunks(self, wanted: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Chunk]:
        """The wanted columns and the id. An empty row is a respondent only if nobody has an id."""
        table = self.table
        table.check_usable([*numeric, *self.key_columns])
        if not table.typed and not self._is_labelled:
            yield from table.read(list(dict.fromkeys([*wanted, *self.key_columns])), numeric)
            return
        first = table.names[0]
        id_like = self.id or (first if _is_unique(table, first, least=8) else None)
        origin = None
        for chunk in table.read(table.names, numeric):
            if id_like and table.typed:
                chunk = without_empty_rows(chunk, id_like)
            yield self._respondents_of(chunk, is_start=chunk.origin != origin)
            origin = chunk.origin

    @cached_property
    def _is_labelled(self) -> bool:
        """Whether a frame, read from an export or summed up, has a key or totals among its rows."""
        head = self.table.head
        return head.height > 1 and bool(self.answer_keys or self._has_summary_ids(head).any())

    def _has_summary_ids(self, frame: pl.DataFrame) -> pl.Series:
        column = frame.get_column(self.id or self.table.names[0])
        if column.dtype != pl.String:
            return pl.Series([False])
        require_polars_threads()
        if self.id is None:  # it may be a column of surnames
            return column.is_in([text for text in _SUMMARY_IDS if " " in text])
        return column.is_in(_SUMMARY_IDS)

    def _respondents_of(self, chunk: Chunk, is_start: bool) -> Chunk:
        frame = chunk.frame
        others = margin_rows(frame, is_start)
        if self.item:  # a closing answer may have any item and figures
            others = {row: text for row, text in others.items() if not frame[self.item][row]}
        if self.id and self.id_is_named and word(self.id) not in PERSON_WORDS:
            others |= {row: frame[self.id][row] for row in self._has_summary_ids(frame).arg_true()}
        reasons = {row: f"{text[:40]!r} is a summary or a note" for row, text in others.items()}
        for row in () if self.item else key_rows(frame, self.id):
            if not self.answer_keys:
                raise InputError(
                    f"{chunk.origin}, row {chunk.rows[row]} looks like the answer key. In a large "
                    "file, put it right under the header, or delete it and give --key."
                )
            reasons[row] = "it is the answer key"
        for row, reason in sorted(reasons.items())[:8]:
            note = f"{chunk.origin}, row {chunk.rows[row]} is no respondent: {reason}."
            if note not in self._noted:
                self._noted.add(note)
                log.info(note)
        return chunk.without(reasons)

    def place_of(self, column: str, code: Code, among: Filter = lambda chunk: chunk) -> str:
        """Where a column first holds a code. It reads the data again, to word an error."""
        for chunk in map(among, self.chunks([column, self.item] if self.item else [column])):
            values, index = distinct(chunk.frame.get_column(column))
            found = np.array([as_code(value) == code for value in values], bool)[index]
            if found.any():
                return chunk.place(int(found.argmax()), column)
        return f"{self.table.origin}, column {column!r}"

    def ids(self, chunk: Chunk) -> pl.Series | None:
        """Each row's respondent."""
        return self._joined(chunk, [self.id, *self.more_ids]) if self.id else None

    def keys(self, chunk: Chunk) -> pl.Series | None:
        """Each row's respondent and occasion."""
        return self._joined(chunk, self.key_columns) if self.id else None

    def _joined(self, chunk: Chunk, columns: Sequence[str]) -> pl.Series:
        if len(columns) > 1:
            parts = pl.DataFrame([as_text(chunk.frame.get_column(name)) for name in columns])
            joined = pl.concat_str(pl.all().str.strip_suffix(".0"), separator=_JOINT)
            return parts.select(pl.when(pl.first() != "").then(joined)).to_series()
        ids = chunk.frame.get_column(columns[0])
        return ids.str.strip_chars().replace("", None) if self.table.typed else ids


def named_columns(table: Table, option: Any, purpose: str) -> list[str]:
    """The columns of a list such as ``school,pupil``. One name may itself hold a comma."""
    if isinstance(option, str) and (column := table.find(option)):
        return [column]
    names = as_list(option)
    if absent := [str(name) for name in names if not table.find(name)]:
        table.require(", ".join(absent), purpose)
    return [table.require(name, purpose) for name in names]


def _is_unique(table: Table, column: str, least: int = 1) -> bool:
    cells = [cell for cell in as_text(table.head.get_column(column).head(HEAD_RECORDS)) if cell]
    return len(set(cells)) == len(cells) >= least


def _id_column(table: Table, item_names: Collection[str]) -> str | None:
    if table.index and table.headings[0]:
        return table.index
    if (named := table.find_role(ID_WORDS, aliases=True)) and named not in item_names:
        repeats = table.find_role(ITEM_WORDS) or table.find_role(OCCASION_WORDS)
        if word(named) not in PERSON_WORDS or repeats or _is_unique(table, named):
            return named  # otherwise it could be a group
    if table.index or not table.names or (first := table.names[0]) in item_names:
        return table.index
    return first if is_first_id(table.headings[0], lambda: _is_unique(table, first, 8)) else None
