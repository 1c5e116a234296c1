"""Behaviours that change the item curves: with some chance, an answer comes from other curves."""

from collections.abc import Callable, Collection, Mapping
from typing import Final, Literal, NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.model.items import ItemTable

ATTENTIVE = "attentive"

_GUESS = 0.22  # between four options and five
_TOO_HARD = 0.12  # the chance of success around which guessing sets in
_SLIP_COST = 0.3
_LOOSENESS = 0.6  # the power that flattens a loose respondent's probabilities
_CLEARLY_NEGATIVE = -0.3
_ONE: Final = "one rate"
_EACH: Final = "a rate per item"


class Cells:
    """What the behaviours need to know about each cell."""

    def __init__(self, items: ItemTable) -> None:
        self.item, self.category = items.item_of_cell, items.category_of_cell
        self.n_categories = items.n_categories[self.item]
        self.first = items.first_cell[self.item]
        self.mirror = self.first + self.n_categories - 1 - self.category
        self.reversed = np.array([item.keying.reverse for item in items])[self.item]
        self._starts = items.first_cell

    def by_item(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts)

    def normalized(self, weights: Floats) -> Floats:
        return weights / self.by_item(weights)[self.item]


Transform = Callable[[Floats, Cells], Floats]  # of probabilities, (cells, nodes)


class Variant(NamedTuple):
    """``(1 - chance) P + chance * other``, where ``chance`` is an item's rate times ``when``."""

    key: str
    behaviour: str  # ``ATTENTIVE`` for an honest response style
    share: float  # of respondents, before any are seen
    applies: Bools  # to each item
    other: Transform
    rate: float = 1.0
    learns: Literal["one rate", "a rate per item"] | None = None
    when: Transform | None = None

    def curves(self, rates: Floats, p: Floats, cells: Cells) -> tuple[Floats, Floats]:
        """The probabilities, and the chance that each such answer came from ``p``."""
        chance = rates[cells.item, None]
        if self.when:
            chance = chance * self.when(p, cells)
        kept = (1 - chance) * p
        total = np.maximum(kept + chance * self.other(p, cells), 1e-15)
        return total, kept / total

    def item_counts(self, rates: Floats, p: Floats, cells: Cells, counts: Floats) -> Floats:
        """Attentive counts that pull on the items exactly as these ``counts`` of the variant do."""
        total, kept = self.curves(rates, p, cells)
        telling = (
            counts if self.behaviour == ATTENTIVE or self.other is _mirrored else counts * kept
        )
        equivalent = p * cells.by_item(telling)[cells.item]
        for k in range(1, cells.n_categories.max()):  # the gradient in category k's log-odds
            own = cells.category == k
            nudged = cells.normalized(p * np.where(own, 1 + 1e-6, 1.0)[:, None])
            change = self.curves(rates, nudged, cells)[0] / total - 1
            pull = cells.by_item(counts * change)[cells.item[own]] / 1e-6
            equivalent[own] += pull
            equivalent[cells.first[own]] -= pull
        return equivalent


def _mirrored(p: Floats, cells: Cells) -> Floats:
    return p[cells.mirror]


def _right_with(chance: float) -> Transform:
    return lambda _, cells: np.where(cells.category == 1, chance, 1 - chance)[:, None]


def _too_hard(p: Floats, cells: Cells) -> Floats:
    odds = p[cells.first + 1] / p[cells.first] * ((1 - _TOO_HARD) / _TOO_HARD)
    return 1 / (1 + odds * odds * odds)


def _too_hard_or_slip(p: Floats, cells: Cells) -> Floats:
    return 0.03 + 0.97 * _too_hard(p, cells)


def _moved(p: Floats, cells: Cells, category: Ints) -> Floats:
    """The probabilities when each cell's answers go to another ``category`` of its item."""
    moved = np.zeros_like(p)
    for k in range(cells.n_categories.max()):
        own = cells.category == k
        moved[(cells.first + category)[own]] += p[own]
    return moved


