"""Simulation: seeded answers from any item table, with the truth behind them."""

from typing import Any

import numpy as np

from robirt.arrays import Floats
from robirt.errors import InputError, listing
from robirt.keywords import accepts
from robirt.limits import MAX_THETA
from robirt.model.items import ItemTable
from robirt.options import DataOptions, ThreadOptions
from robirt.simulation.catalogue import Behaviours, as_behaviours
from robirt.simulation.checks import check_size, checked_count, checked_seed, checked_share
from robirt.simulation.differences import HonestDifferences
from robirt.simulation.generate import generate
from robirt.simulation.results import Simulation
from robirt.simulation.timing import Timing
from robirt.tasks.settings import workers


@accepts(ThreadOptions)
def simulate(
    items: Any,
    n: int | None = None,
    *,
    theta: Any = None,
    behaviours: Behaviours = (),
    exclusive: bool = False,
    consistency_sd: float = 0.0,
    extremity_sd: float = 0.0,
    skewness: float = 0.0,
    missing: float = 0.0,
    answered: int | None = None,
    randomized: bool = False,
    times: bool | Timing = False,
    seed: int = 0,
    **options: Any,
) -> Simulation:
    """Simulate answers to the items, presented in the order of the table.

    Parameters
    ----------
    items
        An `ItemTable`, or the path of an item table or saved model.
    n
        The number of respondents. It may be left out when ``theta`` has a row for each.
    theta
        The true traits: (respondents,) or (respondents, traits), or one value or row for all. By
        default they are drawn from the table's population, which is standard normal unless stated.
    behaviours
        Values such as ``BackRandom(prevalence=0.2, severity=0.3)``, or text such as
        ``"back-random:0.2:0.3"``. They apply in turn, each to its own random share of the sample.
    exclusive
        Give nobody more than one behaviour.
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
        Give each respondent this many items, drawn at random, and keep the result sparse.
    randomized
        Present the items to each respondent in a random order, which is not recorded.
    times
        Also simulate response times: True, or a `Timing`.
    seed
        The same seed gives the same result on any number of threads, and the same traits and
        undisturbed answers under any ``behaviours``, ``missing`` and ``times``.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(20, categories=5, seed=1)
    >>> survey = robirt.simulate(items, 500, behaviours=robirt.BackRandom(0.2, 0.3))
    >>> survey.to_numpy().shape, int(survey.aberrant.sum()), int(survey.n_disturbed.max())
    ((500, 20), 100, 6)
    """
    table = as_item_table(items)
    if n is not None or theta is None:
        n = checked_count(n, "The number of respondents", 1)
    if answered is not None:
        answered = checked_count(answered, "--answered", 1, len(table))
    check_size(n or 1, answered or len(table))
    differences = HonestDifferences(consistency_sd, extremity_sd, skewness)
    if theta is not None:
        if skewness:
            raise InputError("--skewness shapes the traits that are drawn. Drop it or --theta.")
        theta = checked_theta(theta, table, n)
    with workers(options):
        return generate(
            table,
            n or len(theta),
            theta,
            as_behaviours(behaviours),
            seed=checked_seed(seed),
            exclusive=exclusive,
            missing=checked_share(missing, "--missing"),
            answered=answered,
            randomized=randomized,
            timing=times if isinstance(times, Timing) else Timing() if times else None,
            differences=differences,
        )


def as_item_table(items: Any, **options: Any) -> ItemTable:
    """The table from any source, with those `DataOptions` that describe items."""
    if isinstance(items, ItemTable) and not any(options.values()):
        return items
    from robirt.io import Encoder

    table = Encoder(items, DataOptions(**options)).items
    if options.get("categories") and not all(item.keying.categories for item in table):
        sizes = listing(sorted(set(table.n_categories.tolist())))
        raise InputError(
            f"--categories does not fit every item: their parameters describe {sizes} categories. "
            "Correct the list, or give each item its own in a 'categories' column of the table."
        )
    return table


def checked_theta(theta: Any, items: ItemTable, n: int | None = None) -> Floats:
    """``theta`` as (respondents, traits)."""
    n_traits = len(items.traits)
    try:
        values = np.array(theta, dtype=float)
    except (TypeError, ValueError):
        raise InputError("--theta must hold numbers only.") from None
    if not (np.abs(values) <= MAX_THETA).all():
        raise InputError(f"--theta must hold numbers within ±{MAX_THETA:g}, with none missing.")
    rows = values[:, None] if values.ndim == 1 and n_traits == 1 else np.atleast_2d(values)
    fits = rows.ndim == 2 and (values.ndim == 0 or rows.shape[1] == n_traits)
    if not fits or not len(rows) or (n and len(rows) not in (1, n)):
        raise InputError(
            f"--theta has the shape {values.shape}. It needs a row for each "
            f"{f'of the {n:,} respondents' if n else 'respondent'}, or one for all, and a column "
            f"for each trait: {listing(items.traits)}."
        )
    return np.broadcast_to(rows, (n or len(rows), n_traits)).copy()
