"""Posteriors of theta on a grid: where to put the nodes, and kernels that integrate over them."""

import math
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints, aligned_zeros
from robirt.engine.jit import add_to_rows_16, helper, kernel, sum_rows_16, sum_rows_32
from robirt.model.items import ItemTable

_SCOUTS = 32  # nodes of the first, rough look at where a posterior lies
_CHUNK = 16
_NEGLIGIBLE = 19.0  # log-units below the peak


class Grid(NamedTuple):
    """Log-likelihood curves and a log-prior at equally spaced nodes, and at every ``stride``-th."""

    nodes: Floats
    log_p: Floats  # (cells, nodes + _CHUNK)
    log_prior: Floats
    rough_log_p: Floats  # (cells, _SCOUTS), single precision
    stride: int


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
    padded = aligned_zeros((len(log_p), -(-len(nodes) // 4) * 4 + _CHUNK))
    padded[:, : len(nodes)] = log_p
    rough = aligned_zeros((len(log_p), _SCOUTS), np.float32)
    rough[:] = log_p[:, ::stride]
    return Grid(nodes, padded, log_prior, rough, stride)


@helper
def posterior_row(
    grid: Grid, cells: Ints, start: int, stop: int, rough: Floats, weights: Floats
) -> tuple[int, int, float]:
    """Fill ``weights[first:last]`` with one row's posterior; all other nodes are negligible.

    Returns ``first``, ``last`` and the log marginal likelihood. ``rough`` (32, single precision)
    and ``weights`` (a row of ``grid.log_p``) are scratch space.
    """
    sum_rows_32(rough, 0, grid.rough_log_p, 0, cells, start, stop)
    peak = -np.inf
    for g in range(_SCOUTS):
        rough[g] += grid.log_prior[g * grid.stride]
        peak = max(peak, rough[g])
    low, high = _SCOUTS, 0
    for g in range(_SCOUTS):
        counts = rough[g] > peak - _NEGLIGIBLE
        low, high = min(low, g if counts else _SCOUTS), max(high, g if counts else 0)
    first = max((low - 1) * grid.stride + 1, 0)
    last = min((high + 1) * grid.stride, len(grid.nodes))
    for at in range(first & -4, last, _CHUNK):
        sum_rows_16(weights, at, grid.log_p, at, cells, start, stop)
    peak = -np.inf
    for g in range(first, last):
        weights[g] += grid.log_prior[g]
        peak = max(peak, weights[g])
    while weights[first] < peak - _NEGLIGIBLE:
        first += 1
    while weights[last - 1] < peak - _NEGLIGIBLE:
        last -= 1
    total = 0.0
    for g in range(first, last):
        weights[g] = math.exp(weights[g] - peak)
        total += weights[g]
    for g in range(first, last):
        weights[g] *= 1.0 / total
    return first, last, peak + math.log(total)


@kernel
def posterior_moments(grid: Grid, starts: Ints, cells: Ints) -> Floats:
    """(3, rows): the posterior mean and SD, and the log marginal likelihood."""
    moments = np.empty((3, len(starts) - 1))
    rough, weights = np.empty(_SCOUTS, np.float32), np.empty(grid.log_p.shape[1])
    for i in range(len(starts) - 1):
        first, last, evidence = posterior_row(grid, cells, starts[i], starts[i + 1], rough, weights)
        mean, square = 0.0, 0.0
        for g in range(first, last):
            mean += weights[g] * grid.nodes[g]
            square += weights[g] * grid.nodes[g] * grid.nodes[g]
        moments[0, i] = mean
        moments[1, i] = math.sqrt(max(square - mean * mean, 0.0))
        moments[2, i] = evidence
    return moments


@kernel
def expected_counts(
    grid: Grid, starts: Ints, cells: Ints, row_weights: Floats
) -> tuple[Floats, Floats, float]:
    """The E-step: respondents expected by (cell, node) and by node; the log-likelihood."""
    n_nodes = len(grid.nodes)
    counts, people = np.zeros(grid.log_p.shape), np.zeros(n_nodes)
    rough, weights = np.empty(_SCOUTS, np.float32), np.empty(grid.log_p.shape[1])
    log_likelihood = 0.0
    for i in range(len(starts) - 1):
        if starts[i] == starts[i + 1] or not row_weights[i]:
            continue
        first, last, evidence = posterior_row(grid, cells, starts[i], starts[i + 1], rough, weights)
        log_likelihood += row_weights[i] * evidence
        for g in range(first, last):
            weights[g] *= row_weights[i]
            people[g] += weights[g]
        for g in range(last, last + _CHUNK):
            weights[g] = 0.0
        for at in range(first, last, _CHUNK):
            add_to_rows_16(weights, at, counts, at, cells, starts[i], starts[i + 1])
    return counts[:, :n_nodes], people, log_likelihood
