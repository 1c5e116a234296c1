"""What an item family provides. Each family is a module with these three functions."""

from typing import NamedTuple, Protocol

import numpy as np

from robirt.arrays import Floats


class LogCurves(NamedTuple):
    """Log-probabilities and their derivatives in the predictor: (items, categories, points)."""

    log_p: Floats
    score: Floats
    curvature: Floats


class Family(Protocol):
    """A model of category probabilities as functions of the linear predictor ``z = a . theta``.

    Shapes: ``z`` (items, points), ``intercepts`` (items, steps), ``asymptotes`` (items, 2).
    """

    def log_curves(self, z: Floats, intercepts: Floats, asymptotes: Floats) -> LogCurves: ...

    def gradient(self, z: Floats, intercepts: Floats, asymptotes: Floats) -> Floats:
        """d log P / d (intercepts, asymptotes): (items, parameters, categories, points)."""

    def starting_intercepts(self, shares: Floats) -> Floats:
        """Intercepts that give these category shares, (items, categories), at ``z = 0``."""


def sigmoid(x: Floats) -> tuple[Floats, Floats]:
    """The logistic function and its complement, both accurate far into the tails."""
    odds = np.exp(np.clip(x, -300.0, 300.0))
    complement = 1.0 / (1.0 + odds)
    return odds * complement, complement
