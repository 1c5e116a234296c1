from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import robirt
from robirt.cli.shared import Data, Output, Threads, check_outputs, keywords
from robirt.errors import log


def dif(
    responses: Path,
    /,
    *,
    by: str,
    items: Path | None = None,
    output: Output = None,
    reference: str | None = None,
    anchors: str | None = None,
    alpha: float = 0.05,
    robust: Annotated[bool, Parameter(negative="--no-robust")] = True,
    groups: Path | None = None,
    scores: Path | None = None,
    plot: Path | None = None,
    running: Threads = None,
    data: Data = None,
) -> None:
    """Find the items that work differently in some group, at the same level of the trait.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    by
        The column of groups, in the responses or in --people.
    items
        An item table, which gives only the items' models, scales and keying.
    output
        The file for each item's test and effect. By default, standard output.
    reference
        The group that the others are compared with. By default, the first in sorted order.
    anchors
        Items known to be free of bias, which are not tested. By default they are searched for.
        With all, each item is tested against all the others.
    alpha
        The false discovery rate: the share of the flags that may be false.
    robust
        Whether to allow for careless respondents, of whom each group may have its own share.
    groups
        A file for each group's mean, SD and inattention, and the effect of DIF on its total score.
    scores
        A file for everyone's scores and p_aberrant, by the items of their own group.
    plot
        A .png, .svg or .pdf file for a plot of the effects and of the flagged items' curves.
    """
    from robirt.io import check_output, write_table
    from robirt.reporting.plots.dif import dif_figure
    from robirt.reporting.plots.drawing import IMAGE_FORMATS, save_figure

    check_outputs([output, groups, scores], [responses, items], data)
    check_output(plot, [responses], IMAGE_FORMATS)
    result = robirt.dif(
        responses,
        items,
        by=by,
        reference=reference,
        anchors=anchors,
        alpha=alpha,
        robust=robust,
        **keywords(running, data),
    )
    log.info(result)
    if groups:
        write_table(result.groups, groups)
    if scores:
        write_table(result.scores(), scores)
    if plot:
        save_figure(dif_figure(result), plot)
    write_table(result.to_polars(), output)
