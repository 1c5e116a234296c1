"""Careless-response indices of the answers as ticked, before any reversal or keying.

The columns are the published longstring and IRV (Meade and Craig, 2012; Dunn and others, 2018).
Their p-values leave out right answers, the upper of two scored categories: knowing the answers
explains any run of those, and any lack of variety.
"""

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine.blocks import Columns
from robirt.engine.scans import cell_sums, runs
from robirt.screening.careless.covariances import exact_type, has_gaps
from robirt.screening.patterns import Patterns, ratio
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic


def _shows_runs(responses: Responses) -> bool:
    return responses.ordered or responses.ordered_within_pages


def _runs(patterns: Patterns) -> Floats:
    """As `runs` gives them. In an unknown order, only a run over all the answers is certain."""
    slots = patterns.slots
    found = runs(np.sort(slots.value).searchsorted(slots.value), ~slots.is_right, *patterns.ticks)
    if not _shows_runs(patterns.responses):
        found[:, found[1] > 1] = np.array([np.nan, np.nan, 1, np.nan])[:, None]
    return found


def _log_chance_of_repeat(patterns: Patterns) -> Floats:
    """By the model at the respondent's traits; one in K for a multiple-choice item of K options."""
    by_model, keyings = np.log(np.clip(patterns.agreement, 1e-3, 1.0)), patterns.responses.keyings
    keyed = np.array([keying.key is not None for keying in keyings])
    if not keyed.any():
        return by_model
    by_options = -np.log([max(len(keying.categories or ()), 2) for keying in keyings])
    terms = np.stack([keyed * by_options, ~keyed]).take(patterns.slots.column, axis=1)
    of_keyed, n_others = cell_sums(terms, *patterns.ticks)
    return ratio(of_keyed + n_others * by_model, patterns.ticks.counts)


def run_surprise(patterns: Patterns) -> Floats:
    """Roughly minus the log of the number of such runs to expect at the respondent's traits.

    Someone at the floor of a scale repeats an answer truthfully, so their run is no surprise.
    Without a repeat that is judged, it takes its least value.
    """
    _, _, most_judged, _ = patterns.once(_runs)
    places = patterns.ticks.counts - most_judged + 1
    surprise = -(most_judged - 1) * _log_chance_of_repeat(patterns) - np.log(places)
    return np.where(most_judged <= 1, -np.log(len(patterns.items)), surprise)


class Longstring(Statistic):
    """The longest and the mean run of one option. A skipped item does not end a run.

    A right answer neither ends a run nor counts in it, so another run than the longest may be the
    one that is judged. ``longstring_judged`` is its length.
    """

    criteria = (Criterion("longstring", ""),)
    whole_numbers = ("longstring", "longstring_judged")

    def __init__(self, context: ScreeningContext) -> None:
        has_right_answers = (context.items.n_categories == 2).any()
        self.judged_column = "longstring_judged" if has_right_answers else "longstring"
        if "longstring" in context.options.statistics and not _shows_runs(context.layout):
            self.blank_because = {"longstring": "the order of the items is unknown"}

    def __call__(self, patterns: Patterns) -> Columns:
        longest, number, most_judged, judged_length = patterns.once(_runs)
        columns = {"longstring": longest, "avgstring": patterns.ticks.counts / number}
        columns[self.judged_column] = judged_length
        evidence = patterns.once(run_surprise) if patterns.model.is_fitted else most_judged
        return columns | {"_longstring": evidence}


class Irv(Statistic):
    """The SD of a respondent's answers (Dunn and others, 2018). Low values suggest no effort."""

    criteria = (Criterion("irv", "answers vary too little (SD {irv:.2f})"),)

    def __init__(self, context: ScreeningContext) -> None:
        slots = context.model.slots(context.layout)
        value = slots.value - slots.value.min()
        self.powers = np.array([np.ones(len(value)), value, value * value])
        if slots.is_right.any():
            self.blank_because = {"irv_p": "fewer than two answers are wrong"}
            self.powers = np.concatenate([self.powers, self.powers * ~slots.is_right])
        # Where all items share one run of codes, the ticks themselves can be summed.
        self.sums_ticks = (
            len(self.powers) == 3 and slots.lookup[:, 0].min() >= 0 and (value == slots.tick).all()
        )

    def __call__(self, patterns: Patterns) -> Columns:
        responses = patterns.responses
        if self.sums_ticks and responses.is_fixed_form and not has_gaps(responses.ticked):
            width = len(responses.names)
            x = responses.ticked.astype(exact_type(patterns.items, width))
            ones = np.ones(width, x.dtype)
            total, squares = x @ ones, np.square(x, out=x) @ ones
            irv = _sd(np.array(width, float), total.astype(float), squares.astype(float))
            return {"irv": irv, "_irv": -irv}
        sums = cell_sums(self.powers, *patterns.ticks)
        irv = _sd(*sums[:3])
        return {"irv": irv, "_irv": -(_sd(*sums[3:]) if len(sums) > 3 else irv)}


def _sd(count: Floats, total: Floats, squares: Floats) -> Floats:
    """From the sums of the values' first three powers; NaN for fewer than two values."""
    return np.sqrt(ratio(np.maximum(count * squares - total * total, 0.0), count * (count - 1)))
