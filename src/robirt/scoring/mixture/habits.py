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
from robirt.engine.jit import helper, kernel
from robirt.engine.lanes import WIDTH, filled, load, store, total
from robirt.model import priors
from robirt.model.attention import PATTERNS, Habit
from robirt.scoring.mixture.ticks import Formats, Ticks

_UNCHANGING = 1e9  # the weight of a prior that no tick can move
_TINY = 1e-20  # keeps a posterior clear of subnormal numbers, which are slow
_N_PATTERNS = len(PATTERNS)
_NONE = np.zeros(0, np.float32)


class HabitTables(NamedTuple):
    """Single precision, with a lane for each class on the last axis."""

    shares: Floats
    alpha: Floats  # by option
    weight: Floats  # by format: the sum of ``alpha``
    repetition: Floats  # by format and pattern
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
        repetition = np.multiply.outer(~formats.is_scored & ordered, by_pattern)
        weight = [own.sum(axis=0) for own in alpha]
        return cls(
            np.pad(shares, (0, WIDTH - len(shares))).astype(np.float32),
            np.vstack(alpha).astype(np.float32),
            np.array(weight, np.float32),
            repetition.astype(np.float32),
            np.append(0, formats.sizes.cumsum()),
            formats.format_of_option,
            np.concatenate(random).astype(np.float32),
        )


def habit_chances(tables: HabitTables, ticks: Ticks, backwards: bool) -> Floats:
    """Each tick's chance, given those before it or, ``backwards``, those after it."""
    return _read(tables, ticks.starts, ticks.options, backwards, _NONE)[0]


def habit_posteriors(tables: HabitTables, ticks: Ticks, backwards: bool, ends: Floats) -> Floats:
    """(rows, lanes): the posterior of the classes, summed over the stretches of each row.

    ``ends`` gives, for each answer, the weight of the stretch whose reading ends with it.
    """
    return _read(tables, ticks.starts, ticks.options, backwards, ends.astype(np.float32))[1]


@helper
def _continuations(before: int, last: int, n_options: int) -> tuple[int, int, int, int]:
    """The option, from 0, that would continue each of `PATTERNS` after these two."""
    onward = 2 * last - before
    within = 0 <= onward < n_options
    wrapped = onward + n_options if onward < 0 else onward - n_options
    return last, before, onward if within else wrapped, onward if within else before


@kernel
def _read(
    tables: HabitTables, starts: Ints, options: Ints, backwards: bool, ends: Floats
) -> tuple[Floats, Floats]:
    chances = np.empty(len(options), np.float32)
    posteriors = np.zeros((len(starts) - 1, WIDTH), np.float32)
    by_option, by_format = np.zeros(len(tables.alpha)), np.zeros(len(tables.weight))
    for i in range(len(starts) - 1):
        first, stop = starts[i], starts[i + 1]
        posterior, summed = load(tables.shares, 0), filled(0.0)
        before, last, last_format, in_a_row = 0, 0, -1, 0
        for step in range(stop - first):
            t = stop - 1 - step if backwards else first + step
            option = int(options[t])
            own_format = tables.format_of_option[option]
            chance = (load(tables.alpha, option * WIDTH) + by_option[option]) / (
                load(tables.weight, own_format * WIDTH) + by_format[own_format]
            )
            origin = tables.first_option[own_format]
            tick, n_options = option - origin, tables.first_option[own_format + 1] - origin
            in_a_row = in_a_row + 1 if own_format == last_format else 0
            for pattern, expected in enumerate(_continuations(before, last, n_options)):
                if in_a_row > min(pattern, 1):  # repeating needs one earlier tick, the others two
                    rate = load(tables.repetition, (own_format * _N_PATTERNS + pattern) * WIDTH)
                    chance += (filled(1.0 if tick == expected else 0.0) - chance) * rate
            posterior *= chance
            chances[t] = total(posterior)
            posterior = posterior / chances[t] + _TINY
            if len(ends):
                summed += posterior * ends[t]
            by_option[option] += 1
            by_format[own_format] += 1
            before, last, last_format = last, tick, own_format
        store(posteriors, i * WIDTH, summed)
        for t in range(first, stop):
            by_option[options[t]] = by_format[tables.format_of_option[options[t]]] = 0
    return chances, posteriors
