"""Careless-response indices of the answers as ticked, before any reversal or keying."""

from functools import lru_cache

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import Columns
from robirt.engine.scans import runs
from robirt.model.items import Keying
from robirt.screening.patterns import Patterns, ratio, row_sums
from robirt.screening.statistic import Criterion, Statistic


@lru_cache(maxsize=8)
def option_values(keyings: tuple[Keying, ...]) -> Floats:
    """(columns, 256): each option's code if that is a number, or else its place from 1."""
    values = np.full((len(keyings), 256), np.nan)
    for row, keying in zip(values, keyings, strict=True):
        codes = keying.categories or ()
        labelled = any(isinstance(code, str) for code in codes)
        row[: len(codes)] = np.arange(1, len(codes) + 1) if labelled else codes
    return values


def ticked_values(patterns: Patterns) -> Floats:
    """The ``option_values`` of ``patterns.answers``."""
    return option_values(patterns.responses.keyings).ravel().take(patterns.options.cells)


def run_lengths(patterns: Patterns) -> tuple[Floats, Floats]:
    return runs(patterns.answers.starts, patterns.once(ticked_values))


def run_surprise(patterns: Patterns) -> Floats:
    """Roughly minus the log of the number of such runs to expect at the respondent's traits.

    Someone at the floor of a scale repeats an answer truthfully, so their run is no surprise.
    """
    longest = patterns.once(run_lengths)[0]
    places = patterns.answers.counts - longest + 1
    return -(longest - 1) * np.log(np.clip(patterns.agreement, 1e-3, 1.0)) - np.log(places)


class Longstring(Statistic):
    """The longest and the mean run of one option. A skipped item does not end a run."""

    criteria = (Criterion("longstring", "{longstring} identical answers in a row", weight=0.05),)
    whole_numbers = ("longstring",)

    def __call__(self, patterns: Patterns) -> Columns:
        longest, number = patterns.once(run_lengths)
        return {
            "longstring": longest,
            "avgstring": patterns.answers.counts / number,
            "_longstring": patterns.once(run_surprise),
        }


class Variability(Statistic):
    """The SD of a respondent's answers (Dunn and others, 2018). Low values suggest no effort."""

    criteria = (Criterion("irv", "answers vary too little (irv)"),)

    def __call__(self, patterns: Patterns) -> Columns:
        answers, values = patterns.answers, patterns.once(ticked_values)
        mean = ratio(row_sums(values, answers), answers.counts)
        squares = row_sums((values - np.repeat(mean, answers.counts)) ** 2, answers)
        irv = np.sqrt(ratio(squares, answers.counts - 1))
        return {"irv": irv, "_irv": -irv}
