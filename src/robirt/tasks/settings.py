"""Checking and applying the options that several tasks share."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from robirt.data.codes import as_list
from robirt.engine import ahead
from robirt.engine.blocks import using_workers
from robirt.errors import InputError, is_number
from robirt.keywords import pick
from robirt.limits import MAX_THETA
from robirt.options import (
    CarryOptions,
    WorkerOptions,
)
from robirt.scoring.estimate import Bounds


def workers(options: Mapping[str, Any], *stages: str) -> AbstractContextManager[None]:
    """The context in which work runs on the threads or cluster that ``options`` ask for.

    On a first run, the kernels of its ``stages`` are compiled ahead.
    """
    chosen = pick(WorkerOptions, options)
    ahead.expect(stages, chosen.threads)
    return using_workers(chosen.threads, chosen.scheduler)


def carried(options: Mapping[str, Any]) -> tuple[str, ...]:
    """The names of the input's columns that ``options`` ask to keep."""
    return tuple(map(str, as_list(pick(CarryOptions, options).carry)))


def checked_bounds(bounds: Sequence[float]) -> Bounds:
    is_pair = np.shape(bounds) == (2,) and all(map(is_number, bounds))
    if not (is_pair and -MAX_THETA <= bounds[0] < bounds[1] <= MAX_THETA):
        raise InputError(
            f"--bounds takes a low and a higher value within ±{MAX_THETA:g}, not {bounds}."
        )
    return float(bounds[0]), float(bounds[1])


def checked_alpha(alpha: float) -> float:
    if not (is_number(alpha) and 0 < alpha < 1):
        raise InputError(f"--alpha lies between 0 and 1, such as 0.05, not {alpha!r}.")
    return alpha


def checked_cut(cut: float | None, bounds: Bounds) -> float | None:
    if cut is None:
        return None
    if not (is_number(cut) and bounds[0] < cut < bounds[1]):
        raise InputError(
            f"--cut is one score in theta, between {bounds[0]:g} and {bounds[1]:g}, not {cut!r}. "
            "A T-score of 60 is 1, and robirt table gives the theta of a sum score."
        )
    return float(cut)


def checked_level(level: float) -> float:
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"--level lies between 0 and 1, such as 0.95, not {level!r}.")
    return level
