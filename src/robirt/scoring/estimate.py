"""What every estimator returns for a block of respondents."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers
from robirt.engine import roots

Bounds = tuple[float, float]
DEFAULT_BOUNDS: Bounds = (-6.0, 6.0)


class Status(IntEnum):
    """How a score came about. Results show the names in lower case."""

    OK = roots.FOUND
    AT_BOUND = roots.AT_BOUND
    NO_ROOT = roots.NO_ROOT
    NO_ANSWERS = roots.NO_ANSWERS
    UNINFORMATIVE = 4
    NOT_IDENTIFIED = 5
    NOT_CONVERGED = 6


class Estimate(NamedTuple):
    """Arrays with one entry per respondent; NaN where there is no score."""

    theta: Floats
    se: Floats
    status: Ints

    def put(self, rows: Ints, other: "Estimate") -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine[rows] = theirs

    def without(self, unanswered: Bools) -> "Estimate":
        """Blank, in place, the scores that rest on no answer."""
        self.status[unanswered] = Status.NO_ANSWERS.value
        self.theta[unanswered] = self.se[unanswered] = float("nan")
        return self


Estimator = Callable[[Answers], Estimate]
