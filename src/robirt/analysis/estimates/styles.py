"""Honest styles that differ between groups, or with the covariates.

The items absorb the sample's average style. But a group that likes the end categories more, or
answers less consistently, would seem to differ in the trait too. So each rating's chance may become

    P(k | theta)^(1 + t) exp(e |u_k|)

with t and e linear in the groups and covariates, and shared by all scales. The regression takes one
Newton step in them from zero. Only reversed items tell a style from a trait, so without any, the
answers are believed.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from robirt.analysis.estimates.measurement import CellScores, Nuisance, across_groups
from robirt.analysis.estimates.newton import inverse
from robirt.analysis.estimates.regression import Block, Population, Posterior
from robirt.analysis.estimates.solver import Regression
from robirt.arrays import Bools, Floats
from robirt.engine.blocks import share_out
from robirt.scoring.mixture.ticks import Formats

# Prior to the data, a difference in style is as likely absent as not. If present, it is about half
# of that between two honest people, whose e has an SD near 1, and whose t one near 0.3.
_DIFFERENCE_SDS = np.array([0.5, 0.15])
_PAIRS = np.array([[2, 3], [3, 4]])  # the slots of the covariances, after those of the two scores


class Styles(NamedTuple):
    """The derivatives in e and t. Both have an intercept, and slopes on the centred `features`."""

    scales: list[CellScores]
    shares: Floats  # of the groups

    def features(self, block: Block) -> Floats:
        groups = (np.arange(len(self.shares)) == block.group) - self.shares
        groups[0] = 1.0
        return np.hstack([np.tile(groups, (len(block.z), 1)), block.z])

    def means(self, posterior: Posterior) -> Floats:
        """Each respondent's gradient."""
        scores = sum(scale.means(posterior)[:, :2] for scale in self.scales)
        return _crossed(np.asarray(scores), self.features(posterior.block))


def allow_for_styles(regression: Regression, shares: Floats) -> None:
    population, blocks, layout = regression.population, regression.blocks, regression.layout
    formats = Formats(population.items, blocks[0].responses)
    if not formats.has_reversals or layout.n_groups + layout.n_terms == 1:
        return
    rating = formats.rating & (population.items.n_categories > 2)
    styles = Styles([_cell_scores(population, t, rating) for t in range(layout.n_scales)], shares)
    width = layout.n_groups + layout.n_terms
    gradient, information = np.zeros(2 * width), np.eye(2 * width)
    across = np.zeros((2 * width, layout.size))
    sums = share_out(partial(_sums, population, styles), blocks)
    for block, (first, second, shared) in zip(blocks, sums, strict=True):
        gradient += first
        information += second
        for t, covariance in enumerate(shared):
            across += across_groups(layout, t, [(block.group, covariance)], 2 * width)
    across[::width] = 0.0  # the average style is the items' affair
    alone = inverse(information - across @ inverse(regression.information) @ across.T)
    precision = _prior_precision(alone @ gradient, np.diag(alone), _DIFFERENCE_SDS.repeat(width))
    precision[::width] = 0.0
    nuisance = Nuisance(inverse(information + np.diag(precision)), across)
    regression.allow_for(styles.means, nuisance, gradient)


def _prior_precision(estimates: Floats, variances: Floats, slab_sds: Floats) -> Floats:
    """That which shrinks each estimate to its posterior mean, under a spike and a normal slab.

    So equal styles cost next to no precision, and a clear difference is allowed for in full.
    """
    kept = slab_sds**2 / (slab_sds**2 + variances)
    p_present = expit((np.log1p(-kept) + kept * estimates**2 / variances) / 2)
    return (1 / (p_present * kept) - 1) / variances


def _cell_scores(population: Population, t: int, rating: Bools) -> CellScores:
    """The scores of e and of t, and then each item's covariances of them."""
    items = population.items
    scale = items.scales[items.traits[t]]
    p = population.plain.grid.p[items.trait_of_item[items.item_of_cell] == t]
    item, counted = scale.item_of_cell, rating[items.trait_of_item == t][scale.item_of_cell]

    def expected(curves: Floats) -> Floats:
        return np.add.reduceat(p * curves, scale.first_cell)[item]

    ends = np.abs(2 * scale.category_of_cell / (scale.n_categories[item] - 1) - 1)[:, None]
    e, c = (curves - expected(curves) for curves in (ends, np.log(p)))
    values = np.stack([e, c, expected(e * e), expected(e * c), expected(c * c)], axis=1)
    places = np.tile(np.arange(5), (len(p), 1))
    return CellScores(t, scale, values * counted[:, None, None], places, 5)


def _crossed(by_style: Floats, features: Floats) -> Floats:
    return (by_style[:, :, None] * features[:, None, :]).reshape(len(features), -1)


def _sums(
    population: Population, styles: Styles, block: Block
) -> tuple[Floats, Floats, list[Floats]]:
    """The gradient, the information, and each scale's part of `CellScores.covariances`."""
    posterior, features = Posterior(population, block), styles.features(block)
    weights, x = block.weights * posterior.p_standing, block.x
    scores, information, shared = np.zeros((len(x), 2)), np.zeros((len(x), 2, 2)), []
    for scale in styles.scales:
        parts, of_trait = scale.project(posterior, 2)
        scores += parts[0, :, :2]
        information += parts[0][:, _PAIRS]
        information -= np.einsum("dip,diq->ipq", parts[1:, :, :2], parts[1:, :, :2])
        covariances = np.einsum("dip,diq->qip", parts[1:, :, :2], of_trait[1:]) * weights[:, None]
        with_mean, with_sd = (_crossed(own, features) for own in covariances)
        shared.append(np.column_stack([with_mean.T @ x, with_sd.sum(axis=0)]))
    rows = [_crossed(information[:, k] * weights[:, None], features).T @ features for k in (0, 1)]
    return weights @ _crossed(scores, features), np.hstack(rows), shared
