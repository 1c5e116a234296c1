from pathlib import Path

import robirt
from robirt.cli.shared import (
    Calibrating,
    Data,
    Output,
    Threads,
    check_outputs,
    keywords,
)
from robirt.errors import log


def preknowledge(
    responses: Path,
    /,
    *,
    compromised: str,
    items: Path | None = None,
    output: Output = None,
    method: str = "wle",
    alpha: float = 0.05,
    exact_model: bool = False,
    bounds: tuple[float, float] = (-6.0, 6.0),
    running: Threads = None,
    calibrating: Calibrating = None,
    data: Data = None,
) -> None:
    """Test who does better on some named items than on the rest, and score the rest alone.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    compromised
        The items that may have been known beforehand: names, or ranges such as q1..q20.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The file for the table. By default, standard output.
    method
        How to score the secure items: any method of the score command.
    alpha
        The share of respondents without preknowledge that may be flagged.
    exact_model
        Take the statistic to be standard normal. By default its null is widened to the sample.
    bounds
        The lowest and highest trait estimate.
    """
    from robirt.io import write_table

    check_outputs([output], [responses, items], data)
    result = robirt.preknowledge(
        responses,
        items,
        compromised=compromised,
        method=method,
        alpha=alpha,
        exact_model=exact_model,
        bounds=bounds,
        **keywords(running, calibrating, data),
    )
    write_table(result.to_polars(), output)
    log.info(result)
