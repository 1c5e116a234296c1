"""Delimited text. Polars parses regular chunks; the csv module takes those that are not."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import polars as pl

from robirt.errors import InputError, listing, log
from robirt.io.tables.fixed_width import HEADING, FixedWidth, control_lines
from robirt.io.tables.formulas import has_guards, unguarded, unguarded_cell
from robirt.io.tables.header import HEAD_RECORDS, HeaderHints, find_header
from robirt.io.tables.margins import is_note
from robirt.io.tables.table import Chunk, Table, check_width, pick_columns, unique_names
from robirt.limits import MAX_CELL_LENGTH

CHUNK_CHARACTERS = 1 << 23
_LONGEST_RECORD = 1 << 24
_ENCODING_SAMPLE = 1 << 20
_SEPARATOR_SAMPLE = 1 << 14
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "gb18030", "cp949"),
]
_SMALL_BYTES = 1 << 20
_HEAD_CELLS = 1 << 18
_NEWLINE, _QUOTE = ord("\n"), ord('"')


@dataclass
class TextFile:
    """A file with its encoding and separator. ``content`` holds a pipe, which reads only once."""

    path: Path
    content: bytes | None = None
    encoding: str = "utf-8"
    separator: str = ","
    names_separator: bool = False  # it starts with Excel's line "sep=;"

    @classmethod
    def open(cls, path: Path, encoding: str | None = None) -> Self:
        file = cls(path, None if path.is_file() else path.read_bytes())
        file.encoding = encoding or file._detect_encoding()
        with file.text() as text:
            sample = text.read(_SEPARATOR_SAMPLE)
            sample += text.readline(_SEPARATOR_SAMPLE)
        if sample.count("\0") > 1 + len(sample) / 1000:
            raise file._not_text()
        if named := re.match(r'"?sep=([ -~\t])', sample, re.IGNORECASE):
            file.separator, file.names_separator = named[1], True
        else:
            file.separator = _sniff_separator(sample)
        return file

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self._bytes() as raw:
            try:
                text = io.TextIOWrapper(raw, self.encoding)
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
            except (UnicodeError, LookupError) as error:
                if isinstance(error, KeyError | IndexError):
                    raise
                raise InputError(
                    f"{self.path} cannot be read as {self.encoding} text. If it is complete, name "
                    "its encoding with --encoding, or save it as CSV UTF-8."
                ) from None

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rb") if self.content is None else io.BytesIO(self.content) as f:
                yield f  # type: ignore[misc]
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{self.path} is cut off or damaged. Export it again.") from None

    def _detect_encoding(self) -> str:
        with self._bytes() as raw:
            sample = raw.read(_ENCODING_SAMPLE)
        if sample.isascii() and b"\0" not in sample[:4]:  # nothing to detect, and it takes 0.2 s
            return "utf-8"
        import chardet

        if b"\0" not in sample:  # among thousands of digits, two accents would count for nothing
            sample = b"".join(
                w + b" " for w in re.findall(rb"[0-:<-\xff]+", sample) if not w.isascii()
            )
        found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))
        if (encoding := found["encoding"]) is None:
            raise self._not_text()
        if not encoding.lower().startswith("utf"):
            log.info(f"{self.path}: read as {encoding}; --encoding names another.")
        return encoding

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.path} is not CSV, Excel, Parquet, SPSS or Stata data in a known encoding. "
            "Name the encoding with --encoding, or save it as CSV UTF-8."
        )

    def records(self, most: int | None = None) -> list[list[str]]:
        with self.text() as text:
            records = list(islice(self._parse(self._lines(text), 1), most))
        return [[], *records[1:]] if self.names_separator else records

    def table(self, hints: HeaderHints) -> Table:
        origin = str(self.path)
        if hints.items is not None and (layout := self._fixed_width(hints)):
            return self._fixed_width_table(layout)
        widest = max(self.records(5), key=len, default=[""])
        hints.check_items(widest, origin)
        n_records = max(min(HEAD_RECORDS, _HEAD_CELLS // max(len(widest), 1)), 10)
        records = self.records(n_records + (hints.rows[-1] if hints.rows else 0))
        header = find_header(records, hints, origin)
        names = unique_names(header.headings, origin)
        named = max(j for j, heading in enumerate(header.headings, 1) if heading)

        def read(wanted: Sequence[str], numeric: Collection[str]) -> Iterator[Chunk]:
            row, types = header.n_records + 1, [pl.Int8, pl.Float64] if numeric else []
            for text in self._pieces(header.n_records):
                frame = self._parse_regular(text, names, numeric, types)
                if frame is None:
                    records = list(self._parse(io.StringIO(text), row))
                    chunk, row = self._chunk(records, names, named, row), row + len(records)
                else:
                    frame = unguarded(frame) if has_guards(text) else frame
                    chunk = Chunk(frame, range(row, row + frame.height), origin)
                    row += frame.height
                yield chunk._replace(frame=pick_columns(chunk.frame, wanted))

        head = self._chunk(records[header.n_records :], names, named, header.n_records + 1)
        is_small = self.content is not None or self.path.stat().st_size < _SMALL_BYTES
        return Table(
            origin, header.headings, read, head.frame, True, is_small, aliases=header.aliases
        )

    def _fixed_width(self, hints: HeaderHints) -> FixedWidth | None:
        """A lone separator in each line may stand in a name, or between it and the answers."""
        with self.text() as text:
            lines = list(islice(self._lines(text), HEAD_RECORDS))
        if not hints.span and self.separator != " ":
            data = [line for line in lines[control_lines(lines) :] if self._spaced(line).strip()]
            are_cells = any(line.count(self.separator) > 1 or '"' in line for line in data)
            if are_cells or len({len(self._spaced(line).split()[-1]) for line in data}) != 1:
                return None
        return FixedWidth.of(list(map(self._spaced, lines)), hints, str(self.path))

    def _spaced(self, line: str) -> str:
        return line.rstrip("\n\x1a").replace(self.separator, " ")

    def _fixed_width_table(self, layout: FixedWidth) -> Table:
        origin = str(self.path)

        def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
            with self.text() as text:
                lines = map(self._spaced, islice(self._lines(text), layout.skipped, None))
                row, step = layout.skipped + 1, max(CHUNK_CHARACTERS // layout.length, 1)
                while (piece := list(islice(lines, step))) or row == layout.skipped + 1:
                    chunk = layout.chunk(piece, row, origin)
                    yield chunk._replace(frame=pick_columns(chunk.frame, wanted))
                    row += max(len(piece), 1)

        head = next(read(["id", HEADING], ())).frame
        names = ["id", HEADING] if (head["id"] != "").any() else [HEADING]
        if not (head[HEADING].str.strip_chars() != "").any():
            raise InputError(f"{origin} has no answers at the characters of --answer-span.")
        return Table(origin, names, read, head[names], typed=True)

    def _lines(self, text: IO[str]) -> Iterator[str]:
        while line := text.readline(_LONGEST_RECORD):
            if len(line) == _LONGEST_RECORD:
                raise InputError(
                    f"{self.path} has a line of more than {_LONGEST_RECORD:,} characters, which is "
                    "the limit. Check that it is a table with one respondent per line."
                )
            yield line

    def _pieces(self, skipped: int) -> Iterator[str]:
        """The text after ``skipped`` records, in pieces that end with a record; at least one."""
        with self.text() as text:
            lines = self._lines(text)
            list(islice(self._parse(lines, 1), skipped))
            piece = text.read(CHUNK_CHARACTERS)
            while True:
                parts = [piece, next(lines, "")]
                open_quote, length = sum(part.count('"') for part in parts if '"' in part) % 2, 0
                while open_quote and parts[-1] and length <= MAX_CELL_LENGTH:
                    parts.append(next(lines, ""))
                    open_quote ^= parts[-1].count('"') % 2
                    length += len(parts[-1])
                piece = text.read(CHUNK_CHARACTERS)
                if not piece:
                    last = "".join(parts).rstrip("\n\x1a")
                    yield last and last + "\n"
                    return
                yield "".join(parts)

    def _parse(self, lines: Iterable[str], first_row: int) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.strip(" \n") + "\n" for line in lines)
        else:
            padding = re.compile(rf'" +(?={re.escape(self.separator)}|$)')
            lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
        row = first_row
        try:
            for record in csv.reader(
                lines, delimiter=self.separator, skipinitialspace=True, strict=True
            ):
                check_width(len(record), self.path)
                yield [unguarded_cell(c) for c in record] if "'" in "".join(record) else record
                row += 1
        except csv.Error as error:
            problem = (
                f"a cell is longer than {MAX_CELL_LENGTH:,} characters, which is the limit, or a "
                if "limit" in str(error)
                else "the file is cut off, or a "
            )
            raise InputError(
                f"{self.path}, row {row}: {problem}quotation mark is not closed where the cell "
                "ends. Correct the row, or export the file again."
            ) from None

    def _chunk(self, records: list[list[str]], names: list[str], named: int, row: int) -> Chunk:
        """Records as a chunk. Blank lines and separators after the last named column pass."""
        width, kept, rows, ragged = len(names), [], [], {}
        end = len(records)  # of the respondents; the rows below have one remark each
        while end and sum(map(bool, last := records[end - 1])) < 2 + (len(last) == 2 < width):
            if any(last) and not is_note(last[0], [r[0] for r in records[: end - 1][:50] if r[1:]]):
                break
            end -= 1
        for number, record in enumerate(records, row):
            record = record or [""]  # in a file of one column, this is a blank answer
            if len(record) != width:
                if not any(cell.strip() for cell in record):
                    continue
                is_short = len(record) < named and number - row < end
                if is_short or any(cell.strip() for cell in record[width:]):
                    ragged[number] = record
                record = [*record, *[""] * width][:width]
            kept.append(record)
            rows.append(number)
        for number, record in islice(ragged.items(), 1):
            others = f" The rows {listing(list(ragged)[1:])} differ too." if len(ragged) > 1 else ""
            raise InputError(
                f"{self.path}, row {number}: {len(record)} cell(s), starting {record[0][:40]!r}, "
                f"but the header has {width}.{others} Give each row one cell "
                "per column, or delete it. If the file is cut off, export it again."
            )
        columns = list(zip(*kept, strict=True)) or [()] * width
        frame = pl.DataFrame(
            [pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)]
        )
        return Chunk(frame, np.array(rows, int), str(self.path))

    def _parse_regular(
        self, text: str, names: list[str], numeric: Collection[str], types: list[Any]
    ) -> pl.DataFrame | None:
        """None if the text is irregular. Number ``types`` that fail are dropped from the list."""
        data = text.encode()
        if self.separator == " " or not _is_regular(data, ord(self.separator), len(names)):
            return None
        while True:
            number = types[0] if types else pl.String
            with suppress(pl.exceptions.PolarsError):
                return pl.read_csv(
                    data,
                    has_header=False,
                    separator=self.separator,
                    schema={name: number if name in numeric else pl.String for name in names},
                    null_values=dict.fromkeys(numeric, "NA") if types else None,
                )
            if not types:
                return None
            del types[0]


def _sniff_separator(sample: str) -> str:
    marks = [mark for mark in ",;\t|" if mark in sample] or [" "]
    if len(marks) == 1:
        return marks[0]
    import clevercsv  # slow to import, and most files leave no choice

    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=marks)
    return (dialect and dialect.delimiter) or marks[0]


def _is_regular(data: bytes, separator: int, width: int) -> bool:
    """Whether each record has ``width`` well-quoted cells. Polars would pad a short one."""
    if width < 2 or not data.endswith(b"\n") or data.startswith(b"\xef\xbb\xbf"):
        return False
    characters = np.frombuffer(data, np.uint8)
    ends, separators = characters == _NEWLINE, characters == separator
    if b'"' in data:
        quotes = characters == _QUOTE
        places = np.flatnonzero(quotes)
        neighbours = np.concatenate([places[::2] - 1, places[1::2] + 1])
        if len(places) % 2 or not (ends | separators | quotes)[neighbours].all():
            return False
        outside = ~np.logical_xor.accumulate(quotes)
        ends &= outside
        separators &= outside
    starts = np.concatenate([[0], np.flatnonzero(ends) + 1])
    lengths = np.diff(starts)
    if lengths.max() > MAX_CELL_LENGTH:
        return False
    counter = np.uint8 if lengths.max() < 256 else np.int32  # bytes add up much faster
    counts = np.add.reduceat(separators.view(np.uint8), starts[:-1], dtype=counter)
    return bool((counts == width - 1).all())
