"""The coded rows of long data, put in order of respondent and item: in memory, or on disk.

The rows may come in any order, so no respondent is complete before the file ends. A large file's
rows therefore wait in a temporary file, which has no name and goes when the process does.
"""

import tempfile
import weakref
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Ints
from robirt.errors import InputError

# Arrays with a value for each row. "cell" is respondent * n_items + item.
Values = dict[str, NDArray[Any]]

GROUP = 256  # respondents who always stay in one batch
BATCH_ROWS = 1 << 21


class _Stored(NamedTuple):
    """Where some values lie in a `_Disk`, one array after the other."""

    offset: int
    n_rows: int


class _Disk:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._types: dict[str, np.dtype[Any]] = {}

    def write(self, values: Values) -> _Stored:
        stored = _Stored(self._file.seek(0, 2), len(values["cell"]))
        try:
            for name, column in values.items():
                column.astype(self._types.setdefault(name, column.dtype)).tofile(self._file)
        except OSError:
            raise InputError(
                f"These long data need more space in {tempfile.gettempdir()}, where they are "
                "sorted. Free some, or name another folder in the environment variable TMPDIR."
            ) from None
        return stored

    def read(self, stored: _Stored, start: int, stop: int) -> Values:
        values, offset = {}, stored.offset
        for name, dtype in self._types.items():
            self._file.seek(offset + start * dtype.itemsize)
            values[name] = np.fromfile(self._file, dtype, stop - start)
            offset += stored.n_rows * dtype.itemsize
        return values


class AnswerStore:
    """``add`` every chunk, and ``sort``. Batch ``k`` then has the respondents ``batches[k]``.

    Up to ``held_bytes`` stay in memory, as one batch.
    """

    def __init__(self, n_items: int, held_bytes: float) -> None:
        self.n_items, self._room = n_items, held_bytes
        self.batches: list[range] = []
        self._held: list[Values] = []
        self._disk: _Disk | None = None
        # For each chunk on disk: its first group, and the row at which each group from it begins.
        self._chunks: list[tuple[_Stored, int, Ints]] = []
        self._sorted: list[_Stored] = []

    @property
    def is_held(self) -> bool:
        return self._disk is None

    def add(self, values: Values) -> None:
        self._held.append(values)
        self._room -= sum(column.nbytes for column in values.values())
        if self._room >= 0:
            return
        self._disk = self._disk or _Disk()
        while self._held:
            values = self._held.pop(0)
            if len(group := values["cell"] // (self.n_items * GROUP)):
                if (group[1:] < group[:-1]).any():
                    values = _take(values, np.argsort(group))
                first = int(group.min())
                starts = np.append(0, np.bincount(group - first).cumsum()).astype(np.int32)
                self._chunks.append((self._disk.write(values), first, starts))

    def sort(self, n_people: int) -> Values:
        """Keep one row of a pair of respondent and item that comes twice; return the others."""
        if self._disk is None:
            self.batches = [range(n_people)]
            kept, repeats = _without_repeats(_joined(self._held))
            self._held = [kept]
            return repeats
        unsorted, self._disk, all_repeats = self._disk, _Disk(), []
        for first, stop in pairwise(self._first_groups(-(-n_people // GROUP))):
            parts = [
                unsorted.read(stored, *starts.take([first - origin, stop - origin], mode="clip"))
                for stored, origin, starts in self._chunks
                if origin < stop and first < origin + len(starts) - 1
            ]
            kept, repeats = _without_repeats(_joined(parts))
            self.batches.append(range(first * GROUP, min(stop * GROUP, n_people)))
            self._sorted.append(self._disk.write(kept))
            all_repeats.append(repeats)
        self._chunks.clear()
        return _joined(all_repeats)

    def _first_groups(self, n_groups: int) -> list[int]:
        """Of batches that have about ``BATCH_ROWS`` rows, and never none; then ``n_groups``."""
        sizes = np.zeros(n_groups, np.int64)
        for _, first, starts in self._chunks:
            sizes[first : first + len(starts) - 1] += np.diff(starts)
        used = np.flatnonzero(sizes)
        batch = (sizes.cumsum() - sizes)[used] // BATCH_ROWS
        return [0, *used[1:][np.diff(batch) > 0].tolist(), n_groups]

    def batch(self, k: int) -> Values:
        """A batch that is held is handed over, and can be had only once."""
        if self._disk is None:
            return self._held.pop()
        return self._disk.read(self._sorted[k], 0, self._sorted[k].n_rows)

    def of(self, people: Ints) -> Values:
        """The rows of some respondents, given in rising order, who are numbered anew from 0."""

        def parts() -> Iterator[Values]:
            for k, own in enumerate(self.batches):
                values = self.batch(k)
                first, stop = np.searchsorted(people, [own.start, own.stop])
                wanted = np.zeros(len(own), bool)
                wanted[people[first:stop] - own.start] = True
                starts = np.searchsorted(
                    values["cell"], np.arange(own.start, own.stop + 1) * self.n_items
                )
                values = _take(values, np.repeat(wanted, np.diff(starts)))
                shifts = (people[first:stop] - np.arange(first, stop)) * self.n_items
                values["cell"] -= np.repeat(shifts, np.diff(starts)[wanted])
                yield values

        return _joined(list(parts()))


def _take(values: Values, rows: Any) -> Values:
    """The arrays are replaced in turn, to save memory."""
    for name in values:
        values[name] = values[name][rows]
    return values


def _joined(parts: list[Values]) -> Values:
    """It empties the ``parts``."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _without_repeats(values: Values) -> tuple[Values, Values]:
    if (values["cell"][1:] > values["cell"][:-1]).all():
        return values, _take(dict(values), np.zeros(0, int))
    values = _take(values, np.argsort(values["cell"]))
    is_repeat = np.append(False, values["cell"][1:] == values["cell"][:-1])
    repeats = _take(dict(values), is_repeat)
    return _take(values, ~is_repeat) if is_repeat.any() else values, repeats
