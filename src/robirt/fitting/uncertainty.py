"""Standard errors of item parameters, from the observed information (Louis, 1982).

    observed = complete - missing = -E[d2 log L] - Var[d log L]

Here ``L`` is a respondent's likelihood at a known theta, and the moments are over the posterior.

Sampling weights w multiply each variance by its design effect: the ratio of two sandwiches
``H^-1 M H^-1``, with ``M = sum of w^2 s s'`` and with ``M = sum of w s s'``, where s is a
respondent's score vector and H the information. The second is ``H^-1`` where the model holds, so
this is the usual sandwich, and yet equal weights change nothing.
"""

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.data import Responses
from robirt.engine import quadrature
from robirt.fitting.assumptions import UNIT_SLOPE_MODELS
from robirt.fitting.em import Specification
from robirt.fitting.parameters import ItemParameters, ParameterGroup
from robirt.fitting.score_vector import ScoreVector, WeightedAnswers, item_blocks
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
    vector, answers = ScoreVector(parameters), sample.answers(sample.cell_lookup(scale))
    groups, places, whole = parameters.groups, vector.places, vector.size <= _MOST_PARAMETERS
    mean, sd = scale.trait_mean[0], float(scale.trait_sd[0])
    spacing = quadrature.node_spacing(scale, sd, int(answers.counts.max()))
    nodes = quadrature.make_nodes(mean - 6 * sd, mean + 6 * sd, spacing)
    weights = weights * sample.relative_weights
    design = None if sample.weights is None else sample.relative_weights
    (missing, *meats), counts = vector.moments(
        vector.at(vector.start(), nodes), WeightedAnswers(answers, weights, design), whole
    )
    complete = [_complete_information(group, nodes, counts) for group in groups]
    if whole:
        information = -missing
        for place, by_item in zip(places, complete, strict=True):
            information[item_blocks(place)] += by_item
        information[-2:, -2:] += weights.sum() * np.diag([sd**-2, 2.0])
        anchored = bool(spec.fixed & set(scale.names))
        covariance = _invert_free(information, parameters, places, anchored)
        matrices = [covariance, *(covariance @ meat @ covariance for meat in meats)]
        covariances = [np.array([m[item_blocks(place)] for m in matrices]) for place in places]
    else:
        covariances = _invert_by_item(groups, complete, np.array([missing, *meats]))
    errors: dict[str, dict[str, float]] = {}
    for group, by_item in zip(groups, covariances, strict=True):
        errors |= _as_thresholds(scale, spec, group, by_item)
    return errors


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
