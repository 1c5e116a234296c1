"""Latent regression with inattention in the model (after Mislevy, 1985).

For a respondent of group g with the covariates z,

    theta_t ~ Normal(mean_tg + slopes_t . z, sd_tg)   on each scale t
    logit P(inattentive) = that of the one fit + level_g + tilt . z

and the likelihood is a sum over each `State`, of its factor times the integrals of its likelihoods.
The scales are taken as independent given these, which the sandwich errors allow for.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from robirt.analysis.estimates.likelihoods import Lapses, State, to_posteriors
from robirt.analysis.estimates.survey import Membership, Totals
from robirt.arrays import Floats, Ints
from robirt.data import Answers, Responses
from robirt.model import priors
from robirt.model.items import ItemTable
from robirt.scoring.mixture.evidence import probabilities
from robirt.scoring.multidimensional.posterior import JointPosterior, add_counts

# Priors that any group outweighs. They keep a figure finite where nobody bears on it.
MEAN_SD = 5.0  # of a mean or a standardized slope, in SDs of the trait
LOG_SD_SD = 1.0
_NEGLIGIBLE_DOUBT = 1e-3  # about a respondent's state, in the information


class Block(NamedTuple):
    """Some respondents of one group."""

    span: slice  # among the rows of the `Predictors`
    group: int
    responses: Responses
    z: Floats
    weights: Floats
    members: Membership | None = None
    lapses: Lapses | None = None

    @property
    def x(self) -> Floats:
        return np.column_stack([np.ones(len(self.z)), self.z])

    def totals(self, influence: Floats) -> Totals:
        """From each respondent's ``influence`` on some figures, for each unit of their weight."""
        assert self.members is not None
        return self.members.totals(influence * self.weights[:, None])

    def thinned(self, stride: int) -> "Block":
        """Every ``stride``-th respondent, weighted to stand for all."""
        if stride == 1:
            return self
        rows, lapses = np.arange(0, len(self.z), stride), self.lapses
        if lapses is not None:
            kept = lapses.rows % stride == 0
            own = lapses.rows[kept] // stride, lapses.likelihoods[kept]
            lapses = Lapses(lapses.log_factors[rows], *own, lapses.usable[rows])
        weights = self.weights[rows] * len(self.z) / len(rows)
        responses = self.responses.take(rows)
        return Block(self.span, self.group, responses, self.z[rows], weights, None, lapses)


@dataclass(frozen=True)
class Layout:
    """Where the parameters lie in their vector."""

    n_scales: int
    n_groups: int
    n_terms: int
    robust: bool

    @cached_property
    def coefficients(self) -> Ints:
        """(equations, groups + terms): a row for each scale, and last any for inattention."""
        shape = self.n_scales + self.robust, self.n_groups + self.n_terms
        return np.arange(shape[0] * shape[1]).reshape(shape)

    @cached_property
    def log_sds(self) -> Ints:
        places = self.coefficients.size + np.arange(self.n_scales * self.n_groups)
        return places.reshape(self.n_scales, self.n_groups)

    @property
    def size(self) -> int:
        return self.coefficients.size + self.log_sds.size

    def columns(self, group: int) -> Ints:
        """Those of ``coefficients`` that `Block.x` multiplies."""
        return np.append(group, self.n_groups + np.arange(self.n_terms))

    def of_group(self, group: int) -> Ints:
        """All that bear on a group: its coefficients, equation by equation, and its log SDs."""
        return np.append(self.coefficients[:, self.columns(group)], self.log_sds[:, group])

    def prior(self, items: ItemTable) -> tuple[Floats, Floats]:
        """The mean and the precision of each parameter."""
        mean, precision = np.zeros(self.size), np.full(self.size, priors.LOG_ODDS_SD**-2)
        of_scales = self.coefficients[: self.n_scales]
        mean[of_scales[:, : self.n_groups]] = items.trait_mean[:, None]
        precision[of_scales] = (MEAN_SD * items.trait_sd[:, None]) ** -2
        mean[self.log_sds], precision[self.log_sds] = np.log(items.trait_sd)[:, None], LOG_SD_SD**-2
        return mean, precision


