from pathlib import Path

import robirt
from robirt.cli.item_source import ItemOptions, Items
from robirt.cli.shared import Numbers, Output, Scoring, Workers, check_outputs, keywords
from robirt.errors import log


def study(
    *,
    method: list[str] | None = None,
    behaviour: list[str] | None = None,
    theta: Numbers = None,
    replications: int = 1000,
    sample_size: int = 2000,
    prior: tuple[float, float] | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    output: Output = None,
    detection: Path | None = None,
    source: Items = None,
    scoring: Scoring = None,
    workers: Workers = None,
) -> None:
    """Find which method and tuning constant suit a test, by simulation.

    Parameters
    ----------
    method
        A method to compare, such as ml, huber:1.5 or 4pl-robust:0.05:0.01. Repeat it for several.
        By default, all that apply, with two tuning constants for each weight.
    behaviour
        A condition, written as for simulate, such as back-random:0.2:0.3. Join behaviours of the
        same people with +. Repeat it for several. By default, a few that suit the items.
    theta
        The true values to try, such as -2,0,2. By default -2 to 2 in steps of 0.5.
    replications
        The number of respondents for each condition and true value.
    sample_size
        The size of the sample from which the mixture and the screen learn.
    prior
        The mean and SD of the prior, for map, eap and the mixture.
    alpha
        The level of the tests behind the false-positive rates and power.
    seed
        The same seed gives the same table.
    output
        The file for the table: .csv, .tsv, .parquet, .xlsx or .json. By default, standard output.
    detection
        Also screen the respondents, and write each statistic's error rate and power to this file.
    """
    from robirt.data.codes import as_list
    from robirt.io import write_table

    source = source or ItemOptions()
    check_outputs([output, detection], [*vars(source).values()], None)
    result = robirt.study(
        source.table(seed),
        method,
        behaviour,
        theta=None if theta is None else as_list(theta),
        replications=replications,
        sample_size=sample_size,
        screen=detection is not None,
        prior=prior,
        alpha=alpha,
        seed=seed,
        **keywords(scoring, workers),
    )
    if detection:
        write_table(result.detection(), detection)
    write_table(result.to_polars(), output)
    log.info(result.summary())
