"""Newton's method with step halving, for the few parameters of a population."""

from collections.abc import Callable
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.progress import track

_MOST_STEPS, _LONGEST_STEP = 100, 1.0


class Proposal(NamedTuple):
    objective: float  # at a point; minus infinity where it is not valid
    step: Floats


def maximize(
    propose: Callable[[Floats], Proposal], start: Floats, tolerance: float, description: str
) -> Floats:
    """The point where steps fall below ``tolerance``, or NaN if they never do."""
    point, current = start, propose(start)
    for _ in islice(track(count(), description), _MOST_STEPS):
        size = np.abs(current.step).max(initial=0.0)
        if size < tolerance:
            return point + current.step
        step = current.step * min(1.0, _LONGEST_STEP / size)
        # Sums over nodes are not quite integrals, so a trifle may be lost near the top.
        while not (trial := propose(point + step)).objective > current.objective - 1e-3:
            step = step / 2
            if np.abs(step).max() < tolerance:
                propose(point)
                return point
        point, current = point + step, trial
    return np.full(len(start), np.nan)


def inverse(information: Floats) -> Floats:
    """Far from a maximum some curvature has the wrong sign. Turned round, it still leads uphill."""
    unit = np.sqrt(np.abs(np.diag(information))) + 1e-150
    scaled = information / np.outer(unit, unit)
    try:
        np.linalg.cholesky(scaled)
        inverted = np.linalg.inv(scaled)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(scaled)
        inverted = (vectors / np.maximum(np.abs(values), 1e-8)) @ vectors.T
    return inverted / np.outer(unit, unit)
