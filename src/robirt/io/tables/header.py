"""Find the header among the first records of a text file or worksheet."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

from robirt.data.codes import USUAL_MISSING, as_list, as_number, folded, word
from robirt.drafting.headings import ID_WORDS
from robirt.errors import InputError, listing, log, warn
from robirt.io.tables.margins import is_key_label
from robirt.io.tables.table import unique_names
from robirt.limits import MAX_ITEMS

HEAD_RECORDS = 200
_FEWEST_IDS = 12  # so many different values are no answers to an item
Records = Sequence[Sequence[str]]

_NUMBER_OR_DATE = re.compile(r"[+-]?\d[\d\s.,:/+-]*([ap]m|t[\d:.+-]+z?)?( ?gmt.*| utc)?")
# What SurveyMonkey writes under a question that has one column.
_UNDER_QUESTIONS = {"Response", "Open-Ended Response"}
# What Qualtrics writes under its own columns.
_UNDER_METADATA = {"responseid", "responseset", "responsetype", "startdate", "enddate", "finished"}


class HeaderHints(NamedTuple):
    """What the caller expects to find: ``words`` of column names, and folded ``answers``."""

    words: Collection[str] = frozenset()
    answers: Collection[str] = frozenset()
    example: str = "id,q1,q2,q3"  # a header to suggest
    plain: bool = False  # the header is a single row
    rows: range | None = None  # those of the header, from 1, if the user named them
    items: Sequence[str] | None = None  # for responses, which can do without a header
    span: range | None = None  # the characters, from 1, of each line's string of answers
    columns: Sequence[str] | None = None  # names and ranges of the items; if empty, all may be

    def matches(self, record: Sequence[str]) -> int:
        return len({w for cell in set(record) if (w := word(cell)) and w in self.words})

    def item_names(self, count: int) -> list[str]:
        """For items that the file does not name."""
        if self.items and len(self.items) == count:
            return list(self.items)
        return [f"item{k}" for k in range(1, count + 1)]

    def check_items(self, headings: Sequence[str], origin: object) -> None:
        """Refuse too many items by the header alone, before any time goes into the rows."""
        if len(headings) <= MAX_ITEMS or self.columns is None:
            return
        count = len(headings) - (not headings[0] or word(headings[0]) in ID_WORDS)
        if self.columns:
            place = {str(k): k for k in range(1, len(headings) + 1)}
            place |= {heading: k for k, heading in enumerate(headings, 1)}
            spans = (
                [place.get(end, 0) for end in re.split(r"\.\.|:|-", entry)]
                for entry in self.columns
            )
            count = sum(1 + abs(ends[-1] - ends[0]) * all(ends) for ends in spans)
        if count > MAX_ITEMS:
            raise InputError(
                f"{origin} has {count:,} columns that may be items; the limit is {MAX_ITEMS:,}. "
                "Name fewer with --columns or --scales."
            )


class Header(NamedTuple):
    headings: list[str]
    aliases: dict[str, str]
    n_records: int  # that come before the data


def numbered_span(option: Any, name: str, example: str) -> range | None:
    """An option such as ``2``, ``1..3`` or ``1,2,3``. It is empty for ``none`` and 0."""
    if option is None:
        return None
    text = ",".join(map(str, as_list(option)))
    if folded(text) in ("none", "0", "false"):
        return range(0)
    if re.fullmatch(r"\d{1,7}( ?(\.\.|[:,-]) ?\d{1,7})*", text):
        numbers = list(map(int, re.findall(r"\d+", text)))
        if numbers[0] and numbers == sorted(numbers):
            return range(numbers[0], numbers[-1] + 1)
    raise InputError(f"{name} takes numbers from 1, such as {example}, not {text[:40]!r}.")


def find_header(records: Records, hints: HeaderHints, origin: str) -> Header:
    """Skip titles, and merge the rows of a header that has several."""
    numbers = [i for i, record in enumerate(records) if any(cell.strip() for cell in record)]
    rows = [[cell.strip() for cell in records[i]] for i in numbers]
    if not rows:
        raise InputError(f"{origin} is empty. It needs a header such as {hints.example}, and rows.")
    if hints.rows is None:
        first, last = _header_rows(rows, hints)
        if last == first and _is_data(rows[first], rows[last + 1 :], hints, origin):
            first = _first_respondent(rows, first)
            return _made_up(rows[first:], numbers[first], hints, origin)
        end = numbers[last] + 1
        if end > 1:
            log.info(f"{origin}: the header ends in row {end}; --header names other rows.")
    elif not hints.rows:
        return _made_up(rows, numbers[0], hints, origin)
    elif inside := [k for k, number in enumerate(numbers) if number + 1 in hints.rows]:
        first, last, end = inside[0], inside[-1], hints.rows[-1]
    else:
        raise InputError(
            f"{origin}: --header names row {hints.rows[0]}, which is empty or not among the first "
            f"{len(records):,}. Count rows from 1, as a spreadsheet does."
        )
    top, body = rows[first], rows[last + 1 :]
    headings, aliases = _merged(top, rows[first + 1] if last > first else [])
    one_longer = top[0] and all(len(row) == len(top) + 1 and row[-1] for row in body[:5])
    if one_longer and len({row[0] for row in body}) == len(body) > 1:
        headings, aliases = ["", *headings], ["", *aliases]  # R gives row names no heading
    named = zip(unique_names(headings, origin), aliases, strict=True)
    return Header(headings, {name: alias for name, alias in named if alias}, end)


def _header_rows(rows: Records, hints: HeaderHints) -> tuple[int, int]:
    first = _first_wide_row(rows)
    last = _last_header_row(rows, first, hints)
    matches = [hints.matches(row) for row in rows]
    if max(matches) >= max(2, max(matches[first : last + 1]) + 1):
        first = matches.index(max(matches))
        last = _last_header_row(rows, first, hints)
    return first, last


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _column(rows: Records, j: int) -> list[str]:
    return [row[j] for row in rows if j < len(row) and row[j]]


def _first_wide_row(rows: Records) -> int:
    """Titles and notes fill few cells. So may the upper row of a header with merged cells."""
    widest = max(map(_filled, rows))
    wide = [i for i, row in enumerate(rows) if 2 * _filled(row) > widest]
    usual = median_low(_filled(rows[i]) for i in wide)
    first = next((i for i in wide if len(rows[i]) >= usual - 1 and not _is_aside(rows[i])), wide[0])
    above, row = rows[first - 1], rows[first]
    if not first or len(above) != len(row):
        return first
    unnamed = next(j for j, cell in enumerate(row) if cell)
    covered = unnamed and all(above[:unnamed]) and _filled(above) > unnamed
    questions = [above[j] for j, cell in enumerate(row) if cell in _UNDER_QUESTIONS]
    return first - bool(covered or any(questions))


def _is_aside(row: Sequence[str]) -> bool:
    """A comment, or a key above the header."""
    return row[0].startswith("# ") or (is_key_label(row[0]) and 2 * len(set(row)) <= len(row))


def _last_header_row(rows: Records, first: int, hints: HeaderHints) -> int:
    if hints.plain:
        return first
    for i, row in enumerate(rows[first + 1 : first + 3], first + 1):
        if 2 * sum(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in row) > _filled(row):
            return i
    if not (below := rows[first + 1 :]):
        return first
    top, row, body = rows[first], below[0], below[1:]
    is_header = is_export_row(top, row, body) or _describes_columns(top, row, body, hints)
    return first + (row != top and (is_header or _lies_under_headings(row, body)))


def _lies_under_headings(row: Sequence[str], body: Records) -> bool:
    """Whether ``row`` has no id, and counts the columns or repeats a word such as "Antwort"."""
    ids, cells = _column(body, 0), [cell for cell in row if cell]
    if row[0] or not len(set(ids)) == len(ids) > max(len(body) / 2, _FEWEST_IDS):
        return False
    if len(set(cells)) == 1 and cells[0].isalpha() and folded(cells[0]) not in USUAL_MISSING:
        return len(cells) > 1 and not any(cells[0] in other for other in body)
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 6]
    is_counting = all(n in (1, before + 1) for before, n in pairwise([0, *numbers]))
    return is_counting and len(numbers) > 2 * numbers.count(1) + 2


def is_export_row(top: Sequence[str], row: Sequence[str], body: Records) -> bool:
    """Whether ``row`` has the fixed words of a survey platform's second header row."""
    if top[:2] == ["Respondent ID", "Collector ID"] and not any(row[:2]):
        return True
    under_blanks = [cell for heading, cell in zip(top, row, strict=False) if not heading]
    if (
        word(top[0]) == "respondentid"
        and not row[0]
        and len(under_blanks) > 1
        and all(under_blanks)
    ):
        return True
    own = {cell for j, cell in enumerate(row) if cell and cell not in _column(body[:20], j)}
    found = _UNDER_METADATA.intersection(map(word, own))
    return bool(own & _UNDER_QUESTIONS) or "responseid" in found or len(found) > 1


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
    if not body or len(like_data) > few:
        return False
    columns = {j: list(map(folded, _column(body, j))) for j in cells}
    like_data |= {j for j, cell in cells.items() if cell in columns[j]}
    if 0 in like_data or len(like_data) > few:
        return False
    if not row[0] and all(r[0] for r in body):  # blank under the id
        return "response" in cells.values() or len(set(cells.values())) > max(1, len(cells) / 2)
    # Free text tells nothing. Over closed answers, a respondent's odd words would repeat.
    over_closed = [
        cells[j]
        for j, column in columns.items()
        if column
        if all(map(_NUMBER_OR_DATE.fullmatch, column)) or len(set(column)) <= len(column) / 2
    ]
    enough = len(over_closed) >= max(2, min(len(cells) / 4, 4))
    return enough and len(set(over_closed)) > 0.8 * len(over_closed)


