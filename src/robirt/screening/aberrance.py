"""The mixture's verdict on each respondent, as the default score gives it."""

import numpy as np

from robirt.engine.blocks import Columns
from robirt.methods import Mixture
from robirt.scoring.mixture.scorer import MixtureScorer
from robirt.scoring.mixture.verdict import BEHAVIOURS, false_alarm_chance
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic


class Aberrance(Statistic):
    """``aberrance`` is the log-odds of any inattention, so large is suspect."""

    criteria = (Criterion("aberrance", "", Null.OWN),)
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
