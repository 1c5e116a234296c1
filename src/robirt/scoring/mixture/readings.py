"""The likelihood ``A`` of a row's answers, summed over styles and traits (``styles.py``).

One pass over the answers serves several *readings* of them. The first is the honest one. In each of
the others, an answer whose honest chance is ``p`` has the chance ``(1 - rate) p + rate h``, or one
trait stands behind all scales.

Given the style, traits are independent, so the answers are taken trait by trait, in short runs.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints, aligned_zeros
from robirt.engine.jit import helper, kernel, unsigned
from robirt.engine.lanes import TILE, WIDTH, filled, folded, load, load_tile, store, total
from robirt.scoring.mixture.styles import Departure, StyleTables, honest_terms
from robirt.scoring.mixture.ticks import Ticks

# Before each run, a posterior is scaled to a sum of _FULL. With the other limits, that keeps single
# precision within its range and clear of subnormal numbers, which are slow.
_RUN, _FULL, _MOST_GROWTH, _LEAST_MASS, _TINY = 16, 1e18, 1e12, 1e-20, 1e-30
_KEEP, _ADD, _MASS, _CHANCES = (k * _RUN * WIDTH for k in range(4))  # places in ``terms``


class Readings(NamedTuple):
    """Each reading holds the posterior of each trait in a *slot*."""

    slots: Ints  # (readings, traits)
    population: Floats  # (slots, nodes, lanes)
    rates: Floats  # by reading
    habits: Floats  # (scattered readings, answers): ``h``
    mirrored: Floats  # by cell, in all readings

    @classmethod
    def of(
        cls, tables: StyleTables, mirrored: Floats, scattered: Sequence[Departure] = (),
        general: Floats | None = None,
    ) -> "Readings":  # fmt: skip
        """The honest reading, then the ``scattered``, then one with a ``general`` population."""
        populations = [tables.population] * (1 + len(scattered))
        slots = np.arange(len(populations) * len(tables.population)).reshape(len(populations), -1)
        rates = [0.0, *(departure.rate for departure in scattered)]
        if general is not None:
            slots = np.vstack([slots, np.full(slots.shape[1], slots.size)])
            populations, rates = [*populations, general], [*rates, 0.0]
        habits = np.array([own.habit for own in scattered] or np.empty((0, 0)), np.float32)
        population = aligned_zeros((slots.max() + 1, *tables.population.shape[1:]), np.float32)
        np.concatenate(populations, out=population)
        return cls(slots.astype(np.uint32), population, np.array(rates), habits, mirrored)


class Posterior(NamedTuple):
    """One respondent's, with the space that it takes to compute."""

    traits: Floats  # (slots, nodes, lanes): given the style, after division by ``mass``
    mass: Floats  # (slots, lanes)
    styles: Floats  # (readings, lanes)
    by_style: Floats  # (answers, lanes): each one's honest chance, given those before on its trait
    terms: Floats  # for each answer of the run: ``keep``, ``add``, the mass after it, and ``p``
    excess: Floats  # (readings, run): ``h rate / (1 - rate)``
    run: Ints  # (2, run): its answers, counted from the row's first, and their cells
    likelihoods: Floats  # (2, readings): a factor, and the logarithm of another

    @classmethod
    def empty(cls, readings: Readings, ticks: Ticks) -> "Posterior":
        n, longest = len(readings.slots), int(ticks.answers.counts.max(initial=0))
        return cls(
            aligned_zeros(readings.population.shape, np.float32),
            np.zeros((len(readings.population), WIDTH), np.float32),
            np.zeros((n, WIDTH), np.float32),
            aligned_zeros((longest, WIDTH), np.float32),
            aligned_zeros(((3 + TILE) * _RUN, WIDTH), np.float32),
            np.zeros((n, _RUN), np.float32),
            np.zeros((2, _RUN), np.uint32),
            np.zeros((2, n)),
        )


def read(
    tables: StyleTables,
    ticks: Ticks,
    readings: Readings,
    stepwise: bool,
    backwards: bool = False,
) -> tuple[Floats, Floats]:
    """``log A``, (readings, rows). If ``stepwise``, also each answer's honest chance given those
    before it or, ``backwards``, those after it."""
    return _read(tables, ticks, readings, backwards, stepwise, Posterior.empty(readings, ticks))


@helper
def _next_run(
    tables: StyleTables, ticks: Ticks, row: int, done: int, readings: Readings, backwards: bool,
    posterior: Posterior,
) -> tuple[int, int, bool]:  # fmt: skip
    """Prepare the next answers on one trait: their number, the trait, and if any is mirrored."""
    first, stop = ticks.starts[row], ticks.starts[row + 1]
    length, trait, mirrors, growth = 0, -1, False, 1.0
    for step in range(done, min(done + _RUN, stop - first)):
        own = ticks.by_trait[unsigned(stop - 1 - step if backwards else first + step)]
        t, k = unsigned(first + own), unsigned(length)
        cell = ticks.cells[t]
        if length and (tables.trait_of_cell[cell] != trait or growth > _MOST_GROWTH):
            break
        keep, add, _ = honest_terms(tables, ticks, t)
        store(posterior.terms, _KEEP + length * WIDTH, keep)
        store(posterior.terms, _ADD + length * WIDTH, add)
        store(posterior.terms, _MASS + length * WIDTH, filled(0.0))
        posterior.run[0, k], posterior.run[1, k] = own, cell
        if len(readings.habits):
            growth *= 1 + 2 * max(readings.habits[0, t], readings.habits[-1, t])  # by a rapid time
        length, trait = length + 1, tables.trait_of_cell[cell]
        mirrors |= readings.mirrored[cell] > 0
    for r in range(1, 1 + len(readings.habits)):
        odds = np.float32(readings.rates[r] / (1 - readings.rates[r]))
        for k in range(unsigned(length)):
            posterior.excess[r, k] = odds * readings.habits[r - 1, first + posterior.run[0, k]]
    return length, trait, mirrors


