"""Standard errors of item parameters, from the observed information (Louis, 1982).

    observed = complete - missing = -E[d2 log L] - Var[d log L]

Here ``L`` is a respondent's likelihood at a known theta, and the moments are over the posterior.
The score vector ``d log L`` is smooth in theta, so a few orthonormal polynomials under the
posterior carry its variance, and no sum over nodes of large matrices is needed.

Sampling weights w multiply each variance by its design effect: the ratio of two sandwiches
``H^-1 M H^-1``, with ``M = sum of w^2 s s'`` and with ``M = sum of w s s'``, where s is a
respondent's score vector and H the information. The second is ``H^-1`` where the model holds, so
this is the usual sandwich, and yet equal weights change nothing.
"""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.engine.blocks import map_blocks
from robirt.engine.jit import helper, kernel
from robirt.fitting.assumptions import UNIT_SLOPE_MODELS
from robirt.fitting.em import Specification
from robirt.fitting.parameters import ItemParameters, ParameterGroup
from robirt.model.items import ItemTable

ROWS = 10_000  # more respondents are represented by a sample
_MOST_PARAMETERS = 4_000  # beyond this, items are taken one at a time
_STEP = 1e-5


def standard_errors(
    scale: ItemTable, spec: Specification, sample: Responses, weights: Floats
) -> dict[str, dict[str, float]]:
    """By item: the errors of ``a``, ``b`` (or ``b1``...), ``c`` and ``d``, where estimated.

    ``weights`` says how many respondents each row of ``sample`` stands for, beside its sampling
    weight.
    """
    parameters = ItemParameters(scale, spec.fixed, spec.fixed_slopes, spec.tied, spec.restrained)
    groups, places = parameters.groups, _places(parameters.groups)
    whole = _n_values(places) <= _MOST_PARAMETERS
    weights = weights * sample.relative_weights
    nodes, (missing, *meats), counts = _score_moments(parameters, places, sample, weights, whole)
    complete = [_complete_information(group, nodes, counts) for group in groups]
    if whole:
        information = -missing
        for place, by_item in zip(places, complete, strict=True):
            information[_item_blocks(place)] += by_item
        information[-2:, -2:] += weights.sum() * np.diag([float(scale.trait_sd[0]) ** -2, 2.0])
        anchored = bool(spec.fixed & set(scale.names))
        covariance = _invert_free(information, parameters, places, anchored)
        matrices = [covariance, *(covariance @ meat @ covariance for meat in meats)]
        covariances = [np.array([m[_item_blocks(place)] for m in matrices]) for place in places]
    else:
        covariances = _invert_by_item(groups, complete, np.array([missing, *meats]))
    errors: dict[str, dict[str, float]] = {}
    for group, by_item in zip(groups, covariances, strict=True):
        errors |= _as_thresholds(scale, spec, group, by_item)
    return errors


def _places(groups: list[ParameterGroup]) -> list[Ints]:
    """Where each group's values, (items, parameters), lie in the score vector."""
    places: list[Ints] = []
    first = 0
    for group in groups:
        places.append(first + np.arange(group.free.size).reshape(group.free.shape))
        first += group.free.size
    return places


def _n_values(places: list[Ints]) -> int:
    """The score vector ends with the trait's mean and log SD, which anchor items set free."""
    return sum(place.size for place in places) + 2


def _item_blocks(place: Ints) -> tuple[Ints, Ints]:
    """The index of each item's own block of a matrix: (items, parameters, parameters)."""
    return place[:, :, None], place[:, None, :]


