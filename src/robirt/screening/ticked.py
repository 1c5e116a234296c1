"""Careless-response indices of the answers as ticked, before any reversal or keying.

The columns are the published longstring and IRV (Meade and Craig, 2012; Dunn and others, 2018).
Their p-values leave out right answers, the upper of two scored categories: knowing the answers
explains any run of those, and any lack of variety.
"""

from functools import lru_cache
from string import ascii_letters

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.engine.blocks import Columns
from robirt.engine.scans import runs
from robirt.model.items import Keying
from robirt.screening.patterns import Patterns, ratio, row_sums
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_PLACE_IN_ALPHABET = {letter: place % 26 + 1 for place, letter in enumerate(ascii_letters)}


@lru_cache(maxsize=8)
def option_values(keyings: tuple[Keying, ...]) -> Floats:
    """(columns, 256): each option's code if that is a number, or else its place from 1.

    Option C of a multiple-choice item is 3, even if nobody chose B.
    """
    values = np.full((len(keyings), 256), np.nan)
    for row, keying in zip(values, keyings, strict=True):
        codes = keying.categories or ()
        if keying.key is not None and all(code in _PLACE_IN_ALPHABET for code in codes):
            codes = tuple(_PLACE_IN_ALPHABET[str(code)] for code in codes)
        labelled = any(isinstance(code, str) for code in codes)
        row[: len(codes)] = np.arange(1, len(codes) + 1) if labelled else codes
    return values


def ticked_values(patterns: Patterns) -> Floats:
    """The ``option_values`` of ``patterns.answers``."""
    return option_values(patterns.responses.keyings).ravel().take(patterns.options.cells)


def judged_answers(patterns: Patterns) -> Bools:
    """For each of ``patterns.answers``, whether it is anything but a right answer."""
    items = patterns.items
    right = (items.n_categories[items.item_of_cell] == 2) & (items.category_of_cell == 1)
    if not right.any():
        return np.ones(len(patterns.answers.cells), bool)
    return (~right).take(patterns.answers.cells)


def _runs(patterns: Patterns) -> Floats:
    return runs(
        patterns.answers.starts, patterns.once(ticked_values), patterns.once(judged_answers)
    )


def _log_chance_of_repeat(patterns: Patterns) -> Floats:
    """By the model at the respondent's traits; one in K for a multiple-choice item of K options."""
    by_model, keyings = np.log(np.clip(patterns.agreement, 1e-3, 1.0)), patterns.responses.keyings
    keyed = np.array([keying.key is not None for keying in keyings])
    if not keyed.any():
        return by_model
    by_options = -np.log([max(len(keying.categories or ()), 2) for keying in keyings])
    answers, column = patterns.answers, patterns.options.cells // 256
    each = np.where(keyed[column], by_options[column], by_model.repeat(answers.counts))
    return ratio(row_sums(each, answers), answers.counts)


def run_surprise(patterns: Patterns) -> Floats:
    """Roughly minus the log of the number of such runs to expect at the respondent's traits.

    Someone at the floor of a scale repeats an answer truthfully, so their run is no surprise.
    Without a repeat that is judged, it takes its least value.
    """
    _, _, most_judged, _ = patterns.once(_runs)
    places = patterns.answers.counts - most_judged + 1
    surprise = -(most_judged - 1) * _log_chance_of_repeat(patterns) - np.log(places)
    return np.where(most_judged <= 1, -np.log(len(patterns.items)), surprise)


def _has_right_answers(context: ScreeningContext) -> bool:
    return bool((context.items.n_categories == 2).any())


class Longstring(Statistic):
    """The longest and the mean run of one option. A skipped item does not end a run.

    A right answer neither ends a run nor counts in it, so another run than the longest may be the
    one that is judged. ``longstring_judged`` is its length.
    """

    criteria = (Criterion("longstring", ""),)
    whole_numbers = ("longstring", "longstring_judged")

    def __init__(self, context: ScreeningContext) -> None:
        self.judged_column = "longstring_judged" if _has_right_answers(context) else "longstring"

    def __call__(self, patterns: Patterns) -> Columns:
        longest, number, _, judged_length = patterns.once(_runs)
        columns = {"longstring": longest, "avgstring": patterns.answers.counts / number}
        columns[self.judged_column] = judged_length
        return columns | {"_longstring": patterns.once(run_surprise)}


class Variability(Statistic):
    """The SD of a respondent's answers (Dunn and others, 2018). Low values suggest no effort."""

    criteria = (Criterion("irv", "answers vary too little (SD {irv:.2f})"),)

    def __init__(self, context: ScreeningContext) -> None:
        if _has_right_answers(context):
            self.blank_because = {"irv_p": "fewer than two answers are wrong"}

    def __call__(self, patterns: Patterns) -> Columns:
        judged = patterns.once(judged_answers)
        irv = _sd(patterns, np.ones_like(judged))
        return {"irv": irv, "_irv": -(irv if judged.all() else _sd(patterns, judged))}


def _sd(patterns: Patterns, among: Bools) -> Floats:
    """Each row's SD of the ticked values ``among`` its answers."""
    answers, values = patterns.answers, patterns.once(ticked_values)
    count = row_sums(among.astype(float), answers)
    mean = ratio(row_sums(values * among, answers), count)
    squares = row_sums((values - np.repeat(mean, answers.counts)) ** 2 * among, answers)
    return np.sqrt(ratio(squares, count - 1))
