"""Likelihood-ratio tests of whether items are invariant, and the search for those that are.

An *anchor* has the common parameters in every group. Any other item is *released*. Each test
compares the model with its neighbour, in which one anchor is released or one released item is an
anchor. The two differ in a few parameters, so the information of the one gives nearly Newton's
steps for the other, and its fit takes two or three passes over the data.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.blocks import map_blocks
from robirt.fitting.invariance.multigroup import Information, MultiGroup
from robirt.fitting.invariance.quasi_newton import Maximum, maximize


class Test(NamedTuple):
    statistic: float
    df: int
    released: Floats  # the point of the model in which the item is released


class _Neighbour(NamedTuple):
    """The inverse information is ``+- directions directions'`` more than that of the model."""

    entries: Ints  # those that are estimated in either
    directions: Floats  # (entries, df)


@dataclass(frozen=True)
class Invariance:
    """A fitted model. Entries of a point are numbered as in ``point.ravel()``.

    ``always`` are estimated in every model, and ``own[item]`` when that item is released. An item's
    statistic is divided by its ``inflation``.
    """

    likelihood: MultiGroup
    always: Ints
    own: Mapping[int, Ints]
    inflation: Floats
    released: frozenset[int]
    best: Maximum
    information: Information

    @classmethod
    def fit(
        cls, likelihood: MultiGroup, always: Ints, own: Mapping[int, Ints], inflation: Floats
    ) -> Self:
        """With every item an anchor."""
        start = likelihood.start
        at_start = Maximum(start, *likelihood.objective(start), gain=np.inf)
        information = likelihood.information(start)
        model = cls(likelihood, always, own, inflation, frozenset(), at_start, information)
        return model.releasing(())

    def releasing(self, items: Iterable[int]) -> Self:
        """Fitted again, with just these items released."""
        return self._refitted(items)._informed()

    def _refitted(self, items: Iterable[int]) -> Self:
        """It keeps the information, which changes little and takes longer than the fit."""
        model = replace(self, released=frozenset(items))
        start = self._anchored(self.released - model.released)
        best = model._maximize(start, model.entries, model.covariance.dot)
        return replace(model, best=best)

    def _informed(self) -> Self:
        return replace(self, information=self.likelihood.information(self.best.point))

    @cached_property
    def entries(self) -> Ints:
        """Those that are estimated."""
        return np.concatenate([self.always, *(self.own[item] for item in sorted(self.released))])

    @cached_property
    def covariance(self) -> Floats:
        """Of the estimated entries, without the design effect of any weights."""
        return np.linalg.inv(self.information.between(self.entries, self.entries))

    def standard_error(self, gradient: Floats) -> float:
        """Of a function of the point that has this gradient."""
        own = gradient.ravel()[self.entries]
        contrast = self.covariance @ own
        return float(own @ contrast * self.information.design_effect(self.entries, contrast)) ** 0.5

    def purified(self, alpha: float) -> Self:
        """With those items released that differ, at the false discovery rate ``alpha``.

        Groups can be compared only if most items are invariant, so most remain anchors. Biased
        items that lean one way can outweigh the rest without outnumbering them, and the search
        then releases the fair ones. So if it releases many, it starts again with those as anchors.
        """
        found = self._forward(alpha)._backward(alpha)
        if 4 * len(found.released) <= len(self.own):
            return found
        rival = found.releasing(self.own.keys() - found.released)._backward(alpha)
        if len(rival.released) > len(found.released):
            return found
        rival = rival._forward(alpha)._backward(alpha)
        return min(found, rival, key=lambda model: (len(model.released), -model.best.peak))

    def _forward(self, alpha: float) -> Self:
        """Release the worst anchor and fit again, for as long as any fails."""
        model, items, df = self, np.array(list(self.own)), self._df
        while 2 * (len(model.released) + 1) < len(items):
            is_anchor = np.isin(items, list(model.released), invert=True)
            statistics = np.full(len(items), np.inf)
            statistics[is_anchor] = [model._score_test(item).statistic for item in items[is_anchor]]
            if not (adjusted(chi_square_p(statistics, df))[is_anchor] <= alpha).any():
                break
            # Wilson and Hilferty's normal deviates keep their order where p-values underflow.
            deviates = (np.cbrt(statistics / df) - 1 + 2 / (9 * df)) * np.sqrt(df)
            worst = items[is_anchor][deviates[is_anchor].argmax()]
            model = model._refitted({*model.released, int(worst)})
        return model._informed() if model is not self else self

    def _backward(self, alpha: float) -> Self:
        """Anchor the released items that pass: they looked bad only beside other anchors."""
        p = chi_square_p(np.array([test.statistic for test in self.quick_tests()]), self._df)
        kept = self.released.intersection(compress(self.own, adjusted(p) <= alpha))
        return self if kept == self.released else self.releasing(kept)

    @property
    def _df(self) -> Ints:
        return np.array([len(entries) for entries in self.own.values()])

    def tests(self, items: Iterable[int]) -> list[Test]:
        return list(map_blocks(self._likelihood_ratio, items))

    def quick_tests(self) -> list[Test]:
        """Of all items, with score tests for the anchors."""
        exact = dict(zip(self.released, self.tests(self.released), strict=True))
        return [exact.get(item) or self._score_test(item) for item in self.own]

    def _likelihood_ratio(self, item: int) -> Test:
        entries, directions = neighbour = self._neighbour(item)
        n, is_released = len(self.entries), item in self.released
        sign = -1 if is_released else 1
        is_moved = ~np.isin(entries, self.own[item]) | (not is_released)

        def solve(gradient: Floats) -> Floats:
            step = sign * directions @ (gradient @ directions)
            step[:n] += self.covariance @ gradient[:n]
            return step * is_moved

        other = self._maximize(self._anchored({item} & self.released), entries, solve)
        ratio = 2 * sign * (other.peak - self.best.peak)
        released = self.best if is_released else other
        statistic = max(ratio, 0.0) / self._correction(item, neighbour)
        return Test(statistic, len(self.own[item]), released.point)

    def _score_test(self, anchor: int) -> Test:
        """What the likelihood ratio is about to be, from one Newton step and no fit."""
        entries, directions = neighbour = self._neighbour(anchor)
        scores = self.best.gradient.ravel()[entries] @ directions
        point = self.best.point.copy()
        point.flat[entries] += directions @ scores
        return Test(
            float(scores @ scores) / self._correction(anchor, neighbour), len(scores), point
        )

    def _correction(self, item: int, neighbour: _Neighbour) -> float:
        """With weights, Rao and Scott's first-order correction."""
        return float(self.inflation[item]) * self.information.design_effect(*neighbour)

    def _neighbour(self, item: int) -> _Neighbour:
        """By the inverse of a partitioned matrix."""
        own, covariance = self.own[item], self.covariance
        if item in self.released:
            places = np.flatnonzero(np.isin(self.entries, own))
            root = _inverse_root(covariance[np.ix_(places, places)])
            return _Neighbour(self.entries, covariance[:, places] @ root)
        shared = self.information.between(self.entries, own)
        absorbed = covariance @ shared
        root = _inverse_root(self.information.between(own, own) - shared.T @ absorbed)
        return _Neighbour(np.append(self.entries, own), np.vstack([-absorbed @ root, root]))

    def _anchored(self, items: Iterable[int]) -> Floats:
        """The estimates, without what the groups add to these items."""
        point = self.best.point.copy()
        for item in items:
            point.flat[self.own[item]] = 0.0
        return point

    def _maximize(self, start: Floats, entries: Ints, solve: Callable[[Floats], Floats]) -> Maximum:
        likelihood, best = self.likelihood, self.best
        is_known = np.array_equal(start, best.point)
        at_start = (best.value, best.gradient) if is_known else likelihood.objective(start)
        first = Maximum(start, *at_start, gain=np.inf)
        return maximize(likelihood.objective, likelihood.is_valid, first, entries, solve)


def _inverse_root(matrix: Floats) -> Floats:
    """R, such that ``R R'`` is the inverse of a positive definite matrix."""
    sizes, axes = np.linalg.eigh(matrix)
    return axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes[-1]))


def chi_square_p(statistics: Floats, df: Ints) -> Floats:
    from scipy.special import chdtrc

    return np.asarray(chdtrc(df, statistics))


def adjusted(p: Floats) -> Floats:
    """Benjamini and Hochberg's: the lowest false discovery rate at which each test rejects.

    >>> adjusted(np.array([0.01, 0.04, np.nan, 0.03])).round(3).tolist()
    [0.03, 0.04, nan, 0.04]
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    by_rank = p[order] * len(order) / np.arange(1, len(order) + 1)
    result = np.full(len(p), np.nan)
    result[order] = np.minimum.accumulate(by_rank[::-1])[::-1]
    return result
