"""What the answers of one occasion say of each trait, if they may mean nothing.

A score gives the benefit of the doubt: on a short scale whose items all point one way, random ticks
pass as moderate symptoms. A claim of change must bear that doubt. So each scale's answers come
either from the trait or from one of the mixture's habits, and each occasion has its own share of
each habit, and its own normal population.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from robirt.analysis.habits import HABIT_SHARES, bounded_ratios, under_each_habit, updated_shares
from robirt.arrays import Floats
from robirt.data import Responses
from robirt.data.matrix import Answers
from robirt.engine.blocks import Columns, join_columns, row_blocks
from robirt.methods import Mixture
from robirt.model import priors
from robirt.model.attention import Hypothesis
from robirt.model.model import Model
from robirt.options import ScoreOptions
from robirt.scoring.mixture.evidence import probabilities
from robirt.scoring.mixture.scorer import Judgement, MixtureScorer
from robirt.scoring.multidimensional.posterior import JointPosterior, row_likelihoods

_TOLERANCE, _MOST_STEPS = 1e-5, 1_000
_PRIOR_RESPONDENTS = 0.5  # of the model's population: enough to give one patient's occasion an SD
_VALUES_AT_ONCE = 1 << 20


class Population(NamedTuple):
    """Of one trait on one occasion."""

    mean: float
    sd: float
    habits: Floats  # for each, the share whose ticks on this scale come from it

    def weights(self, nodes: Floats) -> Floats:
        density = np.exp(-0.5 * np.minimum(((nodes - self.mean) / self.sd) ** 2, 600))
        return density / density.sum()


class Evidence(NamedTuple):
    """Of one trait, for some rows. Chances are relative to the model's chance of the answers."""

    nodes: Floats
    likelihoods: Floats  # (rows, nodes): from the answers that the mixture leaves good
    blind: Floats  # the mixture's own chance that no answer means anything
    by_habit: Floats  # (rows, habits): the chance of the ticks under each

    def careless(self, population: Population) -> Floats:
        """Each row's chance that its answers say nothing of the trait."""
        heeded = (1 - self.blind) * (self.likelihoods @ population.weights(self.nodes))
        return (1 - (1 - population.habits.sum()) * heeded / self._chances(population)).clip(0, 1)

    def _chances(self, population: Population) -> Floats:
        """Of each row's answers."""
        heeded = (1 - self.blind) * (self.likelihoods @ population.weights(self.nodes))
        unhabitual = (1 - population.habits.sum()) * (heeded + self.blind)
        return unhabitual + self.by_habit @ population.habits + 1e-300

    def _factors(self, population: Population, chances: Floats) -> Floats:
        """What turns a row's likelihood, times the population, into its part of the posterior."""
        return (1 - population.habits.sum()) * (1 - self.blind) / chances

    def fitted(self, start: Population, weights: Floats) -> Population:
        """By EM. ``start`` is also the prior, which a large sample outweighs."""
        nodes, found = self.nodes, start
        for _ in range(_MOST_STEPS):
            chances = self._chances(found)
            counts = (weights * self._factors(found, chances)) @ self.likelihoods
            counts = counts * found.weights(nodes) + _PRIOR_RESPONDENTS * start.weights(nodes)
            mean = counts @ nodes / counts.sum()
            sd = max(np.sqrt(counts @ (nodes - mean) ** 2 / counts.sum()), nodes[1] - nodes[0])
            by_habit = (weights / chances) @ self.by_habit * found.habits
            habits = updated_shares(by_habit, weights.sum(), start.habits)
            last, found = found, Population(mean, sd, habits)
            if np.abs(np.hstack(found) - np.hstack(last)).max() < _TOLERANCE:
                break
        return found

    def influence_on_mean(self, population: Population, weights: Floats) -> Floats:
        """How far each row moves the fitted mean. The sum of squares is its sandwich variance."""
        step = 1e-4
        scores = self._scores(population)
        moved = (
            population._replace(mean=population.mean + step),
            population._replace(sd=population.sd + step),
        )
        information = np.array([weights @ (scores - self._scores(p)) / step for p in moved])
        information += np.diag([1, 2]) * _PRIOR_RESPONDENTS / population.sd**2
        return weights * (scores @ np.linalg.pinv(information)[0])

    def _scores(self, population: Population) -> Floats:
        """(rows, 2): the gradient of each row's log-likelihood in the mean and the SD."""
        z = (self.nodes - population.mean) / population.sd
        terms = np.column_stack([z, z**2 - 1]) * population.weights(self.nodes)[:, None]
        factors = self._factors(population, self._chances(population))
        return factors[:, None] * (self.likelihoods @ terms) / population.sd


