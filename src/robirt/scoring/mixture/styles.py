"""The chance of each answer when it comes from an honest respondent of unknown style and traits.

With ``S`` the item's curve in a style, ``f`` the style's favouritism and ``q`` the carry-over,

    P(rating k) = (1 - q) [(1 - f) S_k(theta) + f favour_k] + q [k repeats the last rating].

On a right/wrong item, a style that guesses has ``P(right) = (1 - c) S(theta) + c``, and the wrong
options are equally likely. Both have the form ``keep S(theta) + add``. Given the style, traits are
independent, so a posterior is held at the nodes of each trait, with one lane per style.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints, aligned_zeros
from robirt.engine.jit import helper, kernel
from robirt.engine.lanes import WIDTH, filled, load, store, total
from robirt.model.attention import Style
from robirt.model.items import ItemTable
from robirt.scoring.mixture.ticks import Formats, Ticks

LEAST_CHANCE = 1e-9  # of an answer; with the next, it keeps single precision within its range
_TINY = 1e-20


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


class Posterior(NamedTuple):
    """One respondent's."""

    traits: Floats  # (traits, nodes, lanes): given the style, after division by ``mass``
    mass: Floats  # (traits, lanes)
    styles: Floats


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


def new_posterior(tables: StyleTables) -> Posterior:
    traits = aligned_zeros(tables.population.shape, np.float32)
    return Posterior(traits, np.ones((len(traits), WIDTH), np.float32), tables.shares.copy())


@helper
def honest_terms(tables: StyleTables, ticks: Ticks, t: int) -> tuple[Any, Any, Any]:
    """The lanes ``keep`` and ``add`` for answer ``t``, and the carried-over part of ``add``."""
    cell = ticks.cells[t]
    q = tables.carry_over[min(ticks.run[t], len(tables.carry_over) - 1)]
    carried = q if ticks.repeats[t] else np.float32(0)
    target = ticks.favour[t] if tables.is_rating[cell] else np.float32(tables.is_right[cell])
    stray = load(tables.stray, cell * WIDTH)
    return (filled(1.0) - stray) * (1 - q), stray * (target * (1 - q)) + carried, carried


@helper
def take_in(
    tables: StyleTables, ticks: Ticks, row: int, departure: Departure, backwards: bool,
    posterior: Posterior, chances: Floats,
) -> None:  # fmt: skip
    """Set the row's ``posterior``, and each answer's chance given those taken in before it."""
    first, stop = ticks.starts[row], ticks.starts[row + 1]
    n_traits, n_nodes, _ = tables.population.shape
    size = n_nodes * WIDTH
    for at in range(0, n_traits * size, WIDTH):
        store(posterior.traits, at, load(tables.population, at))
    for trait in range(n_traits):
        store(posterior.mass, trait * WIDTH, filled(1.0))
    styles = load(tables.shares, 0)
    for step in range(stop - first):
        t = stop - 1 - step if backwards else first + step
        cell = ticks.cells[t]
        trait = tables.trait_of_cell[cell]
        keep, add, _ = honest_terms(tables, ticks, t)
        if departure.rate:
            keep *= 1 - departure.rate
            add = add * (1 - departure.rate) + departure.rate * departure.habit[t]
        rescale = filled(1.0) / load(posterior.mass, trait * WIDTH)
        keep, add, mass = keep * rescale, add * rescale, filled(0.0)
        own, opposite, state = cell * size, tables.mirror[cell] * size, trait * size
        mirrored = departure.mirrored[cell]
        for node in range(0, size, WIDTH):
            curve = load(tables.curves, own + node)
            if mirrored:
                curve += (load(tables.curves, opposite + node) - curve) * mirrored
            joint = load(posterior.traits, state + node) * (curve * keep + add) + _TINY
            store(posterior.traits, state + node, joint)
            mass += joint
        store(posterior.mass, trait * WIDTH, mass)
        styles *= mass
        chances[t] = total(styles)
        styles = styles / chances[t] + _TINY
    store(posterior.styles, 0, styles)


@kernel
def honest_chances(
    tables: StyleTables, ticks: Ticks, departure: Departure, backwards: bool, posterior: Posterior
) -> Floats:
    """Each answer's chance, given those before it or, ``backwards``, those after it."""
    chances = np.empty(len(ticks.cells), np.float32)
    for row in range(len(ticks.starts) - 1):
        take_in(tables, ticks, row, departure, backwards, posterior, chances)
    return chances
