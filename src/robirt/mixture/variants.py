"""Behaviours that change the item curves: with some chance, an answer comes from other curves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.items import ItemTable

_GUESS = 0.22  # between four options and five
_TOO_HARD = 0.12  # the chance of success around which guessing sets in


class Cells:
    """What the behaviours need to know about each cell."""

    def __init__(self, items: ItemTable) -> None:
        self.item, self.category = items.item_of_cell, items.category_of_cell
        self.n_categories = items.n_categories[self.item]
        self.first = items.first_cell[self.item]
        self.mirror = self.first + self.n_categories - 1 - self.category
        self.right_wrong = self.n_categories == 2


class Variant(NamedTuple):
    """``(1 - chance) P + chance * other``, where ``chance`` is an item's rate times ``when``."""

    key: str
    behaviour: str
    share: float  # of respondents, before any are seen
    applies: Bools  # to each item
    rate: float
    learns: bool  # a rate per item
    other: Callable[[Floats, Cells], Floats]
    when: Callable[[Floats, Cells], Floats] | None = None
    mirrors: bool = False  # whether ``other`` tells about the item's own parameters


def _mirrored(p: Floats, cells: Cells) -> Floats:
    return p[cells.mirror]


def _right_with(chance: float) -> Callable[[Floats, Cells], Floats]:
    return lambda _, cells: np.where(cells.category == 1, chance, 1 - chance)[:, None]


def _too_hard(p: Floats, cells: Cells) -> Floats:
    odds = p[cells.first + 1] / p[cells.first]
    return 1 / (1 + (odds * (1 - _TOO_HARD) / _TOO_HARD) ** 3)


def _too_hard_or_slip(p: Floats, cells: Cells) -> Floats:
    return 0.03 + 0.97 * _too_hard(p, cells)


def variants_for(items: ItemTable) -> list[Variant]:
    """The variants that these items allow."""
    everything = np.ones(len(items), bool)
    worded_against = np.array([item.keying.reverse != (item.slope < 0) for item in items])
    right_wrong = items.n_categories == 2
    if worded_against.any():
        reversals = [
            Variant("reversals", "missed_reversals", 0.01, worded_against, 0.4, True, _mirrored),
            Variant("all_reversals", "missed_reversals", 0.005, worded_against, 0.95, False, _mirrored),
        ]
    else:
        name = "flipped_answers" if right_wrong.all() else "missed_reversals"
        reversals = [
            Variant("reversals", name, 0.008, everything, 0.2, True, _mirrored),
            Variant("flips", name, 0.004, everything, 0.12, False, _mirrored),
        ]
    found = [variant._replace(mirrors=True) for variant in reversals]
    if right_wrong.sum() >= 3:
        guess = _right_with(_GUESS)
        found += [
            Variant("guessing", "guessing", 0.015, right_wrong, 1.0, False, guess, _too_hard),
            Variant("both", "guessing", 0.01, right_wrong, 1.0, False, guess, _too_hard_or_slip),
            Variant("slips", "slips", 0.01, right_wrong, 0.15, False, _right_with(0.0)),
            Variant("known", "unexpected_successes", 0.003, right_wrong, 0.3, True, _right_with(1.0)),
        ]
    return found


def split_curves(variant: Variant, rates: Floats, p: Floats, cells: Cells) -> tuple[Floats, Floats]:
    """The variant's probabilities, and the part of each that is a good answer."""
    chance = (rates * variant.applies)[cells.item, None]
    if variant.when:
        chance = chance * variant.when(p, cells)
    good = (1 - chance) * p
    total = np.maximum(good + chance * variant.other(p, cells), 1e-15)
    return total, good / total


def sum_by_item(values: Floats, item_of_cell: Ints) -> Floats:
    return np.bincount(item_of_cell, values.sum(axis=1))
