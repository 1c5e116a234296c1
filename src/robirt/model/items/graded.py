"""Samejima's graded items: ``P(X >= k) = s(z + intercept_k)``, with falling intercepts."""

import numpy as np

from robirt.arrays import Floats
from robirt.model.items.family import LogCurves, sigmoid


def log_curves(z: Floats, intercepts: Floats, asymptotes: Floats) -> LogCurves:
    # P_k = s(z + d_k) (1 - s(z + d_k+1)) (1 - exp(d_k+1 - d_k)): a product, so nothing cancels.
    above, below = sigmoid(z[:, None, :] + intercepts[:, :, None])
    shape = (len(z), intercepts.shape[1] + 1, z.shape[1])
    log_p, score, curvature = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    log_p[:, 1:] = np.log(above)
    log_p[:, :-1] += np.log(below)
    log_p[:, 1:-1] += np.log(-np.expm1(np.diff(intercepts)))[:, :, None]
    score[:, 1:] = below
    score[:, :-1] -= above
    spread = above * below
    curvature[:, 1:] -= spread
    curvature[:, :-1] -= spread
    return LogCurves(log_p, score, curvature)


def gradient(z: Floats, intercepts: Floats, asymptotes: Floats) -> Floats:
    above, below = sigmoid(z[:, None, :] + intercepts[:, :, None])
    steps = np.arange(intercepts.shape[1])
    width = 1.0 / np.expm1(-np.diff(intercepts))[:, :, None]
    below[:, :-1] += width
    above[:, 1:] += width
    result = np.zeros((len(z), len(steps), len(steps) + 1, z.shape[1]))
    result[:, steps, steps + 1] = below
    result[:, steps, steps] = -above
    return result


def starting_intercepts(shares: Floats) -> Floats:
    below = np.cumsum(shares, axis=1)[:, :-1]
    return np.log((1.0 - below) / below)