def _score_moments(
    parameters: ItemParameters, places: list[Ints], sample: Responses, weights: Floats, whole: bool
) -> tuple[Floats, Floats, Floats]:
    """The nodes, a stack of moments of the score vectors, and the expected counts.

    The first moment is their summed posterior covariance. With sampling weights the two M follow.
    Each is a matrix if ``whole``, and otherwise each item's own block, flattened.
    """
    scale, n = parameters.items, _n_values(places)
    lookup = sample.cell_lookup(scale)
    mean, sd = scale.trait_mean[0], float(scale.trait_sd[0])
    most_answers = int(sample.answers(lookup).counts.max())
    spacing = quadrature.node_spacing(scale, sd, most_answers)
    nodes = quadrature.make_nodes(mean - 6 * sd, mean + 6 * sd, spacing)
    log_p = parameters.log_p([group.start() for group in parameters.groups], nodes)
    grid = quadrature.tabulate_grid(log_p, nodes, quadrature.normal_log_weights(nodes, mean, sd))

    scores, columns = _cell_scores(parameters, places, nodes)
    z = (nodes - mean) / sd
    population = np.stack([z / sd, z**2 - 1])  # the scores of the mean and the log SD
    # Narrow posteriors need fewer polynomials.
    degrees = 8 if most_answers <= 12 else 5 if most_answers <= 25 else 3

    def products(parts: Floats) -> Floats:
        if whole:
            return parts.T @ parts
        own = [np.einsum("rip,riq->ipq", parts[:, p], parts[:, p]).ravel() for p in places]
        return np.concatenate(own)

    def block(rows: slice) -> tuple[Floats, Floats]:
        answers = sample.answers(lookup, rows)
        parts, counts = _score_parts(
            grid, scores, columns, population, n, degrees, *answers, weights[rows]
        )
        factors = [parts[1:].reshape(-1, n)]
        if sample.weights is not None:
            factors += [parts[0], parts[0] * np.sqrt(sample.relative_weights[rows, None])]
        return np.array([products(factor) for factor in factors]), counts

    step = max(1, min(2000, (1 << 22) // n))
    blocks = [slice(first, first + step) for first in range(0, len(sample), step)]
    missing, counts = np.zeros(()), np.zeros(())
    for more_missing, more_counts in map_blocks(block, blocks):
        missing, counts = missing + more_missing, counts + more_counts
    return nodes, missing, counts


def _cell_scores(
    parameters: ItemParameters, places: list[Ints], nodes: Floats
) -> tuple[Floats, Ints]:
    """d log P / d values, (cells, parameters, nodes); and each cell's first place and width."""
    n_cells, widest = parameters.items.n_cells, max(place.shape[1] for place in places)
    scores, columns = np.zeros((n_cells, widest, len(nodes))), np.zeros((n_cells, 2), np.int64)
    for group, place in zip(parameters.groups, places, strict=True):
        cells, width = group.template.cells, place.shape[1]
        scores[cells, :width] = group.derivatives(group.start(), nodes)[1].transpose(0, 2, 1, 3)
        columns[cells, 0], columns[cells, 1] = place[:, :1], width
    return scores, columns


@helper
def _orthonormal_polynomials(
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
        _orthonormal_polynomials(grid.nodes, posterior, first, last, basis)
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


def _complete_information(group: ParameterGroup, nodes: Floats, counts: Floats) -> Floats:
    """Minus the second derivatives of each item's expected log-likelihood and log prior."""
    values, own_counts = group.start(), counts[group.template.cells]

    def gradient(at: Floats) -> Floats:
        derivatives = group.derivatives(at, nodes)[1]
        return np.einsum("ipkg,ikg->ip", derivatives, own_counts) + group.prior(at).gradient

    central_differences = [
        (gradient(values - step) - gradient(values + step)) / (2 * _STEP)
        for step in _STEP * np.eye(values.shape[1])
    ]
    return np.stack(central_differences, axis=2)


def _invert_by_item(
    groups: list[ParameterGroup], complete: list[Floats], moments: Floats
) -> list[Floats]:
    """Each item's covariance, and any sandwiches, as if the other items were known."""
    by_group = np.split(moments, np.cumsum([by_item.size for by_item in complete])[:-1], axis=1)
    covariances = []
    for group, own_complete, own_moments in zip(groups, complete, by_group, strict=True):
        missing, *meats = own_moments.reshape(-1, *own_complete.shape)
        both_free = group.free[:, :, None] & group.free[:, None, :]
        inverse = np.linalg.pinv((own_complete - missing) * both_free)
        covariances.append(np.array([inverse, *(inverse @ meat @ inverse for meat in meats)]))
    return covariances


def _invert_free(
    information: Floats, parameters: ItemParameters, places: list[Ints], anchored: bool
) -> Floats:
    """The covariance of all values, when tied slopes are one parameter and fixed ones are none."""
    n = len(information)
    # Each value is ``sign`` times the parameter numbered ``owner``; the sign is 0 if it is fixed.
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
    covariance[np.ix_(free, free)] = _inverse(pooled)[np.ix_(index, index)] * signs
    return covariance


def _inverse(information: Floats) -> Floats:
    """The covariance, with NaN variances for the parameters that the data leave undetermined."""
    values, vectors = np.linalg.eigh((information + information.T) / 2)
    flat = np.abs(values) <= np.abs(values).max(initial=0) * len(values) * np.finfo(float).eps
    covariance = (vectors[:, ~flat] / values[~flat]) @ vectors[:, ~flat].T
    undetermined = np.flatnonzero((vectors[:, flat] ** 2).sum(axis=1) > _STEP)
    covariance[undetermined, undetermined] = np.nan
    return covariance


def _as_thresholds(
    scale: ItemTable, spec: Specification, group: ParameterGroup, covariances: Floats
) -> dict[str, dict[str, float]]:
    """The delta method, from intercepts and logits to ``b = -intercept / a`` and asymptotes.

    ``covariances`` stacks each item's inverse information and, with weights, its two sandwiches.
    """
    values = group.start()
    items, steps = group.at(values), np.arange(1, 1 + group.n_steps)
    jacobian = np.tile(np.eye(values.shape[1]), (len(values), 1, 1))
    slope = np.where(items.slope == 0, np.nan, items.slope)[:, None]
    jacobian[:, steps, steps] = -1 / slope
    jacobian[:, steps, 0] = items.intercepts / slope**2
    names = ["a", *(["b"] if group.n_steps == 1 else [f"b{k}" for k in steps])]
    if values.shape[1] > len(names):
        jacobian[:, [-2, -1], [-2, -1]] = items.asymptotes * (1 - items.asymptotes)
        names += ["c", "d"]
    if spec.correlated:  # such items are written with intercepts
        intercepts = np.tile(np.eye(values.shape[1])[steps], (len(values), 1, 1))
        jacobian = np.concatenate([jacobian, intercepts], axis=1)
        names += [f"d{k}" for k in steps]
    found = {}
    for row, j in enumerate(items.index.tolist()):
        own, item = jacobian[row], scale[j]
        if item.name in spec.tied and item.model in UNIT_SLOPE_MODELS:
            # The slope is 1 by definition; what was estimated in its place is the trait's SD.
            own[:, 0] = 0.0
        variance, *sandwiches = np.einsum("vp,mpq,vq->mv", own, covariances[:, row], own)
        if sandwiches:
            variance *= sandwiches[1] / np.maximum(sandwiches[0], 1e-300)
        variances = zip(names, variance.tolist(), strict=True)
        found[item.name] = {name: v**0.5 for name, v in variances if v > 0}
    return found
