"""Posteriors of theta on a grid: where to put the nodes, and kernels that integrate over them."""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints, aligned_zeros
from robirt.engine import vectors
from robirt.engine.jit import add_to_rows_32, helper, kernel, sum_rows_32
from robirt.engine.vectors import eight_of, highest_bit, load_8, load_32, lowest_bit, store
from robirt.model.items import ItemTable

_SCOUTS = 32  # nodes of the first, rough look at where a posterior lies
_CHUNK = 32  # nodes that are summed in one pass over the answers
_NEGLIGIBLE = 19.0  # log-units below the peak
_NO_WEIGHT = 1e-10


class Grid(NamedTuple):
    """Log-likelihood curves and a log-prior at equally spaced nodes, and at every ``stride``-th."""

    nodes: Floats
    log_p: Floats  # (cells, nodes and some spare)
    padded_log_prior: Floats  # minus infinity at the spare places
    rough_log_p: Floats  # (cells, _SCOUTS), single precision
    rough_log_prior: Floats
    stride: int

    @property
    def log_prior(self) -> Floats:
        return self.padded_log_prior[: len(self.nodes)]

    def with_prior(self, log_prior: Floats) -> "Grid":
        padded = np.full(self.log_p.shape[1], -np.inf)
        padded[: len(log_prior)] = log_prior
        rough = log_prior[:: self.stride].astype(np.float32)
        return self._replace(padded_log_prior=padded, rough_log_prior=rough)


def most_information(items: ItemTable, theta: Floats, n_answers: int | None) -> Floats:
    """At each ``theta``: the most that so many answers, or all, can tell of any one trait."""
    by_item = items.information(theta)
    trait = items.trait_of_item * (not items.has_cross_loadings)
    best = (np.sort(by_item[trait == own], axis=0)[-(n_answers or 0) :] for own in np.unique(trait))
    most: Floats = np.max([information.sum(axis=0) for information in best], axis=0)
    return most


def node_spacing(items: ItemTable, prior_sd: float, n_answers: int | None = None) -> float:
    """A spacing at which sums equal integrals to about 1e-6, for up to ``n_answers`` answers.

    It must resolve the narrowest posterior and the steepest item.
    """
    most = most_information(items, np.linspace(-5, 5, 41), n_answers).max()
    steepest = max(float(np.abs(group.slope).max()) for group in items.groups)
    return min(0.9 / math.sqrt(most + prior_sd**-2), 1.2 / min(max(steepest, 1.0), 30.0))


def make_nodes(low: float, high: float, spacing: float) -> Floats:
    """Nodes at most ``spacing`` apart, in a number that ``tabulate_grid`` takes."""
    stride = min(math.ceil((high - low) / spacing / (_SCOUTS - 1)), 256)
    return np.linspace(low, high, stride * (_SCOUTS - 1) + 1)


def normal_log_weights(nodes: Floats, mean: float, sd: float) -> Floats:
    log_density = -0.5 * ((nodes - mean) / sd) ** 2
    return log_density - np.logaddexp.reduce(log_density)


