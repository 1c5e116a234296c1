"""Honest respondents simulated without an item model, for the indices that need none.

A replicate takes the items, gaps and order of a real respondent. Its answers are correlated normal
values, cut at thresholds: a Gaussian copula. The thresholds give each option its share in the
sample, and the correlations give each pair of items its covariance there. Neither scales nor
reversals need to be known.
"""

from dataclasses import replace

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.screening.careless.covariances import Covariances
from robirt.screening.nulls.empirical import normal_point
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import ScreeningContext

_TERMS = 12  # of the series for a covariance
_HALVINGS = 10  # of the range in which a correlation is sought
_FAR = 9.0  # stands for an infinite threshold


class CopulaBootstrap:
    """Draws replicates, as `ParametricBootstrap` does with a model."""

    def __init__(self, context: ScreeningContext, originals: Responses) -> None:
        self.model = context.model
        self.originals = originals
        slots = context.model.slots(originals)
        shape = len(originals.names), slots.tick.max() + 1
        counts, category = np.zeros(shape), np.full(shape, np.iinfo(np.int8).max)
        counts[slots.column, slots.tick] = slots.counts(context.norm_group)
        category[slots.column, slots.tick] = context.items.category_of_cell[slots.cell]
        self.options = np.argsort(category, axis=1, kind="stable")  # from low to high
        counts, category = (np.take_along_axis(a, self.options, 1) for a in (counts, category))
        above = 1 - counts.cumsum(axis=1) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        above *= counts.any(axis=1, keepdims=True)
        self.thresholds = normal_point(above[:, :-1]).clip(-_FAR, _FAR)
        moments = context.once(Covariances.of)
        assert moments is not None
        steps = np.diff(category, axis=1) == 1  # the wrong options of an item score alike
        self.loadings = _root(_correlations(moments.covariance, self.thresholds, steps))

    def draw(self, n: int, rng: np.random.Generator) -> Patterns:
        rows = rng.integers(len(self.originals), size=n)
        replicates = replace(self.originals.take(rows), ids=None)
        respondent, column = replicates.as_grid()
        normal = rng.standard_normal((n, self.loadings.shape[1])) @ self.loadings.T
        values = normal if replicates.is_fixed_form else normal[respondent[:, None], column]
        passed = np.zeros(values.shape, np.int8)
        for threshold in self.thresholds.T:
            passed += values > threshold[column]
        drawn = self.options[column, passed].astype(np.int8).reshape(replicates.ticked.shape)
        ticked = np.where(replicates.ticked >= 0, drawn, replicates.ticked)
        return Patterns(replace(replicates, ticked=ticked), self.model)


def _correlations(covariance: Floats, thresholds: Floats, steps: Floats) -> Floats:
    """Those of the normal values, by the tetrachoric series (Pearson, 1900).

    With the normal density f and the Hermite polynomials He, a covariance is the sum over k of
    ``r^k a_ik a_jk / k!``, where ``a_ik`` sums ``f(t) He_(k-1)(t)`` over item i's thresholds.
    """
    density = steps * np.exp(-0.5 * thresholds**2) / np.sqrt(2 * np.pi)
    hermite = np.polynomial.hermite_e.hermevander(thresholds, _TERMS - 1)
    terms = np.einsum("it,itk->ki", density, hermite)
    terms /= np.sqrt(np.arange(1.0, _TERMS + 1).cumprod())[:, None]
    r = np.zeros_like(covariance)
    for halving in range(1, _HALVINGS + 1):
        implied = np.zeros_like(r)
        for a in terms[::-1]:
            implied = (implied + np.outer(a, a)) * r
        r += np.sign(covariance - implied) / 2**halving
    np.fill_diagonal(r, 1.0)
    return r


def _root(correlations: Floats) -> Floats:
    """Loadings that give them, as nearly as can be: pairwise values can contradict each other."""
    variances, axes = np.linalg.eigh(correlations)
    root = (axes * np.sqrt(np.maximum(variances, 0.0))) @ axes.T
    return root / np.linalg.norm(root, axis=1, keepdims=True)
