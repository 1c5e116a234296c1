"""Responses that Qualtrics marks as previews, generated tests or spam."""

from collections import Counter
from typing import Self

import numpy as np
import polars as pl

from robirt.arrays import Floats, Ints
from robirt.data.codes import as_code, folded
from robirt.data.tokens import distinct
from robirt.errors import listing, warn
from robirt.io.tables.table import Chunk, Table

COLUMN = "response_type"
# A status is a sum of flags: 9 is a preview that is also spam.
_FLAGS = {"spam": 8, "preview": 1, "test": 2}
_KINDS = [None, *_FLAGS]
_QUALTRICS_WORDS = ("distributionchannel", "responseset", "recordeddate", "finished", "ipaddress")


class Previews:
    """Marks rows chunk by chunk. They keep their place, with a sampling weight of 0."""

    def __init__(self, columns: list[str]) -> None:
        self.columns = columns
        self._counts: Counter[str | None] = Counter()
        self._examples: list[object] = []
        self._are_set_aside = False

    @classmethod
    def of(cls, table: Table) -> Self | None:
        def role(*words: str) -> str | None:
            return table.find_role(words, aliases=True)

        status, channel = role("status", "responsetype"), role("distributionchannel")
        if not channel and not (status and role("responseid") and role(*_QUALTRICS_WORDS)):
            # Any study may have a status of 1, but only Qualtrics has these words for it.
            cells = table.head[status].head(200).to_list() if status else []
            if not {"Survey Preview", "Survey Test", "IP Address"}.intersection(map(str, cells)):
                return None
        return cls([*filter(None, [status, channel])])

    def __call__(self, chunk: Chunk, ids: pl.Series | None) -> Ints:
        """Each row's place in the kinds: 0 for a real respondent."""
        kinds = np.zeros(chunk.frame.height, np.uint8)
        for column in self.columns:
            values, index = distinct(chunk.frame.get_column(column))
            kinds = np.where(kinds, kinds, np.array(list(map(_kind, values)), np.uint8)[index])
        self._counts.update(dict(zip(_KINDS, np.bincount(kinds).tolist(), strict=False)))
        for row in np.flatnonzero(kinds)[: 3 - len(self._examples)].tolist():
            self._examples.append(f"row {chunk.rows[row]}" if ids is None else ids[row])
        return kinds

    def review(self, origin: str) -> None:
        """After the last chunk."""
        n_rows, n_real = self._counts.total(), self._counts[None]
        found = listing(f"{self._counts[kind]:,} {kind}" for kind in _FLAGS if self._counts[kind])
        self._are_set_aside = 0 < n_real < n_rows
        if self._are_set_aside:
            warn(
                f"{origin}: {n_rows - n_real:,} of {n_rows:,} rows are previews, tests or spam by "
                f"their {' and '.join(self.columns)} ({found}), such as {listing(self._examples)}. "
                "They keep their rows, and count in nothing that is estimated."
            )
        elif n_rows > n_real:
            warn(f"{origin} holds only previews, tests or spam ({found}), so these were used.")

    def set_aside(
        self, kinds: Ints, weights: Floats | None, extra: pl.DataFrame | None
    ) -> tuple[Floats | None, pl.DataFrame | None]:
        """After the review: the ``weights`` with 0 for such rows, and ``extra`` with their kind."""
        if not self._are_set_aside:
            return weights, extra
        named = pl.Series(COLUMN, _KINDS, pl.String).gather(kinds)
        columns = {c.name: c for c in (named, *(() if extra is None else extra))}
        return (kinds == 0) * (1.0 if weights is None else weights), pl.DataFrame(columns)


def _kind(value: object) -> int:
    code = as_code(value)
    for kind, (name, flag) in enumerate(_FLAGS.items(), 1):
        if code & flag if isinstance(code, int) and code > 0 else name in folded(code).split():
            return kind
    return 0
