"""Behaviours seen in exams. On rating items, right and wrong are the top and bottom category."""

from dataclasses import dataclass, field

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.model.items.family import sigmoid
from robirt.simulation.behaviour import Behaviour, Where
from robirt.simulation.sheet import Sheet

_RAPID_LOG_SD = 0.4


@dataclass(frozen=True)
class Flipped(Behaviour):
    """Turns right answers wrong and wrong ones right, and mirrors other categories."""

    name = "flipped"
    usual_severity = 0.15

    def answer(self, sheet: Sheet, chosen: Bools) -> Ints:
        return sheet.tick(sheet.top - sheet.categories)


@dataclass(frozen=True)
class _Guess(Behaviour):
    options: int = field(default=5, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        whole = isinstance(self.options, int | np.integer)
        self._require("options", whole and self.options >= 2, "a whole number from 2")

    def answer(self, sheet: Sheet, chosen: Bools) -> Ints:
        chance = sheet.uniform()
        only_scored = (sheet.top == 1) & (sheet.form.key[sheet.columns] < 0)
        lucky = sheet.tick((chance * self.options < 1).astype(np.int8))
        return np.where(only_scored, lucky, (chance * sheet.n_options).astype(np.int8))


@dataclass(frozen=True)
class Guessing(_Guess):
    """Guesses wherever the chance of knowing, ``s(a (theta - b))``, is below ``severity``.

    A right/wrong item is then right with chance 1 / ``options``. On an item with a key or more
    categories any option is ticked, and ``b`` is the mean threshold.
    """

    name = "guessing"
    usual_severity = 0.1

    def choose(self, sheet: Sheet, eligible: Bools) -> Bools:
        loadings = sheet.form.items.loadings[sheet.columns]
        predictor = np.einsum("ijt,it->ij", loadings, sheet.theta)
        knows, _ = sigmoid(predictor + sheet.form.easiness[sheet.columns])
        return eligible & (knows < self.severities(sheet))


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

    def choose(self, sheet: Sheet, eligible: Bools) -> Bools:
        return eligible & (sheet.uniform() < self.severities(sheet))

    def answer(self, sheet: Sheet, chosen: Bools) -> Ints:
        return sheet.tick(np.zeros_like(sheet.ticked))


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

    def answer(self, sheet: Sheet, chosen: Bools) -> Ints:
        return np.where(sheet.uniform() < self.recall, sheet.tick(sheet.top), sheet.ticked)


@dataclass(frozen=True)
class Copying(Behaviour):
    """Copies options from one other respondent, if possible from one who does not copy."""

    name = "copying"

    def answer(self, sheet: Sheet, chosen: Bools) -> Ints:
        assert sheet.neighbour is not None
        return sheet.neighbour
