"""The E-step for what belongs to honest answering: styles, traits, carry-over and reversals."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.engine.jit import kernel
from robirt.engine.lanes import WIDTH, filled, load, store, total
from robirt.scoring.mixture.readings import Posterior, Readings, take_in
from robirt.scoring.mixture.styles import Departure, StyleTables, honest_terms
from robirt.scoring.mixture.ticks import Ticks

_NEGLIGIBLE = 1e-4  # of a respondent


class HonestCounts(NamedTuple):
    """Posterior expectations under one hypothesis, each respondent weighted by its chance."""

    people: Floats  # (traits, nodes, styles)
    carried: Floats  # by answer: that it was carried over from the last
    departed: Floats  # by answer: that it came from a habit, or was given the other way round


def without_negligible(weights: Floats) -> Floats:
    """The kernels skip a row that has no weight."""
    return np.where(weights > _NEGLIGIBLE, weights, 0.0)


def honest_counts(
    tables: StyleTables, ticks: Ticks, departure: Departure, weights: Floats
) -> HonestCounts:
    kept = without_negligible(weights)
    readings = Readings.of(tables, departure.mirrored, [departure] if departure.rate else [])
    posterior = Posterior.empty(readings, ticks)
    return HonestCounts(*_count(tables, ticks, departure, kept, readings, posterior))


@kernel
def _count(
    tables: StyleTables, ticks: Ticks, departure: Departure, weights: Floats, readings: Readings,
    posterior: Posterior,
) -> tuple[Floats, Floats, Floats]:  # fmt: skip
    people = np.zeros(tables.population.shape, np.float32)
    carried, departed = np.zeros(len(ticks.cells)), np.zeros(len(ticks.cells))
    size, slots = tables.population[0].size, readings.slots[-1]
    for row in range(len(weights)):
        if not weights[row]:
            continue
        take_in(tables, ticks, row, readings, False, False, posterior)
        styles = load(posterior.styles, (len(readings.slots) - 1) * WIDTH)
        for trait, slot in enumerate(slots):  # from given the style, to joint with it
            factor = filled(1.0) / load(posterior.mass, slot * WIDTH)
            for node in range(0, size, WIDTH):
                joint = (load(posterior.traits, slot * size + node) * factor + 1e-12) * styles
                store(posterior.traits, slot * size + node, joint)
                at = trait * size + node
                store(people, at, load(people, at) + joint * weights[row])
        for t in range(ticks.starts[row], ticks.starts[row + 1]):
            cell = ticks.cells[t]
            keep, add, carried_part = honest_terms(tables, ticks, t)
            mirrored = departure.mirrored[cell]
            if not (carried_part or mirrored or departure.rate):
                continue
            # The part of the answer's chance that belongs to the departure, and the honest part.
            by_habit, rate = departure.rate * departure.habit[t], departure.rate + mirrored
            state, inverse, bad = slots[tables.trait_of_cell[cell]] * size, filled(0.0), filled(0.0)
            for node in range(0, size, WIDTH):
                opposite = load(tables.curves, tables.mirror[cell] * size + node)
                otherwise = (opposite * keep + add) * mirrored + by_habit
                honest = (load(tables.curves, cell * size + node) * keep + add) * (1 - rate)
                share = load(posterior.traits, state + node) / (honest + otherwise)
                inverse += share
                bad += share * otherwise
            carried[t] = weights[row] * carried_part * total(inverse)
            departed[t] = weights[row] * total(bad)
    return people, carried, departed
