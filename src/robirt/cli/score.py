from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import robirt
from robirt.cli.shared import Data, Output, Robust, Scoring, check_outputs, keywords
from robirt.errors import log

if TYPE_CHECKING:
    import polars as pl


def score(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    wide: bool = False,
    t_scores: bool = False,
    carry: str | None = None,
    answers: Path | None = None,
    save_model: Path | None = None,
    robust: Robust = None,
    correlated: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    scoring: Scoring = None,
    data: Data = None,
) -> None:
    """Score every respondent on every scale.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The file for the scores: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    wide
        One row per respondent, with a column per scale.
    t_scores
        Add T-scores, 50 + 10 theta.
    carry
        Columns of the input to copy to the scores, such as age,group.
    answers
        Also write each answer's residual and weight to this file.
    save_model
        Also save the items and all that was learned, to score new people later: model.json.
    robust
        Whether a calibration allows for careless respondents. By default it does for the mixture.
    correlated
        Calibrate the scales together with their correlations.
    threads
        How many threads to use. By default, one per core.
    scheduler
        The address of a Dask scheduler to run on. A .parquet output is then a folder of parts.
    """
    from robirt.io import write_table

    check_outputs([output, answers, save_model], [responses, items], data)
    settings = keywords(scoring, data)
    settings |= {"robust": robust, "correlated": correlated}
    settings |= {"carry": carry or (), "threads": threads, "scheduler": scheduler}
    counts: Counter[str] = Counter()
    kept: list[robirt.Scores] = []

    def tables() -> Iterator["pl.DataFrame"]:
        for scores in robirt.score_batches(responses, items, **settings):
            counts.update(scores.counts())
            if answers or (save_model and not kept):
                kept.append(scores)
            yield scores.to_polars(wide=wide, t_scores=t_scores)

    write_table(tables(), output, partitioned=bool(scheduler))
    log.info("Scores: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()) + ".")
    if answers:
        write_table((scores.answers() for scores in kept), answers)
    if save_model:
        robirt.save_model(kept[0].items, save_model)
