"""The screen's evidence from response times, compromised items and similar answers."""

import sys
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.data.times import Times
from robirt.engine.blocks import Columns, gather_blocks
from robirt.fitting.times import fit_time_model
from robirt.model.model import Model
from robirt.model.norms import Norms, PreknowledgeNorms, TimeNorms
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


def _time_norms(context: ScreeningContext) -> tuple[TimeModel, TimeNorms]:
    """The time model, which may hold no item, and its norms: as saved, or else from a sample."""
    model, saved, pilot = Model.of(context.items).times, context.norms.times, context.pilot_sample
    if model is not None and saved is not None and saved.timed_by == pilot.timed_by:
        return model, saved
    rows = min(len(pilot) * pilot.sparsity, 200_000)
    sample = pilot if rows == len(pilot) else context.representative(rows)
    times = Times.from_responses(sample).on(context.items.names)
    model = model or fit_time_model(times) or TimeModel((), np.zeros(0), np.zeros(0))
    times = times.on(model.names)
    return model, TimeNorms(
        pilot.timed_by,
        SpeedTest.of(model, times).null,
        TimeFitTest.of(model, times).null,
        RapidTest.of(model, times).strays_per_answer,
    )


class Timed(Statistic):
    """A test of each respondent's times against the norms."""

    def __init__(self, context: ScreeningContext) -> None:
        self.model, self.norms = context.once(_time_norms)

    def times(self, patterns: Patterns) -> Times:
        return patterns.once(_times).on(self.model.names)

    def with_norms(self, norms: Norms) -> Norms:
        return replace(norms, times=self.norms)


class Speed(Timed):
    """The ML speed in the lognormal model of times. Large values mean fast."""

    criteria = (Criterion("speed", "unusually fast", Null.OWN, weight=0.5),)
    blank_because: Mapping[str, str] = {"speed_p": _TOO_FEW_TIMES}

    def __call__(self, patterns: Patterns) -> Columns:
        speed, p = SpeedTest(self.model, self.norms.speed)(self.times(patterns))
        return {"speed": speed, "speed_p": p}


class RapidGuesses(Timed):
    """How many times are far likelier for a rapid guess than for this respondent's own pace."""

    criteria = (Criterion("rapid_guesses", "", Null.OWN, 0.25),)
    blank_because: Mapping[str, str] = {"rapid_guesses": _TOO_FEW_TIMES}
    whole_numbers = ("rapid_guesses",)

    def __call__(self, patterns: Patterns) -> Columns:
        count, p = RapidTest(self.model, self.norms.strays_per_answer)(self.times(patterns))
        return {"rapid_guesses": count, "rapid_guesses_p": p}


class TimeFit(Timed):
    """``l_t``, the squared residuals of the log times. Large values mean an uneven pace."""

    criteria = (Criterion("time_fit", "an unusually uneven pace", Null.OWN, weight=0.25),)
    blank_because: Mapping[str, str] = {"l_t": _TOO_FEW_TIMES}

    def __init__(self, context: ScreeningContext) -> None:
        super().__init__(context)
        self.exact = context.options.exact_model

    def __call__(self, patterns: Patterns) -> Columns:
        test = TimeFitTest(self.model, self.norms.time_fit)
        misfit, exact, empirical = test(self.times(patterns))
        return {"l_t": misfit, "time_fit_p": exact if self.exact else empirical}


class Preknowledge(Statistic):
    """The signed likelihood ratio. Large values mean doing better on the compromised items."""

    criteria = (Criterion("preknowledge", "unusually good on the compromised items", Null.OWN),)
    blank_because: Mapping[str, str] = {"preknowledge": "no compromised or no secure answers"}

    def __init__(self, context: ScreeningContext) -> None:
        options = context.options
        self.test = PreknowledgeTest.of(context.items, options.compromised, options.bounds)
        self.norms: PreknowledgeNorms | None = None
        if not options.exact_model:
            names, saved = tuple(sorted(self.test.compromised)), context.norms.preknowledge
            if saved is not None and saved.compromised == names:
                self.test = replace(self.test, null=saved.null)
            else:
                self.test = self.test.among(self.test(context.pilot_sample).pooled)
            self.norms = PreknowledgeNorms(names, self.test.null)

    def with_norms(self, norms: Norms) -> Norms:
        return replace(norms, preknowledge=self.norms or norms.preknowledge)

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
        self.match = np.zeros((len(everyone), 3))
        for pairs in search.below(max(options.alpha, _GREATEST_SHOWN_P) / n_partners):
            own, other = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
            p = np.tile(pairs.p * n_partners, 2)
            np.minimum.at(self.p, own, p)
            closest = p == self.p[own]
            self.partner[own[closest]] = other[closest] + 1
            counts = np.column_stack([pairs.n_common, pairs.matches, pairs.expected])
            self.match[own[closest]] = np.tile(counts, (2, 1))[closest]
        self.matched = np.flatnonzero(self.partner)
        self.partners = replace(everyone, extra=None).take(self.partner[self.matched] - 1)
        self.labels = {"similar_to": [None, *everyone.id_column().cast(str)]}

    def closest(self, rows: Ints) -> tuple[Floats, Responses]:
        """For matched rows: the common items, matches and expected matches; and the partners."""
        return self.match[rows], self.partners.take(np.searchsorted(self.matched, rows))

    def __call__(self, patterns: Patterns) -> Columns:
        start = patterns.responses.first_row - 1
        rows = slice(start, start + len(patterns))
        return {"similar_to": self.partner[rows], "similarity_p": self.p[rows]}
