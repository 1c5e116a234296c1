"""The mixture estimator's evidence that a respondent was not attentive throughout."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robirt.arrays import Bools
from robirt.engine.blocks import Columns
from robirt.methods import Mixture
from robirt.scoring.mixture.scorer import PosteriorScorer
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_UNUSUAL = "the pattern is unusual for an attentive respondent"
_WORDS = {
    "attentive": _UNUSUAL,
    "scattered_lapses": "some answers look random",
    "late_lapse": "answers look random from item {onset}",
    "early_lapse": "answers look random up to item {onset}",
    "content_blind": "answers look random throughout",
    "straight_lining": "straight-lining",
    "early_straight_lining": "straight-lining up to item {onset}",
    "alternating": "alternates between two options",
    "early_alternating": "alternates between two options up to item {onset}",
    "missed_reversals": "reversed items look misread",
    "flipped_answers": "some answers look reversed",
    "guessing": "right answers to hard items look guessed",
    "slips": "slips on easy items",
    "unexpected_successes": "unexpected right answers",
}


class Aberrance(Statistic):
    """``aberrance`` is the log-odds of any aberrant behaviour, so large is suspect."""

    # The odds already allow for the trait, and one cut-off on them is the most powerful test.
    criteria = (Criterion("aberrance", _UNUSUAL, weight=0.85, pooled=True),)
    whole_numbers = ("onset",)

    def __init__(self, context: ScreeningContext) -> None:
        self.scorer = PosteriorScorer(context.learn(Mixture()), Mixture(), context.model.bounds)
        self.behaviours = self.scorer.labels["behaviour"]
        self.labels = {"behaviour": [*self.behaviours, None]}
        # Rows that the mixture learned from exceed its replicates' cut-off up to 15% too often.
        self.optimism = min(0.15, 5 / max(len(context.pilot_sample), 1) ** 0.5)

    def __call__(self, patterns: Patterns) -> Columns:
        # The simulated respondents have no times, which have their own criteria.
        found = self.scorer(replace(patterns.responses, times=None))
        answered = patterns.answers.counts > 0
        aberrance = np.where(answered, np.clip(found["aberrance"], -700, 700), np.nan)
        return {
            "p_aberrant": np.where(answered, found["p_aberrant"], np.nan),
            "behaviour": np.where(answered, found["behaviour"], np.uint8(len(self.behaviours))),
            "onset": found["onset"],
            "aberrance": aberrance,
            "_aberrance": aberrance,
        }

    def reasons(self, criterion: Criterion, columns: Columns) -> Iterator[tuple[Bools | bool, str]]:
        for code, name in enumerate(self.behaviours):
            yield columns["behaviour"] == code, _WORDS.get(name, name.replace("_", " "))
