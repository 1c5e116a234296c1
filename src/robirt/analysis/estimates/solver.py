"""Fitting the latent regression: Newton's method on sums over blocks of respondents."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from robirt.analysis.estimates.measurement import CellScores, FreeItems, Nuisance, across_groups
from robirt.analysis.estimates.newton import Proposal, inverse, maximize
from robirt.analysis.estimates.regression import Block, Population, Posterior
from robirt.arrays import Bools, Floats
from robirt.engine.blocks import share_out
from robirt.errors import log
from robirt.fitting.em import Specification
from robirt.scoring.multidimensional.posterior import JointPosterior

Scores = Callable[[Posterior], Floats]  # each respondent's gradient in some parameters

_TOLERANCE, _ROUGH_TOLERANCE = 1e-3, 0.25  # of Newton's last step, which is still taken
_STALE = 0.1  # how far the population may move before the items' information is found again
_MOST_FREE_CELLS = 3_000  # on a scale with more, the items stay as they were calibrated
_INFORMATION_ROWS = 20_000  # the items' information comes from a sample of about so many


class _Sums(NamedTuple):
    log_likelihood: float
    gradient: Floats
    known: Floats
    doubt: Floats
    inattentive: Floats  # the chances of inattention, summed against `Block.x`
    counts: Floats | None


class Regression:
    """The problem, and the state of its solution."""

    def __init__(self, population: Population, blocks: Sequence[Block]) -> None:
        self.population, self.blocks, self.layout = population, blocks, population.layout
        self._prior_mean, self.prior_precision = self.layout.prior(population.items)
        self._free: list[FreeItems] = []
        self._point = population.values
        self._least_log_sd = math.log((population.nodes[1] - population.nodes[0]) / 2)
        self._nuisances: list[Nuisance] = []
        self._others: list[tuple[Scores, Nuisance]] = []
        self._informed_at: Floats | None = None

    def without_unusable(self) -> "Regression":
        """Solved again without those who gave too few good answers. The items stay."""
        blocks = [b._replace(weights=b.weights * b.lapses.usable) for b in self.blocks if b.lapses]
        again = Regression(self.population, blocks)
        again.solve()
        return again

    def free_items(self, spec: Specification) -> None:
        items, nodes = self.population.items, self.population.nodes
        for t, (name, scale) in enumerate(items.scales.items()):
            if scale.n_cells > _MOST_FREE_CELLS:
                log.info(f"The items of {name} are so many that they count as known.")
            else:
                self._free.append(FreeItems(items, t, spec, nodes, self._counts))
        self._point = np.append(self._point, np.zeros(sum(free.size for free in self._free)))

    def solve(self, *, rough: bool = False) -> None:
        """A ``rough`` solution also leaves what `free_items` needs."""
        tolerance = _ROUGH_TOLERANCE if rough else _TOLERANCE
        propose = partial(self._propose, tolerance=tolerance)
        self._point = maximize(propose, self._point, tolerance, "Estimating")
        self._move_to(self._point)
        self.values = self.population.values

    def _move_to(self, point: Floats) -> float:
        """Returns the log prior."""
        values, *departures = np.split(
            point, np.cumsum([self.layout.size, *(free.size for free in self._free)])[:-1]
        )
        self._item_values = [f.values(own) for f, own in zip(self._free, departures, strict=True)]
        pairs = list(zip(self._free, self._item_values, strict=True))
        log_prior = -0.5 * self.prior_precision @ (values - self._prior_mean) ** 2
        log_prior += sum(free.log_prior(own) for free, own in pairs)
        plain = self.population.plain
        if pairs and np.isfinite(log_prior):
            log_p = np.log(plain.grid.p)
            for free, own in pairs:
                log_p[free.cells] = free.parameters.log_p(own, free.nodes)
            items = self.population.items
            plain = JointPosterior(items, plain.grid.nodes, log_p, plain.mean, plain.covariance)
        self.population = self.population._replace(values=values, plain=plain)
        return float(log_prior)

    def _propose(self, point: Floats, tolerance: float) -> Proposal:
        if not np.isfinite(objective := self._move_to(point)):
            return Proposal(-np.inf, point)
        layout, population = self.layout, self.population
        gradient = self.prior_precision * (self._prior_mean - population.values)
        information, self.doubt = np.diag(self.prior_precision), np.zeros((layout.size,) * 2)
        self.inattentive = np.zeros(layout.n_groups + layout.n_terms)
        self._counts = np.zeros(population.plain.grid.p.shape)
        work = partial(_sums, population, tolerance > _TOLERANCE or bool(self._free))
        for block, sums in zip(self.blocks, share_out(work, self.blocks), strict=True):
            own = layout.of_group(block.group)
            objective += sums.log_likelihood
            gradient[own] += sums.gradient
            information[np.ix_(own, own)] += sums.known - sums.doubt
            self.doubt[np.ix_(own, own)] += sums.doubt
            self.inattentive[layout.columns(block.group)] += sums.inattentive
            self._counts += 0.0 if sums.counts is None else sums.counts

        if (
            self._informed_at is None
            or np.abs(population.values - self._informed_at).max() > _STALE
        ):
            self._inform()
        own_steps, regressions = [], [nuisance.regression for nuisance in self._nuisances]
        for free, values, nuisance, regression in zip(
            self._free, self._item_values, self._nuisances, regressions, strict=True
        ):
            own_steps.append(nuisance.inverse @ free.equations(values, self._counts)[0])
            gradient -= nuisance.across.T @ own_steps[-1]
            information -= nuisance.across.T @ regression
        self.information = information
        step = self._step(information, gradient)
        item_steps = [own - r @ step for own, r in zip(own_steps, regressions, strict=True)]
        if np.abs(step).max() < tolerance:  # what the items still lack is of no consequence
            item_steps = [0 * own for own in item_steps]
        return Proposal(objective, np.concatenate([step, *item_steps]))

    def _step(self, information: Floats, gradient: Floats) -> Floats:
        """Newton's, except that no SD falls below what the nodes can resolve."""
        step, room = inverse(information) @ gradient, np.full(len(gradient), -np.inf)
        room[self.layout.log_sds] = self._least_log_sd - self.population.values[self.layout.log_sds]
        if (held := (step < room) & (gradient < 0)).any():
            pull = gradient - information[:, held] @ room[held]
            step[held], step[~held] = (
                room[held],
                inverse(information[~held][:, ~held]) @ pull[~held],
            )
        return np.maximum(step, room)

    @property
    def collapsed(self) -> Bools:
        """By scale and group: whether the residual SD is held at that bound."""
        return self.population.values[self.layout.log_sds] < self._least_log_sd + _TOLERANCE

    def _inform(self) -> None:
        """Find the information on the items, and that which they share with the population."""
        if not self._free:
            return
        n_rows = sum(len(block.z) for block in self.blocks)
        stride = math.ceil(n_rows / _INFORMATION_ROWS / self.blocks[0].responses.sparsity)
        scores = self._item_scores()
        counts = np.zeros(self._counts.shape)
        missing = [np.zeros((own.size, own.size)) for own in scores]
        across: list[list[tuple[int, Floats]]] = [[] for _ in scores]
        work = partial(_item_moments, self.population, scores, stride)
        for block, (more, parts) in zip(self.blocks, share_out(work, self.blocks), strict=True):
            counts += more
            for k, (own, shared) in enumerate(parts):
                missing[k] += own
                across[k].append((block.group, shared))
        self._informed_at = self.population.values
        self._nuisances = [
            free.nuisance(
                free.equations(values, counts)[1],
                own,
                across_groups(self.layout, free.scale, shared, free.size),
            )
            for free, values, own, shared in zip(
                self._free, self._item_values, missing, across, strict=True
            )
        ]

    def _item_scores(self) -> list[CellScores]:
        pairs = zip(self._free, self._item_values, strict=True)
        return [free.cell_scores(values) for free, values in pairs]

    def allow_for(self, scores: Scores, nuisance: Nuisance, gradient: Floats) -> None:
        """Take one Newton step in further parameters, which have this ``gradient`` at zero."""
        self.information = self.information - nuisance.across.T @ nuisance.regression
        self.values = self.values - inverse(self.information) @ (gradient @ nuisance.regression)
        self._others.append((scores, nuisance))

    def influence(self) -> "Influence":
        covariance = inverse(self.information)
        of_items = zip((own.means for own in self._item_scores()), self._nuisances, strict=True)
        others = [(own, n.regression @ covariance) for own, n in (*of_items, *self._others)]
        return Influence(self.population, covariance, others)


class Influence(NamedTuple):
    """How far each respondent moves the parameters, directly and through the nuisances."""

    population: Population
    covariance: Floats
    others: Sequence[tuple[Scores, Floats]]

    def __call__(self, block: Block) -> tuple[Posterior, Floats]:
        posterior = Posterior(self.population, block)
        own = self.population.layout.of_group(block.group)
        moves = posterior.scores() @ self.covariance[own]
        for scores, effect in self.others:
            moves -= scores(posterior) @ effect
        return posterior, moves


def _sums(population: Population, with_counts: bool, block: Block) -> _Sums:
    posterior = Posterior(population, block)
    return _Sums(
        float(block.weights @ posterior.log_likelihood),
        posterior.gradient(),
        *posterior.information(),
        (block.weights * posterior.p_inattentive) @ block.x,
        posterior.counts(population) if with_counts else None,
    )


def _item_moments(
    population: Population, scores: list[CellScores], stride: int, block: Block
) -> tuple[Floats, list[tuple[Floats, Floats]]]:
    posterior = Posterior(population, block.thinned(stride))
    return posterior.counts(population), [own.covariances(posterior) for own in scores]
