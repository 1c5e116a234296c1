"""Two sources, one for each occasion, as one table."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from robirt.errors import InputError, log
from robirt.io.responses.occasions.in_names import COLUMN
from robirt.io.responses.rows.layout import Rows
from robirt.io.tables.table import Chunk, Table, as_text


class TwoSources(NamedTuple):
    before: Any
    after: Any


def joined(before: Rows, after: Rows) -> Rows:
    """One after the other, with the columns of both. Without ids, rows are matched in order."""
    origins = [rows.table.origin for rows in (before, after)]
    origin = " and ".join(dict.fromkeys(origins))
    if bool(before.item) != bool(after.item):
        raise InputError(f"Of {origin}, one is in long format. Give both in the same layout.")
    if before.id_is_named != after.id_is_named:
        raise InputError(f"Of {origin}, only one has an id column. Name it alike in both.")
    sources: dict[str, list[str | None]] = {}  # the column on each occasion
    for k, rows in enumerate((before, after)):
        roles = dict(zip((rows.item, rows.answer), (before.item, before.answer), strict=True))
        for name in rows.table.names:
            if name not in (*rows.key_columns, rows.table.index, "id", COLUMN):
                known = roles.get(name) or (k and before.table.find(name)) or name
                sources.setdefault(known, [None, None])[k] = name
    numbered = before.table.names[bool(before.table.index) :]
    place = numbered.index(before.id) if before.id in numbered else len(sources)
    names = [*list(sources)[:place], "id", *list(sources)[place:], COLUMN]
    alike = {
        name
        for name, (first, second) in sources.items()
        if first and second and before.table.head[first].dtype == after.table.head[second].dtype
    }
    heads = [rows.ids(Chunk(rows.table.head, range(0), "")) for rows in (before, after)]
    are_alike = len({None if ids is None else ids.dtype for ids in heads}) == 1

    def read(wanted: Sequence[str], numeric: Collection[str]) -> Iterator[Chunk]:
        counts = [0, 0]
        for k, (rows, label) in enumerate(zip((before, after), TwoSources._fields, strict=True)):
            own = {name: column for name in wanted if (column := sources.get(name, [None] * 2)[k])}
            numbers = [column for name, column in own.items() if name in numeric]
            for chunk in rows.chunks([*own.values()] or rows.table.names[:1], numbers):
                n_rows, ids = chunk.frame.height, rows.ids(chunk)
                ids = pl.Series(np.arange(n_rows) + counts[k] + 1) if ids is None else ids
                columns = {name: pl.repeat("", n_rows, eager=True) for name in {*wanted} - {*own}}
                for name, column in own.items():
                    cells = chunk.frame[column]
                    columns[name] = cells if name in numeric or name in alike else as_text(cells)
                columns["id"] = ids if are_alike else as_text(ids)
                columns[COLUMN] = pl.repeat(label, n_rows, eager=True)
                counts[k] += n_rows
                frame = pl.DataFrame([columns[name].alias(name) for name in wanted])
                yield Chunk(
                    frame,
                    chunk.rows,
                    chunk.origin if origins[0] != origins[1] else f"{origin} {label}",
                )
        if not (before.id or after.id) and counts[0] != counts[1]:
            raise InputError(
                f"The two occasions have {counts[0]:,} and {counts[1]:,} rows, and no ids. Give "
                "both an id column, and name it with --id."
            )

    if not before.id_is_named:
        log.info(f"{origin}: no id column, so respondents are matched by their row or index.")
    facts: dict[str, Any] = {
        fact: {**getattr(after.table, fact), **getattr(before.table, fact)}
        for fact in ("aliases", "labels", "levels")
    }
    facts["aliases"] = {name: text for name, text in facts["aliases"].items() if name in sources}
    table = Table(origin, names, read, next(read(names, ())).frame, **facts)
    return Rows(table, "id", before.item, before.answer, occasion=COLUMN, implied=before.implied)
