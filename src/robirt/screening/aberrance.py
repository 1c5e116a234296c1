"""The mixture's verdict on each respondent, as the default score gives it."""

from collections.abc import Iterator

import numpy as np

from robirt.arrays import Bools
from robirt.engine.blocks import Columns
from robirt.methods import Mixture
from robirt.scoring.mixture.scorer import MixtureScorer
from robirt.scoring.mixture.verdict import BEHAVIOURS, false_alarm_chance
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic

_UNUSUAL = "the pattern is unusual for an attentive respondent"
_WORDS = {
    "scattered_lapses": "some answers look random",
    "late_lapse": "answers look random from item {onset}",
    "early_lapse": "answers look random up to item {onset}",
    "content_blind": "answers do not follow the items' content",
    "straight_lining": "straight-lining",
    "early_straight_lining": "straight-lining up to item {onset}",
    "missed_reversals": "reversed items look misread",
    "failed_checks": "failed attention checks",
    "sped_up": "sped up sharply, as those do who stop reading",
}


class Aberrance(Statistic):
    """``aberrance`` is the log-odds of any inattention, so large is suspect."""

    criteria = (Criterion("aberrance", _UNUSUAL, Null.OWN),)
    whole_numbers = ("onset",)

    def __init__(self, context: ScreeningContext) -> None:
        self.scorer = MixtureScorer(context.items, Mixture(), context.model.bounds)
        self.labels = {"behaviour": [*BEHAVIOURS, None]}

    def __call__(self, patterns: Patterns) -> Columns:
        columns = self.scorer.verdict(patterns.responses)
        columns["behaviour"][patterns.answers.counts == 0] = len(BEHAVIOURS)
        with np.errstate(invalid="ignore"):  # rows without answers
            p = false_alarm_chance(columns["aberrance"], self.scorer.attention.false_alarms)
        return columns | {"aberrance_p": p}

    def reasons(self, criterion: Criterion, columns: Columns) -> Iterator[tuple[Bools | bool, str]]:
        for code, name in enumerate(BEHAVIOURS):
            yield columns["behaviour"] == code, _WORDS.get(name, _UNUSUAL)
