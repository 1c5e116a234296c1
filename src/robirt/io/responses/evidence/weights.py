"""Sampling weights: a number from 0 up for every respondent."""

import numpy as np
import polars as pl

from robirt.arrays import Floats
from robirt.errors import InputError, warn
from robirt.io.responses.evidence.amounts import read_nonnegative
from robirt.io.tables.table import Chunk

_REMEDY = "Give every respondent a sampling weight; 0 leaves them out of the fit."


class WeightReader:
    """Reads the column chunk by chunk. After the last, ``review`` speaks of the whole."""

    def __init__(self, column: str) -> None:
        self.column = column
        self._n_zero = self._n_rows = 0

    def __call__(self, chunk: Chunk, ids: pl.Series | None) -> Floats:
        weights = read_nonnegative(chunk, self.column, frozenset(), remedy=_REMEDY)
        for row in np.flatnonzero(np.isnan(weights))[:1].tolist():
            place = chunk.place(row, self.column)
            if not chunk.rows[row] and ids is not None:  # gathered from rows that were all blank
                place = f"{chunk.origin}, id {ids[row]!r}, column {self.column!r}"
            raise InputError(f"{place}: the weight is missing. {_REMEDY}")
        self._n_zero += int(np.count_nonzero(weights == 0))
        self._n_rows += len(weights)
        return weights

    def review(self, origin: str) -> None:
        if self._n_zero == self._n_rows > 0:
            raise InputError(
                f"{origin}: every weight in {self.column!r} is 0, so nobody would count. Name "
                "another column with --weights."
            )
        if self._n_zero:
            warn(
                f"{origin}: {self._n_zero:,} respondent(s) have a weight of 0 in {self.column!r}. "
                "They get their scores, but count in nothing that is estimated."
            )
