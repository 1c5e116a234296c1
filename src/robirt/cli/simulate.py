from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import robirt
from robirt.cli.item_source import ItemOptions, Items
from robirt.cli.shared import Numbers, Output, Threads, check_outputs, keywords
from robirt.errors import log


def simulate(
    *,
    n: Annotated[int, Parameter(name=["--respondents", "-n"])] = 1000,
    behaviour: list[str] | None = None,
    exclusive: bool = False,
    theta: Numbers = None,
    consistency_sd: float = 0.0,
    extremity_sd: float = 0.0,
    skewness: float = 0.0,
    missing: float = 0.0,
    answered: int | None = None,
    randomized: bool = False,
    seed: int = 0,
    output: Output = None,
    truth: Path | None = None,
    disturbed: Path | None = None,
    times: Path | None = None,
    save_items: Path | None = None,
    source: Items = None,
    running: Threads = None,
) -> None:
    """Simulate answers, honest and aberrant, with the truth behind them.

    Parameters
    ----------
    n
        The number of respondents.
    behaviour
        NAME:PREVALENCE:SEVERITY, such as back-random:0.2:0.3. Repeat it for several. The names are
        habit, back-random, warm-up, scattered, missed-reversals, straight-line, alternating,
        acquiescent, extreme, midpoint, drift, half-reading, echo, shifted, flipped, guessing,
        rapid-guessing, slips, preknowledge and copying.
    exclusive
        Give nobody more than one behaviour.
    theta
        The true trait of everyone, or one value per trait. By default it is drawn.
    consistency_sd
        How honest people differ in consistency: the SD of the log of the power to which each
        raises the model's probabilities, such as 0.3.
    extremity_sd
        How they differ in liking the end categories: the SD of what each adds to the log-odds of
        an end against the middle, such as 1.
    skewness
        The skewness of the drawn traits, which keep their mean and SD.
    missing
        The chance that an answer is left blank.
    answered
        Give each respondent this many items, drawn at random, and write long data.
    randomized
        Present the items to each respondent in a random order.
    seed
        The same seed gives the same files.
    output
        The file for the answers: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    truth
        Also write each respondent's true theta and behaviour to this file.
    disturbed
        Also write which answers were disturbed to this file.
    times
        Also simulate response times, and write them to this file.
    save_items
        Also write the items, with their categories and keying: .csv, or .json to keep correlations.
    """
    from robirt.data.codes import as_list
    from robirt.io import write_table

    source = source or ItemOptions()
    check_outputs([output, truth, disturbed, times, save_items], [*vars(source).values()], None)
    sample = robirt.simulate(
        source.table(seed),
        n,
        theta=None if theta is None else _one_row(as_list(theta)),
        behaviours=behaviour or (),
        exclusive=exclusive,
        consistency_sd=consistency_sd,
        extremity_sd=extremity_sd,
        skewness=skewness,
        missing=missing,
        answered=answered,
        randomized=randomized,
        times=times is not None,
        seed=seed,
        **keywords(running),
    )
    if save_items:
        robirt.write_items(sample.items, save_items)
    for path, table in [
        (truth, sample.truth),
        (disturbed, sample.disturbed_to_polars),
        (times, sample.times_to_polars),
    ]:
        if path:
            write_table(table(), path)
    write_table(sample.to_polars(), output)
    log.info(sample.summary())


def _one_row(values: list[str]) -> str | list[list[str]]:
    return values[0] if len(values) == 1 else [values]
