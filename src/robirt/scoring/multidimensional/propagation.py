"""Posteriors of several traits by expectation propagation (Minka, 2001).

The likelihood along each projection is replaced by a normal *site*. A site is refined by taking it
out of the approximation, which leaves its *cavity*, and matching the mean and variance of the
cavity times the exact likelihood. Only one-dimensional integrals occur, so the cost is cubic in the
number of traits rather than exponential.
"""

import math

import numpy as np

from robirt.arrays import Floats
from robirt.engine.jit import helper, kernel
from robirt.scoring.multidimensional.projections import Projections


@helper
def invert(matrix: Floats) -> float:
    """Invert a positive definite matrix in place. Returns its log-determinant, or else NaN."""
    n, determinant = len(matrix), 1.0
    for k in range(n):
        pivot = matrix[k, k]
        if not pivot > 0:
            return np.nan
        determinant *= pivot
        matrix[k, k], inverse = 1.0, 1.0 / pivot
        for c in range(n):
            matrix[k, c] *= inverse
        for r in range(n):
            if r != k:
                factor, matrix[r, k] = matrix[r, k], 0.0
                for c in range(n):
                    matrix[r, c] -= factor * matrix[k, c]
    return math.log(determinant)


@kernel
def _combine(
    prior_precision: Floats, prior_shift: Floats, directions: Floats, precision: Floats,
    shift: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:  # fmt: skip
    """Prior times sites: mean, covariance, log-normalizer, and the projections' moments."""
    (n_rows, n_sites), n = precision.shape, len(prior_shift)
    mean, covariance, log_norm = np.zeros((n_rows, n)), np.empty((n_rows, n, n)), np.empty(n_rows)
    along, spread, pull = np.zeros((n_rows, n_sites)), np.zeros((n_rows, n_sites)), np.empty(n)
    for i in range(n_rows):
        matrix = covariance[i]
        for r in range(n):
            pull[r] = prior_shift[r]
            for c in range(n):
                matrix[r, c] = prior_precision[r, c]
            for s in range(n_sites):
                if directions[s, r] != 0:
                    pull[r] += shift[i, s] * directions[s, r]
                    for c in range(n):
                        matrix[r, c] += precision[i, s] * directions[s, r] * directions[s, c]
        log_norm[i] = -0.5 * invert(matrix)
        for r in range(n):
            for c in range(n):
                mean[i, r] += matrix[r, c] * pull[c]
            log_norm[i] += 0.5 * mean[i, r] * pull[r]
            for s in range(n_sites):
                if directions[s, r] != 0:
                    along[i, s] += directions[s, r] * mean[i, r]
                    for c in range(n):
                        spread[i, s] += directions[s, r] * matrix[r, c] * directions[s, c]
    return mean, covariance, log_norm, along, spread


def _log_normalizer(mean: Floats, variance: Floats) -> Floats:
    return 0.5 * (np.log(variance) + mean**2 / variance).sum(axis=1)


class Propagation:
    """The sites of a block of respondents, and the posterior that they give."""

    def __init__(
        self, projections: Projections, mean: Floats, covariance: Floats, n_rows: int
    ) -> None:
        self._directions = projections.directions
        self._prior_precision = np.linalg.inv(covariance)
        self._prior_shift = self._prior_precision @ mean
        self._prior_log_norm = 0.5 * (np.linalg.slogdet(covariance)[1] + mean @ self._prior_shift)
        self._precision, self._shift = np.zeros((2, n_rows, len(self._directions)))
        self._refresh()

    def _refresh(self) -> None:
        self.mean, self.covariance, self._log_norm, self._along, self._spread = _combine(
            self._prior_precision, self._prior_shift, self._directions, self._precision, self._shift
        )
        self.cavity_variance = 1 / (1 / self._spread - self._precision)
        self.cavity_mean = self.cavity_variance * (self._along / self._spread - self._shift)

    def absorb(self, mean: Floats, variance: Floats, step: float = 1.0) -> None:
        """Move the sites by ``step`` towards those that give the cavities these moments."""
        # Doubt about a behaviour can widen a posterior. A site may not, or cavities could vanish.
        precision = np.maximum(1 / variance - 1 / self.cavity_variance, 0.0)
        shift = mean * precision + (mean - self.cavity_mean) / self.cavity_variance
        self._precision += step * (precision - self._precision)
        self._shift += step * (shift - self._shift)
        self._refresh()

    @property
    def log_correction(self) -> Floats:
        """What turns the log-likelihood under independent cavities into that under the prior."""
        cavities = _log_normalizer(self.cavity_mean, self.cavity_variance)
        marginals = _log_normalizer(self._along, self._spread)
        return cavities - marginals + self._log_norm - self._prior_log_norm
