"""The squared Mahalanobis distance, (x - m)' S^-1 (x - m), for item means m and covariances S."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING
from robirt.engine.blocks import Columns
from robirt.screening.careless.covariances import TOO_MANY, Covariances, has_gaps, matrices
from robirt.screening.patterns import Patterns
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_LEAST_VARIANCE = 1e-7  # in any direction, as a share of the greatest
_PANEL = 32  # columns of a triangular matrix that are multiplied at once


def _whitening(covariance: Floats) -> Floats:
    """The upper triangular W for which W W' is the inverse, once small variances are raised."""
    with suppress(np.linalg.LinAlgError):
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        if np.square(whitening).sum() * covariance.trace() * _LEAST_VARIANCE < 1:  # none is small
            return whitening
    variances, axes = np.linalg.eigh(covariance)
    # Pairwise covariances can contradict each other; the lowest eigenvalue shows how much.
    variances = np.maximum(variances, max(-variances[0], _LEAST_VARIANCE * variances[-1], 1e-12))
    return np.linalg.inv(np.linalg.cholesky((axes * variances) @ axes.T)).T


class Mahalanobis(Statistic):
    """The squared distance from the means, on the answered items. Large values are unusual."""

    criteria = (
        Criterion(
            "mahalanobis", "far from the others (squared Mahalanobis distance {mahalanobis:.0f})"
        ),
    )

    def __init__(self, context: ScreeningContext) -> None:
        self.moments = moments = context.once(Covariances.of)
        why = "no answers" if moments else TOO_MANY
        if (
            moments
            and np.sort(moments.together.diagonal())[len(moments.mean) // 2]
            <= len(moments.mean) + 1
        ):
            self.moments, why = None, "it needs more respondents than items"
        self.blank_because = {"mahalanobis": why}
        if self.moments:
            self.whitening = np.ascontiguousarray(_whitening(self.moments.covariance))
            self.centre = self.moments.mean @ self.whitening

    def _distances(self, categories: Ints) -> Floats:
        assert self.moments
        # The squared length of ``x W - centre``, expanded so that no pass has to subtract.
        x, distance = categories.astype(float), self.centre @ self.centre
        for stop in range(_PANEL, x.shape[1] + _PANEL, _PANEL):
            whitened = x[:, :stop] @ self.whitening[:stop, stop - _PANEL : stop]
            distance += np.einsum("ij,ij->i", whitened, whitened)
        distance -= x @ (2 * self.whitening @ self.centre)
        if has_gaps(categories):
            answered = categories != MISSING
            rows = np.flatnonzero(~answered.all(axis=1))
            z = (categories[rows] - self.moments.mean) * answered[rows]
            distance[rows] = self._with_gaps(z, answered[rows])
        return np.maximum(distance, 0.0)

    @cached_property
    def precision(self) -> Floats:
        return self.whitening @ self.whitening.T

    @cached_property
    def covariance(self) -> Floats:
        return np.linalg.inv(self.precision)

    def _with_gaps(self, z: Floats, answered: Bools) -> Floats:
        """It solves for the answered items or the missing ones, whichever are fewer."""
        pulled = z @ self.precision
        distance, counts = np.einsum("ij,ij->i", z, pulled), answered.sum(axis=1)
        for count in np.unique(counts[(counts > 0) & (counts < z.shape[1])]).tolist():
            few = 2 * count < z.shape[1]
            matrix, vectors, part = (
                (self.covariance, z, answered) if few else (self.precision, pulled, ~answered)
            )
            alike = np.flatnonzero(counts == count)
            size = count if few else z.shape[1] - count
            for rows in np.array_split(alike, 1 + len(alike) * size**2 // (1 << 21)):
                at = np.nonzero(part[rows])[1].reshape(len(rows), size)
                vector = vectors[rows[:, None], at]
                solved = np.linalg.solve(matrix[at[:, :, None], at[:, None, :]], vector[..., None])
                form = np.einsum("ij,ij->i", vector, solved[..., 0])
                distance[rows] = form if few else distance[rows] - form
        return np.where(counts > 0, distance, np.nan)

    def __call__(self, patterns: Patterns) -> Columns:
        distance = np.full(len(patterns), np.nan)
        if self.moments:
            distance = np.concatenate(
                [self._distances(part) for part in matrices(patterns.responses)]
            )
        responses = patterns.responses
        counts: Ints | int = len(responses.names)
        if not responses.is_fixed_form or has_gaps(responses.ticked):
            counts = np.maximum(patterns.answers.counts, 1)
        return {
            "mahalanobis": distance,
            "_mahalanobis": (np.cbrt(distance / counts) - 1) * counts**0.5,
        }
