"""Posteriors of one or several traits, from a likelihood at the nodes of each projection."""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers, Responses
from robirt.engine.blocks import Columns, join_columns, row_blocks
from robirt.engine.jit import helper, kernel
from robirt.engine.quadrature import node_spacing
from robirt.methods import EAP
from robirt.model.items import ItemTable
from robirt.scoring.blocks import ClassicalScorer, answers_per_trait
from robirt.scoring.estimate import Bounds, Estimate
from robirt.scoring.multidimensional.projections import Projections
from robirt.scoring.multidimensional.propagation import Propagation
from robirt.scoring.posterior import confine

_VALUES_AT_ONCE = 1 << 18
_TINY = 1e-200  # keeps products clear of subnormal numbers, which are slow


def trait_nodes(items: ItemTable, n_answers: int | None = None, coarseness: float = 1.0) -> Floats:
    """Nodes that cover every projection's population, for up to ``n_answers`` answers."""
    mean, variance = Projections.of(items).marginals(items.trait_mean, items.trait_covariance)
    reach = np.clip(5.5 * np.sqrt(variance), 5.5, 14.0)
    narrowest = math.sqrt(np.linalg.eigvalsh(items.trait_covariance)[0])
    spacing = coarseness * node_spacing(items, narrowest, n_answers)
    low, high = (mean - reach).min(), (mean + reach).max()
    return np.linspace(low, high, min(16 * math.ceil((high - low) / spacing / 16), 2048))


class TraitGrid(NamedTuple):
    nodes: Floats
    p: Floats  # (cells, nodes)
    prior: Floats  # (projections, nodes): each one's distribution in the population
    projection_of_cell: Ints


class Moments(NamedTuple):
    mean: Floats  # (rows, traits)
    variance: Floats
    covariance: Floats  # (rows, traits, traits)
    log_likelihood: Floats  # (rows,)


class JointPosterior:
    """For items with the given log-probabilities at the nodes, and a normal population."""

    def __init__(
        self, items: ItemTable, nodes: Floats, log_p: Floats, mean: Floats, covariance: Floats
    ) -> None:
        self.projections, self.crossed = Projections.of(items), items.has_cross_loadings
        self.mean, self.covariance = mean, covariance
        centre, variance = self.projections.marginals(mean, covariance)
        prior = np.exp(-0.5 * np.minimum((nodes - centre[:, None]) ** 2 / variance[:, None], 600))
        self.grid = TraitGrid(
            nodes,
            np.exp(np.maximum(log_p, -60.0)),
            prior / prior.sum(axis=1, keepdims=True),
            self.projections.of_item[items.item_of_cell].astype(np.int64),
        )

    @classmethod
    def of(cls, items: ItemTable, n_answers: int | None = None) -> "JointPosterior":
        nodes = trait_nodes(items, n_answers)
        log_p = items.tabulate(lambda at: at.log_p, nodes)
        return cls(items, nodes, log_p, items.trait_mean, items.trait_covariance)

    def chunks(self, n_rows: int) -> list[slice]:
        """As many rows at a time as have likelihoods that stay in the processor's cache."""
        return row_blocks(n_rows, self.grid.prior.size, _VALUES_AT_ONCE)

    def likelihoods(self, answers: Answers) -> tuple[Floats, Floats]:
        """(rows, projections, nodes), and the log of the factor that each row still lacks."""
        return row_likelihoods(self.grid, *answers)

    def moments(self, likelihoods: Floats) -> Moments:
        """By expectation propagation. It leaves the projections' posteriors in ``likelihoods``."""
        sites = Propagation(self.projections, self.mean, self.covariance, len(likelihoods))
        # A fixed number of sweeps keeps each row's result its own.
        sweeps, step = (12, 0.7) if self.crossed else (4, 1.0)
        for sweep in range(1, sweeps + 1):
            cavities = sites.cavity_mean, sites.cavity_variance
            mean, variance, log_mass = tilt(
                self.grid.nodes, likelihoods, *cavities, sweep == sweeps
            )
            if sweep == sweeps:
                log_mass += sites.log_correction
            sites.absorb(mean, variance, step)
        if self.crossed:
            mean, variance = sites.mean, np.diagonal(sites.covariance, axis1=1, axis2=2)
        return Moments(mean, variance, sites.covariance, log_mass)