@helper
def _honest_tile(
    tables: StyleTables, mirrored: Floats, posterior: Posterior, joint: Any, node: int, length: int,
    mirrors: bool, stepwise: bool,
) -> Any:  # fmt: skip
    """A tile of the first reading's posterior, times the run's chances ``p``, which are kept."""
    terms, size = posterior.terms, tables.population.shape[1] * WIDTH
    for k in range(length):
        cell, at = posterior.run[1, unsigned(k)], k * WIDTH
        curve = load_tile(tables.curves, cell * size + node)
        if mirrors:
            opposite = load_tile(tables.curves, tables.mirror[cell] * size + node)
            curve += (opposite - curve) * mirrored[cell]
        chance = curve * load(terms, _KEEP + at) + load(terms, _ADD + at)
        if len(posterior.styles) > 1:
            store(terms, _CHANCES + at * TILE, chance)
        joint = joint * chance + _TINY
        if stepwise:
            store(terms, _MASS + at, load(terms, _MASS + at) + folded(joint))
    return joint


@helper
def _take_in_run(
    tables: StyleTables, readings: Readings, posterior: Posterior, length: int, trait: int,
    mirrors: bool, stepwise: bool,
) -> None:  # fmt: skip
    """Bayes' rule for one trait. A tile of nodes stays in registers while it meets every answer."""
    size = tables.population.shape[1] * WIDTH
    for node in range(0, size, TILE * WIDTH):
        for r in range(len(readings.slots)):
            slot = readings.slots[r, trait]
            joint = load_tile(posterior.traits, slot * size + node) * (
                filled(_FULL) / load(posterior.mass, slot * WIDTH)
            )
            if r == 0:
                joint = _honest_tile(
                    tables, readings.mirrored, posterior, joint, node, length, mirrors, stepwise
                )
            else:
                for k in range(length):
                    chance = load_tile(posterior.terms, _CHANCES + k * TILE * WIDTH)
                    joint = joint * (chance + posterior.excess[r, unsigned(k)]) + _TINY
            store(posterior.traits, slot * size + node, joint)
    for r in range(len(readings.slots)):
        slot, mass = readings.slots[r, trait], filled(_LEAST_MASS)
        for node in range(0, size, TILE * WIDTH):
            mass += folded(load_tile(posterior.traits, slot * size + node))
        store(posterior.mass, slot * WIDTH, mass)
        styles = load(posterior.styles, r * WIDTH) * mass + _TINY
        summed = total(styles)
        store(posterior.styles, r * WIDTH, styles / summed + _LEAST_MASS)
        posterior.likelihoods[0, r] *= summed / _FULL
        if not 1e-200 < posterior.likelihoods[0, r] < 1e200:
            posterior.likelihoods[1, r] += math.log(posterior.likelihoods[0, r])
            posterior.likelihoods[0, r] = 1.0


@helper
def take_in(
    tables: StyleTables, ticks: Ticks, row: int, readings: Readings, backwards: bool,
    stepwise: bool, posterior: Posterior,
) -> None:  # fmt: skip
    """Set the row's ``posterior``; its ``by_style`` only if ``stepwise``."""
    for at in range(0, readings.population.size, TILE * WIDTH):
        store(posterior.traits, at, load_tile(readings.population, at))
    for slot in range(len(readings.population)):
        store(posterior.mass, slot * WIDTH, filled(1.0))
    for r in range(len(readings.slots)):
        store(posterior.styles, r * WIDTH, load(tables.shares, 0))
        posterior.likelihoods[0, r], posterior.likelihoods[1, r] = 1.0, 0.0
    done = 0
    while done < ticks.starts[row + 1] - ticks.starts[row]:
        length, trait, mirrors = _next_run(tables, ticks, row, done, readings, backwards, posterior)
        _take_in_run(tables, readings, posterior, length, trait, mirrors, stepwise)
        before, done = filled(_FULL), done + length
        for k in range(length * stepwise):
            after = load(posterior.terms, _MASS + k * WIDTH)
            store(posterior.by_style, posterior.run[0, unsigned(k)] * WIDTH, after / before)
            before = after


@kernel
def _read(
    tables: StyleTables, ticks: Ticks, readings: Readings, backwards: bool, stepwise: bool,
    posterior: Posterior,
) -> tuple[Floats, Floats]:  # fmt: skip
    logs = np.empty((len(readings.slots), len(ticks.starts) - 1))
    chances, log_kept = np.empty(len(ticks.cells) * stepwise, np.float32), np.empty(len(logs))
    for r in range(len(logs)):
        log_kept[r] = math.log1p(-readings.rates[r])
    for row in range(logs.shape[1]):
        take_in(tables, ticks, row, readings, backwards, stepwise, posterior)
        first, n = ticks.starts[row], ticks.starts[row + 1] - ticks.starts[row]
        for r in range(len(logs)):
            log_factor = math.log(posterior.likelihoods[0, r])
            logs[r, row] = log_factor + posterior.likelihoods[1, r] + n * log_kept[r]
        styles, before = load(tables.shares, 0) * _FULL, np.float32(_FULL)
        for step in range(n * stepwise):
            k = n - 1 - step if backwards else step
            styles = styles * load(posterior.by_style, k * WIDTH) + _TINY
            after = total(styles)
            chances[unsigned(first + k)], before = after / before, after
            if step % 4 == 3:
                styles, before = styles / after * _FULL, np.float32(_FULL)
    return logs, chances
