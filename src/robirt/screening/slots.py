"""The options of all items, numbered in one series. A *slot* is one option of one item.

Cells merge the wrong options of a multiple-choice item and undo reversals. Slots do neither.
"""

from functools import lru_cache
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.data.tokens import count_bytes
from robirt.model.items import ItemTable, Keying

_ROWS_AT_ONCE = 32
_PLACE_IN_ALPHABET = {letter: place % 26 + 1 for place, letter in enumerate(ascii_letters)}


class Slots(NamedTuple):
    """``lookup`` is like ``Responses.cell_lookup``. From ``column`` on, all are by slot."""

    lookup: Ints
    firsts: Ints  # each column's first slot, for `_ROWS_AT_ONCE` rows
    column: Ints  # in the responses
    tick: Ints
    cell: Ints
    value: Floats  # the option's code if that is a number, or else its place from 1
    is_right: Bools  # the upper of two scored categories

    @staticmethod
    def of(layout: Responses, items: ItemTable) -> "Slots":
        return _slots(layout.names, layout.keyings, items.table)

    def ticks(self, responses: Responses) -> Answers:
        """The answers as slots: in a complete matrix, each column's first plus the tick."""
        ticked, first = responses.ticked, self.lookup[:, 0]
        if not responses.is_fixed_form or min(ticked.min(initial=0), first.min()) < 0:
            return responses.answers(self.lookup)
        slots = ticked.astype(np.int32)
        # NumPy is slow on short rows, so most are taken many at a time.
        whole = len(slots) // _ROWS_AT_ONCE * _ROWS_AT_ONCE
        long_rows = slots[:whole].reshape(-1, len(self.firsts))
        long_rows += self.firsts
        slots[whole:] += first
        return Answers(np.arange(0, slots.size + 1, len(first)), slots.view(np.uint32).ravel())

    def counts(self, responses: Responses) -> Ints:
        """How often each slot was ticked."""
        if not responses.is_fixed_form:
            return np.bincount(self.ticks(responses).cells, minlength=len(self.cell))
        counts = np.zeros(self.lookup.shape, np.int32)
        count_bytes(responses.ticked.view(np.uint8), counts)
        return counts[self.column, self.tick]


def _values(keying: Keying) -> Floats:
    """Option C of a multiple-choice item is 3, even if nobody chose B."""
    codes = keying.categories or ()
    if keying.key is not None and all(code in _PLACE_IN_ALPHABET for code in codes):
        codes = tuple(_PLACE_IN_ALPHABET[str(code)] for code in codes)
    labelled = any(isinstance(code, str) for code in codes)
    return np.arange(1.0, len(codes) + 1) if labelled else np.array(codes, float)


@lru_cache(maxsize=8)
def _slots(names: tuple[str, ...], keyings: tuple[Keying, ...], items: ItemTable) -> Slots:
    cells = Responses(names, keyings, np.empty((0, len(names)), np.int8)).cell_lookup(items)
    column, tick = np.nonzero(cells >= 0)
    lookup, cell = cells.copy(), cells[column, tick]
    lookup[column, tick] = np.arange(len(cell))
    pairs = zip(names, keyings, strict=True)
    value = np.concatenate([_values(keying) for name, keying in pairs if name in items.position])
    is_right = (items.n_categories[items.item_of_cell] == 2) & (items.category_of_cell == 1)
    return Slots(
        lookup, np.tile(lookup[:, 0], _ROWS_AT_ONCE), column, tick, cell, value, is_right[cell]
    )
