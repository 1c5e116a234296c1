"""What the mixture learns about evidence besides the answers: checks, pace and page breaks."""

import math
from dataclasses import astuple, dataclass, field


@dataclass(frozen=True)
class Check:
    """The chance of failing an attention check: when attentive, and when answering by habit."""

    name: str
    attentive: float
    careless: float


@dataclass(frozen=True)
class Weights:
    """Log odds ratios for inattention. The first five are for a late or early lapse.

    Log times count in SDs from each item's usual one, so no unit enters.
    """

    timed: float = 0.0  # for having times at all
    slowness: float = 0.0  # the person's mean
    speeding: float = 0.0  # how much quicker the lapse is than their other answers
    paged: float = 0.0  # for having pages at all
    page_break: float = 0.0  # for a lapse that begins, or ends, with a page
    timed_other: float = 0.0  # like the first two, for the other hypotheses
    slowness_other: float = 0.0


@dataclass(frozen=True)
class Indicators:
    """How much each indicator counts.

    Attributes
    ----------
    skimming
        The odds that someone whose answers follow the content fails checks as the careless do,
        if a habit would explain their answers as well.
    rushing
        Of those whose rapid answers lie as a lapse's would, the odds that they were attentive.
    timed_by
        What each of the times that ``weights`` were learned from covered: item, page or total.
    """

    skimming: float
    rushing: float
    checks: tuple[Check, ...] = ()
    weights: Weights = field(default_factory=Weights)
    timed_by: str | None = None

    def __post_init__(self) -> None:
        rates = [rate for check in self.checks for rate in (check.attentive, check.careless)]
        if not (
            all(0 < odds < math.inf for odds in (self.skimming, self.rushing))
            and all(0 < rate < 1 for rate in rates)
            and all(abs(weight) < 100 for weight in astuple(self.weights))
        ):
            raise ValueError("The weights of checks, times or pages are out of range.")
