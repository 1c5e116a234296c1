"""Find the header among the first records of a text file or worksheet."""

import re
from collections.abc import Collection, Sequence
from statistics import median_low
from typing import NamedTuple

from robirt.data.codes import USUAL_MISSING, as_number, folded
from robirt.errors import InputError, listing, log
from robirt.io.tables.table import unique_names, word

HEAD_RECORDS = 200
Records = Sequence[Sequence[str]]

_NUMBER_OR_DATE = re.compile(r"[+-]?\d[\d\s.,:/+-]*([ap]m|t[\d:.+-]+z?)?( ?gmt.*| utc)?")


class HeaderHints(NamedTuple):
    """What the caller expects to find: ``words`` of column names, and folded ``answers``."""

    words: Collection[str] = frozenset()
    answers: Collection[str] = frozenset()
    example: str = "id,q1,q2,q3"  # a header to suggest
    plain: bool = False  # the header is a single row

    def matches(self, record: Sequence[str]) -> int:
        return len({w for cell in set(record) if (w := word(cell)) and w in self.words})


class Header(NamedTuple):
    headings: list[str]
    aliases: dict[str, str]
    n_records: int  # that come before the data


def find_header(records: Records, hints: HeaderHints, origin: str) -> Header:
    """Skip titles, and merge the rows of a header that has several."""
    numbers = [i for i, record in enumerate(records) if any(cell.strip() for cell in record)]
    rows = [[cell.strip() for cell in records[i]] for i in numbers]
    if not rows:
        raise InputError(f"{origin} is empty. It needs a header such as {hints.example}, and rows.")
    first = _first_wide_row(rows)
    last = _last_header_row(rows, first, hints)
    matches = [hints.matches(row) for row in rows]
    if max(matches) >= max(2, max(matches[first : last + 1]) + 1):
        first = matches.index(max(matches))
        last = _last_header_row(rows, first, hints)
    top, body = rows[first], rows[last + 1 :]
    if 2 * matches[first] <= _filled(top) and _is_data(top, body, hints):
        raise InputError(
            f"{origin} has no header: row {numbers[first] + 1} holds {listing(top, 6)}. "
            f"Add a first row that names the columns, such as {hints.example}."
        )
    second = rows[first + 1] if last > first else []
    headings, aliases = _merge(top, second)
    one_longer = top[0] and all(len(row) == len(top) + 1 and row[-1] for row in body[:5])
    if one_longer and len({row[0] for row in body}) == len(body) > 1:
        headings, aliases = ["", *headings], ["", *aliases]  # R gives row names no heading
    if numbers[last]:
        log.info(f"{origin}: the header ends in row {numbers[last] + 1}.")
    named = zip(unique_names(headings, origin), aliases, strict=True)
    return Header(headings, {name: alias for name, alias in named if alias}, numbers[last] + 1)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _first_wide_row(rows: Records) -> int:
    """Titles and notes fill few cells. So may the upper row of a header with merged cells."""
    widest = max(map(_filled, rows))
    wide = [i for i, row in enumerate(rows) if 2 * _filled(row) > widest]
    usual = median_low(_filled(rows[i]) for i in wide)
    first = next(
        (i for i in wide if len(rows[i]) >= usual - 1 and not rows[i][0].startswith("# ")), wide[0]
    )
    above, row = rows[first - 1], rows[first]
    unnamed = next(j for j, cell in enumerate(row) if cell)
    covered = len(above) >= unnamed and all(above[:unnamed]) and _filled(above) > unnamed
    return first - 1 if first and unnamed and covered and len(above) == len(row) else first


def _last_header_row(rows: Records, first: int, hints: HeaderHints) -> int:
    if hints.plain:
        return first
    for i, row in enumerate(rows[first + 1 : first + 3], first + 1):
        if 2 * sum(cell.startswith('{"ImportId"') for cell in row) > _filled(row):
            return i
    below = rows[first + 1 :]
    return first + bool(below[1:] and _describes_columns(rows[first], below[0], below[1:], hints))


def _describes_columns(
    top: Sequence[str], row: Sequence[str], body: Records, hints: HeaderHints
) -> bool:
    """Whether ``row`` holds question texts. It must be unlike a respondent nearly throughout."""
    cells = {j: folded(cell) for j, cell in enumerate(row) if cell}
    few = len(cells) / 10
    like_data = {
        j
        for j, cell in cells.items()
        if _NUMBER_OR_DATE.fullmatch(cell) or cell in USUAL_MISSING or cell in hints.answers
    }
    if row == top or len(like_data) > few:
        return False
    columns = {j: [folded(r[j]) for r in body if j < len(r) and r[j]] for j in cells}
    like_data |= {j for j, cell in cells.items() if cell in columns[j]}
    if 0 in like_data or len(like_data) > few:
        return False
    if not row[0] and all(r[0] for r in body):  # blank under the id
        return "response" in cells.values() or len(set(cells.values())) > max(1, len(cells) / 2)
    closed = sum(
        all(map(_NUMBER_OR_DATE.fullmatch, column)) or len(set(column)) <= len(column) / 2
        for column in columns.values()
        if column
    )
    return len(set(cells.values())) > 0.8 * len(cells) and closed >= max(2, len(cells) / 4)


def _is_data(row: Sequence[str], body: Records, hints: HeaderHints) -> bool:
    """Whether the supposed header is a row of answers or parameters."""
    cells = [cell for cell in row if cell]
    numbers = [n for cell in cells if (n := as_number(cell)) is not None]
    if 2 * sum(folded(cell) in hints.answers for cell in cells) > len(cells) > len(numbers) + 1:
        return True
    if 2 * len(numbers) < len(cells) or not numbers:
        return False
    if numbers == [numbers[0] + k for k in range(len(numbers))] and len(numbers) > 1:
        return False  # items named 1, 2, 3
    recurring = sum(any(r[j : j + 1] == [cell] for r in body) for j, cell in enumerate(row))
    fractions = not all(number.is_integer() for number in numbers)
    return len(set(numbers)) < len(numbers) or 2 * recurring >= len(cells) or fractions


def _merge(top: Sequence[str], second: Sequence[str]) -> tuple[list[str], list[str]]:
    """Headings and aliases. Under a stem that spans columns, the lower row names them."""
    width = max(len(top), len(second))
    upper, lower = ([*row, *[""] * (width + 1 - len(row))] for row in (top, second))
    headings, aliases, stem = [], [], ""
    for j in range(width):
        stem = upper[j] or stem
        if lower[j] and (not upper[j] or (lower[j + 1] and not upper[j + 1])):
            headings.append(lower[j])
            aliases.append(f"{stem} - {lower[j]}")
        else:
            headings.append(upper[j])
            row_of_grid = re.fullmatch(r"[^\[]+\[(.+)\]", upper[j])
            aliases.append(lower[j] or (row_of_grid[1] if row_of_grid else ""))
    return headings, aliases
