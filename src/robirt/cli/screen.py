from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import robirt
from robirt.cli.shared import Data, Output, Robust, check_outputs, keywords
from robirt.errors import log
from robirt.screening.options import ScreenOptions

if TYPE_CHECKING:
    import polars as pl

Screen = Annotated[ScreenOptions | None, Parameter(name="*", group="The screen")]


def screen(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    annotated: Path | None = None,
    cleaned: Path | None = None,
    shifts: Path | None = None,
    carry: str | None = None,
    robust: Robust = None,
    correlated: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    options: Screen = None,
    data: Data = None,
) -> None:
    """Flag the respondents whose answers are suspect, and say why.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The file for the flags: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    annotated
        Also write the data, with the flag and its reason added, to this file.
    cleaned
        Also write the data without the flagged rows to this file.
    shifts
        Also write how far each answer moves the estimate when it counts twice to this file.
    carry
        Columns of the input to copy to the flags, such as age,group.
    robust
        Calibrate with the mixture, or with --no-robust on everyone. By default, gross misfits are
        left out of a plain calibration.
    correlated
        Calibrate the scales together with their correlations.
    threads
        How many threads to use. By default, one per core.
    scheduler
        The address of a Dask scheduler to run on. A .parquet output is then a folder of parts.
    """
    from robirt.io import write_table

    check_outputs([output, annotated, cleaned, shifts], [responses, items], data)
    settings = keywords(data) | vars(options or ScreenOptions())
    counts: Counter[str] = Counter()
    kept: list[robirt.Screening] = []

    def tables() -> Iterator["pl.DataFrame"]:
        for result in robirt.screen_batches(
            responses,
            items,
            robust=robust,
            correlated=correlated,
            carry=carry or (),
            threads=threads,
            scheduler=scheduler,
            **settings,
        ):
            counts.update(result.counts())
            if annotated or cleaned or shifts:
                kept.append(result)
            yield result.to_polars()

    write_table(tables(), output, partitioned=bool(scheduler))
    log.info("Screened: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()) + ".")
    if annotated:
        write_table((result.annotated() for result in kept), annotated)
    if cleaned:
        write_table((result.cleaned() for result in kept), cleaned)
    if shifts:
        write_table((result.answers() for result in kept), shifts)
