from pathlib import Path

import robirt
from robirt.cli.shared import Data, Output, check_outputs, keywords
from robirt.errors import log


def inspect(
    responses: Path, /, *, items: Path | None = None, output: Output = None, data: Data = None
) -> None:
    """Show what robirt sees in a file, with every doubt, and draft its codebook.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model that the responses are to be scored with.
    output
        The draft, such as codebook.csv or codebook.xlsx, to correct and give to --scales. By
        default it goes to standard output.
    """
    from robirt.io import write_table

    check_outputs([output], [responses, items], data)
    result = robirt.inspect(responses, items, **keywords(data))
    log.info(result)
    write_table(result.to_polars(), output)
    if output:
        log.info(f"Wrote {output}. Check it, and give any command --scales {output}.")
