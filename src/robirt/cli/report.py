from pathlib import Path

import robirt
from robirt.cli.shared import (
    Data,
    Fitting,
    MethodName,
    MethodSettings,
    Output,
    Predicting,
    Scoring,
    Screen,
    Survey,
    Workers,
    keywords,
)
from robirt.errors import InputError, log

_DEFAULT_OUTPUT = Path("report.html")


def report(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    title: str | None = None,
    predicting: Predicting = None,
    conclusions: bool = True,
    anchors: str | None = None,
    survey: Survey = None,
    workers: Workers = None,
    method: MethodName = "mixture",
    settings: MethodSettings = None,
    scoring: Scoring = None,
    fitting: Fitting = None,
    screening: Screen = None,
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
    conclusions
        Show the figures of estimate with and without carelessness, given --by, --on or several
        scales; and DIF, given --by.
    anchors
        Items known to be free of DIF. By default they are searched for.
    """
    if output is None and _DEFAULT_OUTPUT.exists():
        raise InputError(f"{_DEFAULT_OUTPUT} exists. Name the page to write with -o.")
    output = output or _DEFAULT_OUTPUT
    # Both have --bounds, and it is ``scoring`` that receives it, so that comes later.
    options = keywords(workers, screening, settings, scoring, fitting, predicting, survey, data)
    options |= {"conclusions": conclusions, "anchors": anchors}
    options |= {} if title is None else {"title": title}
    result = robirt.report(responses, items, output, method=method, **options)
    log.info(f"{result}\nWrote {output}. Open it in a browser.")
