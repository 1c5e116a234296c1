"""Rows above and below the respondents that are none: totals, notes and an answer key."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import polars as pl

from robirt.data.codes import as_code, as_number, folded, word
from robirt.io.tables.table import as_text
from robirt.model.items import Code

SUMMARIES = (
    *("total", "totals", "grand total", "subtotal", "mean", "means", "average", "averages"),
    *("overall average", "group average", "class average", "standard deviation", "std dev"),
    *("percent correct", "points possible", "max points", "maximum score", "max score"),
    *("item mean", "item average", "item total", "item difficulty", "proportion correct"),
    *("maximum points", "possible points", "max marks", "maximum marks", "out of", "points"),
    *("weight", "weights", "total points", "total marks"),
)
_SUMMARY_WORDS = frozenset(map(word, SUMMARIES))
# These could be somebody's name or initials.
_STATISTICS = frozenset(
    {"sum", "avg", "median", "mode", "sd", "std", "stdev", "var", "variance", "n", "count", "m"}
    | {"min", "max", "minimum", "maximum", "p", "pvalue", "difficulty", "correct", "missing"}
)
_KEY = re.compile(
    r"(answer|ans|master|scoring|teacher)?keys?|answers?|ans|correct|solutions?|master"
    r"|(correct|right)(answer|response|option)s?|(muster)?lösung|schlüssel|clave|gabarito|corrigé"
    r"|chiave|sleutel|facit|klucz|kunci(jawaban)?|ключ|正解|正答|答案|정답"
)
_LABEL_COLUMNS = 6  # a row's label stands in one of its first cells
_MOST_ROWS = 12  # in a margin
_COLUMNS_CHECKED = 12
_MOST_OPTIONS = 10


def is_note(cell: str, above: Sequence[str]) -> bool:
    """Whether the only cell of a closing row is a remark. An id or name has fewer words."""
    longest = max((len(other.split()) for other in above), default=1)
    is_marked = cell.startswith(("#", "*", "(")) or ": " in cell
    is_label = word(cell) in _SUMMARY_WORDS or cell.endswith(":")
    return is_label or len(cell.split()) > longest + (0 if is_marked else 1)


def margin_rows(frame: pl.DataFrame, is_start: bool) -> dict[int, str]:
    """The totals and notes that close some rows or, at the start of a file, open it; by label."""
    found: dict[int, str] = {}
    for row in range(frame.height - 1, max(frame.height - 1 - _MOST_ROWS, 0), -1):
        cells = _cells(frame, row)
        if any(cells):
            label = _label(frame, row, cells, bool(found)) or _note(frame, row, cells)
            label = label or _aside(cells) or _sums(frame, row, cells)
            if not (label := label or _fractions(frame, row, cells)):
                break
            found[row] = label
    for row in range(min(frame.height - 1, _MOST_ROWS) if is_start else 0):
        if not (label := _label(frame, row, _cells(frame, row), False)):
            break
        found[row] = label
    return found


def _aside(cells: list[str]) -> str | None:
    """A sum typed under some later column, such as "Control mean" beside one number."""
    filled = [cell for cell in cells if cell.strip()]
    if cells[0] or len(filled) != 2 or len(cells) < 6 or not _is_figure(filled[1]):
        return None
    last = word(filled[0].split()[-1])
    return filled[0] if len(last) > 1 and last in _SUMMARY_WORDS | _STATISTICS else None


def _cells(frame: pl.DataFrame, row: int) -> list[str]:
    return [_text(cell) for cell in frame.row(row)]


def _text(cell: Any) -> str:
    return "" if cell is None or cell != cell else str(cell).removesuffix(".0")


def _near(frame: pl.DataFrame, row: int, column: int) -> list[str]:
    """The column's cells in the rows around one."""
    start = max(row - 100, 0)
    cells = frame.to_series(column).slice(start, 200).to_list()
    return [_text(cell).strip() for k, cell in enumerate(cells, start) if k != row]


def _label(frame: pl.DataFrame, row: int, cells: list[str], beside_others: bool) -> str | None:
    """A summary has one word and otherwise numbers, where a person called Mean has more to say."""
    if (_SUMMARY_WORDS | _STATISTICS).isdisjoint(map(word, cells[:_LABEL_COLUMNS])):
        return None
    words = [j for j, cell in enumerate(cells) if word(cell) and not _is_figure(cell)]
    label, before = cells[words[0]].strip(), zip(frame.columns, cells[: words[0]], strict=False)
    if any(cell.strip() and not name.startswith("(column") for name, cell in before):
        return None  # it has an id, and not just a row number
    is_plain = word(label) in _SUMMARY_WORDS
    if not (is_plain or word(label) in _STATISTICS):
        return None
    if _near(frame, row, words[0]).count(label) > (" " in label) * _MOST_ROWS:
        return None  # a group or an answer
    if len(words) > 1:
        return label if is_plain and " " in label else None
    if is_plain or beside_others or "%" in label:
        return label
    figures = _last_figures(cells)
    unseen = [
        as_code(cells[j]) not in set(map(as_code, _near(frame, row, j)[:-1] or [cells[j]]))
        for j in figures
    ]
    below_summary = row and word(_cells(frame, row - 1)[words[0]]) in _SUMMARY_WORDS | _STATISTICS
    return label if below_summary or (row >= 8 and 2 * sum(unseen) > len(unseen)) else None


