"""Any source of data as named columns that are read in chunks."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from robirt.arrays import Ints
from robirt.data.codes import USUAL_MISSING, folded, word
from robirt.errors import InputError, listing
from robirt.forks import require_polars_threads
from robirt.limits import MAX_COLUMNS
from robirt.model.items import Code


class Chunk(NamedTuple):
    """Consecutive rows, with their numbers as a spreadsheet shows them."""

    frame: pl.DataFrame
    rows: range | Ints
    origin: str

    @staticmethod
    def joined(chunks: Sequence["Chunk"], origin: str) -> "Chunk":
        frame = pl.concat([chunk.frame for chunk in chunks], how="vertical_relaxed")
        return Chunk(frame, np.concatenate([np.asarray(c.rows, int) for c in chunks]), origin)

    def place(self, row: int, column: str) -> str:
        return f"{self.origin}, row {self.rows[row]}, column {column[:80]!r}"

    def holding(self, column: str) -> "Chunk":
        """Itself: in wide data, one chunk holds every column of its respondents."""
        return self

    def keep(self, wanted: pl.Series) -> "Chunk":
        if wanted.all():
            return self
        rows = np.asarray(self.rows)[wanted.to_numpy()]
        return Chunk(self.frame.filter(wanted), rows, self.origin)

    def without(self, places: Collection[int]) -> "Chunk":
        if not places:
            return self
        return self.keep(pl.repeat(True, self.frame.height, eager=True).scatter([*places], False))


Cells = Callable[[str], Chunk]  # the rows being read, in a chunk that holds the named column
# Takes the columns wanted, and those among them that may be given as numbers if they all are.
Reader = Callable[[Sequence[str], Collection[str]], Iterator[Chunk]]


@dataclass
class Table:
    """``read`` yields at least one chunk. ``head`` holds the first rows, or all that are in memory.

    ``aliases`` are other names of a column, such as its question text. ``labels`` and ``levels``
    are the labels of its codes and its ordered categories, where the format stores them.
    ``successors`` are the columns that took the place of one in the file, and ``faults`` say why
    a column cannot be used.
    """

    origin: str
    headings: Sequence[str]
    read: Reader
    head: pl.DataFrame
    typed: bool = False  # made by people and spreadsheets, so it may have padding and empty rows
    is_small: bool = False  # a file that is quickly read once more
    index: str | None = None  # the column that holds a pandas index
    pandas_index: Any = None  # that index itself
    aliases: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, Mapping[Code, str]] = field(default_factory=dict)
    levels: Mapping[str, tuple[Code, ...]] = field(default_factory=dict)
    successors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    faults: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return unique_names(self.headings, self.origin)

    def whole(self) -> Chunk:
        return Chunk.joined(list(self.read(self.names, ())), self.origin)

    def labels_of(self, rows: range | Ints | None) -> Any:
        """The pandas index of some rows, numbered as in a chunk; None for any other source."""
        if self.pandas_index is None or rows is None:
            return None
        return self.pandas_index[np.asarray(rows, int) - 1]

    def check_usable(self, columns: Collection[str]) -> None:
        if faults := {fault: None for name, fault in self.faults.items() if name in columns}:
            raise InputError(" ".join(faults))

    def with_columns_replaced(
        self, successors: Mapping[str, Sequence[str]], make: Callable[[Chunk], list[pl.Series]]
    ) -> "Table":
        """Some columns give way to others, which ``make`` gives from them, in order."""
        made = list(dict.fromkeys(name for names in successors.values() for name in names))
        heading = {
            name: text
            for name, text in zip(self.names, self.headings, strict=True)
            if name not in successors
        }
        if taken := [name for name in made if name in heading]:
            raise InputError(
                f"{self.origin}: {listing(successors, 3)} would give the items {listing(taken)}, "
                "but other columns have those names. Rename them."
            )
        order = list(dict.fromkeys(new for n in self.names for new in successors.get(n, [n])))
        headings = [heading.get(name, name) for name in order]
        # The name of a column without a heading holds its number, which may have changed.
        old_name = dict(zip(unique_names(headings, self.origin), order, strict=True))

        def convert(chunk: Chunk, wanted: Sequence[str]) -> Chunk:
            columns = {column.name: column for column in chunk.frame}
            columns |= zip(made, make(chunk), strict=True)
            return chunk._replace(
                frame=pl.DataFrame([columns[old_name[n]].alias(n) for n in wanted])
            )

        def read(wanted: Sequence[str], numeric: Collection[str]) -> Iterator[Chunk]:
            kept = [old_name[name] for name in wanted if old_name[name] in heading]
            numbers = {old_name[name] for name in numeric}.intersection(kept)
            return (convert(chunk, wanted) for chunk in self.read([*kept, *successors], numbers))

        moved = {old: [new] for new, old in old_name.items() if old != new} | dict(successors)
        return replace(
            self,
            headings=headings,
            read=read,
            head=convert(next(self.read(self.names, ())), list(old_name)).frame,
            aliases={name: alias for name, alias in self.aliases.items() if name in old_name},
            successors={**moved, **self.successors},
            faults={new: f for old, f in self.faults.items() for new in moved.get(old, [old])},
        )

    def find(self, wanted: object) -> str | None:
        """The column of that name; letter case and padding count only if they must."""
        text = str(wanted).strip()
        for spelling, columns in zip((text, folded(text)) * 2, self._spellings, strict=True):
            if found := columns.get(spelling):
                if len(found) > 1:
                    numbers = listing(self.names.index(name) + 1 for name in found)
                    raise InputError(
                        f"{self.origin}: the header repeats {text!r}, in columns {numbers}. "
                        "Rename or delete all but one, or name the columns by their numbers."
                    )
                return found[0]
        return None

    def require(self, wanted: object, purpose: str) -> str:
        if (name := self.find(wanted)) is None:
            raise InputError(
                f"{self.origin} has no column {str(wanted)!r} for {purpose}. "
                f"Its columns are {listing(self.names, 20)}."
            )
        return name

    def find_role(self, words: Sequence[str], *, aliases: bool = False) -> str | None:
        """The column named by the first of ``words`` that names one, marks and spaces aside."""
        known = self._by_word
        if aliases:
            known = {word(alias): alias for alias in self.aliases.values()} | known
        found = next((known[word] for word in words if word in known), None)
        return self.find(found) if found else None

    @cached_property
    def _by_word(self) -> dict[str, str]:
        return {word(name): name for name in reversed(self.names)}

    @cached_property
    def _spellings(self) -> list[dict[str, list[str]]]:
        headed = [*zip(self.names, self.headings, strict=True)]
        headed += [(name, name) for name, heading in headed if name != heading]
        spellings: list[dict[str, list[str]]] = []
        for pairs in (headed, self.aliases.items()):
            for spell in (str.strip, folded):
                spellings.append({})
                for name, text in pairs:
                    if name not in (same := spellings[-1].setdefault(spell(text), [])):
                        same.append(name)
        return spellings


def check_width(n_columns: int, origin: object) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{origin} has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Put respondents in rows, or use long format (id, item, resp)."
        )


def unique_names(headings: Sequence[str], origin: str) -> list[str]:
    """Headings, with the column's number added to those that are blank or repeated."""
    check_width(len(headings), origin)
    used: Counter[str] = Counter()
    names, taken = [], set(headings)
    for number, heading in enumerate(headings, 1):
        name = heading
        if name == "*" or (name.startswith("^") and name.endswith("$")):  # patterns to Polars
            name = f"{name} (column {number})"
        while name in used or not name or (name != heading and name in taken):
            name = f"{name} (column {number})".strip()
        used[name] += 1
        names.append(name)
    return names