def _outwards(p: Floats, cells: Cells) -> Floats:
    top = cells.n_categories - 1
    return _moved(p, cells, (top + top * np.sign(2 * cells.category - top)) // 2)


def _inwards(p: Floats, cells: Cells) -> Floats:
    margin = cells.n_categories > 2
    return _moved(p, cells, np.clip(cells.category, margin, cells.n_categories - 1 - margin))


def _agreeing(p: Floats, cells: Cells) -> Floats:
    step = np.where(cells.reversed, -1, 1)
    return _moved(p, cells, np.clip(cells.category + step, 0, cells.n_categories - 1))


def _loose(p: Floats, cells: Cells) -> Floats:
    return cells.normalized(p**_LOOSENESS)


def _slip_rate(items: ItemTable, binary: Bools) -> float:
    """The rate of slips that would cost an average respondent ``_SLIP_COST`` of an SD.

    Slips resemble a lower trait. At a higher rate, a test with flat items would put down to slips
    any group that it fits a little worse, and raise their scores by a lot.
    """
    slope, right = (
        np.array([abs(item.slope) for item in items])[binary],
        items.first_cell[binary] + 1,
    )
    p = items.tabulate_at(lambda at: at.p, items.trait_mean[None])[right, 0]
    sd = items.trait_sd[items.trait_of_item[binary]]
    per_sd = (sd * slope**2) @ (p * (1 - p)) / (slope @ p + 1e-9)
    return float(np.clip(_SLIP_COST * per_sd, 0.02, 0.2))


def worded_against(items: ItemTable) -> Bools:
    """The items on which a higher tick means less of the trait."""
    return np.array([item.keying.reverse != (item.slope < _CLEARLY_NEGATIVE) for item in items])


def searchable(items: ItemTable) -> list[Variant]:
    """Variants that reach a set of items which only a sample can reveal, with every candidate."""
    binary, found = items.n_categories == 2, []
    if not worded_against(items).any():
        name = "flipped_answers" if binary.all() else "missed_reversals"
        found.append(Variant("reversals", name, 0.02, np.ones_like(binary), _mirrored, 0.2, _EACH))
    if binary.sum() >= 6:
        name = "unexpected_successes"
        found.append(Variant("known", name, 0.02, binary, _right_with(1.0), 0.2, _EACH))
    return found


def variants_for(items: ItemTable, sets: Mapping[str, Collection[str]]) -> list[Variant]:
    """The variants that these items allow. ``sets`` names the items of the `searchable` ones."""
    everything, against = np.ones(len(items), bool), worded_against(items)
    binary = items.n_categories == 2
    found = []
    for variant in searchable(items):
        named = variant.applies & [name in sets.get(variant.key, ()) for name in items.names]
        found += [variant._replace(applies=named)] if named.any() else []
    if against.any():
        found += [
            Variant("reversals", "missed_reversals", 0.01, against, _mirrored, 0.4, _EACH),
            Variant("all_reversals", "missed_reversals", 0.005, against, _mirrored, 0.95),
        ]
    if binary.all() or not against.any():
        found.append(Variant("flips", "flipped_answers", 0.006, everything, _mirrored, 0.2, _ONE))
    if not binary.all():
        # Honest people differ in these ways. Without them, half a real sample looks careless.
        found += [
            Variant("extreme", ATTENTIVE, 0.03, ~binary, _outwards, 0.45, _ONE),
            Variant("moderate", ATTENTIVE, 0.03, ~binary, _inwards, 0.7, _ONE),
        ]
        if against.any():
            found.append(Variant("agreeing", ATTENTIVE, 0.01, ~binary, _agreeing, 0.3, _ONE))
    found.append(Variant("loose", ATTENTIVE, 0.015, everything, _loose))
    if binary.sum() >= 3:
        guess = _right_with(_GUESS)
        found += [
            Variant("guessing", "guessing", 0.015, binary, guess, when=_too_hard),
            Variant("guessing_and_slips", "guessing", 0.01, binary, guess, when=_too_hard_or_slip),
            Variant("slips", "slips", 0.01, binary, _right_with(0.0), _slip_rate(items, binary)),
        ]
    return found
