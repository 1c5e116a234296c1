"""Anderson acceleration of an EM iteration."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats

_MEMORY = 12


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
            mix = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1], rcond=1e-8)[0]
            leap = -mix @ np.diff(images, axis=0)
            leap *= min(1.0, 1.0 / max(np.abs(leap).max(), 1e-12))
            if is_valid(image + leap):
                point, extrapolated = image + leap, True
