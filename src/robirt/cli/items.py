from pathlib import Path

import robirt
from robirt.cli.shared import Calibrating, Data, Output, Threads, check_outputs, keywords
from robirt.errors import log


def items(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    options: Path | None = None,
    reliability: Path | None = None,
    running: Threads = None,
    calibrating: Calibrating = None,
    data: Data = None,
) -> None:
    """Analyse the items: difficulty, item-rest correlation, options, alpha and omega.

    Respondents weigh as their chance of having been attentive. With --no-robust all count alike.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The file for the items: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    options
        Also write each option's share and pull, and its share by ability, to this file.
    reliability
        Also write each scale's alpha, omega and error of measurement to this file.
    """
    from robirt.io import write_table

    check_outputs([output, options, reliability], [responses, items], data)
    result = robirt.item_analysis(responses, items, **keywords(running, calibrating, data))
    write_table(result.to_polars(), output)
    if options:
        write_table(result.options(), options)
    if reliability:
        write_table(result.reliability(), reliability)
    log.info(result)
