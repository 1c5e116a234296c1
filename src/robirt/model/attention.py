"""The parameters of the mixture of attentive and careless responding (docs/mixture.md).

Each respondent has an honest `Style`, a `Habit`, and one `Hypothesis` about which of their answers
came from the habit. ``priors.py`` holds the values from which a fit starts.
"""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

from robirt.limits import MAX_CATEGORIES
from robirt.model.indicators import Indicators

MOST_CLASSES = 16  # of styles, and of habits: the kernels take that many at once
_MOST_TILT = 50.0  # of a style's consistency and extremity: beyond it, single precision overflows
_MOST_ANSWERS = 2**31

# With five options: 3 3 3 3; 2 4 2 4; 4 5 1 2, or any other constant step; and 4 5 4 3.
PATTERNS = ("repeat", "alternate", "cycle", "bounce")

Distractors = tuple[tuple[str, str, float], ...]  # an item, a wrong option, and its pull


class Hypothesis(IntEnum):
    """Which of a respondent's answers ignore the content of their items."""

    ATTENTIVE = 0  # none
    THROUGHOUT = 1  # all
    LATE = 2  # those from some point on
    EARLY = 3  # those up to some point
    SOME_SCATTERED = 4  # each by chance, at one of `SCATTERED_RATES`
    MOST_SCATTERED = 5
    MISSED_REVERSALS = 6  # items worded the other way are answered as if they were not
    # The answers follow the content, but other evidence speaks of inattention.
    FAILED_CHECKS = 7
    SPED_UP = 8


# A third and two thirds. Fewer stray answers than that are part of honest inconsistency.
SCATTERED_RATES = {Hypothesis.SOME_SCATTERED: 1 / 3, Hypothesis.MOST_SCATTERED: 2 / 3}


@dataclass(frozen=True)
class Style:
    """A class of honest respondents, who tick k with a chance proportional to ``P_k^t exp(e |u|)``.

    ``P_k`` is the item model's, and ``u`` runs from -1 to 1 over the categories.
    """

    share: float
    consistency: float = 1.0  # t
    extremity: float = 0.0  # e
    favouritism: float = 0.0  # the share of ratings that go to the person's favourite options
    guesses: bool = False  # at a right/wrong item whose answer they do not know
    level: float = 0.0  # where their traits are expected, in SDs from the population's mean
    reserved: float = 0.0  # the part of ``share`` that no sample can take away


@dataclass(frozen=True)
class Habit:
    """A class of ways to tick without reading: a Dirichlet prior on a person's own frequencies.

    The prior's mean is a bell over the options, which run from -1 to 1.
    """

    share: float
    centre: float = 0.0
    width: float | None = None  # the bell's SD; None for no favoured options
    concentration: float = 2.0  # the prior's weight, in ticks per option
    pattern: str = "repeat"  # one of `PATTERNS`
    repetition: float = 0.0  # the chance that a tick simply continues that pattern
    straight: bool = False  # whether this is called straight-lining


@dataclass(frozen=True)
class TraitByStyle:
    """A trait's normal distribution within each style. Together they have its skew and floor.

    ``wording`` is the share of honest people whose reversed items follow a level of their own.
    """

    name: str
    means: tuple[float, ...]
    sds: tuple[float, ...]
    wording: float

    def in_units(self, unit: float) -> Self:
        means, sds = (tuple(unit * value for value in values) for values in (self.means, self.sds))
        return replace(self, means=means, sds=sds)


@dataclass(frozen=True)
class Attention:
    """How the members of a population answer, attentively or not.

    Attributes
    ----------
    shares
        Of respondents, for each `Hypothesis` that the answers alone can show.
    styles, habits
        The classes, with their shares.
    late_onsets, early_ends
        Of late lapses, the shares that begin in each equal part of the test; and of early ones,
        the shares that end there.
    carry_over
        The chance that an honest rating repeats the last one, when that was on the same scale,
        after a run of 1, 2, ... equal ratings.
    level_change
        The share of honest respondents whose level changes at some point, as between subtests.
    chance
        That a guess is right, on a right/wrong item whose options were not recorded.
    rapid
        The share of rapid guessers among those with a lapse, and among the others.
    false_alarms
        The share of attentive respondents whose ``p_aberrant`` exceeds a half.
    undecided
        The share of the attentive whose answers do not clearly favour attention over a habit.
    indicators
        What checks, pace and page breaks tell.
    missed
        By item: the chance that someone who misses reversals misses this one.
    distractors
        The wrong options that are ticked more than their share, and by what factor.
    traits
        Empty until a sample has been seen.
    length
        The most answers that anyone gave; None until a sample has been seen.
    ordered
        Whether the order of presentation was known.
    order
        The items as everyone was shown them, if that was the same for all.
    """

    shares: tuple[float, ...]
    styles: tuple[Style, ...]
    habits: tuple[Habit, ...]
    late_onsets: tuple[float, ...]
    early_ends: tuple[float, ...]
    carry_over: tuple[float, ...]
    level_change: float
    chance: float
    rapid: tuple[float, float]
    false_alarms: float
    indicators: Indicators
    undecided: float = 0.0
    missed: tuple[tuple[str, float], ...] = ()
    distractors: Distractors = ()
    traits: tuple[TraitByStyle, ...] = ()
    length: int | None = None
    ordered: bool = True
    order: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        """The kernels trust these values, and a saved model can be edited."""
        classes: list[Style | Habit] = [*self.styles, *self.habits]
        fractions = [
            *(*self.shares, *self.late_onsets, *self.early_ends),
            *(one.share for one in classes),
            *(rate for _, rate in self.missed),
            *(style.favouritism for style in self.styles),
            *(style.reserved for style in self.styles),
            *(habit.repetition for habit in self.habits),
            *(
                *self.carry_over,
                self.level_change,
                self.chance,
                *self.rapid,
                self.false_alarms,
                self.undecided,
            ),
        ]
        positive = [
            self.shares[Hypothesis.ATTENTIVE],
            *(sum(self.late_onsets), sum(self.early_ends)),
            sum(style.share for style in self.styles),
            sum(habit.share for habit in self.habits),
            *(style.consistency for style in self.styles),
            *(habit.concentration for habit in self.habits),
            *(habit.width for habit in self.habits if habit.width is not None),
            *(1 - self.level_change, *self.rapid, *(1 - share for share in self.rapid)),
            *(
                value
                for trait in self.traits
                for value in (*trait.sds, trait.wording, 1 - trait.wording)
            ),
        ]
        others = [
            *(value for one in classes for value in vars(one).values() if isinstance(value, float)),
            *(mean for trait in self.traits for mean in trait.means),
        ]
        sizes = {len(values) for trait in self.traits for values in (trait.means, trait.sds)}
        if not (
            len(self.shares) == len(Hypothesis)
            and max(len(self.styles), len(self.habits)) <= MOST_CLASSES
            and all(habit.pattern in PATTERNS for habit in self.habits)
            and sizes <= {len(self.styles)}
            and all(0 <= value <= 1 for value in fractions)
            and all(0 < value < math.inf for value in positive)
            and all(s.consistency + abs(s.extremity) <= _MOST_TILT for s in self.styles)
            and all(1 <= pull <= MAX_CATEGORIES for *_, pull in self.distractors)
            and 0 <= (self.length or 0) < _MOST_ANSWERS
            and all(map(math.isfinite, others))
        ):
            raise ValueError("The parameters of attention are out of range.")

    @property
    def inattentive_share(self) -> float:
        return 1 - self.shares[Hypothesis.ATTENTIVE]
