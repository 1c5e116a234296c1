"""Two tests that join the default flag where the mixture, by design, believes the answers.

It takes much inconsistency for an honest style or for guessing, so scattered random ratings, leaked
items and copied answers escape it. On one scale whose items all point one way, it takes a run for
a true level. Neither p-value here is simulated, so no seed enters the default flag.
"""

from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import Columns, gather_blocks
from robirt.model.norms import EmpiricalNull, Norms
from robirt.scoring.mixture.ticks import Formats
from robirt.screening.aberrance import Aberrance
from robirt.screening.careless.longstring_irv import run_surprise
from robirt.screening.nulls.empirical import mirrored_null, upper_tail
from robirt.screening.patterns import Patterns, row_sums
from robirt.screening.person_fit.lz import cornish_fisher, lz_statistics
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic


def lacks_contrast(context: ScreeningContext) -> bool:
    return not Formats(context.items, context.layout).has_contrast


def _misfit(patterns: Patterns) -> tuple[Floats, Floats]:
    """Minus lz*, corrected for skewness, over the root of the number of answers; and its variance.

    A person's own consistency moves this by the same amount on a test of any length. It is NaN for
    a perfect score, which is never doubted.
    """
    _, lz_star, skewness = patterns.once(lz_statistics)
    items, answers = patterns.items, patterns.answers
    below_top = items.category_of_cell < items.n_categories[items.item_of_cell] - 1
    doubted = row_sums(below_top[answers.cells].astype(float), answers) > 0
    variance = 1 / np.maximum(answers.counts, 1)
    misfit = -cornish_fisher(lz_star, skewness) * np.sqrt(variance)
    return np.where(doubted & (patterns.status == 0), misfit, np.nan), variance


def _attentive_null(context: ScreeningContext) -> EmpiricalNull:
    """From those whom the mixture calls attentive, since straight-liners can fit too well."""
    pilot, mixture = replace(context.pilot_sample, ids=None, extra=None), Aberrance(context)

    def measure(rows: slice) -> Columns:
        patterns = Patterns(pilot.take(rows), context.model)
        misfit, variance = _misfit(patterns)
        attentive = mixture(patterns)["p_aberrant"] <= 0.5
        return {"misfit": np.where(attentive, misfit, np.nan), "variance": variance}

    found = gather_blocks(measure, pilot.blocks())
    return mirrored_null(found["misfit"], found["variance"])


class PersonFit(Statistic):
    """lz* against a null that is as wide as the well-fitting half of the sample shows.

    Honest people who are more consistent than the items expect have counterparts who are less so.
    Inattention only worsens fit, so it cannot widen that null.
    """

    # Half the mixture's weight: that leaves the mixture a share of alpha that it seldom needs.
    criteria = (Criterion("person_fit", "the pattern is unlikely for the score", Null.OWN, 0.5),)

    def __init__(self, context: ScreeningContext) -> None:
        self.null: EmpiricalNull | None = None
        if not context.options.exact_model:
            self.null = context.norms.person_fit or _attentive_null(context)

    @property
    def is_widened(self) -> bool:
        return self.null is not None and self.null.excess > 0

    def with_norms(self, norms: Norms) -> Norms:
        return replace(norms, person_fit=self.null or norms.person_fit)

    def __call__(self, patterns: Patterns) -> Columns:
        return {"person_fit_p": upper_tail(self.null or EmpiricalNull(), *_misfit(patterns))}


class LongRun(Statistic):
    """How many runs as long as the longest one to expect, at the respondent's own level."""

    criteria = (Criterion("long_run", "", Null.OWN, 0.1),)

    def __call__(self, patterns: Patterns) -> Columns:
        p = np.exp(-np.maximum(patterns.once(run_surprise), 0.0))
        return {"long_run_p": np.where(patterns.status == 0, p, np.nan)}
