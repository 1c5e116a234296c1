"""Maximization by BFGS (Nocedal, 1980), from a matrix that is already near the true curvature."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints

_LEAST_GAIN = 1e-3  # in log-likelihood
_MOST_STEPS, _HALVINGS = 200, 20
_LONGEST_STEP = 1.5  # in any one parameter


class Maximum(NamedTuple):
    point: Floats
    value: float
    gradient: Floats
    gain: float  # what one more step is expected to add

    @property
    def peak(self) -> float:
        return self.value + min(self.gain, _LEAST_GAIN)


def maximize(
    objective: Callable[[Floats], tuple[float, Floats]],
    is_valid: Callable[[Floats], bool],
    start: Maximum,
    entries: Ints,
    solve: Callable[[Floats], Floats],
) -> Maximum:
    """Move some ``entries`` of the flattened point. ``solve`` turns their gradient into a step."""
    at, history = start, list[tuple[Floats, Floats]]()
    for _ in range(_MOST_STEPS):
        gradient = at.gradient.ravel()[entries]
        step = _direction(gradient, history, solve)
        at = at._replace(gain=float(gradient @ step) / 2)
        if at.gain < _LEAST_GAIN:
            break
        step /= max(np.abs(step).max() / _LONGEST_STEP, 1.0)
        for _ in range(_HALVINGS):
            point = at.point.copy()
            point.flat[entries] += step
            if is_valid(point) and (found := objective(point))[0] > at.value:
                break
            step /= 2
        else:
            break
        at = Maximum(point, *found, gain=np.inf)
        if step @ (fall := gradient - at.gradient.ravel()[entries]) > 0:
            history.append((step, fall))
    return at


def _direction(
    gradient: Floats, history: list[tuple[Floats, Floats]], solve: Callable[[Floats], Floats]
) -> Floats:
    """The two-loop recursion. ``history`` has each step, and how far the gradient fell along it."""
    shares = []
    for step, fall in reversed(history):
        shares.append(step @ gradient / (step @ fall))
        gradient = gradient - shares[-1] * fall
    direction = solve(gradient)
    for (step, fall), share in zip(history, reversed(shares), strict=True):
        direction = direction + (share - fall @ direction / (step @ fall)) * step
    return direction
