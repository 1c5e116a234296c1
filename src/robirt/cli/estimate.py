from pathlib import Path

import robirt
from robirt.cli.shared import (
    Data,
    EstimateLayout,
    Estimating,
    Output,
    Predicting,
    Survey,
    Workers,
    check_outputs,
    keywords,
)
from robirt.errors import log


def estimate(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    plot: Path | None = None,
    predicting: Predicting = None,
    estimating: Estimating = None,
    layout: EstimateLayout = None,
    survey: Survey = None,
    workers: Workers = None,
    data: Data = None,
) -> None:
    """Estimate differences, slopes and correlations, allowing for carelessness.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The file for the table: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    plot
        A .png, .svg or .pdf file for a forest plot, with and without allowance for carelessness.
    """
    from robirt.io import check_output, write_table
    from robirt.reporting.plots.drawing import IMAGE_FORMATS, save_figure
    from robirt.reporting.plots.estimates import forest_figure

    check_outputs([output], [responses, items], data)
    check_output(plot, [responses], IMAGE_FORMATS)
    options = keywords(predicting, estimating, layout, survey, workers, data)
    estimates = robirt.estimate(responses, items, **options)
    log.info(estimates)
    if plot:
        save_figure(forest_figure(estimates), plot)
    write_table(estimates.to_polars(), output)