class Population(NamedTuple):
    """The model at one point: all that a worker needs beside its block."""

    layout: Layout
    values: Floats
    items: ItemTable  # as fitted: it numbers the cells
    plain: JointPosterior  # the items' current probabilities at the nodes
    log_odds: float  # of inattention, in the one fit

    @property
    def nodes(self) -> Floats:
        return self.plain.grid.nodes

    def answers(self, block: Block) -> Answers:
        return block.responses.answers(block.responses.cell_lookup(self.items))

    def predicted(self, block: Block) -> tuple[Floats, Floats]:
        """Each equation's value for each respondent, and the group's residual SDs."""
        layout = self.layout
        coefficients = self.values[layout.coefficients[:, layout.columns(block.group)]]
        return block.x @ coefficients.T, np.exp(self.values[layout.log_sds[:, block.group]])


class Posterior:
    """Of a block's states, and of its traits in each. Scores are by equation, then by log SD."""

    def __init__(self, population: Population, block: Block) -> None:
        self.block, self.nodes, self.answers = block, population.nodes, population.answers(block)
        predicted, self.sds = population.predicted(block)
        self.means = predicted[:, : len(self.sds)]
        self.standing, log_marginal = population.plain.likelihoods(self.answers)
        log_marginal += to_posteriors(self.standing, self.nodes, self.means, self.sds)
        self._moments = self._standardized(self.standing, self.means)
        self.chances: Floats = np.zeros((len(predicted), len(State)))
        self.chances[:, State.ATTENTIVE], self.log_likelihood = 1.0, log_marginal
        if (lapses := block.lapses) is None:
            return
        lapsed, means = lapses.likelihoods.astype(float), self.means[lapses.rows]
        joint, logit = lapses.log_factors.copy(), population.log_odds + predicted[:, -1]
        joint[:, : State.LAPSED] += log_marginal[:, None]
        joint[lapses.rows, State.LAPSED] += to_posteriors(lapsed, self.nodes, means, self.sds)
        joint[:, State.UNCORRECTED :] += logit[:, None]
        self.lapsed, self._lapsed_moments = lapsed, self._standardized(lapsed, means)
        self.chances, log_total = probabilities(joint)
        # As in the one fit, attentiveness has pseudo-respondents to absorb the items' misfit.
        self._expected = (1 + priors.MISFIT_ALLOWANCE) * expit(logit)
        self._spread = self._expected * expit(-logit)
        self.log_likelihood = log_total - (1 + priors.MISFIT_ALLOWANCE) * np.logaddexp(0, logit)

    @property
    def p_standing(self) -> Floats:
        """The chance that all answers count."""
        return self.chances[:, State.ATTENTIVE] + self.chances[:, State.UNCORRECTED]

    @property
    def p_inattentive(self) -> Floats:
        return 1 - self.chances[:, State.ATTENTIVE]

    def _standardized(self, posteriors: Floats, means: Floats) -> Floats:
        """(4, rows, scales): the first four moments of ``(theta - mean) / sd``."""
        powers = self.nodes ** np.arange(1, 5)[:, None]
        m1, m2, m3, m4 = (powers @ posteriors.reshape(-1, len(self.nodes)).T).reshape(
            4, *means.shape
        )
        central = [
            m1 - means,
            m2 - means * (2 * m1 - means),
            m3 - means * (3 * m2 - means * (3 * m1 - means)),
            m4 - means * (4 * m3 - means * (6 * m2 - means * (4 * m1 - means))),
        ]
        return np.array(central) / self.sds ** np.arange(1, 5)[:, None, None]

    @cached_property
    def _state_scores(self) -> Floats:
        """(states, rows, equations + scales): the derivatives of each state's log-likelihood."""

        def scores(moments: Floats) -> Floats:
            unused = np.zeros((moments.shape[1], int(self.block.lapses is not None)))
            return np.hstack([moments[0] / self.sds, unused, moments[1] - 1])

        standing = scores(self._moments)
        if self.block.lapses is None:
            return standing[None]
        by_state = np.zeros((len(State), *standing.shape))
        by_state[: State.LAPSED] = standing
        by_state[State.LAPSED, self.block.lapses.rows] = scores(self._lapsed_moments)
        by_state[:, :, len(self.sds)] = (np.arange(len(State)) > 0)[:, None] - self._expected
        return by_state

    @cached_property
    def _scores(self) -> Floats:
        by_state = self._state_scores
        return np.einsum("is,sie->ie", self.chances[:, : len(by_state)], by_state)

    def _by_parameter(self, scores: Floats, x: Floats) -> Floats:
        n_equations = scores.shape[1] - len(self.sds)
        of_coefficients = scores[:, :n_equations, None] * x[:, None, :]
        flat = of_coefficients.reshape(len(x), n_equations * x.shape[1])
        return np.hstack([flat, scores[:, n_equations:]])

    def scores(self) -> Floats:
        """Each respondent's gradient, in the order of `Layout.of_group`."""
        return self._by_parameter(self._scores, self.block.x)

    def gradient(self) -> Floats:
        weighted, n_scales = self._scores.T * self.block.weights, len(self.sds)
        return np.append(weighted[:-n_scales] @ self.block.x, weighted[-n_scales:].sum(axis=1))

    def information(self) -> tuple[Floats, Floats]:
        """That which the states would give if they were known, and what doubt of them takes."""
        block, n_scales, x = self.block, len(self.sds), self.block.x
        curvature = self._curvature(self._moments) * self.p_standing[:, None]
        if block.lapses is not None:
            lapsed = self.chances[block.lapses.rows, State.LAPSED, None]
            curvature[:, block.lapses.rows] += self._curvature(self._lapsed_moments) * lapsed
        in_mean, across, in_sd = curvature * block.weights[:, None]
        width, n_equations = x.shape[1], self._scores.shape[1] - n_scales
        known, doubt = np.zeros((2, *[n_equations * width + n_scales] * 2))
        for t in range(n_scales):
            own, sd = slice(t * width, (t + 1) * width), n_equations * width + t
            known[own, own], known[sd, sd] = (x.T * in_mean[:, t]) @ x, in_sd[:, t].sum()
            known[own, sd] = known[sd, own] = across[:, t] @ x
        if block.lapses is not None:
            own = slice(n_scales * width, n_equations * width)
            known[own, own] = (x.T * (block.weights * self._spread)) @ x
            for chance, scores in zip(self.chances.T, self._state_scores, strict=True):
                rows = np.flatnonzero(chance * (1 - chance) > _NEGLIGIBLE_DOUBT)
                root = np.sqrt(chance[rows] * block.weights[rows])[:, None]
                deviations = self._by_parameter((scores[rows] - self._scores[rows]) * root, x[rows])
                doubt += deviations.T @ deviations
        return known, doubt

    def _curvature(self, moments: Floats) -> Floats:
        """Minus the second derivatives of a log marginal, in its mean and log SD (Louis, 1982)."""
        m1, m2, m3, m4 = moments
        in_mean = (1 - (m2 - m1 * m1)) / self.sds**2
        return np.array([in_mean, (2 * m1 - (m3 - m1 * m2)) / self.sds, 2 * m2 - (m4 - m2 * m2)])

    def counts(self, population: Population) -> Floats:
        """The expected answers that count, by cell and node."""
        grid = population.plain.grid
        counts, weights = np.zeros(grid.p.shape), self.block.weights * self.p_standing
        add_counts(grid, *self.answers, weights, self.standing, counts)
        return counts
