"""What the answers of one occasion say of each trait, if they may mean nothing.

A score gives the benefit of the doubt: on a short scale whose items all point one way, random ticks
pass as moderate symptoms. A claim of change must bear that doubt. So each scale's answers come
either from the trait or from one of the mixture's habits, and each occasion has its own share of
each habit, and its own normal population.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.data.matrix import Answers
from robirt.engine.blocks import Columns, join_columns, row_blocks
from robirt.methods import Mixture
from robirt.model import priors
from robirt.model.attention import Hypothesis
from robirt.model.model import Model
from robirt.options import ScoreOptions
from robirt.scoring.mixture.evidence import probabilities
from robirt.scoring.mixture.habits import habit_chances, habit_posteriors
from robirt.scoring.mixture.scorer import Judgement, MixtureScorer
from robirt.scoring.multidimensional.posterior import JointPosterior, row_likelihoods

_TOLERANCE, _MOST_STEPS = 1e-5, 1_000
_PRIOR_RESPONDENTS = 0.5  # of the model's population: enough to give one patient's occasion an SD
_LOG_CERTAIN = 50.0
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
    mirror: Ints  # for each habit, the same one at the other end of the options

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
            habits = (weights / chances) @ self.by_habit * found.habits
            # A habit knows no content, so one at the floor is as common as one at the ceiling.
            # Otherwise it would stand in for those who truly have no symptoms.
            habits = (habits + habits[self.mirror]) / 2
            habits = (habits + priors.RESPONDENTS * start.habits) / (
                weights.sum() + priors.RESPONDENTS
            )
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
        habits = (model.attention or priors.ATTENTION).habits
        self._shares = np.array([habit.share for habit in habits])
        kinds = [replace(habit, share=0.0) for habit in habits]
        mirrored = [replace(kind, centre=-kind.centre) for kind in kinds]
        self._mirror = np.array(
            [kinds.index(m) if m in kinds else k for k, m in enumerate(mirrored)]
        )
        self._mixture = MixtureScorer(model, Mixture(), ScoreOptions().bounds) if robust else None

    def __reduce__(self) -> tuple[type[Self], tuple[Model, bool]]:
        return type(self), (self.model, self.robust)

    def prior(self, trait: int) -> Population:
        careless = priors.SHARES[Hypothesis.THROUGHOUT] * self.robust * self._shares
        return Population(self.model.trait_mean[trait], self.model.trait_sd[trait], careless)

    def evidence(self, columns: Columns, trait: int) -> Evidence:
        likelihoods = np.ascontiguousarray(columns["likelihoods"][:, trait])
        nodes = self.plain.grid.nodes
        return Evidence(
            nodes, likelihoods, columns["blind"], columns["by_habit"][:, trait], self._mirror
        )

    def __call__(self, block: Responses) -> Columns:
        grid = self.plain.grid
        blind: Floats
        if self._mixture is None:
            likelihoods = self.plain.likelihoods(block.answers(block.cell_lookup(self.model)))[0]
            likelihoods /= (likelihoods * grid.prior).sum(axis=2, keepdims=True)
            blind, by_habit = (
                np.zeros(len(block)),
                np.zeros((*likelihoods.shape[:2], len(self._shares))),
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
        # A habit gives an option, and the model a category, which may hold several wrong options.
        chances = habit_chances(judged.tables.habits, ticks, False)
        chances = chances / judged.likelihood.formats.option_share[answers.cells]
        log_habit = np.bincount(answers.row_of_answer, np.log(chances), answers.n_rows)
        alone = grid._replace(
            prior=grid.prior[trait : trait + 1], projection_of_cell=0 * grid.projection_of_cell
        )
        likelihoods, log_factors = row_likelihoods(alone, *answers)
        log_model = np.log(likelihoods[:, 0] @ alone.prior[0]) + log_factors
        is_last = np.isin(np.arange(len(answers.cells)), answers.starts[1:] - 1).astype(float)
        which = habit_posteriors(judged.tables.habits, ticks, False, is_last)[
            :, : len(self._shares)
        ]
        return (
            np.exp(np.minimum(log_habit - log_model, _LOG_CERTAIN))[:, None] * which / self._shares
        )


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
