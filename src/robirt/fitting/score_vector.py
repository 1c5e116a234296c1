"""The score vector of one scale: the gradient of a respondent's log-likelihood at a known theta.

It has an entry for every value of every item, and ends with the trait's mean and log SD. It is
smooth in theta, so a few orthonormal polynomials under the posterior carry its variance, and no
sum over nodes of large matrices is needed.
"""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Answers
from robirt.engine import quadrature
from robirt.engine.blocks import map_blocks
from robirt.engine.jit import helper, kernel
from robirt.fitting.parameters import ItemParameters


class WeightedAnswers(NamedTuple):
    answers: Answers
    weights: Floats  # how much each respondent counts, all told
    sampling_weights: Floats | None  # the factor of ``weights`` that is due to the design


class ScoreVector:
    """``places`` says where the values of each parameter group, (items, parameters), lie in it."""

    def __init__(self, parameters: ItemParameters) -> None:
        self.parameters, self.places, first = parameters, list[Ints](), 0
        for group in parameters.groups:
            self.places.append(first + np.arange(group.free.size).reshape(group.free.shape))
            first += group.free.size
        self.size = first + 2

    def start(self) -> Floats:
        """The values of the table's items and population, laid out like the vector."""
        scale = self.parameters.items
        values = [group.start().ravel() for group in self.parameters.groups]
        return np.concatenate([*values, scale.trait_mean, np.log(scale.trait_sd)])

    def item_values(self, values: Floats) -> list[Floats]:
        return [values[place] for place in self.places]

    def at(self, values: Floats, nodes: Floats) -> "ScoreTables":
        groups, n_cells = self.parameters.groups, self.parameters.items.n_cells
        log_p, columns = np.empty((n_cells, len(nodes))), np.empty((n_cells, 2), np.int64)
        scores = np.zeros((n_cells, max(place.shape[1] for place in self.places), len(nodes)))
        for group, place in zip(groups, self.places, strict=True):
            cells, width = group.template.cells, place.shape[1]
            curves, derivatives = group.derivatives(values[place], nodes)
            log_p[cells], scores[cells, :width] = curves.log_p, derivatives.transpose(0, 2, 1, 3)
            columns[cells, 0], columns[cells, 1] = place[:, :1], width
        mean, sd = values[-2], np.exp(values[-1])
        log_prior, z = quadrature.normal_log_weights(nodes, mean, sd), (nodes - mean) / sd
        population = np.stack([z / sd, z**2])
        population -= (population @ np.exp(log_prior))[:, None]
        grid = quadrature.tabulate_grid(log_p, nodes, log_prior)
        return ScoreTables(grid, scores, columns, population)

    def summed(self, tables: "ScoreTables", counts: Floats, people: Floats) -> Floats:
        """The vector's sum over so many answers, (cells, nodes), and people, (nodes,)."""
        by_cell = (tables.scores @ counts[:, :, None])[..., 0]
        parts = [
            by_cell[group.template.cells, : place.shape[1]].sum(axis=1).ravel()
            for group, place in zip(self.parameters.groups, self.places, strict=True)
        ]
        return np.concatenate([*parts, tables.population @ people])

    def moments(
        self, tables: "ScoreTables", sample: WeightedAnswers, whole: bool = True
    ) -> tuple[Floats, Floats]:
        """A stack of the vector's moments, summed over respondents; and the expected counts.

        The first is its posterior covariance: the missing information. With sampling weights w,
        the sums of ``w s s'`` and ``w^2 s s'`` follow, where s is its posterior mean. Each is a
        matrix if ``whole``, and otherwise each item's own block, flattened.
        """
        n, most_answers = self.size, sample.answers.counts.max()
        # Narrow posteriors need fewer polynomials.
        degrees = 8 if most_answers <= 12 else 5 if most_answers <= 25 else 3

        def products(parts: Floats) -> Floats:
            if whole:
                return parts.T @ parts
            own = (np.einsum("rip,riq->ipq", parts[:, p], parts[:, p]) for p in self.places)
            return np.concatenate([by_item.ravel() for by_item in own])

        def block(rows: Ints) -> tuple[Floats, Floats]:
            answers, weights = sample.answers.take(rows), sample.weights[rows]
            parts, counts = _score_parts(*tables, n, degrees, *answers, weights)
            factors = [parts[1:].reshape(-1, n)]
            if sample.sampling_weights is not None:
                factors += [parts[0], parts[0] * np.sqrt(sample.sampling_weights[rows, None])]
            return np.array([products(factor) for factor in factors]), counts

        step, n_rows = max(1, min(2000, (1 << 22) // n)), len(sample.weights)
        blocks = np.split(np.arange(n_rows), range(step, n_rows, step))
        moments, counts = np.zeros(()), np.zeros(())
        for more_moments, more_counts in map_blocks(block, blocks):
            moments, counts = moments + more_moments, counts + more_counts
        return moments, counts


class ScoreTables(NamedTuple):
    grid: quadrature.Grid
    scores: Floats  # d log P / d values, (cells, parameters, nodes)
    columns: Ints  # each cell's first place in the vector, and its number of parameters
    population: Floats  # the scores of the mean and the log SD, (2, nodes)


def item_blocks(place: Ints) -> tuple[Ints, Ints]:
    """The index of each item's own block of a matrix: (items, parameters, parameters)."""
    return place[:, :, None], place[:, None, :]


@helper
def orthonormal_polynomials(
    nodes: Floats, posterior: Floats, first: np.uint32, last: np.uint32, basis: Floats
) -> None:
    """Fill row d + 1 of ``basis`` with degree d, by the three-term recurrence. Row 0 stays 0."""
    basis[1], norm = 1.0, 0.0
    for row in range(2, len(basis)):
        centre, square = 0.0, 0.0
        for g in range(first, last):
            centre += posterior[g] * nodes[g] * basis[row - 1, g] ** 2
        for g in range(first, last):
            value = (nodes[g] - centre) * basis[row - 1, g] - norm * basis[row - 2, g]
            basis[row, g] = value
            square += posterior[g] * value**2
        norm = np.sqrt(square) + 1e-150
        for g in range(first, last):
            basis[row, g] /= norm


@kernel
def _score_parts(
    grid: quadrature.Grid, scores: Floats, columns: Ints, population: Floats, n: int,
    degrees: int, starts: Ints, cells: Ints, weights: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Each row's score vector against each polynomial, (degrees + 1, rows, n); expected counts."""
    parts = np.zeros((degrees + 1, len(weights), n))
    counts = np.zeros((len(scores), len(grid.nodes)))
    rough, posterior = np.empty(32, np.float32), np.empty(grid.log_p.shape[1])
    basis = np.zeros((degrees + 2, len(grid.nodes)))
    for i in range(len(weights)):
        low, high, _ = quadrature.posterior_row(
            grid, cells, starts[i], starts[i + 1], rough, posterior
        )
        first, last = np.uint32(low), np.uint32(high)
        orthonormal_polynomials(grid.nodes, posterior, first, last, basis)
        for degree in range(degrees + 1):
            weighted, out = basis[1 + degree], parts[degree, i]
            for g in range(first, last):
                weighted[g] *= posterior[g] * np.sqrt(weights[i])
                out[n - 2] += weighted[g] * population[0, g]
                out[n - 1] += weighted[g] * population[1, g]
            for cell in cells[starts[i] : starts[i + 1]]:
                for p in range(columns[cell, 1]):
                    total = 0.0
                    for g in range(first, last):
                        total += weighted[g] * scores[cell, p, g]
                    out[columns[cell, 0] + p] = total
        for cell in cells[starts[i] : starts[i + 1]]:
            for g in range(first, last):
                counts[cell, g] += weights[i] * posterior[g]
    return parts, counts