def frame_table(
    frame: pl.DataFrame, origin: str, first_row: int = 1, headings: Sequence[str] = ()
) -> Table:
    """A table of a frame in memory, by default under its own headings."""
    headings = [name.strip() for name in headings or frame.columns]
    names = unique_names(headings, origin)
    if names != frame.columns:
        frame = frame.rename(dict(zip(frame.columns, names, strict=True)))

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        yield Chunk(pick_columns(frame, wanted), range(first_row, first_row + frame.height), origin)

    return Table(origin, headings, read, frame)


def pick_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Columns by name, without the fixed cost of ``select``."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def as_text(column: pl.Series) -> pl.Series:
    """Cells without padding, blanks as empty strings, and whole numbers without a decimal."""
    require_polars_threads()
    text = column.fill_nan(None) if column.dtype.is_float() else column
    text = text.cast(pl.String).fill_null("")
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text.str.strip_chars()


def is_new(*columns: pl.Series) -> pl.Series:
    """Whether no earlier row has the same cells."""
    parts = pl.DataFrame([column.alias(str(k)) for k, column in enumerate(columns)])
    return parts.select(pl.struct(pl.all()).is_first_distinct()).to_series()


def contradicts(key: pl.Series, *columns: pl.Series) -> pl.Series:
    """Whether earlier rows have this key, and all with other cells. An exact copy does not."""
    return ~key.is_first_distinct() & is_new(key, *columns)


def without_empty_rows(chunk: Chunk, id_like: str) -> Chunk:
    """Drop the rows that are blank or a dash in ``id_like``, and that or NA elsewhere."""
    wanted = ~as_text(chunk.frame.get_column(id_like)).is_in(["", "-"])
    if not wanted.all():
        for column in chunk.frame:
            wanted |= ~as_text(column).str.to_lowercase().is_in(list(USUAL_MISSING))
    return chunk.keep(wanted)


@contextmanager
def intact(path: object, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except errors as error:
        raise InputError(
            f"{path} cannot be read as {kind} data: it is cut off or damaged. Export it again."
        ) from error