def tabulate_grid(log_p: Floats, nodes: Floats, log_prior: Floats) -> Grid:
    """A grid from each cell's log-probability, (cells, nodes), at ``make_nodes``'s nodes."""
    stride = (len(nodes) - 1) // (_SCOUTS - 1)
    padded = aligned_zeros((len(log_p), -(-len(nodes) // 8) * 8 + _CHUNK - 8))
    padded[:, : len(nodes)] = log_p
    rough = aligned_zeros((len(log_p), _SCOUTS), np.float32)
    rough[:] = log_p[:, ::stride]
    return Grid(nodes, padded, log_prior, rough, log_prior, stride).with_prior(log_prior)


@helper
def posterior_row(
    grid: Grid, cells: Ints, start: int, stop: int, rough: Floats, weights: Floats
) -> tuple[int, int, float]:
    """Fill ``weights[first:last]`` with one row's posterior; all other nodes are negligible.

    Returns ``first``, ``last`` and the log marginal likelihood. ``rough`` (32, single precision)
    and ``weights`` (a row of ``grid.log_p``) are scratch space. Whole vectors of 8 are filled.
    """
    sum_rows_32(rough, 0, grid.rough_log_p, 0, cells, start, stop)
    heights = load_32(rough, 0) + load_32(grid.rough_log_prior, 0)
    counting = vectors.below(heights, vectors.largest(heights) - _NEGLIGIBLE) ^ 0xFFFF_FFFF
    first = max((lowest_bit(counting) - 1) * grid.stride + 1, 0) & -8
    last = min((highest_bit(counting) + 1) * grid.stride, len(grid.nodes))
    for at in range(first, last, _CHUNK):
        sum_rows_32(weights, at, grid.log_p, at, cells, start, stop)
    peaks = eight_of(-np.inf)
    for at in range(first, last, 8):
        joint = load_8(weights, at) + load_8(grid.padded_log_prior, at)
        store(weights, at, joint)
        peaks = vectors.larger(peaks, joint)
    peak, masses = vectors.largest(peaks), eight_of(0.0)
    for at in range(first, last, 8):
        density = vectors.exp(load_8(weights, at) - peak)
        store(weights, at, density)
        masses = masses + density
    mass = vectors.total(masses)
    for at in range(first, last, 8):
        store(weights, at, load_8(weights, at) * (1.0 / mass))
    return first, last, peak + math.log(mass)


@kernel
def posterior_moments(grid: Grid, starts: Ints, cells: Ints) -> Floats:
    """(3, rows): the posterior mean and SD, and the log marginal likelihood."""
    moments = np.empty((3, len(starts) - 1))
    rough, weights = np.empty(_SCOUTS, np.float32), np.empty(grid.log_p.shape[1])
    nodes = np.zeros(len(weights))
    for g in range(len(grid.nodes)):
        nodes[g] = grid.nodes[g]
    for i in range(len(starts) - 1):
        first, last, evidence = posterior_row(grid, cells, starts[i], starts[i + 1], rough, weights)
        means, squares = eight_of(0.0), eight_of(0.0)
        for at in range(first, last, 8):
            weighted = load_8(weights, at) * load_8(nodes, at)
            means, squares = means + weighted, squares + weighted * load_8(nodes, at)
        mean = vectors.total(means)
        moments[0, i] = mean
        moments[1, i] = math.sqrt(max(vectors.total(squares) - mean * mean, 0.0))
        moments[2, i] = evidence
    return moments


@kernel
def expected_counts(
    grid: Grid, starts: Ints, cells: Ints, row_weights: Floats
) -> tuple[Floats, Floats, float]:
    """The E-step: respondents expected by (cell, node) and by node; the log-likelihood."""
    n_nodes, width = len(grid.nodes), grid.log_p.shape[1]
    counts, people = np.zeros(grid.log_p.shape), np.zeros(width)
    rough, weights = np.empty(_SCOUTS, np.float32), np.empty(width)
    log_likelihood = 0.0
    for i in range(len(starts) - 1):
        if starts[i] == starts[i + 1] or not row_weights[i]:
            continue
        first, last, evidence = posterior_row(grid, cells, starts[i], starts[i + 1], rough, weights)
        log_likelihood += row_weights[i] * evidence
        # A long test's posterior is much narrower than the rough nodes could tell.
        while last - first > _CHUNK and not vectors.above(load_8(weights, first), _NO_WEIGHT):
            first += 8
        while last - first > _CHUNK and not vectors.above(
            load_8(weights, (last - 1) & -8), _NO_WEIGHT
        ):
            last = (last - 1) & -8
        for chunk in range(first, last, _CHUNK):
            for at in range(chunk, chunk + _CHUNK, 8):
                own = load_8(weights, at) * row_weights[i] if at < last else eight_of(0.0)
                store(weights, at, own)
                store(people, at, load_8(people, at) + own)
            add_to_rows_32(weights, chunk, counts, chunk, cells, starts[i], starts[i + 1])
    return counts[:, :n_nodes], people[:n_nodes], log_likelihood