class EvidenceReader:
    """A block's `Evidence` as columns, with a trait on the second axis.

    Each scale stands alone: correlated scales would lend each other their change.
    """

    def __init__(self, model: Model, robust: bool) -> None:
        self.model, self.robust = model, robust
        self.plain = JointPosterior.of(model, model.attention.length if model.attention else None)
        self._mixture = MixtureScorer(model, Mixture(), ScoreOptions().bounds) if robust else None

    def __reduce__(self) -> tuple[type[Self], tuple[Model, bool]]:
        return type(self), (self.model, self.robust)

    def prior(self, trait: int) -> Population:
        careless = priors.SHARES[Hypothesis.THROUGHOUT] * self.robust * HABIT_SHARES
        return Population(self.model.trait_mean[trait], self.model.trait_sd[trait], careless)

    def evidence(self, columns: Columns, trait: int) -> Evidence:
        likelihoods = np.ascontiguousarray(columns["likelihoods"][:, trait])
        nodes = self.plain.grid.nodes
        return Evidence(nodes, likelihoods, columns["blind"], columns["by_habit"][:, trait])

    def __call__(self, block: Responses) -> Columns:
        grid = self.plain.grid
        blind: Floats
        if self._mixture is None:
            likelihoods = self.plain.likelihoods(block.answers(block.cell_lookup(self.model)))[0]
            likelihoods /= (likelihoods * grid.prior).sum(axis=2, keepdims=True)
            blind, by_habit = (
                np.zeros(len(block)),
                np.zeros((*likelihoods.shape[:2], len(HABIT_SHARES))),
            )
        else:
            judged = self._mixture.judge(block)
            log_odds = judged.log_odds.copy()
            log_odds[:, Hypothesis.THROUGHOUT] = -np.inf
            posteriors = judged.posteriors(grid, np.arange(len(block)), probabilities(log_odds)[0])
            likelihoods, blind = posteriors[0] / grid.prior, judged.p_blind
            by_habit = np.stack([self._by_habit(judged, t) for t in range(len(grid.prior))], 1)
        return {"likelihoods": likelihoods, "blind": blind, "by_habit": by_habit}

    def _by_habit(self, judged: Judgement, trait: int) -> Floats:
        grid, ticks = self.plain.grid, judged.ticks
        own = grid.projection_of_cell[ticks.cells] == trait
        answers = Answers(np.append(0, own.cumsum())[ticks.starts], ticks.cells[own])
        ticks = ticks._replace(
            starts=answers.starts, cells=answers.cells, options=ticks.options[own]
        )
        # A 0 or a 1 throughout may be a yes or a no, so these count as options, not as guesses.
        likelihood, formats = judged.likelihood, copy(judged.likelihood.formats)
        formats.is_scored = np.zeros_like(formats.is_scored)
        by_habit = under_each_habit(ticks, formats, likelihood.ordered, priors.MOST_CHANCE)
        alone = grid._replace(
            prior=grid.prior[trait : trait + 1], projection_of_cell=0 * grid.projection_of_cell
        )
        likelihoods, log_factors = row_likelihoods(alone, *answers)
        log_model = np.log(likelihoods[:, 0] @ alone.prior[0]) + log_factors
        # A habit gives an option, and the model a category, which may hold several wrong options.
        of_options = np.log(formats.option_share)[answers.cells]
        log_model += np.bincount(answers.row_of_answer, of_options, answers.n_rows)
        return bounded_ratios(by_habit - log_model[:, None])


class Measurer:
    """A block's ``theta`` and ``variance`` from its good answers, and its chance ``careless``."""

    def __init__(self, reader: EvidenceReader, populations: list[Population]) -> None:
        self.reader, self.populations = reader, populations

    def __call__(self, block: Responses) -> Columns:
        chunks = row_blocks(len(block), self.reader.plain.grid.prior.size, _VALUES_AT_ONCE)
        return join_columns(chunks, (self._measure(block.take(rows)) for rows in chunks))

    def _measure(self, block: Responses) -> Columns:
        columns, grid = self.reader(block), self.reader.plain.grid
        posteriors = columns["likelihoods"] * grid.prior
        theta = posteriors @ grid.nodes
        careless = [
            self.reader.evidence(columns, trait).careless(population)
            for trait, population in enumerate(self.populations)
        ]
        return {
            "theta": theta,
            "variance": np.maximum(posteriors @ grid.nodes**2 - theta**2, 1e-12),
            "careless": np.column_stack(careless),
        }
