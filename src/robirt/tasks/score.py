"""``score`` for a data set, ``Scorer`` for repeated use, ``score_batches`` for any size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from robirt.data import Responses
from robirt.data.codes import as_list
from robirt.data.running import apply, apply_to_batches, once_per_pattern
from robirt.engine.blocks import using_workers
from robirt.errors import warn
from robirt.io import Dataset, Encoder, load, load_batches
from robirt.methods import Method, Mixture, resolve_method
from robirt.options import DataOptions
from robirt.scoring.blocks import BlockScorer
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.scoring.results import Scores
from robirt.tasks.model import Sampler, block_scorer, complete_model
from robirt.tasks.settings import checked_bounds, checked_level, with_prior

DEFAULT_METHOD = "mixture"
METHOD_SETTINGS = ("tuning", "residual", "se", "p_star", "p_star_star", "options")


def split_settings(method: str | Method, settings: dict[str, Any]) -> tuple[Method, DataOptions]:
    """Sort keyword arguments into those of the method and those that describe the data."""
    own = {name: value for name, value in settings.items() if name in METHOD_SETTINGS}
    data = {name: value for name, value in settings.items() if name not in own}
    method, options = resolve_method(method, **own), DataOptions(**data)
    if options.times is not None and not isinstance(method, Mixture):
        warn(f"Only the mixture scores with --times. The method {method.name} does not use them.")
    return method, options


def sampler(dataset: Dataset) -> Sampler:
    return lambda most: replace(dataset, responses=dataset.responses.sample(most))


def score_responses(scorer: BlockScorer, responses: Responses, level: float = 0.95) -> Scores:
    return Scores(apply(partial(once_per_pattern, scorer), responses), responses, scorer, level)


def score(
    responses: Any,
    items: Any = None,
    method: str | Method = DEFAULT_METHOD,
    *,
    bounds: Sequence[float] = DEFAULT_BOUNDS,
    prior: Sequence[float] | None = None,
    level: float = 0.95,
    robust: bool | None = None,
    correlated: bool = False,
    carry: str | Sequence[str] = (),
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Scores:
    """Score every respondent on every scale.

    Parameters
    ----------
    responses
        A path, a pandas or Polars frame, or a NumPy array with its columns in item order and NaN
        or a mask for missing answers. Answers are given as ticked.
    items
        An `ItemTable`, or the path of an item table or saved model. Without it the items are
        calibrated first, with ``robust`` and ``correlated`` as in `calibrate`.
    method
        ``"mixture"``, ``"ml"``, ``"wle"``, ``"map"``, ``"eap"``, ``"huber"``, ``"bisquare"``,
        ``"4pl-robust"``, or a value such as ``Huber(1.5)``.
    bounds
        The lowest and highest score.
    prior
        The mean and SD of the normal prior, for MAP, EAP and the mixture.
    level
        The coverage of the intervals.
    carry
        Columns of the input to copy to the result.
    threads
        How many threads to use; by default, one per core.
    scheduler
        The address of a Dask scheduler, or a Dask client, to run on its workers.
    **settings
        The method's own (``tuning``, ``residual``, ``se``, ``p_star``, ``p_star_star``,
        ``options``), and those of `DataOptions`, which describe the data.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(20, categories=5, seed=1)
    >>> survey = robirt.simulate(items, 500, seed=2)
    >>> robirt.score(survey.to_polars(), items, method="huber").theta.shape
    (500,)
    """
    method, options = split_settings(method, settings)
    bounds, level = checked_bounds(bounds), checked_level(level)
    with using_workers(threads, scheduler):
        dataset = load(responses, items, options, list(map(str, as_list(carry))))
        model = complete_model(
            sampler(dataset), options, method, prior=prior, robust=robust, correlated=correlated
        )
        return score_responses(block_scorer(model, method, bounds), dataset.responses, level)


def score_batches(
    responses: Any,
    items: Any = None,
    method: str | Method = DEFAULT_METHOD,
    *,
    bounds: Sequence[float] = DEFAULT_BOUNDS,
    prior: Sequence[float] | None = None,
    level: float = 0.95,
    robust: bool | None = None,
    correlated: bool = False,
    carry: str | Sequence[str] = (),
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Iterator[Scores]:
    """`score`, one batch of rows at a time, for CSV and Parquet files larger than memory."""
    method, options = split_settings(method, settings)
    bounds, level = checked_bounds(bounds), checked_level(level)
    with using_workers(threads, scheduler):
        batches = load_batches(responses, items, options, list(map(str, as_list(carry))))
        model = complete_model(
            batches.sample, options, method, prior=prior, robust=robust, correlated=correlated
        )
        scorer = block_scorer(model, method, bounds)
        scored = apply_to_batches(partial(once_per_pattern, scorer), batches.responses("Scoring"))
    return (Scores(columns, batch, scorer, level) for batch, columns in scored)


class Scorer:
    """Scores from fixed items, with the curve tables built once. Arguments are as for `score`.

    It learns nothing from the rows that it scores, so each result depends on that respondent's
    answers alone. Several threads may share one.
    """

    def __init__(
        self,
        items: Any,
        method: str | Method = DEFAULT_METHOD,
        *,
        bounds: Sequence[float] = DEFAULT_BOUNDS,
        prior: Sequence[float] | None = None,
        level: float = 0.95,
        threads: int | None = None,
        **settings: Any,
    ) -> None:
        method, options = split_settings(method, settings)
        self._encode = Encoder(items, options)
        self._level, self._threads = checked_level(level), threads
        model = with_prior(self._encode.items, prior)
        self._scorer = block_scorer(model, method, checked_bounds(bounds))

    def __call__(self, responses: Any) -> Scores:
        with using_workers(self._threads):
            return score_responses(self._scorer, self._encode(responses).responses, self._level)
