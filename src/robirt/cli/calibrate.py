from pathlib import Path

import robirt
from robirt.cli.shared import (
    Calibrating,
    Data,
    Output,
    Workers,
    check_outputs,
    keywords,
)
from robirt.errors import log


def calibrate(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    keep_anchors: bool = False,
    sample: int | None = None,
    workers: Workers = None,
    calibrating: Calibrating = None,
    data: Data = None,
) -> None:
    """Estimate item parameters, and save a model that scores new people.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        Anchors: items to hold fixed, so that the others are placed on their scale. Those that have
        drifted are named and set free.
    keep_anchors
        Hold every anchor as given, even if it has drifted.
    output
        model.json for the whole model, or a table such as items.csv for the items with their
        standard errors and fit. By default the table goes to standard output.
    sample
        The most respondents to use: by default 50,000 (up to 300,000 in a sparse design), or a
        million with --no-robust.
    """
    check_outputs([output], [responses, items], data)
    fit = robirt.calibrate(
        responses,
        items,
        sample=sample,
        keep_anchors=keep_anchors,
        **keywords(workers, calibrating, data),
    )
    log.info(fit)
    robirt.save_model(fit, output)