def _is_data(row: Sequence[str], body: Records, hints: HeaderHints, origin: str) -> bool:
    """Whether the supposed header is a row of answers or parameters."""
    cells = [cell for cell in row if cell]
    if 2 * hints.matches(row) > len(cells):
        return False
    numbers = [n for cell in cells if (n := as_number(cell)) is not None]
    if 2 * sum(folded(cell) in hints.answers for cell in cells) > len(cells) > len(numbers) + 1:
        return True
    others = [r for r in body if r != row]
    recurring = sum(any(r[j : j + 1] == [cell] for r in others) for j, cell in enumerate(row))
    if 2 * len(numbers) < len(cells) or not numbers:
        # Letters and labels. Items could be called A, B and C, but not twice the same.
        return 2 * recurring > len(row) and (len(set(cells)) < len(cells) or len(cells[-1]) > 1)
    is_run = numbers == [numbers[0] + k for k in range(len(numbers))] and len(numbers) > 1
    if is_run or (hints.items is not None and len(numbers) > 4 and numbers == sorted({*numbers})):
        if recurring == len(row) and hints.items is not None:
            warn(
                f"{origin}: took {listing(row)} as the names of the columns. If they are the first "
                "respondent's answers, give --header none; otherwise --header 1."
            )
        return False  # numbered items
    fractions = not all(number.is_integer() for number in numbers)
    if fractions and hints.items is not None and len(set(numbers)) == len(numbers):
        return 2 * recurring >= len(cells)  # items may be numbered 1.1, 1.2
    if hints.items is not None and word(row[0]) in ID_WORDS:
        return False
    if hints.items and len(row) - len(hints.items) in (0, 1) and not hints.matches(row):
        recurring = len(set(cells).intersection(cell for r in others for cell in r))
    return len(set(numbers)) < len(numbers) or 2 * recurring >= len(cells) or fractions


