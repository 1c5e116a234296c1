"""Response times by themselves: their model, speed, fit, rapid answers and effort."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from robirt.arrays import Floats
from robirt.data.matrix import sampled_rows
from robirt.data.times import Times
from robirt.engine.blocks import Columns, gather_blocks, row_blocks
from robirt.errors import InputError, listing, warn
from robirt.fitting.times import FEWEST_TIMES, fit_time_model
from robirt.io.items.times import read_time_model
from robirt.io.responses.times.alone import read_times
from robirt.keywords import accepts, pick
from robirt.methods import ML, Method, Weighted, resolve_method
from robirt.model.times import TimeModel
from robirt.options import (
    DataOptions,
    ThreadOptions,
    TimeFileOptions,
)
from robirt.scoring.rapid import normative_thresholds
from robirt.scoring.speed import plain_speed, weighted_speed
from robirt.screening.exams.pace import SpeedTest, TimeFitTest
from robirt.screening.exams.results import ResponseTimes, frame
from robirt.tasks.settings import workers

_NORM_ROWS = 20_000


@accepts(TimeFileOptions)
def calibrate_times(times: Any, *, robust: bool = True, **options: Any) -> TimeModel:
    """Estimate the lognormal model of response times.

    Parameters
    ----------
    times
        Seconds: a path, a frame or an array with a column per item, or long data with the columns
        id, item and rt. A zero, like a blank, means that no time was recorded.
    robust
        Keep rapid guesses and interruptions out of the parameters. False gives plain marginal ML.
    """
    return _fitted(read_times(times, _layout(options), ())[1], robust)


@accepts(TimeFileOptions, ThreadOptions)
def response_times(
    times: Any,
    items: Any = None,
    method: str | Method = "huber",
    *,
    tuning: float | None = None,
    threshold: float | Mapping[str, float] | None = None,
    percent: float | None = None,
    cap: float | None = None,
    robust: bool = True,
    **options: Any,
) -> ResponseTimes:
    """Each respondent's speed, time-based fit, rapid answers and response-time effort.

    Parameters
    ----------
    times, robust
        As for `calibrate_times`.
    items
        The time parameters: a `TimeModel`, a table with the columns item, alpha and beta, or a
        model that was calibrated with times. Without them they are estimated first.
    method, tuning
        How to estimate speed: ``"ml"``, ``"huber"``, ``"bisquare"``, or a value such as
        ``Huber(1.5)``. The fit and the p-values always use the ML speed.
    threshold
        An answer is rapid below so many seconds: one number, or one for each item by name.
    percent, cap
        Without ``threshold``, it is ``percent`` (10) of the item's mean time, but at most ``cap``
        (10) seconds.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(30, seed=1)
    >>> exam = robirt.simulate(items, 500, behaviours="rapid-guessing:0.1:0.5", times=True)
    >>> bool((robirt.response_times(exam.times).effort[exam.aberrant] < 0.9).all())
    True
    """
    chosen = resolve_method(method, tuning=tuning)
    if not isinstance(chosen, ML | Weighted):
        raise InputError(f"--method for speed is ml, huber or bisquare, not {chosen.name}.")
    given = None if items is None else read_time_model(items)
    ids, recorded, index = read_times(times, _layout(options), given.names if given else ())
    thresholds = _thresholds(recorded, threshold, percent, cap)
    model = _covering(given, recorded) if given else _fitted(recorded, robust)
    modelled = recorded.on(model.names)
    norms = modelled.take(sampled_rows(len(ids), _NORM_ROWS, 0))
    speed_test, fit_test = SpeedTest.of(model, norms), TimeFitTest.of(model, norms)

    def describe(rows: slice) -> Columns:
        block = modelled.take(rows)
        weighted = isinstance(chosen, Weighted) and weighted_speed(model, block, chosen)
        values = *(weighted or plain_speed(model, block)), speed_test(block)[1], *fit_test(block)
        names = "speed", "speed_se", "speed_p", "l_t", "l_t_p", "time_fit_p"
        return dict(zip(names, values, strict=True))

    with workers(options):
        columns = gather_blocks(describe, row_blocks(len(ids), modelled.counts.mean()))
    rapid = recorded.seconds < thresholds[recorded.item]
    n_rapid, n_timed = recorded.row_sums(rapid).astype(int), recorded.counts
    effort = 1 - n_rapid / np.where(n_timed > 0, n_timed, np.nan)
    table = frame({"id": ids, **columns, "n_timed": n_timed, "n_rapid": n_rapid, "effort": effort})
    return ResponseTimes(table, model, thresholds, recorded, rapid, pandas_index=index)


def _layout(options: Mapping[str, Any]) -> DataOptions:
    return DataOptions(**vars(pick(TimeFileOptions, options)))


def _fitted(times: Times, robust: bool) -> TimeModel:
    if (model := fit_time_model(times, robust)) is None:
        raise InputError(
            f"No item has the {FEWEST_TIMES} times that it takes to estimate their model. Give "
            "more respondents, or the parameters with --items."
        )
    return _covering(model, times)


def _covering(model: TimeModel, times: Times) -> TimeModel:
    known = set(model.names)
    absent = [name for name in times.names if name not in known]
    if len(absent) == len(times.names):
        raise InputError(
            f"The time parameters describe {listing(model.names)}, but the times are those of "
            f"{listing(times.names)}. Use the same names."
        )
    if absent:
        warn(f"Speed and fit leave out {listing(absent)}, which have no time parameters.")
    return model


def _thresholds(times: Times, fixed: Any, percent: float | None, cap: float | None) -> Floats:
    if fixed is None:
        percent, cap = 10.0 if percent is None else percent, 10.0 if cap is None else cap
        if not (0 < percent <= 100 and cap > 0):
            raise InputError("--percent lies above 0 and up to 100, and --cap is a positive time.")
        return normative_thresholds(times, percent, cap)
    if percent is not None or cap is not None:
        raise InputError("--threshold replaces --percent and --cap. Give one or the others.")
    seconds = [fixed.get(name) if isinstance(fixed, Mapping) else fixed for name in times.names]
    for name, value in zip(times.names, seconds, strict=True):
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(f"--threshold for {name!r} must be a positive time, not {value!r}.")
    return np.array(seconds, float)
