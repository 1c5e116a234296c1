"""Recorded response times, row by row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data.matrix import Responses, ragged_rows


@dataclass(frozen=True, eq=False)
class Times:
    """Row i is ``seconds[starts[i]:starts[i + 1]]``; ``item`` gives each time's place in ``names``.

    Every time is positive. A time of zero means, like a blank, that none was recorded.
    """

    names: tuple[str, ...]
    starts: Ints
    item: Ints
    seconds: Floats

    @classmethod
    def recorded(cls, names: Sequence[str], starts: Ints, item: Ints, seconds: Floats) -> Self:
        """Like the constructor, but leaves out zeros, NaN and items numbered -1."""
        kept = is_recorded(item, seconds)
        if not kept.all():
            starts, item, seconds = np.append(0, kept.cumsum())[starts], item[kept], seconds[kept]
        return cls(tuple(names), starts.astype(np.int64), item.astype(np.int64), seconds * 1.0)

    @classmethod
    def from_matrix(cls, names: Sequence[str], seconds: Floats) -> Self:
        n_rows, n_items = seconds.shape
        item = np.tile(np.arange(n_items), n_rows)
        return cls.recorded(names, np.arange(n_rows + 1) * n_items, item, seconds.ravel())

    @classmethod
    def from_responses(cls, responses: Responses) -> Self:
        """The times of the answers. Time spent on an item that was left blank does not count."""
        assert responses.times is not None
        seconds = np.where(responses.ticked >= 0, responses.times, np.nan)
        if responses.starts is None or responses.columns is None:
            return cls.from_matrix(responses.names, seconds)
        return cls.recorded(responses.names, responses.starts, responses.columns, seconds)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def logs(self) -> Floats:
        return np.log(self.seconds)

    def on(self, names: tuple[str, ...]) -> Self:
        """The times of the named items, numbered as they are there."""
        if names == self.names:
            return self
        item = places(self.names, names)[self.item]
        return self.recorded(names, self.starts, item, self.seconds)

    def take(self, rows: slice | Ints) -> Self:
        starts, kept = ragged_rows(self.starts, rows)
        return type(self)(self.names, starts, self.item[kept], self.seconds[kept])

    def row_sums(self, values: Floats | Bools) -> Floats:
        sums, timed = np.zeros(len(self)), self.counts > 0
        sums[timed] = np.add.reduceat(values, self.starts[:-1][timed], dtype=float)
        return sums

    def item_sums(self, values: Floats | Bools | None = None) -> Floats:
        """The sum of each item's values; without any, its number of times."""
        return np.bincount(self.item, values, len(self.names)).astype(float)

    def spread(self, by_row: Floats) -> Floats:
        """Each row's value for each of its times."""
        return np.repeat(by_row, self.counts)


def is_recorded(item: Ints, seconds: Floats) -> Bools:
    return (seconds > 0) & (item >= 0)


def places(names: Sequence[str], among: Sequence[str]) -> Ints:
    """The place of each name ``among`` the others, or -1."""
    place = {name: j for j, name in enumerate(among)}
    return np.array([place.get(name, -1) for name in names], np.int64)
