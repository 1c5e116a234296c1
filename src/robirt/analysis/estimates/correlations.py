"""Correlations between scales: each pair's bivariate normal, by marginal maximum likelihood.

Respondents enter with the likelihood from all their answers, weighted by the chance that these
count, and with that from their good answers, weighted by the chance of a lapse.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from robirt.analysis.estimates.likelihoods import State
from robirt.analysis.estimates.newton import Proposal, inverse, maximize
from robirt.analysis.estimates.regression import LOG_SD_SD, MEAN_SD, Block, Population, Posterior
from robirt.analysis.estimates.solver import Regression
from robirt.analysis.estimates.survey import Totals
from robirt.arrays import Floats, Ints
from robirt.engine.blocks import share_out

# A pair's parameters are two means, two log SDs and Fisher's z. This prior reaches to r = 0.999.
_PRIOR_PRECISION = np.array([MEAN_SD, MEAN_SD, LOG_SD_SD, LOG_SD_SD, 2.0]) ** -2
_TOLERANCE, _STEP = 2e-3, 1e-6


class _Records(NamedTuple):
    rows: Ints
    chances: Floats
    likelihoods: Floats  # (scales, records, nodes)

    @classmethod
    def of(cls, population: Population, block: Block) -> "_Records":
        rows, chances = np.arange(len(block.z)), np.ones(len(block.z))
        likelihoods = population.plain.likelihoods(population.answers(block))[0]
        if (lapses := block.lapses) is not None:
            posterior = Posterior(population, block)
            rows = np.append(rows, lapses.rows)
            chances = np.append(posterior.p_standing, posterior.chances[lapses.rows, State.LAPSED])
            likelihoods = np.concatenate([likelihoods, lapses.likelihoods])
        # The floor keeps products clear of subnormal numbers, which are slow.
        return cls(rows, chances, np.add(likelihoods.transpose(1, 0, 2), 1e-60, order="C"))


class _Normal(NamedTuple):
    """One pair's distribution on the grid: an exponential family in five `_statistics`."""

    scales: tuple[int, int]
    z: Floats  # (2, nodes): the nodes in each scale's own units
    density: Floats  # (nodes, nodes)
    mean: Floats  # of the statistics
    jacobian: Floats  # a score is this times the statistics less their mean

    @classmethod
    def of(cls, scales: tuple[int, int], z: Floats, parameters: Floats) -> "_Normal":
        statistics = _statistics(z)
        logs = _natural(parameters) @ statistics
        density = np.exp(np.maximum(logs - logs.max(), -100))
        density /= density.sum()
        changes = [_natural(parameters + s) - _natural(parameters - s) for s in _STEP * np.eye(5)]
        jacobian = np.array(changes) / (2 * _STEP)
        return cls(scales, z, density.reshape(z.shape[1], -1), statistics @ density, jacobian)

    def deviations(self, records: _Records) -> tuple[Floats, Floats]:
        """Each record's marginal likelihood, and its statistics' posterior means less ``mean``."""
        density = self.density
        (first, second), (x, y) = (records.likelihoods[t] for t in self.scales), self.z
        mass, of_x, of_xx = np.array([np.ones(len(x)), x, x * x]) @ (first * (second @ density.T)).T
        of_y, of_yy = np.array([y, y * y]) @ (second * (first @ density)).T
        of_xy = (second * (first @ (density * x[:, None]))) @ y
        return mass, np.column_stack([of_x, of_y, of_xx, of_yy, of_xy]) / mass[:, None] - self.mean


def _statistics(z: Floats) -> Floats:
    """(5, nodes * nodes)."""
    x, y = z[0].repeat(z.shape[1]), np.tile(z[1], z.shape[1])
    return np.array([x, y, x * x, y * y, x * y])


def _natural(parameters: Floats) -> Floats:
    mean, sd, r = parameters[:2], np.exp(parameters[2:4]), np.tanh(parameters[4])
    precision = np.array([[1, -r], [-r, 1]]) / np.outer(sd, sd) / (1 - r * r)
    return np.array([*precision @ mean, *-np.diag(precision) / 2, -precision[0, 1]])


class Correlations:
    """``fisher`` has a z for each of ``pairs``."""

    def __init__(self, regression: Regression, means: Floats, sds: Floats) -> None:
        """``means`` and ``sds`` are the traits' over all respondents."""
        self._population, self._blocks = regression.population, regression.blocks
        self.pairs = list(combinations(range(len(means)), 2))
        self._z = (self._population.nodes - means[:, None]) / sds[:, None]
        point = maximize(self._propose, np.zeros(5 * len(self.pairs)), _TOLERANCE, "Correlating")
        self.fisher = point[4::5]

    def _propose(self, point: Floats) -> Proposal:
        points = point.reshape(-1, 5)
        self._normals = [
            _Normal.of(pair, self._z[list(pair)], own)
            for pair, own in zip(self.pairs, points, strict=True)
        ]
        objective, sums = -0.5 * float((points**2).sum(axis=0) @ _PRIOR_PRECISION), np.zeros(())
        for more, parts in share_out(partial(_sums, self._population, self._normals), self._blocks):
            objective, sums = objective + more, sums + parts
        self._covariances = np.array([inverse(own[1:] + np.diag(_PRIOR_PRECISION)) for own in sums])
        gradients = sums[:, 0] - points * _PRIOR_PRECISION
        steps = np.einsum("pij,pj->pi", self._covariances, gradients)
        steps /= np.maximum(2 * np.abs(steps).max(axis=1, keepdims=True), 1.0)
        return Proposal(objective, steps.ravel())

    def influences(self) -> Iterator[Totals]:
        work = partial(_influences, self._population, self._normals, self._covariances[:, 4])
        return share_out(work, self._blocks)

    @property
    def prior_variances(self) -> Floats:
        return self._covariances[:, 4] ** 2 @ _PRIOR_PRECISION


def _sums(population: Population, normals: list[_Normal], block: Block) -> tuple[float, Floats]:
    """The log-likelihood; and for each pair, its gradient above its information (Louis, 1982)."""
    records = _Records.of(population, block)
    weights, total, parts = block.weights[records.rows] * records.chances, 0.0, []
    for normal in normals:
        density, jacobian = normal.density, normal.jacobian
        mass, expected = normal.deviations(records)
        first, second = (records.likelihoods[t] for t in normal.scales)
        people = density * ((first.T * (weights / mass + 1e-60)) @ second)
        flat = _statistics(normal.z) - normal.mean[:, None]
        information = (flat * (weights.sum() * density - people).ravel()) @ flat.T
        information += (expected.T * weights) @ expected
        parts.append([jacobian @ (weights @ expected), *jacobian @ information @ jacobian.T])
        total += float(weights @ np.log(mass))
    return total, np.array(parts)


def _influences(
    population: Population, normals: list[_Normal], covariances: Floats, block: Block
) -> Totals:
    records, columns = _Records.of(population, block), []
    for normal, covariance in zip(normals, covariances, strict=True):
        influence = normal.deviations(records)[1] @ (covariance @ normal.jacobian)
        columns.append(np.bincount(records.rows, records.chances * influence))
    return block.totals(np.column_stack(columns))
