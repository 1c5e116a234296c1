"""Two tests that join the default flag where the mixture, by design, believes the answers.

On a right/wrong test it takes any misfit for honest guessing, so leaked items and copied answers
escape it. On one scale whose items all point one way, it takes a run for a true level. Both
p-values here are formulas, so no seed enters the default flag.
"""

import numpy as np

from robirt.engine.blocks import Columns
from robirt.engine.scans import normal_cdf
from robirt.scoring.mixture.ticks import Formats
from robirt.screening.likelihood import cornish_fisher, lz_statistics
from robirt.screening.patterns import Patterns, row_sums
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic
from robirt.screening.ticked import run_surprise


def is_right_wrong(context: ScreeningContext) -> bool:
    return not Formats(context.items, context.pilot_sample).rating.any()


def lacks_contrast(context: ScreeningContext) -> bool:
    return not Formats(context.items, context.pilot_sample).has_contrast


class PersonFit(Statistic):
    """The normal p-value of lz*, corrected for skewness. A perfect score is never doubted."""

    criteria = (Criterion("person_fit", "answers are unlikely for the score (lz*)", Null.OWN, 0.5),)

    def __call__(self, patterns: Patterns) -> Columns:
        _, lz_star, skewness = patterns.once(lz_statistics)
        items, answers = patterns.items, patterns.answers
        below_top = items.category_of_cell < items.n_categories[items.item_of_cell] - 1
        doubted = row_sums(below_top[answers.cells].astype(float), answers) > 0
        p = normal_cdf(cornish_fisher(lz_star, skewness))
        return {"person_fit_p": np.where(doubted & (patterns.status == 0), p, np.nan)}


class LongRun(Statistic):
    """How many runs as long as the longest one to expect, at the respondent's own level."""

    criteria = (Criterion("long_run", "{longstring} identical answers in a row", Null.OWN, 0.1),)

    def __call__(self, patterns: Patterns) -> Columns:
        p = np.exp(-np.maximum(patterns.once(run_surprise), 0.0))
        return {"long_run_p": np.where(patterns.status == 0, p, np.nan)}
