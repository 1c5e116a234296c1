"""The default score: EAP, blended with the scores under a lapse by the chance of that lapse."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine.blocks import Columns
from robirt.methods import EAP, Method
from robirt.model import priors
from robirt.model.attention import Hypothesis
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.scoring.blocks import SeparateScales
from robirt.scoring.estimate import Bounds, Estimate, Status
from robirt.scoring.mixture import verdict
from robirt.scoring.mixture.evidence import Evidence, Likelihood, Tables, probabilities
from robirt.scoring.mixture.indicators import Features, suited, with_indicators
from robirt.scoring.mixture.lapses import add_departure, add_stretches
from robirt.scoring.mixture.rapid_guessing import rapid_guessing
from robirt.scoring.mixture.stretches import Stretches
from robirt.scoring.mixture.ticks import Ticks
from robirt.scoring.multidimensional.posterior import (
    JointEAP,
    JointPosterior,
    TraitGrid,
    row_likelihoods,
)
from robirt.scoring.posterior import confine


class Judgement(NamedTuple):
    """A block's evidence, with the log-odds that are left within Occam's window."""

    likelihood: Likelihood
    tables: Tables
    ticks: Ticks
    evidence: Evidence
    log_odds: Floats
    aberrance: Floats
    scored_odds: Floats  # those that may move a score
    discountable: Bools  # by answer: whether a scattered lapse may be held to have produced it
    blanks: Answers | None  # those that count as wrong, which are no ticks and are never discounted

    @property
    def p_blind(self) -> Floats:
        """Each respondent's chance that none of their ticks means anything."""
        log_chance = self.log_odds[:, Hypothesis.THROUGHOUT] - np.logaddexp(0.0, self.aberrance)
        return np.exp(log_chance) * self.evidence.blind

    def posteriors(self, grid: TraitGrid, rows: Ints, chances: Floats) -> tuple[Floats, Floats]:
        """Some rows' posteriors from their good answers, and each answer's chance of being bad.

        They are (rows, projections, nodes), each under the grid's prior for that projection alone,
        and summed with the ``chances`` of the hypotheses. A habit throughout must have none.
        """
        ticks, places = self.ticks.take(rows)
        evidence, answers, weights = self.evidence, ticks.answers, np.ascontiguousarray(chances.T)
        stretches = Stretches.of(
            ticks, chances, evidence.first_bad[places], evidence.last_bad[places]
        )
        posteriors, p_bad = np.zeros((len(rows), *grid.prior.shape)), stretches.coverage(ticks)
        attentive = weights[verdict.UNCORRECTED].sum(axis=0)
        add_stretches(grid, *answers, stretches.from_end, attentive, False, posteriors)
        add_stretches(grid, *answers, stretches.from_start, 0 * attentive, True, posteriors)
        option_share, mirror = self.likelihood.formats.option_share, self.tables.styles.mirror
        for hypothesis, departure in evidence.departures.items():
            own = departure._replace(habit=departure.habit[places] * self.discountable[places])
            weight = weights[hypothesis]
            add_departure(grid, *answers, own, option_share, mirror, weight, posteriors, p_bad)
        if self.blanks is not None:
            posteriors *= row_likelihoods(grid, *self.blanks.take(rows))[0]
            posteriors *= chances.sum(axis=1)[:, None, None] / posteriors.sum(axis=2, keepdims=True)
        return posteriors, p_bad


