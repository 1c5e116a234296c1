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
_SEVERAL = 1.5  # respondents, who may have weights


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
    for j, first in enumerate(scale.first_cell):
        own = slice(first, first + scale.n_categories[j])
        observed, given_total = counts[own].T, (joint[own] / joint[own].sum(axis=0)).T
        expected = given_total * observed.sum(axis=1, keepdims=True)
        statistic[j], cells[j] = _pooled_chi_square(np.stack([observed, expected], axis=1))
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


def _pooled_chi_square(by_total: Floats) -> tuple[float, int]:
    """From the observed and expected counts, (totals, 2, categories)."""
    groups = [_pool_categories(group) for group in _pool_totals(by_total)]
    statistic = sum((o - e) ** 2 / e for cells in groups for o, e in cells if e > 0)
    return statistic, sum(len(cells) - 1 for cells in groups)


def _pool_totals(by_total: Floats) -> list[Floats]:
    """Score groups that each keep at least two cells: (observed and expected, categories).

    The lowest and highest totals leave no choice, and go. Those near them that rule a category out
    join the first that does not (Kang and Chen, 2008). A lone respondent joins the next group, and
    any group that is still too small its smaller neighbour, as in R's mirt.
    """
    inner = by_total[1:-1]
    n_ruled_out = min(by_total.shape[2] - 2, (len(inner) - 1) // 2)
    starts = [0, *range(n_ruled_out + 1, len(inner) - n_ruled_out)]
    groups: list[Floats] = []
    for group in np.add.reduceat(inner, starts):
        if groups and groups[-1][0].sum() < _SEVERAL:
            groups[-1] = groups[-1] + group
        elif group[0].any():
            groups.append(group)
    k = 0
    while k < len(groups) > 1:
        if min(e for _, e in _pool_categories(groups[k])) >= _LEAST_EXPECTED:
            k += 1
            continue
        small = groups.pop(k)
        k = min(max(k - 1, 0), min(k, len(groups) - 1), key=lambda j: groups[j][0].sum())
        groups[k] = groups[k] + small
    return groups


def _pool_categories(group: Floats) -> list[tuple[float, float]]:
    """Each cell's observed and expected count, after small ones joined their smaller neighbours."""
    observed, expected = group.tolist()
    while len(expected) > 2 and min(expected) < _LEAST_EXPECTED:
        k = expected.index(min(expected))
        more_observed, more_expected = observed.pop(k), expected.pop(k)
        k = min(max(k - 1, 0), min(k, len(expected) - 1), key=expected.__getitem__)
        observed[k] += more_observed
        expected[k] += more_expected
    return list(zip(observed, expected, strict=True))
