"""What the screen's tests learn from a sample, so that a saved model fixes their cut-offs."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class EmpiricalNull:
    """Values are normal around ``centre``, with ``excess`` added to each one's own variance.

    ``n`` is how many values these rest on. It is 0 where there were too few, and theory stands.
    """

    centre: float = 0.0
    excess: float = 0.0
    n: int = 0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.centre) and 0 <= self.excess < math.inf and 0 <= self.n < 1e12):
            raise ValueError("A null needs a finite centre, and no negative variance or count.")


@dataclass(frozen=True)
class TimeNorms:
    """The norms of the tests that rest on the time model.

    Attributes
    ----------
    timed_by
        What each time covered: item or page. The norms hold for times of that kind only.
    strays_per_answer
        How often an honest answer is as quick as a rapid guess.
    """

    timed_by: str
    speed: EmpiricalNull
    time_fit: EmpiricalNull
    strays_per_answer: float

    def __post_init__(self) -> None:
        if self.timed_by not in ("item", "page") or not 0 < self.strays_per_answer < math.inf:
            raise ValueError("The norms of the times are out of range.")


@dataclass(frozen=True)
class PreknowledgeNorms:
    """The null of the signed likelihood ratio, which holds for these ``compromised`` items only."""

    compromised: tuple[str, ...]
    null: EmpiricalNull


@dataclass(frozen=True)
class Norms:
    """The honest respondents of the sample behind a model. A part is None if it had no such data.

    Attributes
    ----------
    person_fit
        Of the misfit per answer: minus lz*, over the root of the number of answers.
    duration
        Of the log total time per answer, in the unit of its column.
    """

    person_fit: EmpiricalNull | None = None
    times: TimeNorms | None = None
    duration: EmpiricalNull | None = None
    preknowledge: PreknowledgeNorms | None = None
