"""The report: scores, the screen and a review of the items, all from one model."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, Self

from robirt.analysis.estimates.predictors import Predictors
from robirt.analysis.estimates.survey import Design
from robirt.errors import InputError, RobirtWarning, warn
from robirt.fitting.fit import Fit, fit
from robirt.fitting.reversal import as_drafted
from robirt.forks import require_polars_threads
from robirt.io import Covariates, Dataset, check_output, load_with_covariates
from robirt.io.output import FilePath
from robirt.keywords import accepts, pick
from robirt.methods import Method, Mixture
from robirt.model.model import Model
from robirt.options import (
    DataOptions,
    EstimateOptions,
    FitOptions,
    MethodOptions,
    PredictorOptions,
    ScoreOptions,
    SurveyOptions,
    WorkerOptions,
)
from robirt.reporting.analysis import Analysis, compared_methods
from robirt.reporting.conclusions import Conclusions
from robirt.reporting.overview import Overview
from robirt.reporting.results import EXTENSIONS, Report
from robirt.scoring.results import Scores
from robirt.scoring.scorers import block_scorer
from robirt.screening.options import ScreenOptions
from robirt.tasks.dif import dif_from
from robirt.tasks.estimate import estimate_from, sample_of
from robirt.tasks.score import DEFAULT_METHOD, chosen_method, score_responses
from robirt.tasks.screen import ScreenJob
from robirt.tasks.settings import checked_level, workers

DEFAULT_TITLE = "Response quality report"
_MOST_CORRELATED = 30  # scales; more have too many correlations to read
_UNASKED_ROWS = 50_000  # for correlations alone: their standard errors are then about 0.005


@accepts(
    MethodOptions,
    ScoreOptions,
    FitOptions,
    ScreenOptions,
    PredictorOptions,
    SurveyOptions,
    DataOptions,
    WorkerOptions,
)
def report(
    responses: Any,
    items: Any = None,
    output: FilePath | None = None,
    *,
    method: str | Method = DEFAULT_METHOD,
    title: str = DEFAULT_TITLE,
    conclusions: bool = True,
    anchors: Any = None,
    **options: Any,
) -> Report:
    """Score and screen the respondents, review the items, and write one self-contained page.

    All rest on one fit. Without ``items`` it is robust by default, whatever the ``method``.

    Parameters
    ----------
    responses, items, method
        As for `score`.
    output
        The HTML file to write. Without it, nothing is written until ``save`` is called.
    title
        The page's heading.
    conclusions
        Whether to show the figures of `estimate` with and without carelessness, when there are
        groups, covariates or several scales; and `dif`, when there are groups.
    anchors
        As for `dif`.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(20, categories=5, seed=1)
    >>> survey = robirt.simulate(items, 300, behaviours="back-random:0.1:0.5", seed=2)
    >>> result = robirt.report(survey.to_polars(), items)
    >>> result.methods.startswith("The answers of 300 respondents to 20 items")
    True
    """
    method, level = chosen_method(method, options), checked_level(pick(ScoreOptions, options).level)
    require_polars_threads()
    job = ScreenJob.of(responses, items, options)
    check_output(output, [responses, items, *job.data.sources], EXTENSIONS)
    with workers(options, "report"):
        analysis = _analyse(job, method, level, _Asked.of(options, conclusions, anchors))
        result = Report(Overview(analysis), str(title))
        if output is not None:
            result.save(output)
    return result


class _Asked(NamedTuple):
    """What the conclusions are to be about."""

    wanted: bool
    chosen: PredictorOptions
    survey: SurveyOptions
    anchors: Any

    @classmethod
    def of(cls, options: Mapping[str, Any], wanted: bool, anchors: Any) -> Self:
        chosen, survey = pick(PredictorOptions, options), pick(SurveyOptions, options)
        if anchors is not None and chosen.by is None:
            raise InputError("--anchors are for the tests of DIF, which need --by.")
        return cls(wanted is not False, chosen, survey, anchors)


def _analyse(job: ScreenJob, method: Method, level: float, asked: _Asked) -> Analysis:
    """Scores, flags, the review of the items and the conclusions, from one fit."""
    columns = asked.chosen.columns | asked.survey.columns
    dataset, covariates = load_with_covariates(job.source, job.items, job.data, columns, job.carry)
    dataset = as_drafted(dataset, job.data)
    sample = None
    notes: list[str] = []
    if asked.wanted and any(covariates.names.values()):  # a fault in them is told before the fit
        with _noting_warnings() as notes:
            sample = sample_of(dataset, covariates, asked.chosen, asked.survey)
    with _noting_warnings() as cautions:
        model, calibration = fitted = fit(dataset, job.data, job.fit, attention=True)

    @cache
    def scores(by: Method) -> Scores:
        scorer = block_scorer(model, by, job.options.bounds)
        return score_responses(scorer, dataset.responses, level)

    classical, robust = map(scores, compared_methods(method))
    screening = job.result(job.screener(model, dataset, lambda: [dataset]), dataset.responses)
    conclusions = None
    if sample or (asked.wanted and _has_correlations(model)):
        conclusions = _conclude(job, fitted, dataset, covariates, sample, level, asked.anchors)
        conclusions = replace(conclusions, notes=(*notes, *conclusions.notes))
    return Analysis(
        scores(method), classical, robust, screening, scores(Mixture()), calibration,
        tuple(cautions), conclusions,
    )  # fmt: skip


def _has_correlations(model: Model) -> bool:
    return 1 < len(model.traits) <= _MOST_CORRELATED and not model.has_cross_loadings


def _conclude(
    job: ScreenJob,
    fitted: Fit,
    dataset: Dataset,
    covariates: Covariates,
    sample: tuple[Predictors, Design] | None,
    level: float,
    anchors: Any,
) -> Conclusions:
    """What these data are too few or unsuited for becomes a note, and the report stands."""
    model, calibration = fitted
    if calibration is not None:  # --prior moves scores, and is no part of the metric
        items = calibration.items
        fitted = Fit(replace(model, mean=items.mean, covariance=items.covariance), calibration)
    estimates = dif = None
    notes = []
    if sample is None and (n := len(dataset.responses)) > _UNASKED_ROWS:
        dataset = dataset.representative(_UNASKED_ROWS)
        covariates = covariates._replace(ids=dataset.responses.id_column())
        notes.append(
            f"The correlations rest on a sample of {len(dataset.responses):,} of the {n:,}. "
            "robirt estimate --correlations uses everyone."
        )
    with _noting_warnings() as warned:
        try:
            sample = sample or sample_of(dataset, covariates, PredictorOptions(), SurveyOptions())
            how = EstimateOptions(correlations=_has_correlations(model), level=level)
            estimates = estimate_from(fitted, dataset, job.data, *sample, how)
        except InputError as error:
            warn(f"The report has no estimates for the population. {error}")
        for by in covariates.names["--by"]:
            pooled = calibration.solution if calibration and model.is_separable else None
            try:
                dif = dif_from(
                    dataset,
                    job.data,
                    covariates,
                    by,
                    anchors=anchors,
                    robust=job.fit.is_robust(),
                    pooled=pooled,
                )
            except InputError as error:
                warn(f"The report has no tests of DIF. {error}")
    return Conclusions(estimates, dif, (*notes, *warned), tuple(covariates.names["--on"]))


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """Collect the texts of our own warnings. All warnings are still given, when the block ends."""
    texts: list[str] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RobirtWarning)
            yield texts
    finally:
        for text, warning in {str(warning.message): warning for warning in caught}.items():
            warnings.warn(warning.message, stacklevel=2)
            if warning.category is RobirtWarning:
                texts.append(text)
