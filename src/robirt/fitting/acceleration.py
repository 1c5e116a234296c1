"""Anderson acceleration of an EM iteration (Anderson, 1965; Walker and Ni, 2011).

EM maps a point ``x`` to its image ``g(x)``, and converges where the move ``f = g(x) - x`` is 0.
With the differences ``dF`` and ``dG`` between the last few moves and images, the next point is
``g(x) - dG c``, where ``c`` minimizes ``|f - dF c|``.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats

_MEMORY = 12
_LONGEST_LEAP = 1.0  # in any one parameter


class Iterate(NamedTuple):
    point: Floats
    objective: float  # at ``point``
    change: float  # the largest move of one more plain step


def accelerate(
    step: Callable[[Floats], tuple[Floats, float]],
    start: Floats,
    is_valid: Callable[[Floats], bool],
    slack: float,
) -> Iterator[Iterate]:
    """Endless iterates of ``step``, which returns the next point and the objective at this one.

    Each is extrapolated from the last few. One that lowers the objective by more than ``slack`` is
    dropped for the plain step. The latest call of ``step`` was always at the iterate yielded.
    """
    images: list[Floats] = []
    moves: list[Floats] = []
    point, best, extrapolated = start, -np.inf, False
    while True:
        image, objective = step(point)
        if extrapolated and not objective >= best - slack:
            point, extrapolated = images[-1], False
            del images[:-1], moves[:-1]
            continue
        best = objective
        images.append(image)
        moves.append(image - point)
        del images[:-_MEMORY], moves[:-_MEMORY]
        yield Iterate(point, objective, float(np.abs(moves[-1]).max(initial=0.0)))
        point, extrapolated = image, False
        if len(moves) > 1:
            leap = _extrapolation(images, moves)
            if is_valid(image + leap):
                point, extrapolated = image + leap, True


def _extrapolation(images: list[Floats], moves: list[Floats]) -> Floats:
    """``-dG c``, shortened to the longest leap."""
    coefficients = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1], rcond=1e-8)[0]
    leap: Floats = -coefficients @ np.diff(images, axis=0)
    return leap * min(1.0, _LONGEST_LEAP / max(float(np.abs(leap).max()), 1e-12))