class JointEAP(ClassicalScorer):
    """The posterior means of correlated traits, or of those with cross-loadings."""

    def __init__(self, items: ItemTable, method: EAP, bounds: Bounds) -> None:
        super().__init__(items, method, bounds)
        self.posterior = JointPosterior.of(items)

    def __call__(self, block: Responses) -> Columns:
        chunks = self.posterior.chunks(len(block))
        return join_columns(chunks, (self._score(block, rows) for rows in chunks))

    def _score(self, block: Responses, rows: slice) -> Columns:
        answers = block.answers(block.cell_lookup(self.items), rows)
        found = self.posterior.moments(self.posterior.likelihoods(answers)[0])
        counts = answers_per_trait(self.items, answers)
        estimate = Estimate(found.mean, np.sqrt(found.variance), np.zeros(counts.shape, np.uint8))
        return {**confine(estimate, counts > 0, self.bounds)._asdict(), "n_answered": counts}


@kernel
def row_likelihoods(grid: TraitGrid, starts: Ints, cells: Ints) -> tuple[Floats, Floats]:
    n_projections, n_nodes = grid.prior.shape
    likelihoods = np.ones((len(starts) - 1, n_projections, n_nodes))
    log_factors = np.zeros(len(starts) - 1)
    for i in range(len(starts) - 1):
        for t in range(starts[i], starts[i + 1]):
            cell, mass = cells[t], 0.0
            d = grid.projection_of_cell[cell]
            for g in range(n_nodes):
                likelihoods[i, d, g] = likelihoods[i, d, g] * grid.p[cell, g] + _TINY
                mass += likelihoods[i, d, g]
            if mass < 1e-20:
                log_factors[i] += math.log(mass)
                for g in range(n_nodes):
                    likelihoods[i, d, g] /= mass
    return likelihoods, log_factors


@helper
def set_normal(out: Floats, nodes: Floats, mean: float, variance: float) -> float:
    """Normal weights, built outwards from the middle by ratios, which spares an ``exp`` a node.

    Returns their sum.
    """
    step = nodes[1] - nodes[0]
    middle = min(max(int((mean - nodes[0]) / step + 0.5), 0), len(nodes) - 1)
    shrink = math.exp(-step * step / variance)
    out[middle] = mass = 1.0
    for direction in (1, -1):
        ratio = math.exp(-step * (direction * (nodes[middle] - mean) + step / 2) / variance)
        value = 1.0
        for g in range(middle + direction, len(nodes) if direction > 0 else -1, direction):
            value = value * ratio + 1e-100
            ratio = max(ratio * shrink, 1e-20)
            out[g] = value
            mass += value
    return mass


@kernel
def tilt(
    nodes: Floats, likelihoods: Floats, means: Floats, variances: Floats, overwrite: bool
) -> tuple[Floats, Floats, Floats]:
    """Each likelihood times its normal: the mean and variance, and each row's log mass."""
    mean, variance, log_mass = np.empty(means.shape), np.empty(means.shape), np.zeros(len(means))
    weights = np.empty(len(nodes))
    for i in range(len(means)):
        for d in range(means.shape[1]):
            normal_mass = set_normal(weights, nodes, means[i, d], variances[i, d])
            mass, first, second = 0.0, 0.0, 0.0
            for g in range(len(nodes)):
                weights[g] *= likelihoods[i, d, g]
                mass += weights[g]
                first += weights[g] * nodes[g]
                second += weights[g] * nodes[g] ** 2
            mean[i, d] = first / mass
            variance[i, d] = max(second / mass - mean[i, d] ** 2, 1e-12)
            if overwrite:
                log_mass[i] += math.log(mass / normal_mass)
                for g in range(len(nodes)):
                    likelihoods[i, d, g] = weights[g] / mass
    return mean, variance, log_mass


@kernel
def add_counts(
    grid: TraitGrid, starts: Ints, cells: Ints, weights: Floats, posteriors: Floats, counts: Floats
) -> None:
    """Add each answer to ``counts``, (cells, nodes), spread over the nodes by its posterior."""
    for i in range(len(weights)):
        for t in range(starts[i], starts[i + 1]):
            cell = cells[t]
            d = grid.projection_of_cell[cell]
            for g in range(counts.shape[1]):
                counts[cell, g] += weights[i] * posteriors[i, d, g]
