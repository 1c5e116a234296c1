"""Read columns of times as seconds, whatever unit they were recorded in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from robirt.arrays import Floats
from robirt.drafting.times import likely_units, named_unit, unit_called
from robirt.errors import InputError, listing, log
from robirt.io.responses.evidence.amounts import read_nonnegative
from robirt.io.tables.table import Cells, Chunk
from robirt.model.items import Code

_PER_SECOND = {"ms": 1000.0, "s": 1.0, "min": 1 / 60}
_NAMES = {"ms": "milliseconds", "s": "seconds", "min": "minutes"}
_ROWS_EXAMINED = 5_000


def checked_unit(option: object) -> str | None:
    if (unit := unit_called(str(option))) is None and option is not None:
        raise InputError(f"--time-unit is s, ms or min, not {option!r}.")
    return unit


@dataclass
class TimeReader:
    """Reads ``columns`` chunk by chunk; None gives NaN. The first times met settle the unit.

    ``n_items`` is how many items each column's time covers. ``bare`` are headings that are merely
    the names of items or pages, and so say nothing of the unit.
    """

    columns: Sequence[str | None]
    unit: str | None
    missing: frozenset[Code]
    n_items: Floats | float = 1.0
    bare: frozenset[str] = frozenset()
    own_missing: Mapping[str, frozenset[Code]] = field(default_factory=dict)
    _units: dict[str, str] | None = None

    def __call__(self, cells: Cells) -> Floats:
        """(rows, columns), in seconds."""
        present = [column for column in self.columns if column]
        if self._units is None:
            self._units = self._settled(cells, present)
        seconds = np.full((cells(present[0]).frame.height, len(self.columns)), np.nan)
        for j, column in enumerate(self.columns):
            if column:
                per_second = _PER_SECOND[(self._units or {}).get(column, "s")]
                seconds[:, j] = self.read(cells(column), column, per_second)
        return seconds

    def read(self, chunk: Chunk, column: str, per_second: float = 1.0) -> Floats:
        own = self.own_missing.get(column, frozenset())
        values = read_nonnegative(chunk, column, self.missing | own, per_second)
        if numbers := [code / per_second for code in own if not isinstance(code, str)]:
            values[np.isin(values, numbers)] = np.nan
        return values

    def _settled(self, cells: Cells, present: list[str]) -> dict[str, str] | None:
        if self.unit is not None:
            return dict.fromkeys(present, self.unit)
        origin = cells(present[0]).origin
        units = {c: unit for c in present if c not in self.bare and (unit := named_unit(c))}
        if len(units) < len(present):
            if (unit := self._by_size(cells, set(present) - units.keys(), origin)) is None:
                return units or None
            units = dict.fromkeys(present, unit) | units
        for unit in ("ms", "min"):
            if columns := [column for column in present if units[column] == unit]:
                log.info(
                    f"{origin}: read {listing(columns, 3)} as {_NAMES[unit]}; --time-unit names "
                    "another unit."
                )
        return units

    def _by_size(self, cells: Cells, columns: set[str], origin: str) -> str | None:
        parts = []
        sizes = np.broadcast_to(self.n_items, len(self.columns))
        for column, size in zip(self.columns, sizes, strict=True):
            if column and column in columns:
                whole = cells(column)
                step = max(1, whole.frame.height // _ROWS_EXAMINED)
                frame = whole.frame.get_column(column).gather_every(step).to_frame()
                chunk = Chunk(frame, whole.rows[::step], whole.origin)
                values = self.read(chunk, column)
                if (values == self.read(chunk, column, 2.0))[values > 0].any():
                    return "s"  # clock text, which no unit changes
                parts.append(values[values > 0] / size)
        if not len(per_item := np.concatenate(parts)):
            return None
        median = float(np.median(per_item))
        if len(units := likely_units(median, len(per_item))) == 1:
            return units[0]
        other = units[1]
        raise InputError(
            f"{origin}: the times in {listing((c for c in self.columns if c in columns), 3)} are "
            f"typically {median:,.4g} per item, which could be seconds or {_NAMES[other]}. Say "
            f"which with --time-unit s or --time-unit {other}."
        )
