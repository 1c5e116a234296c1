"""Learning how a sample answers, for given items: EM for the parameters of `Attention`.

Every M-step is a posterior mean under ``model/priors.py``: what was seen plus the prior's
pseudo-observations, over the two totals. So any sample will do, down to one respondent.
"""

import operator
from collections import deque
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine.blocks import share_out
from robirt.fitting.acceleration import accelerate
from robirt.fitting.honest_counts import honest_counts, without_negligible
from robirt.model import priors
from robirt.model.attention import SCATTERED_RATES, Attention, Hypothesis
from robirt.model.model import Model
from robirt.scoring.mixture import verdict
from robirt.scoring.mixture.distractors import learn_distractors
from robirt.scoring.mixture.evidence import (
    WITH_HABIT,
    Evidence,
    Likelihood,
    Tables,
    probabilities,
)
from robirt.scoring.mixture.parameters import Parameters, style_levels
from robirt.scoring.mixture.rapid_guessing import RapidGuessing, rapid_guessing
from robirt.scoring.mixture.stretches import Stretches
from robirt.scoring.mixture.ticks import Ticks

_MOST_CYCLES = 100
_CYCLES_TO_SETTLE = 3
_SLACK = 2.0  # in log-likelihood: honest answering is learned from the attentive alone
_LEAST_ANSWERS = 20_000  # in a block: with fewer, Python takes longer than the kernels


class Learned(NamedTuple):
    model: Model
    p_attentive: Floats  # for each respondent
    log_likelihood: float


class _Task(NamedTuple):
    ticks: Ticks
    times: RapidGuessing | None
    counts: Floats  # how many respondents each row stands for


@dataclass(frozen=True)
class _Counts:
    """Posterior expectations, summed over respondents. A rate's are its successes and trials."""

    hypotheses: Floats
    people: Floats  # the attentive, (traits, nodes, styles)
    habits: Floats
    late_onsets: Floats
    early_ends: Floats
    carry_over: Floats
    level_change: Floats
    chance: Floats
    rapid: Floats
    missed: Floats
    wording: Floats
    false_alarms: Floats
    undecided: Floats
    log_likelihood: float

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(*map(operator.add, vars(self).values(), vars(other).values()))


def learn_attention(responses: Responses, model: Model, most_cycles: int = _MOST_CYCLES) -> Learned:
    """EM from the model's attention, or from the priors if it has none."""
    responses = responses.as_ticked()
    start = replace(
        model.attention or priors.ATTENTION,
        length=int(responses.answers(responses.cell_lookup(model)).counts.max(initial=1)),
        ordered=responses.ordered,
        order=responses.common_order,
        distractors=learn_distractors(responses, model),
    )
    problem = _Problem(responses, model, start)
    recent: deque[Floats] = deque(maxlen=_CYCLES_TO_SETTLE + 1)
    iterates = accelerate(problem.step, _pack(problem.start), problem.valid, _SLACK)
    for _ in islice(iterates, most_cycles):
        recent.append(problem.p_attentive)
        if len(recent) == recent.maxlen and is_settled(recent[0], recent[-1]):
            break
    counts, likelihood = problem.counts, problem.likelihood
    attention = problem.following.put_into(start, model, likelihood.formats.reversible)
    false_alarms = _rate(counts.false_alarms, priors.ATTENTION.false_alarms, priors.RESPONDENTS)
    undecided = _rate(counts.undecided, 0.0, priors.RESPONDENTS)
    attention = replace(attention, false_alarms=float(false_alarms), undecided=float(undecided))
    return Learned(replace(model, attention=attention), problem.p_attentive, counts.log_likelihood)


def is_settled(before: Floats, after: Floats) -> bool:
    """Whether the chances of being attentive moved by under 2% of the inattention, or a trifle.

    Styles that resemble each other can trade shares for long, to no effect on any verdict.
    """
    return bool(np.abs(after - before).mean() < 0.02 * (1 - after).mean() + 5e-4)


def judge_attention(responses: Responses, model: Model) -> Learned:
    """What the model's own attention makes of some respondents. Nothing is learned."""
    problem = _Problem(responses, model, model.attention or priors.ATTENTION)
    problem.step(_pack(problem.start))
    return Learned(model, problem.p_attentive, problem.counts.log_likelihood)


