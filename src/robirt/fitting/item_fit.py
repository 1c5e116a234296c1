"""Item fit: infit and outfit, and S-X2.

For an answer ``x`` with the expectation ``E`` and variance ``V`` (Wright and Masters, 1982):

    infit = sum((x - E)^2) / sum(V),    outfit = mean((x - E)^2 / V).

S-X2 (Orlando and Thissen, 2000; Kang and Chen, 2008, for ordered categories) groups respondents by
their summed score. It is Pearson's ``sum((O - E)^2 / E)`` over those groups and an item's
categories, with ``E = n(total) P(category and total) / P(total)``.
"""

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.model.items import Curves, ItemTable

_FEWEST_COMPLETE = 50
_MOST_TOTAL = 3000  # the highest summed score that S-X2 is worked out for
_LEAST_EXPECTED = 1.0


def mean_squares(scale: ItemTable, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Each item's infit and outfit, averaged over the posteriors, so that a good item has 1."""

    def squared_residual_and_variance(at: Curves) -> Floats:
        return np.stack(np.broadcast_arrays(at.deviation**2, at.variance + 1e-300))

    def summed_over_answers(values: Floats | float) -> Floats:
        return np.bincount(scale.item_of_cell, (counts * values).sum(axis=1)).astype(float)

    squared, variance = scale.tabulate(squared_residual_and_variance, nodes)
    with np.errstate(invalid="ignore"):
        infit = summed_over_answers(squared) / summed_over_answers(variance)
        outfit = summed_over_answers(squared / variance) / summed_over_answers(1.0)
    return infit, outfit


def s_x2(scale: ItemTable, responses: Responses, weights: Floats) -> tuple[Floats, Floats]:
    """Each item's S-X2 and its number of independent cells, from the rows with every answer."""
    statistic, cells = np.full((2, len(scale)), np.nan)
    n_totals = int((scale.n_categories - 1).sum()) + 1
    if n_totals > _MOST_TOTAL or len(scale) < 3:
        return statistic, cells
    counts = _counts_by_total(scale, responses, weights, n_totals)
    if counts.sum() < _FEWEST_COMPLETE * len(scale):
        return statistic, cells
    joint = _joint_with_total(scale, n_totals)
    inner = slice(1, -1)  # the lowest and highest totals leave no choice of category
    for j, first in enumerate(scale.first_cell):
        own = slice(first, first + scale.n_categories[j])
        observed, given_total = counts[own].T, (joint[own] / joint[own].sum(axis=0)).T
        expected = given_total * observed.sum(axis=1, keepdims=True)
        statistic[j], cells[j] = _pooled_chi_square(observed[inner], expected[inner])
    return statistic, cells


def _counts_by_total(
    scale: ItemTable, responses: Responses, weights: Floats, n_totals: int
) -> Floats:
    """The weighted count of each cell at each summed score, (cells, totals).

    An item with a negative slope counts backwards, so that totals follow the trait.
    """
    counts = np.zeros(scale.n_cells * n_totals)
    for rows in responses.blocks():
        answers = responses.answers(responses.cell_lookup(scale), rows)
        complete = np.flatnonzero(answers.counts == len(scale))
        cells = answers.take(complete).cells.reshape(len(complete), len(scale)).astype(int)
        totals = scale.level_of_cell[cells].sum(axis=1, keepdims=True)
        answer_weights = weights[rows][complete].repeat(len(scale))
        counts += np.bincount((cells * n_totals + totals).ravel(), answer_weights, len(counts))
    return counts.reshape(scale.n_cells, n_totals)


def _joint_with_total(scale: ItemTable, n_totals: int) -> Floats:
    """P(cell and total), (cells, totals).

    Given theta, the total's distribution is the convolution of the items' (Lord and Wingersky,
    1984). So its Fourier transform is the product of theirs.
    """
    mean, sd = scale.trait_mean[0], float(scale.trait_sd[0])
    nodes = np.arange(mean - 6 * sd, mean + 6 * sd, quadrature.node_spacing(scale, sd))
    p = scale.tabulate(lambda at: at.p, nodes)
    frequencies = np.arange(n_totals // 2 + 1)
    phases = np.exp(-2j * np.pi * np.outer(scale.level_of_cell, frequencies) / n_totals)
    joint = np.zeros_like(phases)
    for g, log_weight in enumerate(quadrature.normal_log_weights(nodes, mean, sd)):
        of_cell = p[:, g, None] * phases
        of_item = np.add.reduceat(of_cell, scale.first_cell)
        of_other_items = np.full_like(of_item, np.exp(log_weight))
        of_other_items[1:] *= np.cumprod(of_item[:-1], axis=0)  # those before each item
        of_other_items[:-1] *= np.cumprod(of_item[:0:-1], axis=0)[::-1]  # and those after it
        joint += of_cell * of_other_items[scale.item_of_cell]
    return np.maximum(np.fft.irfft(joint, n_totals), 1e-17)


def _pooled_chi_square(observed: Floats, expected: Floats) -> tuple[float, int]:
    """Neighbouring categories, and failing that totals, are pooled until each cell expects 1."""
    groups = [_pool_categories(group) for group in _pool_totals(observed, expected)]
    statistic = sum((o - e) ** 2 / e for cells in groups for o, e in cells)
    return statistic, sum(len(cells) - 1 for cells in groups)


def _pool_totals(observed: Floats, expected: Floats) -> list[Floats]:
    """Score groups that keep at least two cells: each is (observed and expected, categories)."""
    groups: list[Floats] = []
    pending = np.zeros((2, observed.shape[1]))
    for at_total in np.stack([observed, expected], axis=1):
        pending = pending + at_total
        if len(_pool_categories(pending)) > 1:
            groups.append(pending)
            pending = np.zeros_like(pending)
    if groups:
        groups[-1] = groups[-1] + pending
    return groups


def _pool_categories(group: Floats) -> list[tuple[float, float]]:
    """The observed and expected count of each pooled cell. What is left over joins the last."""
    cells, observed, expected = [], 0.0, 0.0
    for more_observed, more_expected in group.T.tolist():
        observed, expected = observed + more_observed, expected + more_expected
        if expected >= _LEAST_EXPECTED:
            cells.append((observed, expected))
            observed, expected = 0.0, 0.0
    if cells:
        cells[-1] = cells[-1][0] + observed, cells[-1][1] + expected
    return cells
