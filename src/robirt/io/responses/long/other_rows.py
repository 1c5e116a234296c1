"""What long data hold beside the answers, once per respondent: checks, page times, a duration."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from robirt.arrays import Bools, Floats, Ints
from robirt.errors import InputError
from robirt.io.responses.evidence.amounts import read_nonnegative
from robirt.io.responses.rows.ids import by_respondent
from robirt.io.tables.table import Chunk, as_text, contradicts, is_new, pick_columns
from robirt.model.items import Code


class OtherRows:
    """Gathers such values chunk by chunk, and hands them out as columns of wide data."""

    def __init__(self, answer: str, position: str | None) -> None:
        self._answer, self._position = answer, position
        self._parts: dict[str, list[tuple[Chunk, Ints]]] = defaultdict(list)
        self._columns: set[str] = set()

    def add(self, name: str, chunk: Chunk, person: Ints, wanted: Bools) -> None:
        """The ``wanted`` rows, which have ``name`` as their item."""
        frame = pick_columns(chunk.frame, [*filter(None, [self._answer, self._position])])
        self._parts[name].append(
            (chunk._replace(frame=frame).keep(pl.Series(wanted)), person[wanted])
        )

    def add_column(self, name: str, chunk: Chunk, person: Ints) -> None:
        """A column that repeats each respondent's value, or gives it in one of their rows."""
        self._columns.add(name)
        column = chunk.frame.get_column(name)
        text = as_text(column if not column.dtype.is_temporal() else column.to_physical())
        wanted = is_new(pl.Series(person), text) & (text != "")
        part = chunk._replace(frame=column.to_frame()).keep(wanted)
        self._parts[name].append((part, person[wanted.to_numpy()]))

    def cells(self, n_rows: int, name: str) -> Chunk:
        return self._wide(n_rows, name, name if name in self._columns else self._answer, name)

    def positions(self, n_rows: int, names: Sequence[str], missing: frozenset[Code]) -> Floats:
        """(respondents, names). What has a column of its own has no position."""
        positions = np.full((n_rows, len(names)), np.nan)
        for k, name in enumerate(names):
            if self._position and name not in self._columns:
                chunk = self._wide(n_rows, name, self._position, self._position)
                positions[:, k] = read_nonnegative(chunk, self._position, missing)
        return positions

    def _wide(self, n_rows: int, name: str, column: str, heading: str) -> Chunk:
        chunks, people = zip(*self._parts[name], strict=True)
        whole, person = Chunk.joined(chunks, chunks[0].origin), np.concatenate(people)
        for row in contradicts(pl.Series(person), whole.frame[column]).arg_true().head(1):
            raise InputError(
                f"{whole.place(row, column)}: this respondent has more than one value for "
                f"{name!r}. Keep one."
            )
        return by_respondent(whole, column, person, n_rows, heading)