class MixtureScorer:
    """Without a fitted `Attention`, it judges by the priors."""

    def __init__(self, items: ItemTable, method: Method, bounds: Bounds) -> None:
        self.items, self.method, self.bounds = items, method, bounds
        self.labels: Mapping[str, Sequence[str]] = {"behaviour": verdict.BEHAVIOURS}
        self._model = Model.of(items)
        self.attention = self._model.attention or priors.ATTENTION
        separable = items.is_separable
        self._eap = (SeparateScales if separable else JointEAP)(items.table, EAP(), bounds)
        self._posterior = JointPosterior.of(items, self.attention.length)
        self._by_layout: dict[Any, tuple[Likelihood, Tables]] = {}

    def __reduce__(self) -> tuple[Any, ...]:  # the tables are rebuilt, not sent
        return type(self), (self.items, self.method, self.bounds)

    def __call__(self, block: Responses) -> Columns:
        judged = self.judge(block)
        return self._scores(block, judged) | self._verdict(block, judged)

    def verdict(self, block: Responses) -> Columns:
        """``p_aberrant``, ``behaviour``, ``onset`` and ``aberrance``, without the scores."""
        return self._verdict(block, self.judge(block))

    def weights(self, block: Responses, theta: Floats) -> Floats:
        """Each answer's chance of being good."""
        judged = self.judge(block)
        counts = judged.ticks.answers.counts
        p_bad = np.zeros(counts.sum())
        for rows in self._posterior.chunks(len(block)):
            answers = slice(*judged.ticks.starts[[rows.start, rows.stop]])
            p_bad[answers] = self._with_lapses(judged, np.arange(rows.start, rows.stop))[2]
        good = np.clip((1 - p_bad) * (1 - judged.p_blind.repeat(counts)), 0, 1)
        if block.filled is None:
            return good
        has_cell = block.cell_lookup(self.items)[block.as_grid()[1].ravel(), block.ticked] >= 0
        weights = np.ones(np.count_nonzero(has_cell))
        weights[~block.filled[has_cell]] = good
        return weights

    def judge(self, block: Responses) -> Judgement:
        blanks = None
        if block.filled is not None:
            blanks = block.without(~block.filled).answers(block.cell_lookup(self.items))
            block = block.as_ticked()
        layout = block.names, block.keyings, block.ordered
        if (prepared := self._by_layout.get(layout)) is None:
            likelihood = Likelihood(self.items, self.attention, block)
            prepared = self._by_layout[layout] = (
                likelihood,
                likelihood.tables(likelihood.parameters),
            )
        likelihood, tables = prepared
        ticks = likelihood.ticks(block)
        block = suited(self.attention.indicators, block)
        times = rapid_guessing(self._model, block)
        evidence = likelihood(tables, ticks, times)
        answers, ordered = ticks.answers, likelihood.ordered
        if features := Features.of(self._model, block, answers, ordered, tables, evidence, times):
            evidence = with_indicators(evidence, features, self.attention.indicators)
        # When right and wrong answers clash, either may be the odd ones: slips, or leaked items.
        # Only a time can tell, so the clash alone never raises a score.
        discountable = tables.styles.is_rating[ticks.cells] | (
            times.factors > 1 if times else False
        )
        log_odds = verdict.within_window(evidence.log_odds)
        aberrance = verdict.aberrance(log_odds)
        scored_odds = log_odds if likelihood.formats.has_reversals else verdict.decisive(log_odds)
        return Judgement(
            likelihood,
            tables,
            ticks,
            evidence,
            log_odds,
            aberrance,
            scored_odds,
            discountable,
            blanks,
        )

    def _scores(self, block: Responses, judged: Judgement) -> Columns:
        """A habit throughout says nothing of the traits: it widens a score, and never moves it."""
        columns = self._eap(block)
        theta, se, n_answered = columns["theta"], columns["se"], columns["n_answered"]
        variance, good_share = se**2, np.ones(theta.shape)
        doubted = np.flatnonzero(np.isfinite(judged.scored_odds[:, verdict.PARTIAL]).any(axis=1))
        for chunk in self._posterior.chunks(len(doubted)) if len(doubted) else ():
            rows = doubted[chunk]
            theta[rows], variance[rows], p_bad = self._with_lapses(judged, rows)
            good_share[rows] = self._good_shares(judged.ticks, rows, p_bad)

        blind, population = judged.p_blind[:, None], self.items.trait_sd**2
        variance += blind * (population + (theta - self.items.trait_mean) ** 2 - variance)
        mostly_bad = (good_share * (1 - blind) < priors.FEWEST_GOOD) & (n_answered > 0)
        unsupported = mostly_bad & (variance > priors.UNINFORMATIVE_VARIANCE * population)
        surely_aberrant = judged.aberrance > np.log(priors.OCCAM_WINDOW)
        unsupported |= surely_aberrant[:, None] & (variance > population) & (n_answered > 0)
        status = np.zeros(theta.shape, np.uint8)
        estimate = confine(Estimate(theta, np.sqrt(variance), status), n_answered > 0, self.bounds)
        estimate.theta[unsupported] = estimate.se[unsupported] = np.nan
        estimate.status[unsupported] = Status.UNINFORMATIVE
        return {**estimate._asdict(), "n_answered": n_answered}

    def _with_lapses(self, judged: Judgement, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """Some rows' means and variances, and their answers' chances of being bad.

        All are conditional on there being no habit throughout.
        """
        grid, log_odds = self._posterior.grid, judged.scored_odds[rows]
        log_odds[:, Hypothesis.THROUGHOUT] = -np.inf
        posteriors, p_bad = judged.posteriors(grid, rows, probabilities(log_odds)[0])
        if self.items.is_separable:
            mean = posteriors @ grid.nodes
            return mean, np.maximum(posteriors @ grid.nodes**2 - mean**2, 1e-12), p_bad
        joint = self._posterior.moments(posteriors / grid.prior)
        return joint.mean, joint.variance, p_bad

    def _good_shares(self, ticks: Ticks, rows: Ints, p_bad: Floats) -> Floats:
        """(rows, traits): the expected share of good answers among those on each trait."""
        items, answers = self.items, ticks.answers.take(rows)
        shape = len(rows), len(items.traits)
        place = (
            answers.row_of_answer * shape[1]
            + items.trait_of_item[items.item_of_cell[answers.cells]]
        )
        bad, count = (np.bincount(place, w, shape[0] * shape[1]) for w in (p_bad, None))
        return 1 - (bad / np.maximum(count, 1)).reshape(shape)

    def _verdict(self, block: Responses, judged: Judgement) -> Columns:
        answered = judged.ticks.answers.counts > 0
        aberrance = np.where(answered, judged.aberrance, np.nan)
        behaviour, onset = np.zeros(len(block), np.uint8), np.full(len(block), np.nan, np.float32)
        if len(suspects := np.flatnonzero(aberrance > 0)):
            behaviour[suspects], index = self._describe(judged, suspects)
            rows, index = suspects[index >= 0], index[index >= 0]
            lookup = block.cell_lookup(self.items)
            onset[rows] = block.as_ticked().position(lookup, judged.ticks.answers, rows, index)
        return {
            "p_aberrant": 1 / (1 + np.exp(np.minimum(-aberrance, 700))),
            "behaviour": behaviour,
            "onset": onset,
            "aberrance": aberrance,
        }

    def _describe(self, judged: Judgement, rows: Ints) -> tuple[Ints, Ints]:
        """Each suspect's behaviour, and the answer where their lapse begins or ends, or else -1."""
        ticks, places = judged.ticks.take(rows)
        hypothesis = verdict.likeliest_inattention(probabilities(judged.log_odds[rows])[0])
        first_bad, last_bad = judged.evidence.first_bad[places], judged.evidence.last_bad[places]
        stretches = Stretches.of(ticks, np.eye(len(Hypothesis))[hypothesis], first_bad, last_bad)
        straight_habits = np.flatnonzero([habit.straight for habit in self.attention.habits])
        p_straight = stretches.habits(judged.tables.habits, ticks)[:, straight_habits].sum(axis=1)
        has_onset = np.isin(hypothesis, [Hypothesis.LATE, Hypothesis.EARLY])
        index = np.where(has_onset, stretches.likeliest_end(ticks), -1)
        return verdict.behaviour_codes(hypothesis, (p_straight > 0.5).astype(int)), index
