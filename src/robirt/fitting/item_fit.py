"""Item fit: infit and outfit, and Orlando and Thissen's S-X2 as Kang and Chen extended it."""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.model.items import ItemTable

_FEWEST_COMPLETE = 50
_MOST_TOTAL = 3000  # the highest summed score that S-X2 is worked out for
_LEAST_EXPECTED = 1.0


def mean_squares(scale: ItemTable, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Each item's infit and outfit, averaged over the posteriors, so that a good item has 1."""
    squared, variance = scale.tabulate(
        lambda at: np.stack(np.broadcast_arrays(at.deviation**2, at.variance + 1e-300)), nodes
    )
    seen, expected, standardized, n = (
        np.bincount(scale.item_of_cell, (counts * values).sum(axis=1))
        for values in (squared, variance, squared / variance, 1.0)
    )
    with np.errstate(invalid="ignore"):
        return seen / expected, standardized / n


def s_x2(scale: ItemTable, responses: Responses, weights: Floats) -> tuple[Floats, Floats]:
    """Each item's S-X2 and its number of independent cells, from the rows with every answer."""
    statistic, cells = np.full((2, len(scale)), np.nan)
    n_totals = int((scale.n_categories - 1).sum()) + 1
    if n_totals > _MOST_TOTAL or len(scale) < 3:
        return statistic, cells
    points = scale.level_of_cell  # so that totals follow the trait
    observed = np.zeros(scale.n_cells * n_totals)
    for rows in responses.blocks():
        answers = responses.answers(responses.cell_lookup(scale), rows)
        complete = np.flatnonzero(answers.counts == len(scale))
        given = answers.take(complete).cells.reshape(len(complete), len(scale)).astype(int)
        place = given * n_totals + points[given].sum(axis=1, keepdims=True)
        observed += np.bincount(
            place.ravel(), weights[rows][complete].repeat(len(scale)), len(observed)
        )
    if observed.sum() < _FEWEST_COMPLETE * len(scale):
        return statistic, cells
    joint = _joint_with_total(scale, points, n_totals)
    for j, first in enumerate(scale.first_cell):
        own = slice(first, first + scale.n_categories[j])
        seen = observed.reshape(-1, n_totals)[own].T
        expected = (joint[own] / joint[own].sum(axis=0)).T * seen.sum(axis=1, keepdims=True)
        statistic[j], cells[j] = _pooled_chi_square(seen[1:-1], expected[1:-1])
    return statistic, cells


def _joint_with_total(scale: ItemTable, points: Ints, n_totals: int) -> Floats:
    """P(cell and total), (cells, totals). Totals are convolutions, so products of transforms."""
    mean, sd = scale.trait_mean[0], float(scale.trait_sd[0])
    nodes = np.arange(mean - 6 * sd, mean + 6 * sd, quadrature.node_spacing(scale, sd))
    p = scale.tabulate(lambda at: at.p, nodes)
    shifts = np.exp(-2j * np.pi * np.outer(points, np.arange(n_totals // 2 + 1)) / n_totals)
    joint = np.zeros_like(shifts)
    for g, log_weight in enumerate(quadrature.normal_log_weights(nodes, mean, sd)):
        terms = p[:, g, None] * shifts
        items = np.add.reduceat(terms, scale.first_cell)
        others = np.full_like(items, np.exp(log_weight))
        others[1:] *= np.cumprod(items[:-1], axis=0)
        others[:-1] *= np.cumprod(items[:0:-1], axis=0)[::-1]
        joint += terms * others[scale.item_of_cell]
    return np.maximum(np.fft.irfft(joint, n_totals), 1e-17)


def _pooled_chi_square(observed: Floats, expected: Floats) -> tuple[float, int]:
    """Neighbouring categories, and failing that totals, are pooled until each cell expects 1."""
    groups: list[Floats] = []
    held = np.zeros((2, observed.shape[1]))
    for row in np.stack([observed, expected], axis=1):
        held = held + row
        if len(_pool(held)) > 1:
            groups.append(held)
            held = np.zeros_like(held)
    if groups:
        groups[-1] = groups[-1] + held
    pooled = [_pool(group) for group in groups]
    statistic = sum((seen - due) ** 2 / due for cells in pooled for seen, due in cells)
    return statistic, sum(len(cells) - 1 for cells in pooled)


def _pool(row: Floats) -> list[tuple[float, float]]:
    cells, seen, due = [], 0.0, 0.0
    for observed, expected in row.T.tolist():
        seen, due = seen + observed, due + expected
        if due >= _LEAST_EXPECTED:
            cells.append((seen, due))
            seen, due = 0.0, 0.0
    if cells:
        cells[-1] = cells[-1][0] + seen, cells[-1][1] + due
    return cells
