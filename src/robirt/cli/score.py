from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import robirt
from robirt.cli.shared import (
    Carry,
    Cut,
    Data,
    Fitting,
    Layout,
    MethodName,
    MethodSettings,
    Output,
    Plausible,
    Scoring,
    Sums,
    Workers,
    check_outputs,
    keywords,
    on_cluster,
)
from robirt.errors import InputError, log

if TYPE_CHECKING:
    import polars as pl


def score(
    responses: Path,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    answers: Path | None = None,
    save_model: Path | None = None,
    decisions: Path | None = None,
    cutting: Cut = None,
    summing: Sums = None,
    drawing: Plausible = None,
    layout: Layout = None,
    carried: Carry = None,
    workers: Workers = None,
    method: MethodName = "mixture",
    settings: MethodSettings = None,
    scoring: Scoring = None,
    fitting: Fitting = None,
    data: Data = None,
) -> None:
    """Score every respondent on every scale.

    Attentive people get the ordinary IRT score. The others are scored from their good answers,
    and get a blank if too few can be trusted: see the column status.

    Parameters
    ----------
    responses
        The answers as ticked: CSV, TSV, Excel, SPSS, Stata, Parquet, or a folder.
    items
        An item table or saved model. Without it the items are calibrated first.
    output
        The file for the scores: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    answers
        Also write each answer's residual and weight to this file.
    save_model
        Also save the items and all that was learned, to judge new people later: model.json.
    decisions
        With --cut, also write the decision's accuracy and consistency to this file.
    """
    from robirt.io import write_table
    from robirt.scoring.cut import Decisions, in_words
    from robirt.scoring.results import counts_in_words
    from robirt.tasks.score import scored_batches

    check_outputs([output, answers, save_model, decisions], [responses, items], data)
    options = keywords(cutting, layout, carried, workers, settings, scoring, fitting, data)
    options |= keywords(summing, drawing)
    if decisions and options.get("cut") is None:
        raise InputError("--decisions describes a cut score. Give it with --cut.")
    tallies: list[Decisions] = []
    counts: Counter[str] = Counter()
    kept: list[robirt.Scores] = []
    source, results = scored_batches(responses, items, method, options)

    def tables() -> Iterator["pl.DataFrame"]:
        for scores in results:
            counts.update(scores.counts())
            if scores.cut is not None:
                tallies.append(scores.tally())
            if answers or (save_model and not kept):
                kept.append(scores)
            yield scores.to_polars()

    write_table(tables(), output, partitioned=on_cluster(workers))
    log.info(counts_in_words(counts))
    if tallies:
        quality = sum(tallies[1:], tallies[0]).to_polars()
        log.info("\n".join(in_words(quality)))
        if decisions:
            write_table(quality, decisions)
    if answers:
        write_table((scores.answers() for scores in kept), answers)
    if save_model:
        from robirt.tasks.calibrate import save_result

        save_result(kept[0], source, save_model, {})
