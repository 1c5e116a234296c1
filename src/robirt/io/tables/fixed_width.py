"""Answers written as one string per respondent, as Winsteps, ConQuest and scanners have them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from robirt.data.codes import word
from robirt.drafting.doubts import LayoutError
from robirt.drafting.headings import ID_WORDS, ITEM_WORDS
from robirt.errors import InputError, log
from robirt.io.tables.header import HeaderHints
from robirt.io.tables.table import Chunk, Table, as_text

HEADING = "answer string"
_HEADINGS = ("answerstring", "responsestring", "responses", "answers", "string", "pattern")
_FEW_COLUMNS = 4  # among so few, a column called "response" may be such a string too
_SHORTEST = 5
_NO_ANSWER = set(" .-?*_")
_ANSWERS = re.compile(r"[0-9 .?*_xX-]+|[A-Ja-jxXtTyYnN0-9 .?*_-]+")


class FixedWidth(NamedTuple):
    """Where each line has its answers. Counted from the end, if the ids are not padded."""

    start: int
    stop: int | None
    skipped: int  # lines before the first respondent

    @classmethod
    def of(cls, lines: Sequence[str], hints: HeaderHints, origin: str) -> "FixedWidth | None":
        """None for a table whose cells are separated."""
        skipped = hints.rows[-1] if hints.rows else control_lines(lines)
        if hints.span:
            return cls(hints.span[0] - 1, hints.span[-1], skipped)
        lines = [line.rstrip() for line in lines[skipped:] if line.strip()]
        if not lines or hints.rows or hints.matches(lines[0].split()):
            return None
        lengths = {len(line.split()[-1]) for line in lines}
        width = max(map(len, lines))
        is_ragged = len(lengths) == 1 and any(len(line) < width for line in lines)
        lines = [line.rjust(width) if is_ragged else line.ljust(width) for line in lines]
        used = [set(place) != {" "} for place in zip(*lines, strict=True)]
        runs = groupby(range(width), used.__getitem__)
        fields = [slice((p := list(places))[0], p[-1] + 1) for is_used, places in runs if is_used]
        cells = [[line[field] for line in lines] for field in fields]
        strings = [k for k, field in enumerate(cells) if _are_strings(field)]
        if not strings:
            return None
        k = strings[-1]
        options = set("".join(cells[k]))
        if k == 0 < len(fields) - 1:  # an id, unless it is long and made of a few characters
            is_first = len(cells[0][0]) >= 2 * _SHORTEST and len(options - _NO_ANSWER) <= 5
            is_first &= not is_ragged and len(fields) <= 4 and not _first_answer(cells[0])
            return cls(fields[0].start, fields[0].stop, skipped) if is_first else None
        if len(fields) - k > 2:
            return None
        alike = [field for field in cells[1:] if set("".join(field)) <= options | _NO_ANSWER]
        if len(alike) > 3:  # answers with spaces between them, and then a date or a code
            return None
        if (first := _first_answer(cells[k])) or len(alike) > 1:
            span = f"{fields[k].start + first + 1}..{fields[k].stop}"
            raise LayoutError(
                f"{origin} holds fixed-width strings of answers, like {lines[0].strip()[:60]!r}, "
                "but it is unclear where the answers begin and end. Give their first and last "
                f"character with --answer-span, such as {span}.",
                answer_span=None if is_ragged or len(alike) > 1 else span,
            )
        start, stop = fields[k].start, fields[k].stop
        return cls(start - width, None, skipped) if is_ragged else cls(start, stop, skipped)

    def chunk(self, lines: Sequence[str], first_row: int, origin: str) -> Chunk:
        """The answers' string, and the id: all before it or, if it begins the line, after it."""
        rows = [k for k, line in enumerate(lines) if line.strip()]
        kept = [lines[k] if self.stop else lines[k].rstrip() for k in rows]
        place = slice(self.start) if self.start else slice(self.stop, None)
        cells = {
            "id": [" ".join(line[place].split()) for line in kept],
            HEADING: [line[self.start : self.stop].ljust(self.length) for line in kept],
        }
        frame = pl.DataFrame(cells, dict.fromkeys(cells, pl.String))
        chunk = Chunk(frame, first_row + np.array(rows, int), origin)
        for row, line in enumerate(kept):
            edge = line[self.start - 1 : self.start] if not self.stop else ""
            if edge.strip() or (not self.stop and len(line) < self.length):
                raise InputError(
                    f"{origin}, row {chunk.rows[row]}: the string does not have {self.length} "
                    "answers like those above it. Correct the row, or export the file again."
                )
        return chunk

    @property
    def length(self) -> int:
        return (self.stop or 0) - self.start


