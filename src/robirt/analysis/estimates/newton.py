"""Newton's method with step halving, for the few parameters of a population."""

from collections.abc import Callable
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.errors import InputError
from robirt.progress import track

_MOST_STEPS, _LONGEST_STEP = 200, 1.0
_TRIFLE = 1e-4  # in log-likelihood: a step that gains less is under 2% of a standard error


class Proposal(NamedTuple):
    objective: float  # at a point; minus infinity where it is not valid
    step: Floats


def maximize(
    propose: Callable[[Floats], Proposal], start: Floats, tolerance: float, description: str
) -> Floats:
    """The point where steps fall below ``tolerance``, or gain nothing."""
    point, current = start, propose(start)
    for _ in islice(track(count(), description), _MOST_STEPS):
        size = np.abs(current.step).max(initial=0.0)
        if size < tolerance:
            return point + current.step
        step = current.step * min(1.0, _LONGEST_STEP / size)
        while not (trial := propose(point + step)).objective > current.objective - _TRIFLE:
            step = step / 2
            if np.abs(step).max() < tolerance:
                propose(point)
                return point
        if trial.objective < current.objective + _TRIFLE:
            return point + step
        point, current = point + step, trial
    raise InputError(
        f"{description} did not converge. The data may be too few for the model: try fewer groups "
        "or covariates, or give --items."
    )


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
