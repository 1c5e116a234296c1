"""The chance of each answer when it comes from an honest respondent of unknown style and traits.

With ``S`` the item's curve in a style, ``f`` the style's favouritism and ``q`` the carry-over,

    P(rating k) = (1 - q) [(1 - f) S_k(theta) + f favour_k] + q [k repeats the last rating].

On a right/wrong item, a style that guesses has ``P(right) = (1 - c) S(theta) + c``, and the wrong
options share the rest (``distractors.py``). Both have the form ``keep S(theta) + add``. Given the
style, traits are independent, so a posterior is held at the nodes of each trait, a lane per style.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints, aligned_zeros
from robirt.engine.jit import helper, unsigned
from robirt.engine.lanes import WIDTH, filled, load
from robirt.model.attention import Style
from robirt.model.items import ItemTable
from robirt.scoring.mixture.ticks import Formats, Ticks

LEAST_CHANCE = 1e-9  # of an answer


class StyleTables(NamedTuple):
    """Single precision, with a lane for each style on the last axis."""

    shares: Floats
    population: Floats  # (traits, nodes, lanes)
    curves: Floats  # (cells, nodes, lanes)
    stray: Floats  # (cells, lanes): ``f`` for a rating, and otherwise ``c``
    carry_over: Floats  # by the length of the run, from 0
    trait_of_cell: Ints
    is_rating: Bools  # by cell
    is_right: Bools
    mirror: Ints  # the cell as far from the item's other end


class Departure(NamedTuple):
    """How a hypothesis departs from honest answering, in a way that can reach any answer."""

    rate: float  # of answers that come from a habit
    habit: Floats  # each answer's chance if it does
    mirrored: Floats  # by cell: the chance that the item is answered the other way round


def style_curves(
    items: ItemTable, option_share: Floats, styles: Sequence[Style], nodes: Floats
) -> Floats:
    """``S``: the chance of the option ticked, (cells, nodes, lanes)."""
    consistency, extremity = np.zeros((2, WIDTH), np.float32)
    consistency[: len(styles)] = [style.consistency for style in styles]
    extremity[: len(styles)] = [style.extremity for style in styles]
    curves = aligned_zeros((items.n_cells, len(nodes), WIDTH), np.float32)
    for group in items.batches(len(nodes) * WIDTH):
        log_p = np.maximum(group.curves(nodes).log_p, np.log(LEAST_CHANCE)).astype(np.float32)
        from_middle = np.abs(np.linspace(-1, 1, group.n_categories, dtype=np.float32))
        weights = np.exp(log_p[..., None] * consistency + from_middle[:, None, None] * extremity)
        weights /= weights.sum(axis=1, keepdims=True)
        weights *= option_share[group.cells, None, None]
        curves[group.cells] = np.maximum(weights, LEAST_CHANCE)
    return curves


def stray_rates(
    items: ItemTable, formats: Formats, styles: Sequence[Style], chance: float
) -> Floats:
    """``StyleTables.stray``. An item's own lower asymptote counts towards the guessing."""
    lower = np.array([item.lower for item in items])
    by_guessing = np.where(formats.scored, chance, 1 / formats.n_options)
    beyond_item = np.maximum(by_guessing - lower, 0) / (1 - lower)
    rates = np.zeros((len(items), WIDTH), np.float32)
    rates[:, : len(styles)] = np.where(
        formats.rating[:, None],
        [style.favouritism for style in styles],
        np.outer(beyond_item, [style.guesses for style in styles]),
    )
    return rates[items.item_of_cell]


@helper
def honest_terms(tables: StyleTables, ticks: Ticks, t: int) -> tuple[Any, Any, Any]:
    """The lanes ``keep`` and ``add`` for answer ``t``, and the carried-over part of ``add``."""
    cell = ticks.cells[t]
    q = tables.carry_over[unsigned(min(ticks.run[t], len(tables.carry_over) - 1))]
    carried = q * np.float32(ticks.repeats[t])
    target = ticks.favour[t] if tables.is_rating[cell] else np.float32(tables.is_right[cell])
    stray = load(tables.stray, cell * WIDTH)
    fresh = np.float32(1) - q
    return (filled(1.0) - stray) * fresh, stray * (target * fresh) + carried, carried
