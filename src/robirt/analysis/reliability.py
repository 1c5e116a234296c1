"""Classical test theory from the items' covariances: item-rest correlations, alpha and omega.

Each covariance comes from the respondents who have both answers. With blanks, the figures so
describe the sum of all the items, and not a sum that is low because answers are missing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from robirt.arrays import Floats, Ints

_MOST_CYCLES, _TOLERANCE = 500, 1e-8


@dataclass(frozen=True)
class ItemMoments:
    """Of some items' points. What too few respondents answered is NaN."""

    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, blocks: Iterable[tuple[Ints, Floats | None]], n_items: int) -> Self:
        """From blocks of points, (rows, items) with -1 for a blank, and their rows' weights.

        Weights average at most 1, and a covariance divides by their sum less 1.
        """
        pairs, sums, products = np.zeros((3, n_items, n_items))
        for points, weights in blocks:
            # Single precision is exact for a block's sums of whole numbers, and twice as fast.
            exact = weights is None and len(points) * int(points.max(initial=0)) ** 2 < 1 << 24
            kind: type[np.floating] = np.float32 if exact else np.float64
            root = np.ones(len(points), kind) if weights is None else np.sqrt(weights)
            complete = points.min(initial=0) >= 0
            x = (points if complete else np.maximum(points, 0)).astype(kind)
            if weights is not None:
                x *= root[:, None]
            products += x.T @ x
            if complete:
                pairs += root @ root
                sums += (root @ x)[:, None]
            else:
                answered = (points >= 0) * root[:, None]
                pairs += answered.T @ answered
                sums += x.T @ answered
        with np.errstate(divide="ignore", invalid="ignore"):
            covariance = np.where(
                pairs > 1.5, (products - sums * sums.T / pairs) / (pairs - 1), np.nan
            )
            return cls(np.diag(sums) / np.diag(pairs), covariance)

    def take(self, items: Ints) -> Self:
        return replace(
            self, mean=self.mean[items], covariance=self.covariance[np.ix_(items, items)]
        )

    @cached_property
    def variance(self) -> Floats:
        """With what is only rounding error as 0."""
        variance = np.diag(self.covariance)
        return np.where(variance < 1e-10, 0.0, variance)

    @cached_property
    def loadings(self) -> Floats:
        """On one factor, in points, by least squares on the correlations that are known."""
        sd = np.sqrt(np.nan_to_num(self.variance))
        known = ~np.isnan(self.covariance) & (np.outer(sd, sd) > 0) & ~np.eye(len(sd), dtype=bool)
        r = np.where(known, self.covariance, 0.0) / np.maximum(np.outer(sd, sd), 1e-300)
        weights = known.astype(float)
        # The column that correlates most sets the signs, even if half the items are reversed.
        loadings = r[np.abs(r).sum(axis=0).argmax()] + 0.01 * (sd > 0)
        for _ in range(_MOST_CYCLES):
            fitted = np.clip(r @ loadings / np.maximum(weights @ loadings**2, 1e-12), -1, 1)
            if np.abs(step := (fitted - loadings) / 2).max() < _TOLERANCE:
                break
            loadings = loadings + step
        return loadings * sd

    @cached_property
    def _completed(self) -> Floats:
        """Items that were never given together covary as the factor has it."""
        if not (gaps := np.isnan(self.covariance)).any():
            return self.covariance
        return np.where(gaps, np.outer(self.loadings, self.loadings), self.covariance)

    @property
    def _n_items(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.variance)))

    @property
    def sum_variance(self) -> float:
        return float(self._completed.sum())

    @property
    def alpha(self) -> float:
        """Cronbach's: ``k / (k - 1) (1 - sum of item variances / variance of the sum)``."""
        return float(
            _alpha(self._n_items, np.array(np.nansum(self.variance)), np.array(self.sum_variance))
        )

    @property
    def omega(self) -> float:
        """McDonald's, for one factor: ``(sum l)^2 / ((sum l)^2 + sum of unique variances)``."""
        if np.count_nonzero(self.variance > 0) < 3 or not self.loadings.any():
            return np.nan
        common = self.loadings.sum() ** 2
        return float(common / (common + np.nansum(self.variance - self.loadings**2)))

    def rest(self, counted: Floats) -> tuple[Floats, Floats]:
        """Each item's correlation with the sum of the other ``counted`` items, and their alpha."""
        with_sum, own = self._completed @ counted, counted * self.variance
        rest_variance = counted @ with_sum - 2 * counted * with_sum + own
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = np.sqrt(self.variance * np.where(rest_variance > 1e-10, rest_variance, np.nan))
            correlation = np.where(spread > 0, (with_sum - own) / spread, np.nan)
        n_others = counted @ ~np.isnan(self.variance) - counted
        return correlation, _alpha(n_others, np.nansum(own) - own, rest_variance)


def _alpha(n_items: Floats | int, item_variances: Floats, sum_variance: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        alpha = np.divide(n_items, n_items - 1) * (1 - item_variances / sum_variance)
    return np.where((n_items > 1) & (sum_variance > 1e-10), alpha, np.nan)
