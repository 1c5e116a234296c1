"""Behaviours seen in exams. On rating items, right and wrong are the top and bottom category."""

from dataclasses import dataclass, field

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.model.items.family import sigmoid
from robirt.simulation.behaviour import Behaviour, Where
from robirt.simulation.form import Respondents

_RAPID_LOG_SD = 0.4


@dataclass(frozen=True)
class Flipped(Behaviour):
    """Turns right answers wrong and wrong ones right, and mirrors other categories."""

    name = "flipped"
    usual_severity = 0.15

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return people.tick(people.top - people.categories)


@dataclass(frozen=True)
class _Guess(Behaviour):
    options: int = field(default=5, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        whole = isinstance(self.options, int | np.integer)
        self._require("options", whole and self.options >= 2, "a whole number from 2")

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        chance = people.uniform()
        only_scored = (people.top == 1) & (people.form.key[people.columns] < 0)
        lucky = people.tick((chance * self.options < 1).astype(np.int8))
        return np.where(only_scored, lucky, (chance * people.n_options).astype(np.int8))


@dataclass(frozen=True)
class Guessing(_Guess):
    """Guesses wherever the chance of knowing, ``s(a (theta - b))``, is below ``severity``.

    A right/wrong item is then right with chance 1 / ``options``. On an item with a key or more
    categories any option is ticked, and ``b`` is the mean threshold.
    """

    name = "guessing"
    usual_severity = 0.1

    def choose(self, people: Respondents, eligible: Bools) -> Bools:
        loadings = people.form.items.loadings[people.columns]
        predictor = np.einsum("ijt,it->ij", loadings, people.theta)
        knows, _ = sigmoid(predictor + people.form.easiness[people.columns])
        return eligible & (knows < self.severities(people))


@dataclass(frozen=True)
class RapidGuessing(_Guess):
    """Guesses as `Guessing` does, from some position to the end, in about ``seconds`` each."""

    name = "rapid-guessing"
    where: Where = field(default="end", kw_only=True)
    seconds: float = field(default=2.0, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("seconds")

    def time(self, times: Floats, rng: np.random.Generator) -> Floats:
        return rng.lognormal(np.log(self.seconds * self.pace), _RAPID_LOG_SD, times.shape)


@dataclass(frozen=True)
class Slips(Behaviour):
    """Gets an item wrong by accident. ``severity`` is the chance of a slip on each item."""

    name = "slips"
    usual_severity = 0.05

    def choose(self, people: Respondents, eligible: Bools) -> Bools:
        return eligible & (people.uniform() < self.severities(people))

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return people.tick(np.zeros_like(people.ticked))


@dataclass(frozen=True)
class Preknowledge(Behaviour):
    """Has seen the hardest items, or the named ones, and answers them faster.

    With chance ``recall`` the answer is right; otherwise it is the respondent's own.
    """

    name = "preknowledge"
    where: Where = field(default="hardest", kw_only=True)
    pace: float = field(default=0.4, kw_only=True)
    recall: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_share("recall")

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        return np.where(people.uniform() < self.recall, people.tick(people.top), people.ticked)


@dataclass(frozen=True)
class Copying(Behaviour):
    """Copies options from one other respondent, if possible from one who does not copy."""

    name = "copying"

    def answer(self, people: Respondents, chosen: Bools) -> Ints:
        assert people.neighbour is not None
        return people.neighbour
