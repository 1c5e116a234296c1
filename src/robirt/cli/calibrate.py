from pathlib import Path

import robirt
from robirt.cli.shared import Data, Output, Robust, check_outputs, keywords
from robirt.errors import log


def calibrate(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    robust: Robust = True,
    correlated: bool = False,
    sample: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    data: Data = None,
) -> None:
    """Estimate item parameters, and save a model that scores new people.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        Items to hold fixed, so that the others are placed on their scale.
    output
        model.json for the whole model, or a table such as items.csv for the items with their
        standard errors and fit. By default the table goes to standard output.
    robust
        Allow for careless respondents. --no-robust gives plain marginal ML, as in other programs.
    correlated
        Estimate the correlations between the scales too.
    sample
        The most respondents to use: by default 50,000, or a million with --no-robust.
    threads
        How many threads to use. By default, one per core.
    scheduler
        The address of a Dask scheduler to run on.
    """
    check_outputs([output], [responses, items], data)
    fit = robirt.calibrate(
        responses,
        items,
        robust=bool(robust),
        correlated=correlated,
        sample=sample,
        threads=threads,
        scheduler=scheduler,
        **keywords(data),
    )
    log.info(fit)
    robirt.save_model(fit, output)
