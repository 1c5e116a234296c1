from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import robirt
from robirt.cli.shared import (
    Output,
    Threads,
    TimeFile,
    check_outputs,
    keywords,
)
from robirt.errors import log


def times(
    times: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    save_items: Path | None = None,
    flags: Path | None = None,
    method: str = "huber",
    tuning: float | None = None,
    threshold: float | None = None,
    percent: float | None = None,
    cap: float | None = None,
    robust: Annotated[bool, Parameter(negative="--no-robust")] = True,
    running: Threads = None,
    layout: TimeFile = None,
) -> None:
    """Find each respondent's speed, time-based fit, rapid answers and effort.

    Parameters
    ----------
    times
        Times, with a column per item or as id, item, rt. Zero means not recorded.
    items
        A table with the columns item, alpha and beta, or a model that was saved with times.
        Without it the time model is calibrated first.
    output
        The file for the respondents' table. By default, standard output.
    save_items
        Also write each item's time parameters, threshold and fidelity to this file.
    flags
        Also write a 1 for each rapid answer, and a 0 for any other, to this file.
    method
        How to estimate speed: ml, huber or bisquare.
    tuning
        The constant of the weights: by default 1 for huber and 4 for bisquare.
    threshold
        An answer is rapid below so many seconds. By default --percent and --cap decide.
    percent
        An answer is rapid below this percentage of its item's mean time (10).
    cap
        The highest such threshold, in seconds (10); inf for none.
    robust
        Whether the calibration sets rapid guesses and interruptions aside.
    """
    from robirt.io import write_table

    check_outputs([output, save_items, flags], [times, items], None)
    result = robirt.response_times(
        times,
        items,
        method,
        tuning=tuning,
        threshold=threshold,
        percent=percent,
        cap=cap,
        robust=robust,
        **keywords(running, layout),
    )
    write_table(result.to_polars(), output)
    if save_items:
        write_table(result.items(), save_items)
    if flags:
        write_table(result.flags(), flags)
    log.info(result)
