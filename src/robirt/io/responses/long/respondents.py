"""Numbers for the respondents of long data."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from robirt.arrays import Ints
from robirt.errors import InputError, listing
from robirt.io.responses.rows.ids import places_in
from robirt.io.responses.rows.layout import Rows
from robirt.io.tables.table import Chunk, pick_columns


class Respondents:
    """Respondents in order of first appearance, with chosen columns of their first row.

    Each occasion counts as one, and ``keys`` tell them apart where ``ids`` do not.
    """

    def __init__(self, rows: Rows, columns: Sequence[str]) -> None:
        self._rows, self._columns = rows, columns
        self.ids: pl.Series | None = None
        self.keys: pl.Series | None = None
        self._first_rows: list[pl.DataFrame] = []

    @property
    def first_row(self) -> pl.DataFrame:
        return pl.concat(self._first_rows)

    def number(self, chunk: Chunk) -> Ints:
        ids = self._rows.keys(chunk)
        assert ids is not None
        if (blank := ids.is_null() | (ids.is_nan() if ids.dtype.is_float() else False)).any():
            place = chunk.place(blank.arg_max() or 0, ids.name)
            others = listing(chunk.rows[row] for row in blank.arg_true()[1:])
            raise InputError(
                f"{place}: the id is blank{others and f', as in the rows {others}'}. Fill it in, "
                "or delete the row."
            )
        known = ids.clear() if self.keys is None else self.keys
        ids = ids.cast(known.dtype)
        first = ids.arg_unique()
        different = ids.gather(first)
        numbers = _places_among_many(known, different)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(len(known), len(known) + len(new))
        self.keys = pl.concat([known, different.gather(new)])
        if self._rows.occasion and (own := self._rows.ids(chunk)) is not None:
            own = own.gather(first.gather(new))
            self.ids = own if self.ids is None else pl.concat([self.ids, own.cast(self.ids.dtype)])
        else:
            self.ids = self.keys
        if self._columns:
            self._first_rows.append(pick_columns(chunk.frame, self._columns)[first.gather(new)])
        return numbers[places_in(different, ids)]


def _places_among_many(known: pl.Series, values: pl.Series) -> Ints:
    """`places_in`, without hashing all the ``known`` again for each chunk."""
    near = known.is_in(values.implode()).arg_true().to_numpy().astype(np.int32)
    return np.append(near, np.int32(-1))[places_in(known.gather(near), values)]
