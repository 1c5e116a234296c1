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


def similarity(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    copying: bool = False,
    group: str | None = None,
    alpha: float = 0.05,
    all_pairs: bool = False,
    exact_model: bool = False,
    bounds: tuple[float, float] = (-6.0, 6.0),
    running: Threads = None,
    calibrating: Calibrating = None,
    data: Data = None,
) -> None:
    """Find the pairs whose answers match too well. With --key, the chosen options are compared.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The file for the pairs. By default, standard output.
    copying
        Test each ordered pair of a source and a copier, taking the source's answers as given.
    group
        Compare only those with the same value in this column, such as a room.
    alpha
        The chance of flagging any pair at all among independent respondents.
    all_pairs
        Write every pair. By default only those with adjusted_p below 1, most similar first.
    exact_model
        Take the items to describe everyone exactly. By default each respondent's null is widened
        to how they match all the others.
    bounds
        The lowest and highest trait estimate.
    """
    from robirt.io import write_table

    check_outputs([output], [responses, items], data)
    result = robirt.similarity(
        responses,
        items,
        copying=copying,
        group=group,
        alpha=alpha,
        all_pairs=all_pairs,
        exact_model=exact_model,
        bounds=bounds,
        **keywords(running, calibrating, data),
    )
    write_table(result.to_polars(), output)
    log.info(result)
