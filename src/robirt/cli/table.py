from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import robirt
from robirt.cli.shared import Output, check_outputs
from robirt.errors import log


def table(
    items: Path,
    /,
    *,
    output: Output = None,
    columns: str | None = None,
    categories: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    scales: Path | None = None,
    model: str | None = None,
    scaling: float | None = None,
    prior: tuple[float, float] | None = None,
) -> None:
    """Tabulate theta and T for each sum score of a test or short form.

    Parameters
    ----------
    items
        An item table or saved model.
    output
        The file for the table: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    columns
        The items of a short form: names, or ranges such as q1..q8. By default, all.
    categories
        The codes that are summed, such as 1..5, if the item table does not list them.
    scales
        A file with the columns item and scale. Items that it does not list are left out.
    model
        The item model, grm or gpcm, where the item table does not tell.
    scaling
        The constant D of the item table: 1.7 or 1.702 for slopes in the normal metric.
    prior
        The mean and SD of the trait in the population. By default those of the item table.
    """
    from robirt.io import write_table

    check_outputs([output], [items, scales], None)
    result = robirt.table(
        items,
        columns=columns,
        categories=categories,
        scales=scales,
        model=model,
        scaling=scaling,
        prior=prior,
    )
    write_table(result.to_polars(), output)
    log.info(result)
