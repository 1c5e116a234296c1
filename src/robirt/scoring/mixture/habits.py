"""The chance of each tick when it comes from a habit.

A person's own frequencies have a Dirichlet prior with the weights ``alpha``. After ``n`` ticks in a
format, ``n_k`` of them on option k, the next is k with the chance

    (1 - repetition) (n_k + alpha_k) / (n + sum alpha) + repetition [k continues the pattern].

That is averaged over the classes of habit, by their posterior given the ticks so far. A stretch
that ends with the questionnaire is read backwards, so one pass serves every point of onset.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import any_in, helper, kernel, unsigned
from robirt.engine.lanes import WIDTH, filled, load, store, total
from robirt.model import priors
from robirt.model.attention import PATTERNS, Habit
from robirt.scoring.mixture.ticks import Formats, Ticks

_UNCHANGING = 1e9  # the weight of a prior that no tick can move
_FULL, _TINY = 1e18, 1e-25  # a posterior's sum and floor: subnormal numbers are slow
_N_SETS = 2 ** len(PATTERNS)
_NONE = np.zeros(0, np.float32)


class HabitTables(NamedTuple):
    """Single precision, with a lane for each class on the last axis."""

    shares: Floats
    alpha: Floats  # by option
    weight: Floats  # by format: the sum of ``alpha``
    repetition: Floats  # by format and set of patterns, as bits: the sum of their rates
    first_option: Ints  # by format, and then the number of all options
    format_of_option: Ints
    random: Floats  # by option, without lanes: its chance as a random tick or guess

    @classmethod
    def of(
        cls, habits: Sequence[Habit], shares: Floats, chance: float, formats: Formats, ordered: bool
    ) -> "HabitTables":
        """On scored items every habit is a guess, which is right with the given ``chance``."""
        lanes = [*habits, *[habits[0]] * (WIDTH - len(habits))]
        centre = np.array([habit.centre for habit in lanes])
        width = np.array([habit.width or np.inf for habit in lanes])
        concentration = np.array([habit.concentration for habit in lanes])
        alpha, random = [], []
        for size, scored in zip(formats.sizes, formats.is_scored, strict=True):
            distance = (np.linspace(-1, 1, size)[:, None] - centre) / width
            bell = np.exp(-0.5 * distance**2) + priors.HABIT_FLOOR
            random.append([1 - chance, chance] if scored else [1 / size] * size)
            guess = np.outer(random[-1], np.full(WIDTH, _UNCHANGING))
            alpha.append(guess if scored else bell / bell.sum(axis=0) * concentration * size)
        by_pattern = [[h.repetition * (h.pattern == name) for h in lanes] for name in PATTERNS]
        in_set = np.arange(_N_SETS)[:, None] >> np.arange(len(PATTERNS)) & 1
        repetition = np.multiply.outer(~formats.is_scored & ordered, in_set @ by_pattern)
        weight = [own.sum(axis=0) for own in alpha]
        return cls(
            np.pad(shares, (0, WIDTH - len(shares))).astype(np.float32),
            np.vstack(alpha).astype(np.float32),
            np.array(weight, np.float32),
            repetition.astype(np.float32),
            np.append(0, formats.sizes.cumsum()),
            formats.format_of_option.astype(np.uint32),
            np.concatenate(random).astype(np.float32),
        )


def habit_chances(tables: HabitTables, ticks: Ticks, backwards: bool) -> Floats:
    """Each tick's chance, given those before it or, ``backwards``, those after it."""
    if tables.weight.min() >= _UNCHANGING / 2:  # nothing but guesses
        return tables.random.take(ticks.options)
    return _read(tables, ticks.starts, ticks.options, backwards, _NONE)[0]


def habit_posteriors(tables: HabitTables, ticks: Ticks, backwards: bool, ends: Floats) -> Floats:
    """(rows, lanes): the posterior of the classes, summed over the stretches of each row.

    ``ends`` gives, for each answer, the weight of the stretch whose reading ends with it.
    """
    return _read(tables, ticks.starts, ticks.options, backwards, ends.astype(np.float32))[1]


@helper
def _continued(before: int, last: int, tick: int, n_options: int) -> int:
    """The set of `PATTERNS` that these three options, from 0, follow."""
    onward = 2 * last - before
    within = (onward >= 0) & (onward < n_options)
    cycles = (tick == onward) | (tick == onward + n_options) | (tick == onward - n_options)
    bounces = (tick == onward) | ((tick == before) & ~within)
    return (tick == last) + 2 * (tick == before) + 4 * cycles + 8 * bounces


@kernel
def _read(
    tables: HabitTables, starts: Ints, options: Ints, backwards: bool, ends: Floats
) -> tuple[Floats, Floats]:
    chances = np.empty(len(options), np.float32)
    posteriors = np.zeros((len(starts) - 1, WIDTH), np.float32)
    by_option = np.zeros(len(tables.alpha), np.float32)
    by_format = np.zeros(len(tables.weight), np.float32)
    for i in range(len(starts) - 1):
        first, stop = starts[i], starts[i + 1]
        if len(ends) and not any_in(ends, first, stop):
            continue
        posterior, mass, summed = load(tables.shares, 0) * _FULL, np.float32(_FULL), filled(0.0)
        before, last, last_format, open_patterns = 0, 0, -1, 0
        for step in range(stop - first):
            t = unsigned(stop - 1 - step if backwards else first + step)
            option = options[t]
            own = tables.format_of_option[option]
            chance = (load(tables.alpha, option * WIDTH) + by_option[option]) / (
                load(tables.weight, own * WIDTH) + by_format[own]
            )
            origin = tables.first_option[own]
            tick, n_options = option - origin, tables.first_option[unsigned(own + 1)] - origin
            # Repeating needs one earlier tick in this format, and the other patterns need two.
            open_patterns = (_N_SETS - 1 if open_patterns else 1) if own == last_format else 0
            followed = open_patterns & _continued(before, last, tick, n_options)
            chance -= chance * load(tables.repetition, (own * _N_SETS + open_patterns) * WIDTH)
            chance += load(tables.repetition, (own * _N_SETS + followed) * WIDTH)
            posterior = posterior * chance + _TINY
            after = total(posterior)
            chances[t], mass = after / mass, after
            if len(ends):
                summed += posterior * (ends[t] / mass)
            if step % 4 == 3:
                posterior, mass = posterior * (np.float32(_FULL) / mass), np.float32(_FULL)
            by_option[option] += 1
            by_format[own] += 1
            before, last, last_format = last, tick, own
        if len(ends):
            store(posteriors, i * WIDTH, summed)
        by_option[:], by_format[:] = 0, 0
    return chances, posteriors
