from pathlib import Path

import robirt
from robirt.cli.screen import Screen
from robirt.cli.shared import Data, Output, Robust, Scoring, keywords
from robirt.errors import InputError, log

_DEFAULT_OUTPUT = Path("report.html")


def report(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    title: str | None = None,
    robust: Robust = None,
    correlated: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    scoring: Scoring = None,
    screen: Screen = None,
    data: Data = None,
) -> None:
    """Write one HTML page on the quality of the data, the respondents and the items.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The page to write. By default report.html, if no such file exists.
    title
        The page's heading.
    robust
        Whether a calibration allows for careless respondents. By default it does for the mixture.
    correlated
        Calibrate the scales together with their correlations.
    threads
        How many threads to use. By default, one per core.
    scheduler
        The address of a Dask scheduler, to score and screen on its cluster.
    """
    if output is None and _DEFAULT_OUTPUT.exists():
        raise InputError(f"{_DEFAULT_OUTPUT} exists. Name the page to write with -o.")
    output = output or _DEFAULT_OUTPUT
    settings = (vars(screen) if screen else {}) | keywords(scoring, data)
    settings |= {} if title is None else {"title": title}
    result = robirt.report(
        responses,
        items,
        output,
        robust=robust,
        correlated=correlated,
        threads=threads,
        scheduler=scheduler,
        **settings,
    )
    log.info(f"{result}\nWrote {output}. Open it in a browser.")
