"""``score`` for a data set, ``Scorer`` for repeated use, ``score_batches`` for any size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from robirt.data import Responses
from robirt.data.running import BlockFunction, apply, apply_to_batches, once_per_pattern
from robirt.engine.blocks import using_workers
from robirt.errors import InputError, listing, log, warn
from robirt.fitting.fit import Fit, Source, fit
from robirt.fitting.population import require_population
from robirt.fitting.reversal import as_drafted
from robirt.io import Dataset, Encoder, load, load_batches
from robirt.keywords import accepts, pick
from robirt.methods import EAP, MAP, Method, Mixture, Weighted, resolve_method
from robirt.model.items import ItemTable
from robirt.options import (
    CarryOptions,
    CutOptions,
    DataOptions,
    FitOptions,
    MethodOptions,
    PlausibleOptions,
    ScoreOptions,
    SumOptions,
    TableOptions,
    ThreadOptions,
    WorkerOptions,
)
from robirt.scoring.blocks import BlockScorer, SeparateScales
from robirt.scoring.cut import CutScorer
from robirt.scoring.estimate import Bounds
from robirt.scoring.results import Scores
from robirt.scoring.scorers import block_scorer
from robirt.scoring.sums import WithSums
from robirt.tasks.plausible import checked_plausible, with_plausible_values
from robirt.tasks.settings import carried, checked_bounds, checked_cut, checked_level, workers

DEFAULT_METHOD = "mixture"
_SCORING = (MethodOptions, ScoreOptions, CutOptions, SumOptions, TableOptions, DataOptions)


def chosen_method(method: str | Method, options: Mapping[str, Any]) -> Method:
    """The method named or given, with its settings from ``options``."""
    return resolve_method(method, **vars(pick(MethodOptions, options)))


@dataclass(frozen=True)
class ScoreJob:
    """The checked options of a call that scores."""

    method: Method
    bounds: Bounds
    level: float
    layout: TableOptions
    fit: FitOptions
    data: DataOptions
    cut: float | None
    sums: bool

    @classmethod
    def of(cls, method: str | Method, options: Mapping[str, Any]) -> Self:
        method, data = chosen_method(method, options), pick(DataOptions, options)
        if data.times is not None and not isinstance(method, Mixture):
            warn(
                f"Only the mixture scores with --times. The method {method.name} does not use them."
            )
        scoring = pick(ScoreOptions, options)
        bounds, level = checked_bounds(scoring.bounds), checked_level(scoring.level)
        return cls(
            method,
            bounds,
            level,
            pick(TableOptions, options),
            pick(FitOptions, options),
            data,
            checked_cut(pick(CutOptions, options).cut, bounds),
            pick(SumOptions, options).sums,
        )

    @property
    def has_prior(self) -> bool:
        return isinstance(self.method, Mixture | EAP | MAP) or self.cut is not None

    @property
    def stages(self) -> list[str]:
        kinds = {"mixture": Mixture, "weighted": Weighted}
        return [stage for stage, kind in kinds.items() if isinstance(self.method, kind)]

    def fitted(self, source: Source) -> Fit:
        mixture = isinstance(self.method, Mixture)
        found = fit(source, self.data, self.fit, attention=mixture, population=self.has_prior)
        log.info(_method_in_words(self.method, found.model))
        return found

    def work(self, scorer: BlockScorer) -> BlockFunction:
        """What runs on each block."""
        return partial(once_per_pattern, WithSums(scorer) if self.sums else scorer)

    def scores(self, model: ItemTable, responses: Responses) -> Scores:
        scorer = self.scorer_for(model)
        columns = apply(self.work(scorer), responses, isinstance(scorer, SeparateScales))
        return Scores(columns, responses, scorer, self.level, self.layout)

    def scorer_for(self, items: ItemTable) -> BlockScorer:
        scorer = block_scorer(items, self.method, self.bounds)
        return scorer if self.cut is None else CutScorer(scorer, self.cut)


def _method_in_words(method: Method, population: ItemTable) -> str:
    name = "mixture (EAP for the attentive)" if isinstance(method, Mixture) else method.name
    if not isinstance(method, Mixture | EAP | MAP):
        return f"Estimator: {name}, with no prior."
    moments = zip(population.trait_mean, population.trait_sd, strict=True)
    priors = [f"mean {round(mean, 3) + 0:g} and SD {round(sd, 3):g}" for mean, sd in moments]
    by_trait = (f"{prior} for {t}" for prior, t in zip(priors, population.traits, strict=True))
    stated = priors[0] if len(set(priors)) == 1 else listing(by_trait)
    return f"Estimator: {name}, with a normal prior of {stated}."


def score_responses(scorer: BlockScorer, responses: Responses, level: float = 0.95) -> Scores:
    columns = apply(partial(once_per_pattern, scorer), responses)
    return Scores(columns, responses, scorer, level)


@accepts(*_SCORING, PlausibleOptions, FitOptions, CarryOptions, WorkerOptions)
def score(
    responses: Any, items: Any = None, method: str | Method = DEFAULT_METHOD, **options: Any
) -> Scores:
    """Score every respondent on every scale.

    The default gives the attentive their EAP score, and discounts the others' bad answers. Where
    too few good ones are left, the score is NaN and its status ``uninformative``.

    Parameters
    ----------
    responses
        A path, a pandas or Polars frame, or a NumPy array with its columns in item order and NaN
        or a mask for missing answers. Answers are given as ticked.
    items
        An `ItemTable` or `Model`, or the path of one. Without it the items are calibrated first.
    method
        ``"mixture"``, ``"ml"``, ``"wle"``, ``"map"``, ``"eap"``, ``"huber"``, ``"bisquare"``,
        ``"4pl-robust"``, or a value such as ``Huber(1.5)``.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(20, categories=5, seed=1)
    >>> survey = robirt.simulate(items, 500, seed=2)
    >>> robirt.score(survey.to_polars(), items, method="huber").theta.shape
    (500,)
    """
    return _scored_whole(responses, items, ScoreJob.of(method, options), options)[1]


def _scored_whole(
    responses: Any, items: Any, job: ScoreJob, options: Mapping[str, Any]
) -> tuple[Dataset, Scores]:
    drawing = checked_plausible(options)
    with workers(options, *job.stages):
        if not drawing.plausible:
            dataset = as_drafted(load(responses, items, job.data, carried(options)), job.data)
            return dataset, job.scores(job.fitted(dataset).model, dataset.responses)
        from robirt.io import load_with_covariates

        dataset, covariates = load_with_covariates(
            responses, items, job.data, drawing.columns, carried(options)
        )
        dataset = as_drafted(dataset, job.data)
        fitted = job.fitted(dataset)
        scores = job.scores(fitted.model, dataset.responses)
        return dataset, with_plausible_values(scores, fitted, covariates, drawing, job.fit)


@accepts(*_SCORING, PlausibleOptions, FitOptions, CarryOptions, WorkerOptions)
def score_batches(
    responses: Any, items: Any = None, method: str | Method = DEFAULT_METHOD, **options: Any
) -> Iterator[Scores]:
    """`score`, one batch of rows at a time, for CSV and Parquet files larger than memory."""
    return scored_batches(responses, items, method, options)[1]


def scored_batches(
    responses: Any, items: Any, method: str | Method, options: Mapping[str, Any]
) -> tuple[Source, Iterator[Scores]]:
    """All the data, from which a model that is saved takes its norms, and their scores."""
    job = ScoreJob.of(method, options)
    if checked_plausible(options).plausible:  # they depend on everyone
        dataset, scores = _scored_whole(responses, items, job, options)
        return dataset, iter([scores])
    with workers(options, *job.stages):
        batches = as_drafted(load_batches(responses, items, job.data, carried(options)), job.data)
        scorer = job.scorer_for(job.fitted(batches).model)
        scored = apply_to_batches(job.work(scorer), batches.responses("Scoring"))
    results = (Scores(columns, batch, scorer, job.level, job.layout) for batch, columns in scored)
    return batches, results


class Scorer:
    """Scores from fixed items, with the curve tables built once. Arguments are as for `score`.

    It learns nothing from the rows that it scores, so each result depends on that respondent's
    answers alone. Several threads may share one.
    """

    @accepts(*_SCORING, ThreadOptions)
    def __init__(
        self,
        items: Any,
        method: str | Method = DEFAULT_METHOD,
        *,
        prior: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        if items is None:
            raise InputError("A Scorer needs items. Give it a saved model or an item table.")
        self._job = job = ScoreJob.of(method, options)
        self._threads = pick(ThreadOptions, options).threads
        self._encode = Encoder(items, job.data)
        model = self._encode.items.with_prior(prior)
        if job.has_prior:
            require_population(model)
        self._scorer = job.scorer_for(model)
        self._work = job.work(self._scorer)

    def __call__(self, responses: Any) -> Scores:
        with using_workers(self._threads):
            encoded = self._encode(responses).responses
            columns = apply(self._work, encoded)
        return Scores(columns, encoded, self._scorer, self._job.level, self._job.layout)
