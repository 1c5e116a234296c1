"""A second look at those who pass as attentive, for conclusions about a sample.

A score gives the benefit of the doubt: the mixture learns honest styles freely, so a habit that one
of them can mimic is believed. That protects a person, but a group with more such people would seem
to differ in its traits or its items. Here the honest styles keep their prior shares, and the sample
tells only how common each habit is.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.model import priors
from robirt.model.attention import Hypothesis
from robirt.model.model import Model
from robirt.scoring.mixture.evidence import Likelihood
from robirt.scoring.mixture.habits import HabitTables, habit_chances, habit_posteriors
from robirt.scoring.mixture.readings import Readings, read
from robirt.scoring.mixture.ticks import Formats, Ticks

HABIT_SHARES = np.array([habit.share for habit in priors.HABITS])
_KINDS = [replace(habit, share=0.0) for habit in priors.HABITS]
_MIRROR = np.array([_KINDS.index(replace(kind, centre=-kind.centre)) for kind in _KINDS])
# The true extremes lose the weight that is reserved for them, and count as two rare styles.
_STYLES = tuple(replace(s, share=0.01) if s.reserved else s for s in priors.STYLES)
_TOLERANCE, _MOST_CYCLES = 1e-5, 1_000
_LOG_CERTAIN = 50.0


class SecondLook(NamedTuple):
    """``shares`` are of the habits, among those whose answers the mixture lets stand."""

    model: Model
    pulls: Floats
    shares: Floats

    @classmethod
    def of(cls, model: Model, sample: Responses, standing: Floats) -> Self:
        """By EM. ``standing`` is each respondent's chance that their answers stand."""
        formats = Formats(model, sample)
        pulls = option_pulls(Ticks.of(sample.as_ticked(), model, formats, False), formats)
        ratios, weights = _habit_ratios(model, pulls, sample), standing * sample.relative_weights
        prior = np.resize(HABIT_SHARES, ratios.shape[1])
        shares = prior = prior / prior.sum() * priors.SHARES[Hypothesis.THROUGHOUT]
        for _ in range(_MOST_CYCLES):
            counts = shares * ((weights / (1 - shares.sum() + ratios @ shares)) @ ratios)
            last, shares = shares, updated_shares(counts, weights.sum(), prior)
            if np.abs(shares - last).max() < _TOLERANCE:
                break
        return cls(model, pulls, shares)

    def p_habit(self, block: Responses) -> Floats:
        by_habit = _habit_ratios(self.model, self.pulls, block) @ self.shares
        return np.asarray(by_habit / (by_habit + 1 - self.shares.sum()))


def _habit_ratios(model: Model, pulls: Floats, block: Responses) -> Floats:
    """(rows, habits): the likelihood of the ticks under each, over that of honest answering."""
    block = block.as_ticked()
    attention = replace(model.attention or priors.ATTENTION, styles=_STYLES, traits=())
    likelihood = Likelihood(model, attention, block)
    formats, ticks, start = likelihood.formats, likelihood.ticks(block), likelihood.parameters
    tables = likelihood.tables(start._replace(styles=start.styles / start.styles.sum()))
    readings = Readings.of(tables.styles, np.zeros_like(tables.mirrored))
    honest = read(tables.styles, ticks, readings, stepwise=False)[0][0]
    log_pulls = np.log(pulls)[ticks.cells, ticks.options]
    honest = honest + np.bincount(ticks.answers.row_of_answer, log_pulls, len(block))
    by_habit = [
        under_each_habit(ticks, formats, likelihood.ordered, chance)
        for chance in guessing_chances(formats)
    ]
    return bounded_ratios(np.hstack(by_habit) - honest[:, None])


def option_pulls(ticks: Ticks, formats: Formats) -> Floats:
    """(cells, options): a distractor's share of the wrong answers, over an equal share; else 1.

    The mixture's pulls are never below 1, which is one more benefit of the doubt.
    """
    equal = formats.option_share[:, None]
    shape = len(equal), len(formats.format_of_option)
    places = np.ravel_multi_index((ticks.cells, ticks.options), shape)
    counts = np.bincount(places, minlength=shape[0] * shape[1]).reshape(shape)
    return (counts / equal + priors.ANSWERS) / (counts.sum(axis=1, keepdims=True) + priors.ANSWERS)


def guessing_chances(formats: Formats) -> list[float]:
    """Of a right guess without recorded options. The mixture may have seen too few to tell."""
    return [priors.ATTENTION.chance, priors.MOST_CHANCE][: 1 + int(formats.scored.any())]


def under_each_habit(ticks: Ticks, formats: Formats, ordered: bool, chance: float) -> Floats:
    """(rows, habits): the log-likelihood of the ticks."""
    tables = HabitTables.of(priors.HABITS, HABIT_SHARES, chance, formats, ordered)
    chances = habit_chances(tables, ticks, False)
    answers = ticks.answers
    under_any = np.bincount(answers.row_of_answer, np.log(chances), answers.n_rows)
    # By Bayes' rule, from that likelihood under any habit and the posterior of each.
    answered, is_last = answers.counts > 0, np.zeros(len(chances))
    is_last[answers.starts[1:][answered] - 1] = 1.0
    posteriors = habit_posteriors(tables, ticks, False, is_last)[:, : len(HABIT_SHARES)]
    ratios = np.where(answered[:, None], posteriors / HABIT_SHARES, 1.0)
    return np.add(under_any[:, None], np.log(ratios), dtype=float)


def bounded_ratios(log_ratios: Floats) -> Floats:
    return np.exp(np.minimum(log_ratios, _LOG_CERTAIN))


def updated_shares(counts: Floats, total: float, prior: Floats) -> Floats:
    """The M-step, from each habit's expected ``counts`` among so many respondents.

    A habit knows no content, so one at the floor is as common as its mirror image at the ceiling.
    Otherwise it would stand in for those who truly have no symptoms.
    """
    by_chance = counts.reshape(-1, len(_MIRROR))
    mirrored = (by_chance + by_chance[:, _MIRROR]).ravel() / 2
    return (mirrored + priors.RESPONDENTS * prior) / (total + priors.RESPONDENTS)
