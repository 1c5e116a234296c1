"""Cells that hold a page of answers as JSON, as jsPsych writes them."""

import json
import re
from ast import literal_eval
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from robirt.data.codes import word
from robirt.drafting.headings import ANSWER_WORDS, ID_WORDS, OCCASION_WORDS
from robirt.errors import InputError, listing, log, warn
from robirt.io.tables.table import (
    Chunk,
    Table,
    as_text,
    check_width,
    pick_columns,
    without_empty_rows,
)

_HEADINGS = (*ANSWER_WORDS, "responses", "answers", "data", "json", "survey", "results")
_ID_WORDS = (*ID_WORDS, "prolificpid", "workerid", "runid", "subj", "sub", "subjid")
_PAGE = "trialindex"
_OBJECT = re.compile(r"""\s*\{(\s*"|')""")  # pandas writes a dict with single quotes
_MOST_COLUMNS = 30  # looked at without a usual name


def with_json_spread(table: Table, named: Collection[str], ids: Sequence[str]) -> Table:
    """Each key becomes a column, and the pages of one respondent become one row.

    ``named`` are the columns that the user asked for, and ``ids`` those that identify a row.
    """
    if not (columns := _json_columns(table, named)):
        return table
    frame, rows, answers = _pages(table, columns)
    shown = listing(map(repr, columns))
    keys = [table.require(name, "--id") for name in ids]
    keys = keys or [*filter(None, [table.find_role(_ID_WORDS)])]
    if not keys and table.find_role([_PAGE]):  # a row per trial, and a file per respondent
        keys = ["_file"]
    keys += [n for n in table.names if keys and word(n) in OCCASION_WORDS[:6] and n not in keys]
    labels = frame.select(keys).rows() if keys else range(len(rows))
    numbers: dict[Any, int] = {}
    person = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    answers = _named_by_page(table, frame.drop(*columns, "_file"), person, answers)
    names = list(dict.fromkeys(key for page in answers for key in page))
    check_width(len(names), f"{table.origin}, with a column for each key of {shown},")
    cells: dict[str, list[str | None]] = {name: [None] * len(numbers) for name in names}
    for who, page in zip(person.tolist(), answers, strict=True):
        for key, value in page.items():
            cells[key][who] = value
    first = np.unique(person, return_index=True)[1]
    own = [
        frame[name].gather(first)
        for name in table.names
        if name not in columns and name not in cells
        if frame[name].gather(first[person]).equals(frame[name])
    ]
    if keys and (keys[0] == "_file" or not table.find_role(ID_WORDS)) and not ids:
        own.insert(0, frame[keys[0]].gather(first).alias("id"))
    spread = pl.DataFrame([*own, *(pl.Series(n, c, pl.String) for n, c in cells.items())])
    log.info(f"{table.origin}: spread the JSON of {shown} into the columns {listing(names)}.")

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        yield Chunk(pick_columns(spread, wanted), rows[first], table.origin)

    successors = dict.fromkeys(columns, names)
    return Table(table.origin, spread.columns, read, spread, typed=True, successors=successors)


def _json_columns(table: Table, named: Collection[str]) -> list[str]:
    """The one with a given or usual name; or else all, if their keys outnumber the columns."""
    n_keys = {}
    for name in table.names[:_MOST_COLUMNS] + [n for n in table.names if _is_named(n, named)]:
        cells = table.head[name].head(200).drop_nulls()
        if cells.dtype == pl.String and (found := next(filter(_OBJECT.match, cells), None)):
            n_keys[name] = len(re.findall(r"[\"']\s*:", found))
    usual = [name for name in n_keys if _is_named(name, named)]
    return usual[:1] or [*n_keys] * (sum(n_keys.values()) > len(table.names) > 0)


def _is_named(column: str, named: Collection[str]) -> bool:
    return column in named or word(column) in _HEADINGS


def _pages(table: Table, columns: list[str]) -> tuple[pl.DataFrame, Any, list[dict[str, str]]]:
    """The rows with answers: their cells as text, their numbers, and what they answer."""
    frames, rows, answers = [], [], []
    for chunk in table.read(table.names, ()):
        chunk = without_empty_rows(chunk, table.names[0])
        frame = pl.DataFrame([as_text(cells) for cells in chunk.frame])
        chunk = chunk._replace(frame=frame.with_columns(_file=pl.lit(Path(chunk.origin).stem)))
        # A row per trial has other trials too. With a row per respondent, all keep theirs.
        first = frame[columns[0]]
        if len(columns) == 1 and (
            table.find_role([_PAGE]) or not first.str.contains(r"^(\{|$)").all()
        ):
            chunk = chunk.keep(first.str.starts_with("{"))
        for row, cells in enumerate(chunk.frame[columns].iter_rows(named=True)):
            page: dict[str, str] = {}
            for column, cell in cells.items():
                try:
                    values = literal_eval(cell) if cell[:2] == "{'" else json.loads(cell or "{}")
                    page.update(_flat(values, f"{column}_" * (len(columns) > 1)))
                except (ValueError, SyntaxError, TypeError, AttributeError, RecursionError):
                    raise InputError(
                        f"{chunk.place(row, column)}: {cell[:40]!r} is JSON that is cut off or "
                        "damaged. Correct it, or export the file again."
                    ) from None
            answers.append(page)
        frames.append(chunk.frame)
        rows.append(np.asarray(chunk.rows, int))
    return pl.concat(frames), np.concatenate(rows), answers


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}_")
        else:
            yield f"{prefix}{key}".strip() or "_", "" if value is None else str(value)


def _named_by_page(
    table: Table, frame: pl.DataFrame, person: Any, answers: list[dict[str, str]]
) -> list[dict[str, str]]:
    """Unnamed questions are Q0, Q1 on every page, so keys that recur need their page's name."""

    def recurring(pages: Sequence[str]) -> set[str]:
        rows = zip(person.tolist(), pages, answers, strict=True)
        counts = Counter((who, page, key) for who, page, given in rows for key in given)
        return {key for (_, _, key), n in counts.items() if n > 1}

    if not (keys := recurring([""] * len(answers))):
        return answers
    # A label such as the questionnaire's name holds even if the pages were shuffled.
    labels = sorted(
        (c for c in frame if word(c.name) == _PAGE or 2 * c.n_unique() <= frame.height),
        key=lambda c: (word(c.name) in (_PAGE, "internalnodeid"), c.n_unique()),
    )
    label = next((c for c in labels if not recurring(c.to_list())), None)
    if label is None:
        raise InputError(
            f"{table.origin}: a respondent has the JSON keys {listing(sorted(keys))} in several "
            "rows, and no column tells those rows apart. Add a column that names the page, or "
            "name all columns of the id with --id."
        )
    if word(label.name) in (_PAGE, "internalnodeid"):
        warn(
            f"{table.origin}: pages share the keys {listing(sorted(keys), 3)}, and were told apart "
            f"by {label.name!r}. If they were shuffled, add a column that names each page."
        )
    pages = [f"page{text}" if text[:1].isdigit() else text for text in label]
    return [
        {f"{page}_{key}" if key in keys else key: value for key, value in given.items()}
        for page, given in zip(pages, answers, strict=True)
    ]
