"""What each respondent's answers say of the traits, with the population divided out.

The mixture judges under one population. Here its verdict becomes a likelihood, at the nodes of a
grid, which can then meet any other: a group's, or the one that a respondent's covariates predict.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from robirt.analysis.habits import SecondLook
from robirt.arrays import Bools, Floats, Ints
from robirt.data import Responses
from robirt.methods import Mixture
from robirt.model import priors
from robirt.model.attention import Hypothesis
from robirt.model.model import Model
from robirt.options import ScoreOptions
from robirt.scoring.mixture import verdict
from robirt.scoring.mixture.evidence import probabilities
from robirt.scoring.mixture.scorer import Judgement, MixtureScorer
from robirt.scoring.multidimensional.posterior import JointPosterior, tilt

_TINY = 1e-30  # within single precision


class State(IntEnum):
    """The mixture's hypotheses, grouped by what they leave of the answers."""

    ATTENTIVE = 0
    UNCORRECTED = 1  # inattentive, but the answers count as they stand
    LAPSED = 2  # some answers are good
    BLIND = 3  # none is, so the likelihood of the traits is flat


class Lapses(NamedTuple):
    """A block's evidence for each `State`."""

    log_factors: Floats  # (rows, states): times the likelihood of the traits, it is the state's
    rows: Ints  # those who may have lapsed
    likelihoods: Floats  # theirs, from the good answers: (rows, scales, nodes)
    usable: Bools  # by row: whether enough of the answers are good


class LapseReader:
    """Finds the `Lapses` of a block. ``plain`` holds the population under which they are judged.

    A ``sample`` tells how many of those whose answers stand follow a habit after all.
    """

    def __init__(self, model: Model, plain: JointPosterior, sample: Responses | None) -> None:
        self.scorer, self.plain = MixtureScorer(model, Mixture(), ScoreOptions().bounds), plain
        share, self.second_look = self.scorer.attention.inattentive_share, None
        if sample is not None:
            standing = _states(self.scorer.judge(sample))[0][:, : State.LAPSED].sum(axis=1)
            self.second_look = SecondLook.of(model, sample, standing)
            share += (1 - share) * self.second_look.shares.sum()
        share = np.clip(share, 1e-6, 1 - 1e-6)
        self.log_odds = float(np.log(share / (1 - share)))  # of inattention, before any answer

    def __call__(self, block: Responses) -> Lapses:
        judged, grid = self.scorer.judge(block), self.plain.grid
        (states, partial), answers = _states(judged), judged.ticks.answers
        lapsed = states[:, State.LAPSED]
        if self.second_look is not None:
            by_habit = states[:, : State.LAPSED] * self.second_look.p_habit(block)[:, None]
            states[:, : State.LAPSED] -= by_habit
            states[:, State.BLIND] += by_habit.sum(axis=1)

        rows, bad_share = np.flatnonzero(lapsed > _TINY), states[:, State.BLIND].copy()
        posteriors: Floats = np.zeros((0, *grid.prior.shape))
        if len(rows):
            posteriors, p_bad = judged.posteriors(grid, rows, partial[rows] / lapsed[rows, None])
            own = answers.take(rows)
            n_bad = np.bincount(own.row_of_answer, p_bad, len(rows))
            bad_share[rows] += lapsed[rows] * n_bad / np.maximum(own.counts, 1)

        log_factors = np.log(np.maximum(states, 1e-300))
        log_factors[:, State.UNCORRECTED :] -= self.log_odds
        likelihoods, log_marginal = self.plain.likelihoods(
            block.answers(block.cell_lookup(self.scorer.items))
        )
        mean, sd = self.plain.mean, np.sqrt(np.diag(self.plain.covariance))
        log_marginal += to_posteriors(likelihoods, grid.nodes, np.tile(mean, (len(block), 1)), sd)
        log_factors[:, : State.LAPSED] -= log_marginal[:, None]
        ratios = (posteriors / grid.prior + _TINY).astype(np.float32)
        return Lapses(log_factors, rows, ratios, 1 - bad_share >= priors.FEWEST_GOOD)


def _states(judged: Judgement) -> tuple[Floats, Floats]:
    """Each row's chance of each `State`, and of each hypothesis that is a partial lapse."""
    chances = probabilities(judged.evidence.log_odds)[0]
    partial = np.zeros(chances.shape)
    partial[:, verdict.PARTIAL] = (chances * np.isfinite(judged.log_odds))[:, verdict.PARTIAL]
    states = np.zeros((len(chances), len(State)))
    states[:, State.ATTENTIVE] = chances[:, Hypothesis.ATTENTIVE]
    states[:, State.LAPSED] = partial.sum(axis=1)
    states[:, State.BLIND] = chances[:, Hypothesis.THROUGHOUT] * judged.evidence.blind
    states[:, State.UNCORRECTED] = np.maximum(1 - states.sum(axis=1), 0)
    return states, partial


def to_posteriors(likelihoods: Floats, nodes: Floats, means: Floats, sds: Floats) -> Floats:
    """Turn (rows, scales, nodes) into posteriors, in place. Returns each row's log marginal.

    The traits are independent and normal, with ``means`` by row and scale, and ``sds`` by scale.
    """
    variances = np.tile(sds**2, (len(means), 1))
    log_mass = tilt(nodes, likelihoods, np.ascontiguousarray(means), variances, True)[2]
    # What lies beyond the grid is lost, and must not be spread over the nodes.
    reach = (nodes[-1] - nodes[0] + nodes[1] - nodes[0]) / 2
    room = (reach - np.abs(means - nodes.mean())) / sds
    near = np.flatnonzero(room.min(axis=1, initial=np.inf) < 5)
    log_mass[near] += log_ndtr(room[near]).sum(axis=1)
    return log_mass
