"""Repeated measures in wide form, where a part of each column's name gives the occasion."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from robirt.data.codes import as_list, folded
from robirt.drafting.headings import NAME_WORDS, SCALE_WORDS
from robirt.drafting.occasions import without_tag
from robirt.errors import InputError, listing, log
from robirt.io.codebook.reading import open_codebook
from robirt.io.responses.columns.items import listed_columns
from robirt.io.responses.rows.layout import Rows
from robirt.io.tables.table import Chunk, Table, as_text, contradicts

COLUMN = "occasion"
_MUST_AGREE = ("scale", "reverse", "categories", "key")


def occasion_tags(table: Table, option: Any) -> list[str]:
    """The parts of names that ``--occasion`` lists; none if it names a column."""
    tags = [str(tag) for tag in as_list(option)]
    return [] if len(tags) < 2 or (isinstance(option, str) and table.find(option)) else tags


def untagged_list(table: Table, option: Any, tags: Sequence[str]) -> Any:
    """A list of the file's columns as a list of items. Any other list stays as it is."""
    try:
        columns = listed_columns(table, option, table.find)
    except InputError:
        return option
    return list(dict.fromkeys((without_tag(name, tags) or [name])[0] for name in columns))


def untagged_codebook(source: Any, tags: Sequence[str]) -> pl.DataFrame:
    """A codebook with a row for each column of the file, as one with a row for each item."""
    contents = open_codebook(source)
    frame = pl.DataFrame({name: contents.text(name) for name in contents.table.names})
    column = contents.table.find_role(NAME_WORDS) or frame.columns[0]
    items = [(without_tag(name, tags) or [name])[0] for name in contents.item_names()]
    frame = frame.with_columns(pl.Series(column, items))
    if scale := contents.table.find_role(SCALE_WORDS):
        names = [
            "theta" if folded(name) in map(folded, tags) else (without_tag(name, tags) or [name])[0]
            for name in frame[scale]
        ]
        frame = frame.with_columns(pl.Series(scale, names))
    stated = (cells for cells in frame if folded(cells.name) in _MUST_AGREE)
    for row in contradicts(frame[column], *stated).arg_true().head(1):
        raise contents.refuse(
            row,
            column,
            f"the item {items[row]!r} is described otherwise on another occasion. Give "
            "it the same scale, reversal, categories and key on all.",
        )
    return frame.unique(column, keep="first", maintain_order=True)


def stacked(rows: Rows, tags: Sequence[str]) -> Rows:
    """A row for each respondent and occasion. Columns without a tag are repeated in each."""
    table = rows.table
    sources: dict[str, dict[str, str]] = {}  # item, tag, column
    for name in table.names:
        if name not in rows.key_columns and (found := without_tag(name, tags)):
            item, tag = found
            if sources.setdefault(item, {}).setdefault(tag, name) != name:
                raise InputError(
                    f"{table.origin}: {sources[item][tag]!r} and {name!r} are both the item "
                    f"{item!r} on the occasion {tag!r}. Rename one."
                )
    shared = {tag for columns in sources.values() if len(columns) > 1 for tag in columns}
    if rows.item or (absent := [tag for tag in tags if tag not in shared]):
        raise InputError(
            f"{table.origin} has no columns that repeat an item on the occasion(s) "
            f"{listing(tags if rows.item else absent)}. Its columns are "
            f"{listing(table.names, 20)}. Give --occasion the column that holds the occasion, or "
            "the parts of the names that tell occasions apart, such as pre,post."
        )
    tagged = {name for columns in sources.values() for name in columns.values()}
    own = {"id", COLUMN, *sources}
    kept = [n for n in table.names if n not in {*tagged, *own, *rows.key_columns, table.index}]
    names = ["id", COLUMN, *kept, *sources]
    log.info(f"{table.origin}: read {listing(sources, 4)} on the occasions {listing(tags)}.")

    def read(wanted: Sequence[str], _: Collection[str]) -> Iterator[Chunk]:
        n_before = 0
        for chunk in rows.chunks(table.names):
            table.check_usable([c for name in wanted for c in sources.get(name, {}).values()])
            n_rows, frame = chunk.frame.height, chunk.frame
            row, occasion = np.divmod(np.arange(n_rows * len(tags)), len(tags))
            ids, blank = rows.ids(chunk), pl.repeat("", n_rows, eager=True)
            columns = []
            for name in wanted:
                if name in sources:
                    parts = (sources[name].get(tag) for tag in tags)
                    cells = pl.concat([as_text(frame[c]) if c else blank for c in parts])
                    column = cells.gather(occasion * n_rows + row)
                elif name == COLUMN:
                    column = pl.Series(tags).gather(occasion)
                elif name == "id":
                    column = pl.Series(n_before + row + 1) if ids is None else ids.gather(row)
                else:
                    column = frame[name].gather(row)
                columns.append(column.alias(name))
            n_before += n_rows
            yield Chunk(pl.DataFrame(columns), np.asarray(chunk.rows)[row], chunk.origin)

    def by_item(facts: Any) -> dict[str, Any]:
        given = {item: facts[c] for item, of in sources.items() for c in of.values() if c in facts}
        return {name: facts[name] for name in kept if name in facts} | given

    head = next(read(names, ())).frame
    long = Table(
        table.origin, names, read, head, labels=by_item(table.labels), levels=by_item(table.levels)
    )
    return Rows(long, "id", occasion=COLUMN)
