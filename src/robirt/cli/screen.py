from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import robirt
from robirt.cli.shared import (
    Carry,
    Data,
    Fitting,
    Output,
    Screen,
    Workers,
    check_outputs,
    keywords,
    on_cluster,
)
from robirt.errors import log

if TYPE_CHECKING:
    import polars as pl


def screen(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    annotated: Path | None = None,
    cleaned: Path | None = None,
    shifts: Path | None = None,
    save_model: Path | None = None,
    carried: Carry = None,
    workers: Workers = None,
    screening: Screen = None,
    calibrating: Fitting = None,
    data: Data = None,
) -> None:
    """Flag the respondents whose answers are suspect, and say why.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated, if they are needed.
    output
        The file for the flags: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    annotated
        Also write the data, with the flag and its reason added, to this file.
    cleaned
        Also write the data without the flagged rows to this file.
    shifts
        Also write how far each answer moves the estimate when it counts twice to this file.
    save_model
        Also save the model with its cut-offs, to flag new people one by one: model.json.
    """
    from robirt.io import write_table
    from robirt.tasks.screen import screened_batches

    check_outputs([output, annotated, cleaned, shifts, save_model], [responses, items], data)
    options = keywords(carried, workers, screening, calibrating, data)
    counts: Counter[str] = Counter()
    kept: list[robirt.Screening] = []  # the batches that a file needs
    caveats: list[str] = []
    source, results = screened_batches(responses, items, options, bool(shifts or save_model))

    def tables() -> Iterator["pl.DataFrame"]:
        for result in results:
            counts.update(result.counts())
            if annotated or cleaned or shifts or (save_model and not kept):
                kept.append(result)
            yield result.to_polars()
        totals = counts["flagged"], counts["respondents"]
        caveats.extend(result.screener.caveats(result.responses, *totals).sentences)

    write_table(tables(), output, partitioned=on_cluster(workers))
    log.info("Screened: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()) + ".")
    if counts["not judged"]:
        log.info("The column 'reason' says why someone was not judged.")
    for sentence in caveats:
        log.info(sentence)
    if annotated:
        write_table((result.annotated() for result in kept), annotated)
    if cleaned:
        write_table((result.cleaned() for result in kept), cleaned)
    if shifts:
        write_table((result.answers() for result in kept), shifts)
    if save_model:
        from robirt.tasks.calibrate import save_result

        save_result(kept[0], source, save_model, {})