def n_parameters(attention: Attention) -> int:
    """How many values a sample can move."""
    shares = len(attention.shares) + len(attention.styles) + len(attention.habits) - 3
    learned_styles = int((~style_levels(attention)[1]).sum())
    shares += len(attention.late_onsets) + len(attention.early_ends) - 2
    rates = len(attention.carry_over) + len(attention.missed) + 2
    return shares + rates + len(attention.traits) * (learned_styles + 1 + bool(attention.missed))


class _Problem:
    """One EM map. Its latest step leaves ``counts``, ``p_attentive`` and ``following``."""

    def __init__(self, responses: Responses, model: Model, attention: Attention) -> None:
        self.likelihood = Likelihood(model, attention, responses)
        self.start = self.likelihood.parameters
        prior = Parameters.of(priors.ATTENTION, model)
        self.prior = prior._replace(shares=prior.shares * self.likelihood.possible)
        bare = replace(responses, ids=None, extra=None).as_ticked()
        blocks = [(rows, bare.take(rows)) for rows in bare.even_blocks(_LEAST_ANSWERS)]
        counts = responses.relative_weights
        self.tasks = [
            _Task(self.likelihood.ticks(block), rapid_guessing(model, block), counts[rows])
            for rows, block in blocks
        ]

    def unpack(self, point: Floats) -> Parameters:
        parts = np.split(point, np.cumsum([values.size for values in self.start])[:-1])
        shaped = Parameters(*(p.reshape(v.shape) for p, v in zip(parts, self.start, strict=True)))
        squared = {name: getattr(shaped, name) ** 2 for name in _PROBABILITIES}
        return shaped._replace(**squared | {n: squared[n] / squared[n].sum() for n in _SHARES})

    def valid(self, point: Floats) -> bool:
        at = self.unpack(point)
        return all(getattr(at, n).max() < 1 for n in _PROBABILITIES) and (
            at.sds.min() > 0 and at.chance[0] <= priors.MOST_CHANCE + 1e-9
        )

    def step(self, point: Floats) -> tuple[Floats, float]:
        parameters = self.unpack(point)
        work = partial(_expect, self.likelihood, self.likelihood.tables(parameters))
        counts, p_attentive = zip(*share_out(work, self.tasks), strict=True)
        self.counts: _Counts = reduce(operator.add, counts)
        self.p_attentive = np.concatenate(p_attentive)
        self.following = self._maximize(parameters, self.counts)
        return _pack(self.following), self.counts.log_likelihood + self._log_prior(parameters)

    def _maximize(self, parameters: Parameters, counts: _Counts) -> Parameters:
        prior, n_styles = self.prior, len(self.prior.styles)
        seen = counts.hypotheses.copy()
        seen[Hypothesis.ATTENTIVE] += priors.MISFIT_ALLOWANCE * seen.sum()
        people = counts.people[..., :n_styles].astype(float)
        styles = _with_reserved(people[0].sum(axis=0) + priors.CLASS_MEMBERS * prior.styles)
        means, sds = self._traits(parameters, people)
        return Parameters(
            _shares(seen, prior.shares, priors.RESPONDENTS),
            styles,
            _shares(counts.habits[: len(prior.habits)], prior.habits, priors.CLASS_MEMBERS),
            _shares(counts.late_onsets, prior.late_onsets, priors.LAPSES),
            _shares(counts.early_ends, prior.early_ends, priors.LAPSES),
            _rate(counts.carry_over, prior.carry_over, priors.ANSWERS),
            _rate(counts.level_change, prior.level_change, priors.RESPONDENTS),
            np.minimum(_rate(counts.chance, prior.chance, priors.ANSWERS), priors.MOST_CHANCE),
            _rate(counts.rapid, prior.rapid, priors.CLASS_MEMBERS),
            _rate(counts.missed, prior.missed, priors.ANSWERS),
            _rate(counts.wording, prior.wording, priors.RESPONDENTS),
            means,
            sds,
        )

    def _traits(self, parameters: Parameters, people: Floats) -> tuple[Floats, Floats]:
        """Each style's mean shrinks to its level beside the sample's centre. They share one SD."""
        prior, nodes = self.prior, self.likelihood.nodes[:, None]
        extreme = style_levels(priors.ATTENTION)[1]
        people = people * ~extreme
        n, sums = people.sum(axis=1), (people * nodes).sum(axis=1)
        with_prior = n.sum(axis=1, keepdims=True) + priors.CLASS_MEMBERS
        shift = (sums - n * prior.means).sum(axis=1, keepdims=True) / with_prior
        means = (sums + priors.STYLE_MEMBERS * (prior.means + shift)) / (n + priors.STYLE_MEMBERS)
        squares = (people * (nodes - means[:, None]) ** 2).sum(axis=(1, 2))[:, None]
        sds = np.sqrt((squares + priors.CLASS_MEMBERS * prior.sds**2) / with_prior)
        return np.where(extreme, parameters.means, means), np.where(extreme, parameters.sds, sds)

    def _log_prior(self, parameters: Parameters) -> float:
        """Of the shares. The other priors weigh too little to judge a step of EM by."""
        weights = priors.RESPONDENTS, *[priors.CLASS_MEMBERS] * 2, *[priors.LAPSES] * 2
        allowance = priors.MISFIT_ALLOWANCE * self.counts.hypotheses.sum()
        return allowance * np.log(parameters.shares[Hypothesis.ATTENTIVE]) + sum(
            weight * float(getattr(self.prior, name) @ np.log(getattr(parameters, name) + 1e-300))
            for name, weight in zip(_SHARES, weights, strict=True)
        )


