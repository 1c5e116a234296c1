from pathlib import Path

import robirt
from robirt.cli.shared import Carry, Data, Fitting, Output, Threads, check_outputs, keywords
from robirt.errors import log


def change(
    before: Path,
    after: Path | None = None,
    /,
    *,
    items: Path | None = None,
    output: Output = None,
    between: str | None = None,
    alpha: float = 0.05,
    t_scores: bool = False,
    overall: Path | None = None,
    carried: Carry = None,
    running: Threads = None,
    fitting: Fitting = None,
    data: Data = None,
) -> None:
    """Find each respondent's change between two occasions, and whether it is reliable.

    Parameters
    ----------
    before
        The answers of the first occasion or, with --occasion, of all.
    after
        The answers of the second occasion. Respondents are matched by id.
    items
        An item table or saved model. Without it the items are calibrated on both occasions.
    output
        The file for each respondent's change. By default, standard output.
    between
        The two occasions to compare, the earlier first. By default, everyone's first and last.
    alpha
        The largest share of reliable changes that is allowed among those who did not change.
    t_scores
        Add the change and the scores in the T metric, 50 + 10 theta.
    overall
        A file for each scale's mean change, and how many rose and fell reliably.
    """
    from robirt.io import write_table

    check_outputs([output, overall], [before, after, items], data)
    options = keywords(carried, running, fitting, data)
    result = robirt.change(
        before, after, items, between=between, alpha=alpha, t_scores=t_scores, **options
    )
    log.info(result)
    if overall:
        write_table(result.overall(), overall)
    write_table(result.to_polars(), output)
