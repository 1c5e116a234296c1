from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import robirt
from robirt.cli.shared import (
    Output,
    Threads,
    check_outputs,
    keywords,
)
from robirt.errors import InputError, log

if TYPE_CHECKING:
    from robirt.model.items import ItemTable


@dataclass(frozen=True, kw_only=True)
class ItemOptions:
    """The items to simulate from: given, or drawn at random.

    Parameters
    ----------
    items
        An item table or saved model. Without it the items are drawn at random.
    n_items
        Random items: how many in all (20).
    n_categories
        Random items: the number of categories (5, or 2 for a right/wrong model).
    n_scales
        Random items: the number of scales (1).
    correlation
        Random items: the correlation between the traits (0).
    reversed_share
        Random items: the share that are worded in reverse (0).
    model
        The item model: rasch, 1pl, 2pl, 3pl, 4pl, grm, pcm or gpcm.
    categories
        The answer codes or labels from low to high. By default 0,1 or 1 to K.
    reverse
        The items that are worded in reverse.
    scales
        A file with the columns item, scale and optionally reverse.
    key
        A file with the columns item and key: the right option of each multiple-choice item.
    scaling
        The constant D of the item table: 1.7 or 1.702 for slopes in the normal metric.
    covariance
        A file with the covariance matrix of the traits.
    """

    items: Path | None = None
    n_items: int | None = None
    n_categories: int | None = None
    n_scales: int | None = None
    correlation: float | None = None
    reversed_share: float | None = None
    model: str | None = None
    categories: str | None = None
    reverse: str | None = None
    scales: Path | None = None
    key: Path | None = None
    scaling: float | None = None
    covariance: Path | None = None

    def table(self, seed: int) -> "ItemTable":
        from robirt.data.codes import as_categories
        from robirt.tasks.simulate import as_item_table

        described = ("categories", "reverse", "scales", "key", "scaling", "covariance")
        options = {name: getattr(self, name) for name in described}
        if self.items:
            for name in ("n_items", "n_categories", "n_scales", "correlation", "reversed_share"):
                if getattr(self, name) is not None:
                    raise InputError(
                        f"--{name.replace('_', '-')} is for random items. Drop it or --items."
                    )
            return as_item_table(self.items, model=self.model, **options)
        listed = len(as_categories(self.categories, "--categories")) if self.categories else None
        listed = 2 if self.key else listed
        drawn = robirt.random_items(
            20 if self.n_items is None else self.n_items,
            listed if self.n_categories is None else self.n_categories,
            model=self.model,
            scales=1 if self.n_scales is None else self.n_scales,
            correlation=self.correlation or 0.0,
            reversed=self.reversed_share or 0.0,
            seed=seed,
        )
        if self.categories or self.key:  # these take the place of the usual codes
            bare = (replace(item, keying=replace(item.keying, categories=None)) for item in drawn)
            drawn = replace(drawn, items=tuple(bare))
        return as_item_table(drawn, **options)


Items = Annotated[
    ItemOptions | None, Parameter(name="*", group="The items", allow_leading_hyphen=True)
]
Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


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