_SHARES = ("shares", "styles", "habits", "late_onsets", "early_ends")
_PROBABILITIES = (*_SHARES, "carry_over", "level_change", "chance", "rapid", "missed", "wording")


def _pack(parameters: Parameters) -> Floats:
    """The square roots of probabilities stay valid under extrapolation."""
    roots = parameters._replace(**{n: np.sqrt(getattr(parameters, n)) for n in _PROBABILITIES})
    return np.concatenate([values.ravel() for values in roots])


def _shares(seen: Floats, prior: Floats, weight: float) -> Floats:
    counts = seen + weight * prior
    return counts / counts.sum()


def _rate(counts: Floats, prior: Floats | float, weight: float) -> Floats:
    successes, trials = counts
    return (successes + weight * prior) / (trials + weight)


def _with_reserved(counts: Floats) -> Floats:
    """The likeliest shares of the styles that leave each its reserved part."""
    reserved = np.array([style.reserved for style in priors.STYLES])
    held = np.zeros(len(counts), bool)
    while True:
        shares = np.where(held, reserved, counts * (1 - reserved @ held) / (counts @ ~held))
        if not (short := shares < reserved).any():
            return shares
        held |= short


def _expect(likelihood: Likelihood, tables: Tables, task: _Task) -> tuple[_Counts, Floats]:
    """A block's counts, and each of its respondents' chance of having been attentive."""
    ticks, times, row_counts = task
    items, n_answers = likelihood.items, ticks.answers.counts
    evidence = likelihood(tables, ticks, times)
    weights, log_total = probabilities(evidence.log_odds)
    row_counts = row_counts * (n_answers > 0)
    p_attentive = weights[:, Hypothesis.ATTENTIVE] * (n_answers > 0)
    weights *= row_counts[:, None]
    attentive, item = weights[:, Hypothesis.ATTENTIVE], items.item_of_cell[ticks.cells]
    log_likelihood = evidence.log_likelihood + log_total

    hypotheses, stopped_before = weights.sum(axis=0), attentive @ evidence.unseen
    hypotheses[Hypothesis.ATTENTIVE] -= stopped_before
    hypotheses[Hypothesis.LATE] += stopped_before

    honest = honest_counts(tables.styles, ticks, evidence.honest, attentive)
    n_runs = len(tables.styles.carry_over)
    run = np.minimum(ticks.run, n_runs - 1)
    carry_over = [
        np.bincount(run, w, n_runs)[1:] for w in (honest.carried, attentive.repeat(n_answers))
    ]

    missed = np.zeros((2, len(items)))
    if mirroring := evidence.departures.get(Hypothesis.MISSED_REVERSALS):
        misreaders = weights[:, Hypothesis.MISSED_REVERSALS]
        mirrored = honest_counts(tables.styles, ticks, mirroring, misreaders).departed
        missed[:] = [
            np.bincount(item, w, len(items)) for w in (mirrored, misreaders.repeat(n_answers))
        ]
        missed *= likelihood.formats.reversible

    apart, steady = attentive @ evidence.poles_apart, attentive @ (1 - evidence.level_changed)
    wording = np.array([apart, np.full_like(apart, steady)]) * likelihood.formats.two_poled

    stretches = Stretches.of(
        ticks, without_negligible(weights), evidence.first_bad, evidence.last_bad
    )
    chance = np.zeros((2, 1))
    if likelihood.formats.scored.any():
        guesses = stretches.coverage(ticks)
        for hypothesis in SCATTERED_RATES:
            departure = evidence.departures[hypothesis]
            guesses += honest_counts(
                tables.styles, ticks, departure, weights[:, hypothesis]
            ).departed
        guesses *= likelihood.formats.scored[item]
        chance[:, 0] = guesses @ tables.styles.is_right[ticks.cells], guesses.sum()

    rapid: Floats = np.zeros((2, 2))
    if times:
        rapid = times.counts(
            tables.parameters.rapid, weights[:, WITH_HABIT].sum(axis=1), row_counts
        )
        log_likelihood += times.log_likelihood(tables.parameters.rapid)

    prior_odds = tables.shares[Hypothesis.THROUGHOUT] / tables.shares[Hypothesis.ATTENTIVE]
    for_habit = evidence.log_odds[:, Hypothesis.THROUGHOUT] - np.log(prior_odds + 1e-300)
    undecided = for_habit > -np.log(priors.OCCAM_WINDOW)
    counts = _Counts(
        hypotheses,
        honest.people,
        stretches.habits(tables.habits, ticks).sum(axis=0, dtype=float),
        *_boundaries(likelihood, tables.parameters, ticks, evidence, weights),
        np.array(carry_over),
        np.array([[attentive @ evidence.level_changed], [attentive.sum()]]),
        chance,
        rapid,
        missed,
        wording,
        verdict.false_alarm_counts(evidence.log_odds, row_counts),
        np.array([attentive @ undecided, attentive.sum()]),
        float(log_likelihood[n_answers > 0] @ row_counts[n_answers > 0]),
    )
    return counts, p_attentive


