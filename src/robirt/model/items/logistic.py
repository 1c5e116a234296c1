"""Right/wrong items, Rasch to 4PL: ``P(X = 1) = lower + (upper - lower) s(z + intercept)``."""

import numpy as np

from robirt.arrays import Floats
from robirt.model.items.family import LogCurves, sigmoid

_SIGN = np.array([-1.0, 1.0])[:, None]


def _parts(z: Floats, intercepts: Floats, asymptotes: Floats) -> tuple[Floats, ...]:
    knows, lacks = sigmoid(z[:, None, :] + intercepts[:, :, None])
    lower, upper = asymptotes[:, :1, None], asymptotes[:, 1:, None]
    span = upper - lower
    p = np.concatenate([1.0 - upper + span * lacks, lower + span * knows], axis=1)
    return knows, lacks, p, _SIGN * span * knows * lacks / p


def log_curves(z: Floats, intercepts: Floats, asymptotes: Floats) -> LogCurves:
    knows, lacks, p, score = _parts(z, intercepts, asymptotes)
    return LogCurves(np.log(p), score, score * (lacks - knows - score))


def gradient(z: Floats, intercepts: Floats, asymptotes: Floats) -> Floats:
    knows, lacks, p, score = _parts(z, intercepts, asymptotes)
    if not asymptotes[:, 0].any() and (asymptotes[:, 1] == 1).all():
        return score[:, None]
    return np.stack([score, _SIGN * lacks / p, _SIGN * knows / p], axis=1)


def starting_intercepts(shares: Floats) -> Floats:
    return np.log(shares[:, 1:] / shares[:, :1])
