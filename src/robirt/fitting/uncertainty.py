"""Standard errors of item parameters, from the observed information (Louis, 1982).

It is the information that known traits would give, less the posterior variance of each
respondent's score vector. That vector is smooth in theta, so a few orthogonal polynomials under the
posterior carry its variance, and no sum over nodes of large matrices is needed.
"""

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.engine.blocks import map_blocks
from robirt.engine.jit import kernel
from robirt.fitting.em import Specification
from robirt.fitting.parameters import Group, ItemParameters
from robirt.model.items import ItemTable

ROWS = 10_000  # more respondents are represented by a sample
_MOST_PARAMETERS = 4_000  # beyond this, items are taken one at a time
_STEP = 1e-5


def standard_errors(
    scale: ItemTable, spec: Specification, sample: Responses, weights: Floats
) -> dict[str, dict[str, float]]:
    """By item: the errors of ``a``, ``b`` (or ``b1``...), ``c`` and ``d``, where estimated.

    ``weights`` says how many respondents each row of ``sample`` stands for.
    """
    parameters = ItemParameters(scale, spec.fixed, spec.fixed_slopes, spec.tied, spec.restrained)
    groups = [(group, group.start()) for group in parameters.groups]
    sizes = np.cumsum([0, *(values.size for _, values in groups)])
    places = [
        at + np.arange(v.size).reshape(v.shape) for at, (_, v) in zip(sizes, groups, strict=False)
    ]
    mean, sd = scale.trait_mean[0], float(scale.trait_sd[0])
    most = int(sample.answers(sample.cell_lookup(scale)).counts.max())
    nodes = quadrature.make_nodes(
        mean - 6 * sd, mean + 6 * sd, quadrature.node_spacing(scale, sd, most)
    )
    log_p = parameters.log_p([values for _, values in groups], nodes)
    grid = quadrature.tabulate_grid(log_p, nodes, quadrature.normal_log_weights(nodes, mean, sd))

    # A scale that is held by fixed items has its own mean and log SD, as two more parameters.
    anchored = bool(spec.fixed & set(scale.names))
    n = int(sizes[-1]) + 2
    z = (nodes - mean) / sd
    population = np.stack([z / sd, z**2 - 1])
    scores = np.zeros((scale.n_cells, max(v.shape[1] for _, v in groups), len(nodes)))
    columns = np.zeros((scale.n_cells, 2), np.int64)
    for (group, values), place in zip(groups, places, strict=True):
        cells = group.template.cells
        scores[cells, : values.shape[1]] = group.derivatives(values, nodes)[1].transpose(0, 2, 1, 3)
        columns[cells] = np.stack([place[:, 0], np.full(len(place), values.shape[1])], axis=1)[
            :, None
        ]
    degrees = 8 if most <= 12 else 5 if most <= 25 else 3  # narrow posteriors need fewer
    whole = n <= _MOST_PARAMETERS

    def block(rows: slice) -> tuple[Floats, Floats]:
        answers = sample.answers(sample.cell_lookup(scale), rows)
        parts, counts = _score_parts(
            grid, scores, columns, population, n, degrees, *answers, weights[rows]
        )
        if whole:
            return parts.T @ parts, counts
        own = [np.einsum("rip,riq->ipq", parts[:, p], parts[:, p]).ravel() for p in places]
        return np.concatenate(own), counts

    step = max(1, min(2000, (1 << 22) // n))
    missing, counts = np.zeros(()), np.zeros(())
    for part, seen in map_blocks(block, [slice(i, i + step) for i in range(0, len(sample), step)]):
        missing, counts = missing + part, counts + seen
    complete = [_complete_information(group, values, nodes, counts) for group, values in groups]

    if whole:
        information = -missing
        for place, blocks in zip(places, complete, strict=True):
            information[place[:, :, None], place[:, None, :]] += blocks
        information[-2:, -2:] += weights.sum() * np.diag([sd**-2, 2.0])
        covariance = _invert_free(information, parameters, places, anchored)
        covariances = [covariance[place[:, :, None], place[:, None, :]] for place in places]
    else:
        lost = np.split(missing, np.cumsum([blocks.size for blocks in complete])[:-1])
        covariances = [
            np.linalg.pinv((c - m.reshape(c.shape)) * g.free[:, :, None] * g.free[:, None, :])
            for (g, _), c, m in zip(groups, complete, lost, strict=True)
        ]
    errors: dict[str, dict[str, float]] = {}
    for (group, values), blocks in zip(groups, covariances, strict=True):
        errors |= _as_thresholds(scale, spec, group, values, blocks)
    return errors


@kernel
def _score_parts(
    grid: quadrature.Grid, scores: Floats, columns: np.ndarray, population: Floats, n: int,
    degrees: int,    starts: np.ndarray, cells: np.ndarray, weights: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Each row's score vector against each polynomial, (rows * degrees, n); and expected counts."""
    parts, counts = np.zeros((len(weights) * degrees, n)), np.zeros((len(scores), len(grid.nodes)))
    rough, posterior = np.empty(32, np.float32), np.empty(grid.log_p.shape[1])
    basis = np.zeros((degrees + 2, len(grid.nodes)))
    for i in range(len(weights)):
        low, high, _ = quadrature.posterior_row(
            grid, cells, starts[i], starts[i + 1], rough, posterior
        )
        first, last = np.uint32(low), np.uint32(high)
        basis[1], norm = 1.0, 0.0
        for degree in range(2, degrees + 2):  # the three-term recurrence
            centre, square = 0.0, 0.0
            for g in range(first, last):
                centre += posterior[g] * grid.nodes[g] * basis[degree - 1, g] ** 2
            for g in range(first, last):
                value = (grid.nodes[g] - centre) * basis[degree - 1, g] - norm * basis[
                    degree - 2, g
                ]
                basis[degree, g] = value
                square += posterior[g] * value**2
            norm = np.sqrt(square) + 1e-150
            for g in range(first, last):
                basis[degree, g] /= norm
        for degree in range(degrees):
            weighted, out = basis[2 + degree], parts[i * degrees + degree]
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


def _complete_information(group: Group, values: Floats, nodes: Floats, counts: Floats) -> Floats:
    """Minus the second derivatives of each item's expected log-likelihood and log prior."""

    def gradient(at: Floats) -> Floats:
        derivatives = group.derivatives(at, nodes)[1]
        return (
            np.einsum("ipkg,ikg->ip", derivatives, counts[group.template.cells])
            + group.prior(at)[1]
        )

    nudges = _STEP * np.eye(values.shape[1])
    columns = [
        (gradient(values - nudge) - gradient(values + nudge)) / (2 * _STEP) for nudge in nudges
    ]
    return np.stack(columns, axis=2)


def _invert_free(
    information: Floats, parameters: ItemParameters, places: list[np.ndarray], anchored: bool
) -> Floats:
    """The covariance of all values, when tied slopes are one parameter and fixed ones are none."""
    n = len(information)
    owner, sign = np.arange(n), np.full(n, float(anchored))
    for group, place in zip(parameters.groups, places, strict=True):
        owner[place[:, 0]] = n + parameters.tie[group.template.index]
        sign[place] = group.free
        sign[place[:, 0]] *= np.where(group.template.slope < 0, -1, 1)
    free = np.flatnonzero(sign)
    index = np.unique(owner[free], return_inverse=True)[1]
    signs = np.outer(sign[free], sign[free])
    pooled = np.zeros((index.max(initial=-1) + 1,) * 2)
    np.add.at(pooled, (index[:, None], index), information[np.ix_(free, free)] * signs)
    covariance = np.zeros((n, n))
    covariance[np.ix_(free, free)] = np.linalg.inv(pooled)[np.ix_(index, index)] * signs
    return covariance


def _as_thresholds(
    scale: ItemTable, spec: Specification, group: Group, values: Floats, covariance: Floats
) -> dict[str, dict[str, float]]:
    """The delta method, from intercepts and logits to the parameters of the item table."""
    items, steps = group.at(values), np.arange(1, 1 + group.n_steps)
    jacobian = np.tile(np.eye(values.shape[1]), (len(values), 1, 1))
    slope = np.where(items.slope == 0, np.nan, items.slope)[:, None]
    jacobian[:, steps, steps] = -1 / slope
    jacobian[:, steps, 0] = items.intercepts / slope**2
    names = ["a", *(["b"] if group.n_steps == 1 else [f"b{k}" for k in steps])]
    if values.shape[1] > len(names):
        jacobian[:, [-2, -1], [-2, -1]] = items.asymptotes * (1 - items.asymptotes)
        names += ["c", "d"]
    found = {}
    for row, j in enumerate(items.index.tolist()):
        own, item = jacobian[row], scale[j]
        if item.name in spec.tied and item.model in ("rasch", "pcm"):
            # The slope is 1 by definition; what was estimated in its place is the trait's SD.
            own[:, 0] = 0.0
        variances = np.append(
            np.diag(own @ covariance[row] @ own.T), np.diag(covariance[row])[steps]
        )
        labels = names + [f"d{k}" for k in steps] * spec.correlated
        found[item.name] = {
            n: v**0.5 for n, v in zip(labels, variances.tolist(), strict=False) if v > 0
        }
    return found
