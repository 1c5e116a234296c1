"""Careless responding and response styles. They act on answers as ticked, in presented order."""

from dataclasses import dataclass, field

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.errors import InputError
from robirt.simulation.behaviour import Behaviour, Where
from robirt.simulation.draw import categories_at, draw_traits
from robirt.simulation.form import Form, Respondents


@dataclass(frozen=True)
class Scattered(Behaviour):
    """Ticks any option with equal chance, here and there. Severity 1 is wholly random."""

    name = "scattered"

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return (people.uniform() * people.n_options).astype(np.int8)


@dataclass(frozen=True)
class BackRandom(Scattered):
    """Ticks at random from some position to the end."""

    name = "back-random"
    where: Where = field(default="end", kw_only=True)


@dataclass(frozen=True)
class WarmUp(Scattered):
    """Ticks at random up to some position."""

    name = "warm-up"
    where: Where = field(default="start", kw_only=True)


@dataclass(frozen=True)
class Habit(Behaviour):
    """Ticks by a habit of their own, whatever the item says: throughout, or from some position.

    Each respondent favours a point c, uniform across the row of options. With chance ``repeat``
    they tick as on the item before, if it has as many options. Otherwise they tick option k with a
    chance proportional to ``exp(-((k - c) / spread)^2 / 2)``.
    """

    name = "habit"
    usual_severity = 1.0
    where: Where = field(default="end", kw_only=True)
    spread: float = field(default=0.8, kw_only=True)
    repeat: float = field(default=0.25, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("spread")
        self._require_share("repeat")

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        n_options, uniform = people.n_options, people.uniform()
        favourite = people.rng.random((len(chosen), 1)) * n_options - 0.5
        ticked = people.ticked.copy()
        for size in np.unique(n_options).tolist():
            these = chosen & (n_options == size)
            distance = (np.arange(size) - favourite[these][:, None]) / self.spread
            ticked[these] = categories_at(uniform[these], -(distance**2) / 2)
        same_format = np.diff(n_options, axis=1, prepend=0) == 0
        return _repeating(ticked, chosen & same_format & (people.uniform() < self.repeat))


@dataclass(frozen=True)
class MissedReversals(Behaviour):
    """Ticks the mirror image of the intended option on reversed items, or on the named ones.

    ``severity`` is the share of those items that are missed, by default all.
    """

    name = "missed-reversals"
    usual_severity = 1.0

    def _usual_reach(self, form: Form) -> Bools:
        if not form.reversed.any():
            raise InputError(
                "Behaviour missed-reversals: no item is reversed. Declare some with --reverse, "
                "or name them, as in missed-reversals:items=q1,q2."
            )
        return form.reversed.astype(bool)

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return people.n_options - 1 - people.ticked


@dataclass(frozen=True)
class StraightLine(Behaviour):
    """Ticks one column of options to the end. Each respondent picks theirs at random."""

    name = "straight-line"
    where: Where = field(default="end", kw_only=True)

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return (people.rng.random((len(chosen), 1)) * people.n_options).astype(np.int8)


@dataclass(frozen=True)
class Alternating(Behaviour):
    """Goes back and forth between two options to the end, such as 2, 4, 2, 4."""

    name = "alternating"
    where: Where = field(default="end", kw_only=True)

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        first, gap = people.rng.random((2, len(chosen), 1))
        n_options = people.n_options
        step = 1 + (gap * (n_options - 1)).astype(int)
        return ((first * n_options).astype(int) + step * (chosen.cumsum(axis=1) % 2)) % n_options


@dataclass(frozen=True)
class Acquiescent(Behaviour):
    """Ticks one option higher than intended, whichever way the item is worded."""

    name = "acquiescent"

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return np.minimum(people.ticked + 1, people.n_options - 1)


@dataclass(frozen=True)
class Extreme(Behaviour):
    """Ticks the end of the scale on the intended side. A middle answer stays."""

    name = "extreme"

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        middle = (people.n_options - 1) / 2
        return (middle + middle * np.sign(people.ticked - middle)).astype(np.int8)


@dataclass(frozen=True)
class Midpoint(Behaviour):
    """Ticks the middle option, or either of the middle two."""

    name = "midpoint"

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return _round_at_random((people.n_options - 1) / 2, people)


@dataclass(frozen=True)
class Drift(Behaviour):
    """Slides towards the middle option, a little at first and wholly by the last answer."""

    name = "drift"
    where: Where = field(default="end", kw_only=True)

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        pull = chosen.cumsum(axis=1) / np.maximum(chosen.sum(axis=1, keepdims=True), 1)
        middle = (people.n_options - 1) / 2
        return _round_at_random(people.ticked + pull * (middle - people.ticked), people)


@dataclass(frozen=True)
class HalfReading(Behaviour):
    """Half reads items, and answers each at a trait that correlates ``attention`` with their own.

    The answers keep their usual distribution, which makes this hard to see.
    """

    name = "half-reading"
    attention: float = field(default=0.5, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_share("attention")

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        items = people.form.items
        own = np.repeat(people.theta, chosen.shape[1], axis=0) - items.trait_mean
        other = draw_traits(items, chosen.size, people.rng) - items.trait_mean
        blend = self.attention * own + np.sqrt(1 - self.attention**2) * other
        return people.answer_at(items.trait_mean + blend)


@dataclass(frozen=True)
class Echo(Behaviour):
    """Repeats the previous answer. The first answer has none, and is never reached."""

    name = "echo"

    def choose(self, people: Respondents, eligible: Bools) -> Bools:
        return super().choose(people, eligible & (np.arange(eligible.shape[1]) > 0))

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return np.minimum(_repeating(people.ticked, chosen), people.n_options - 1)


@dataclass(frozen=True)
class Shifted(Echo):
    """Slips a row on the answer sheet, so that each answer lands on the next item."""

    name = "shifted"
    where: Where = field(default="end", kw_only=True)

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return np.minimum(np.roll(people.ticked, 1, axis=1), people.n_options - 1)


def _repeating(ticked: Ints, repeats: Bools) -> Ints:
    """``ticked``, with the tick before in place of each of the ``repeats``."""
    last_own = np.maximum.accumulate(np.where(repeats, 0, np.arange(repeats.shape[1])), axis=1)
    return np.take_along_axis(ticked, last_own, axis=1)


def _round_at_random(values: Floats, people: Respondents) -> Ints:
    return np.floor(values + people.uniform()).astype(np.int8)