def _boundaries(
    likelihood: Likelihood,
    parameters: Parameters,
    ticks: Ticks,
    evidence: Evidence,
    weights: Floats,
) -> tuple[Floats, Floats]:
    """How many late lapses began in each part of the test, and how many early ones ended there."""
    n_answers, length = ticks.answers.counts, max(likelihood.attention.length or 0, 2)
    index = np.arange(len(ticks.cells)) - ticks.starts[:-1].repeat(n_answers)
    late = evidence.first_bad * weights[:, Hypothesis.LATE].repeat(n_answers)
    early = evidence.last_bad * weights[:, Hypothesis.EARLY].repeat(n_answers)
    # By the gap between two answers. Some would have lapsed after their last.
    onsets, ends = np.bincount(index, late, length)[1:], np.bincount(index, early, length)[:-1]
    stopped = np.bincount(n_answers, weights[:, Hypothesis.ATTENTIVE] * evidence.unseen, length + 1)
    onset_prior = _by_gap_and_part(parameters.late_onsets, length - 1)
    end_prior = _by_gap_and_part(parameters.early_ends, length - 1)
    remaining = onset_prior.sum(axis=1)[::-1].cumsum()[::-1]
    unseen = (stopped[1:length] / remaining).cumsum()
    return (
        (onsets / onset_prior.sum(axis=1) + unseen) @ onset_prior,
        (ends / end_prior.sum(axis=1)) @ end_prior,
    )


def _by_gap_and_part(shares: Floats, n_gaps: int) -> Floats:
    """(gaps, parts): the prior of a boundary. Gaps and parts each divide the test evenly."""
    gaps, parts = np.linspace(0, len(shares), n_gaps + 1)[:, None], np.arange(len(shares))
    overlap = np.minimum(gaps[1:], parts + 1) - np.maximum(gaps[:-1], parts)
    return overlap.clip(0) * shares
