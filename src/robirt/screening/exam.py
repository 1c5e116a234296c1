"""The screen's evidence from response times, compromised items and similar answers."""

import sys
from collections.abc import Mapping

import numpy as np

from robirt.data.times import Times
from robirt.engine.blocks import Columns, gather_blocks
from robirt.fitting.times import fit_time_model
from robirt.model.model import Model
from robirt.model.times import TimeModel
from robirt.screening.exams.choices import chosen_options
from robirt.screening.exams.pace import RapidTest, SpeedTest, TimeFitTest
from robirt.screening.exams.pairs import PairSearch
from robirt.screening.exams.preknowledge import PreknowledgeTest
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, Null, ScreeningContext, Statistic

_TOO_FEW_TIMES = "too few times"
_GREATEST_SHOWN_P = 0.1  # weaker similarity is not searched for, and shows as 1


def _times(patterns: Patterns) -> Times:
    return Times.from_responses(patterns.responses)


def _time_norms(context: ScreeningContext) -> tuple[TimeModel, Times]:
    """The saved or fitted time model, which may hold no item, and a sample of times."""
    rows = min(len(context.pilot_sample) * context.pilot_sample.sparsity, 200_000)
    sample = context.pilot_sample if rows == len(context.pilot_sample) else context.sample(rows)
    times = Times.from_responses(sample).on(context.items.names)
    model = Model.of(context.items).times or fit_time_model(times)
    model = model or TimeModel((), np.zeros(0), np.zeros(0))
    return model, times.on(model.names)


class Speed(Statistic):
    """The ML speed in the lognormal model of times. Large values mean fast."""

    criteria = (Criterion("speed", "unusually fast", Null.OWN, weight=0.5),)
    blank_because: Mapping[str, str] = {"speed_p": _TOO_FEW_TIMES}

    def __init__(self, context: ScreeningContext) -> None:
        self.test = SpeedTest.of(*context.once(_time_norms))

    def __call__(self, patterns: Patterns) -> Columns:
        speed, p = self.test(patterns.once(_times).on(self.test.model.names))
        return {"speed": speed, "speed_p": p}


class RapidGuesses(Statistic):
    """How many times are far likelier for a rapid guess than for this respondent's own pace."""

    criteria = (
        Criterion("rapid_guesses", "{rapid_guesses} answers as quick as guesses", Null.OWN, 0.25),
    )
    blank_because: Mapping[str, str] = {"rapid_guesses": _TOO_FEW_TIMES}
    whole_numbers = ("rapid_guesses",)

    def __init__(self, context: ScreeningContext) -> None:
        self.test = RapidTest.of(*context.once(_time_norms))

    def __call__(self, patterns: Patterns) -> Columns:
        count, p = self.test(patterns.once(_times).on(self.test.model.names))
        return {"rapid_guesses": count, "rapid_guesses_p": p}


class TimeFit(Statistic):
    """``l_t``, the squared residuals of the log times. Large values mean an uneven pace."""

    criteria = (Criterion("time_fit", "an unusually uneven pace", Null.OWN, weight=0.25),)
    blank_because: Mapping[str, str] = {"l_t": _TOO_FEW_TIMES}

    def __init__(self, context: ScreeningContext) -> None:
        self.test = TimeFitTest.of(*context.once(_time_norms))
        self.exact = context.options.exact_model

    def __call__(self, patterns: Patterns) -> Columns:
        misfit, exact, empirical = self.test(patterns.once(_times).on(self.test.model.names))
        return {"l_t": misfit, "time_fit_p": exact if self.exact else empirical}


class Preknowledge(Statistic):
    """The signed likelihood ratio. Large values mean doing better on the compromised items."""

    criteria = (Criterion("preknowledge", "unusually good on the compromised items", Null.OWN),)
    blank_because: Mapping[str, str] = {"preknowledge": "no compromised or no secure answers"}

    def __init__(self, context: ScreeningContext) -> None:
        options = context.options
        self.test = PreknowledgeTest.of(context.items, options.compromised, options.bounds)
        if not options.exact_model:
            self.test = self.test.among(self.test(context.pilot_sample).pooled)

    def __call__(self, patterns: Patterns) -> Columns:
        pooled = self.test(patterns.responses).pooled
        return {"preknowledge": pooled, "preknowledge_p": self.test.p(pooled)}


class Similarity(Statistic):
    """Each respondent's closest match, corrected for the number of others that they could match.

    All pairs are searched in advance, so a block must be consecutive rows of the same data.
    """

    criteria = (
        Criterion("similarity", "answers unusually like those of {similar_to}", Null.OWN, 0.25),
    )

    def __init__(self, context: ScreeningContext) -> None:
        everyone, options = context.sample(sys.maxsize), context.options

        def estimate(rows: slice) -> Columns:
            return {"theta": Patterns(everyone.take(rows), context.model).theta}

        theta = gather_blocks(estimate, everyone.blocks())["theta"]
        choices = chosen_options(everyone, context.items, theta)
        search = PairSearch.of(choices, False, None, options.exact_model)
        n_partners = max(int(search.n_partners.max(initial=0)), 1)
        self.p = np.where(search.n_partners > 0, 1.0, np.nan)
        self.partner = np.zeros(len(everyone), np.uint32)
        for pairs in search.below(max(options.alpha, _GREATEST_SHOWN_P) / n_partners):
            own, other = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
            p = np.tile(pairs.p * n_partners, 2)
            np.minimum.at(self.p, own, p)
            closest = p == self.p[own]
            self.partner[own[closest]] = other[closest] + 1
        self.labels = {"similar_to": [None, *everyone.id_column().cast(str)]}

    def __call__(self, patterns: Patterns) -> Columns:
        start = patterns.responses.first_row - 1
        rows = slice(start, start + len(patterns))
        return {"similar_to": self.partner[rows], "similarity_p": self.p[rows]}