def _last_figures(cells: list[str]) -> list[int]:
    places = (j for j in reversed(range(len(cells))) if cells[j] and _is_figure(cells[j]))
    return list(islice(places, _COLUMNS_CHECKED))


def _is_figure(cell: str) -> bool:
    return as_number(cell.strip().removesuffix("%")) is not None


def _note(frame: pl.DataFrame, row: int, cells: list[str]) -> str | None:
    if len(cells) == 1 or any(cell.strip() for cell in cells[1 + cells[0].endswith(":") :]):
        return None
    above = _near(frame.head(row + 1), row, 0)
    return cells[0] if is_note(cells[0], above[: max(len(above) - 3, 1)]) else None


def _fractions(frame: pl.DataFrame, row: int, cells: list[str]) -> str | None:
    """In any language: a word, and then fractions under columns of whole numbers."""
    figures, words = _last_figures(cells), [c for c in cells if c and not _is_figure(c)]
    if len(words) != 1 or re.search(r"\d", words[0]) or len(figures) < 3 or row < 2 * _MOST_ROWS:
        return None
    fractions = [j for j in figures if (as_number(cells[j]) or 0) % 1]
    above = (_numbers(frame.to_series(j).head(row - _MOST_ROWS)) for j in fractions)
    are_new = 2 * len(fractions) > len(figures) and not any((c % 1).sum() for c in above)
    return words[0] if are_new else None


def _sums(frame: pl.DataFrame, row: int, cells: list[str]) -> str | None:
    """In any language: the figures are the sums or the means of the columns above them."""
    figures = _last_figures(cells)
    if row < 4 or len(figures) < 3:
        return None
    misses, is_new = 0, False
    for j in figures:
        figure = as_number(cells[j].strip().removesuffix("%")) or 0
        if not is_new and figure in map(as_number, set(_near(frame.head(row + 1), row, j))):
            misses += 1
        else:
            above = _numbers(frame.to_series(j).head(row))
            total = float(above.sum())
            mean = total / max(above.count(), 1) * (100 if "%" in cells[j] else 1)
            fits = figure == total or abs(figure - mean) <= 0.051 + 0.5 * ("%" in cells[j])
            misses, is_new = misses + (not fits), is_new or fits
        if misses > len(figures) / 4:
            return None
    return next((cell for cell in cells if cell and not _is_figure(cell)), "sums or means")


def _numbers(column: pl.Series) -> pl.Series:
    if not column.dtype.is_numeric():
        column = as_text(column).str.replace(",", ".", literal=True)
    return column.cast(pl.Float64, strict=False).fill_nan(None)


def key_rows(frame: pl.DataFrame, id_column: str | None) -> dict[int, dict[str, Code]]:
    """The rows at either end that are labelled as the key, with the right option by column."""
    found = {}
    places = {*range(min(frame.width, _LABEL_COLUMNS))}
    places |= {frame.get_column_index(id_column)} if id_column else set()
    texts = [j for j in sorted(places) if frame.to_series(j).dtype == pl.String]
    if frame.height < 2 or not texts:
        return {}
    for row in {*range(min(frame.height, 4)), *range(max(frame.height - 2, 0), frame.height)}:
        labels = [
            j
            for j in texts
            if is_key_label(frame.to_series(j)[row] or "")
            if sum(map(is_key_label, _near(frame, row, j))) < min(4, frame.height / 4)
            if frame.height < 8 or len(set(_near(frame, row, j))) > 4
        ]
        if labels and (key := _key(frame, row, labels)):
            found[row] = key
    return found


def is_key_label(cell: str) -> bool:
    """Also with the letter or number of a form, as in ``Key B``."""
    stem, _, form = cell.strip().replace("_", " ").rpartition(" ")
    is_key = _KEY.fullmatch(word(cell)) or (len(form) == 1 and _KEY.fullmatch(word(stem)))
    return bool(is_key) and not set(cell) & set("%#")  # "% correct" is a summary


def _key(frame: pl.DataFrame, row: int, labels: list[int]) -> dict[str, Code]:
    """Empty for a person called Key, who has a first name or an address that nobody shares."""
    by_kind: dict[str, dict[str, Code]] = {}
    for j, cell in enumerate(_cells(frame, row)):
        if j in labels or not (cell := cell.strip()):
            continue
        code, given = as_code(cell), set(map(folded, _near(frame, row, j))) - {""}
        kind = "number" if not isinstance(code, str) else "letter" if len(code) == 1 else "text"
        if len(given) > _MOST_OPTIONS:
            if kind == "text" and not _is_figure(cell) and folded(cell) not in given:
                return {}
        elif not word(frame.columns[j]).startswith(("total", "score", "form", "version", "sum")):
            by_kind.setdefault(kind, {})[frame.columns[j]] = code
    key = max(by_kind.values(), key=len, default={})
    return key if len(key) > 1 else {}