def _first_respondent(rows: Records, first: int) -> int:
    """Without a header, the rows above the first full one may be respondents who skipped much."""

    def shapes(row: Sequence[str]) -> set[tuple[int, str]]:
        return {(j, re.sub(r"\d+", "0", cell)) for j, cell in enumerate(row) if cell}

    usual = set().union(*map(shapes, rows[first:]))
    while first and len(above := rows[first - 1]) == len(rows[first]):
        answered = shapes(above[:1]) if _filled(above) == 1 else shapes(["", *above[1:]])
        if not answered <= usual:
            break
        first -= 1
    return first


def _made_up(rows: Records, n_records: int, hints: HeaderHints, origin: str) -> Header:
    """Names for a file without a header. A first column whose values all differ is the id."""
    if hints.items is None:
        raise InputError(
            f"{origin} has no header: row {n_records + 1} holds {listing(rows[0], 6)}. "
            f"Add a first row that names the columns, such as {hints.example}."
        )
    width = max(max(j for j, cell in enumerate(row, 1) if cell) for row in rows)
    width = max(width, min(len(rows[0]), len(hints.items)))
    firsts = _column(rows, 0)
    differ = len(set(firsts)) == len(firsts)
    later = {cell for row in rows for cell in row[1:]}
    unlike_answers = 2 * len(set(firsts) - later) > max(len(set(firsts)), 0 if differ else 24)
    has_id = 1 < width != len(hints.items) and (
        unlike_answers or (differ and (len(firsts) > 12 or width == len(hints.items) + 1))
    )
    names = hints.item_names(width - has_id)
    log.info(
        f"{origin} has no header. Took its columns, in order, as "
        f"{listing(['id'] * has_id + names, 60)}; --header 1 takes row 1 as the header."
    )
    return Header(["id"] * has_id + names + [""] * (len(rows[0]) - width), {}, n_records)


def _merged(top: Sequence[str], second: Sequence[str]) -> tuple[list[str], list[str]]:
    """Headings and aliases. Under a stem that spans columns, the lower row names them."""
    width = max(len(top), len(second))
    upper, lower = ([*row, *[""] * (width + 1 - len(row))] for row in (top, second))
    headings, aliases, stem, grid_rows = [], [], "", {}
    for j in range(width):
        stem = upper[j] or stem
        if lower[j] == "Response":
            headings.append(upper[j])
            aliases.append("")
        elif lower[j] and (not upper[j] or (lower[j + 1] and not upper[j + 1])):
            headings.append(lower[j])
            aliases.append(f"{stem} - {lower[j]}")
            grid_rows[j] = lower[j], stem
        else:
            headings.append(upper[j])
            row_of_grid = re.fullmatch(r"[^\[]+\[(.+)\]", upper[j])
            aliases.append(lower[j] or (row_of_grid[1] if row_of_grid else ""))
    stems_of: dict[str, set[str]] = defaultdict(set)
    for heading, stem in grid_rows.values():
        stems_of[heading].add(stem)
    for j, (heading, stem) in grid_rows.items():
        if len(stems_of[heading]) > 1:  # several questions have this row
            headings[j] = f"{stem} [{heading}]"
    return headings, aliases