def _are_strings(cells: Sequence[str]) -> bool:
    """Whether these are answers without spaces between them, perhaps behind an id."""
    later = "".join(cell[len(cell) // 2 :] for cell in cells)
    joined = sum(len(max(cell.split() or [""], key=len)) >= _SHORTEST - 1 for cell in cells)
    return (
        max(map(len, cells)) >= _SHORTEST
        and 2 * joined > len(cells)
        and bool(_ANSWERS.fullmatch(later))
        and not re.fullmatch(r"\s*-?\d*\.\d+\s*", max(cells, key=lambda c: -c.count(".")))
    )


def control_lines(lines: Sequence[str]) -> int:
    """How many lines of a Winsteps control file come before its data."""
    ends = (k for k, line in enumerate(lines, 1) if re.match(r"(?i)END ?(NAMES|LABELS)", line))
    return next(ends, 0)


def _first_answer(cells: Sequence[str]) -> int:
    """Its place, behind any id or group that touches the answers and has characters of its own."""
    half = len(cells[0]) // 2
    options = set("".join(cell[half:] for cell in cells)) | _NO_ANSWER
    for place in reversed(range(half)):
        counts = Counter(cell[place] for cell in cells)
        if 5 * sum(n for mark, n in counts.items() if mark not in options) > max(len(cells), 5):
            return place + 1
    return 0


def with_strings_spread(table: Table, hints: HeaderHints) -> Table:
    """A column of such strings becomes a column per item."""
    is_narrow = len(table.names) <= _FEW_COLUMNS
    column = table.find_role([*_HEADINGS, *("resp", "response") * is_narrow])
    if column is None and len(table.names) == 2 and word(table.names[0]) in ID_WORDS:
        column = table.names[1]
    if column is None or table.find_role(ITEM_WORDS) or table.head[column].dtype != pl.String:
        return table
    cells = [cell for cell in table.head[column].head(200).drop_nulls() if cell.strip()]
    if not cells or not (column == HEADING or _are_strings(cells)):
        return table
    length = len(cells[0]) if column == HEADING else max(len(cell.rstrip()) for cell in cells)
    if hints.items and abs(len(hints.items) - length) > len(hints.items) - 2:
        return table  # it is one of few items
    names = hints.item_names(length)
    hints.check_items(names, table.origin)
    log.info(
        f"{table.origin}: read {length:,} answers from each string, one per character, as "
        f"{names[0]} to {names[-1]}."
    )

    def spread(chunk: Chunk) -> list[pl.Series]:
        strings = chunk.frame[column].fill_null("").str.strip_chars_end()
        sizes = strings.str.len_chars()
        # A CSV cell loses leading blanks, so a short one could be shifted. A line cannot.
        odd = (sizes > length) if column == HEADING else (sizes != length) & (sizes > 0)
        for row in odd.arg_true().head(1):
            raise InputError(
                f"{chunk.place(row, column)}: the string has {sizes[row]} answers, but others have "
                f"{length}; {odd.sum():,} row(s) differ so. Write a full stop for each answer that "
                "is left out."
            )
        return [as_text(strings.str.slice(k, 1)).replace(["*", "_"], "") for k in range(length)]

    return table.with_columns_replaced({column: names}, spread)
