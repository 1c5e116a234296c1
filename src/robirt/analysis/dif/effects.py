"""How much the differences between groups matter: to each item's score, and to the total.

Scores count from 0 in the direction of the trait. Each difference is that of a group's expected
score from the reference's at the same trait, and is averaged over the group's own population.
"""

from typing import Any, NamedTuple

import numpy as np

from robirt.analysis.dif.comparison import ScaleFit
from robirt.arrays import Bools, Floats
from robirt.fitting.invariance.anchors import Invariance
from robirt.fitting.invariance.multigroup import MultiGroup
from robirt.limits import FEWEST_RESPONDENTS

_POINTS = 161


class Curves(NamedTuple):
    """Expected scores along the trait, which counts in the reference's SDs from its mean."""

    theta: Floats
    scores: Floats  # (groups, points); NaN for a group that was not compared


class ItemEffect(NamedTuple):
    """By group; NaN for the reference, and for those that were not compared."""

    points: Floats  # the mean difference
    effect: Floats  # the root mean square difference, in SDs of the item, with the sign of the mean
    curves: Curves


def item_effect(fit: ScaleFit, item: int, released: Floats, item_sd: float) -> ItemEffect:
    """``released`` is the point at which the item has its own parameters in each group."""
    likelihood = fit.chosen.likelihood
    theta = np.linspace(likelihood.nodes[0], likelihood.nodes[-1], _POINTS)
    scores = likelihood.expected_scores(released, item, theta)
    is_compared = fit.n_answers[:, item] >= FEWEST_RESPONDENTS
    scores[~is_compared] = np.nan
    difference = scores - scores[is_compared.argmax()]
    difference[is_compared.argmax()] = np.nan
    mean, sd = _populations(released)
    log_density = -0.5 * ((theta - mean[:, None]) / sd[:, None]) ** 2
    density = np.exp(log_density - np.logaddexp.reduce(log_density, axis=1, keepdims=True))
    points, square = ((density * difference**power).sum(axis=1) for power in (1, 2))
    curves = Curves((theta - mean[0]) / sd[0], scores)
    return ItemEffect(points, np.copysign(np.sqrt(square), points) / item_sd, curves)


def item_sds(fit: ScaleFit) -> Floats:
    """The SD of each item's score within the groups, pooled."""
    likelihood, point = fit.chosen.likelihood, fit.chosen.best.point
    scale, groups = likelihood.scale, range(likelihood.n_groups)
    shares = np.array([likelihood.joint(point, group).sum(axis=1) for group in groups])
    mean, square = (
        np.add.reduceat(shares * scale.level_of_cell**power, scale.first_cell, axis=1)
        for power in (1, 2)
    )
    return np.sqrt(np.average(square - mean**2, axis=0, weights=fit.n_answers))


def group_figures(fit: ScaleFit) -> list[dict[str, Any]]:
    """Each group's trait, with and without allowance for DIF, and what DIF adds to its total.

    A group that no anchors link to the reference has none of these.
    """
    mean, sd = _populations(fit.chosen.best.point)
    naive_mean, naive_sd = _populations(fit.invariant.best.point)
    figures = [
        {
            "mean": (mean[group] - mean[0]) / sd[0],
            "sd": sd[group] / sd[0],
            "mean_ignoring_dif": (naive_mean[group] - naive_mean[0]) / naive_sd[0],
            **_effect_on_total(fit.chosen, group),
        }
        for group in range(len(mean))
    ]
    return [
        own if linked else dict.fromkeys(own)
        for own, linked in zip(figures, _is_linked(fit), strict=True)
    ]


def _is_linked(fit: ScaleFit) -> Bools:
    """By group: whether a chain of shared anchors leads to the reference."""
    anchors = np.delete(fit.n_answers, list(fit.chosen.released), axis=1) > 0
    linked = np.arange(len(anchors)) == 0
    for _ in anchors:
        linked |= anchors @ (linked @ anchors)
    return linked


def _effect_on_total(model: Invariance, group: int) -> dict[str, float]:
    """With its standard error, by the delta method."""
    likelihood, point = model.likelihood, model.best.point
    as_reference = point.copy()
    as_reference[1 + group, :-2] = 0.0
    (own, own_gradient), (common, common_gradient) = (
        _mean_total(likelihood, at, group) for at in (point, as_reference)
    )
    gradient = np.zeros(point.shape)
    gradient[[0, 1 + group]] = own_gradient - common_gradient
    gradient[1 + group, :-2] = own_gradient[:-2]
    return {"total_points": own - common, "total_se": model.standard_error(gradient)}


def _mean_total(likelihood: MultiGroup, point: Floats, group: int) -> tuple[float, Floats]:
    """A group's mean total score, and its gradient in the group's values."""
    scored = likelihood.joint(point, group) * likelihood.scale.level_of_cell[:, None]
    tables = likelihood.vector.at(point[0] + point[1 + group], likelihood.nodes)
    return float(scored.sum()), likelihood.vector.summed(tables, scored, scored.sum(axis=0))


def _populations(point: Floats) -> tuple[Floats, Floats]:
    """Each group's mean and SD."""
    mean, log_sd = (point[0, -2:] + point[1:, -2:]).T
    return mean, np.exp(log_sd)
