"""Partial-credit items: ``P(X = k) / P(X = k - 1) = exp(z + intercept_k)``."""

import numpy as np

from robirt.arrays import Floats
from robirt.model.items.family import LogCurves


def log_curves(z: Floats, intercepts: Floats, asymptotes: Floats) -> LogCurves:
    k = np.arange(intercepts.shape[1] + 1.0)
    log_p = k[:, None] * z[:, None, :]
    log_p[:, 1:] += np.cumsum(intercepts, axis=1)[:, :, None]
    log_p -= log_p.max(axis=1, keepdims=True)
    p = np.exp(log_p)
    total = p.sum(axis=1, keepdims=True)
    p /= total
    score = (k[:, None] - k) @ p
    variance = (p * score**2).sum(axis=1, keepdims=True)
    return LogCurves(log_p - np.log(total), score, np.broadcast_to(-variance, p.shape))


def gradient(z: Floats, intercepts: Floats, asymptotes: Floats) -> Floats:
    p = np.exp(log_curves(z, intercepts, asymptotes).log_p)
    k = np.arange(p.shape[1])
    passed = (k >= k[1:, None]).astype(float)
    return passed[:, :, None] - (passed @ p)[:, :, None, :]


def starting_intercepts(shares: Floats) -> Floats:
    return np.diff(np.log(shares))
