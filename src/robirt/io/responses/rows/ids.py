"""Match rows by their ids."""

import numpy as np
import polars as pl

from robirt.arrays import Ints
from robirt.io.tables.table import Chunk, as_text


def id_keys(ids: pl.Series) -> pl.Series:
    """Ids as they are matched: one program may have written 101 where another wrote 101.0."""
    return as_text(ids).str.strip_suffix(".0")


def places_in(known: pl.Series, values: pl.Series) -> Ints:
    """The place of each value among the distinct ``known``, or -1."""
    places = pl.DataFrame({"value": known}).with_row_index("place")
    found = pl.DataFrame({"value": values}).join(places, "value", "left", maintain_order="left")
    return found["place"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def by_respondent(chunk: Chunk, column: str, person: Ints, n_rows: int, name: str) -> Chunk:
    """A column of long data as the column ``name`` of wide data, blank for those without a row."""
    row_of = np.full(n_rows, -1)
    row_of[person] = np.arange(len(person))
    cells = (
        chunk.frame.get_column(column).extend_constant(None, 1).gather(row_of % (len(person) + 1))
    )
    return Chunk(cells.alias(name).to_frame(), np.append(chunk.rows, 0)[row_of], chunk.origin)
