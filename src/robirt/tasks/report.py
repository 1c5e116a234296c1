"""The report: scores, the screen and a review of the items, all from one model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from robirt.errors import RobirtWarning, quietly
from robirt.forks import require_polars_threads
from robirt.io import check_output, load
from robirt.io.output import FilePath
from robirt.keywords import accepts, pick
from robirt.methods import Method, Mixture
from robirt.model.items import ItemTable
from robirt.options import (
    DataOptions,
    FitOptions,
    MethodOptions,
    ScoreOptions,
    WorkerOptions,
)
from robirt.reporting.analysis import Analysis, compared_methods
from robirt.reporting.overview import Overview
from robirt.reporting.results import EXTENSIONS, Report
from robirt.scoring.results import Scores
from robirt.screening.options import ScreenOptions
from robirt.tasks.model import block_scorer, complete_model, fit_items, with_mixture
from robirt.tasks.score import DEFAULT_METHOD, chosen_method, sampler, score_responses
from robirt.tasks.screen import ScreenJob
from robirt.tasks.settings import checked_level, with_prior, workers

DEFAULT_TITLE = "Response quality report"


@accepts(MethodOptions, ScoreOptions, FitOptions, ScreenOptions, DataOptions, WorkerOptions)
def report(
    responses: Any,
    items: Any = None,
    output: FilePath | None = None,
    *,
    method: str | Method = DEFAULT_METHOD,
    title: str = DEFAULT_TITLE,
    **options: Any,
) -> Report:
    """Score and screen the respondents, review the items, and write one self-contained page.

    Parameters
    ----------
    responses, items, method
        As for `score`.
    output
        The HTML file to write. Without it, nothing is written until ``save`` is called.
    title
        The page's heading.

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
    with workers(options):
        analysis = _analyse(job, method, level)
        result = Report(Overview(analysis), str(title))
        if output is not None:
            result.save(output)
    return result


def _analyse(job: ScreenJob, method: Method, level: float) -> Analysis:
    """The same models as `score` and `screen` would reach, with each step taken once."""
    dataset = load(job.source, job.items, job.data, job.extra)
    sample, fit = sampler(dataset), None
    prior, robust, correlated = job.fit.prior, job.fit.robust, job.fit.correlated

    @cache
    def model(items: ItemTable, by: Method, prior: Any = None) -> ItemTable:
        return complete_model(
            sampler(replace(dataset, items=items)), job.data, by, FitOptions(prior=prior)
        )

    with _noting_warnings() as cautions:
        items: ItemTable
        learned: ItemTable
        if dataset.items is None:
            resists = isinstance(method, Mixture) if robust is None else robust
            fit = fit_items(sample, job.data, resists, correlated)
            items = fit.items
            learned = with_mixture(with_prior(items, prior), sample, hold_population=True)
        else:
            items = job.model(sample)
            learned = (
                model(items, Mixture()) if prior is None else model(items, Mixture(), tuple(prior))
            )

    @cache
    def scores(by: Method) -> Scores:
        # The mixture's rival shares the population that the mixture learned.
        table = learned if Mixture() in (by, method) else with_prior(items, prior)
        return score_responses(
            block_scorer(table, by, job.options.bounds), dataset.responses, level
        )

    classical, resistant = map(scores, compared_methods(method))
    judged_by = items
    if recalibrated := fit is not None and robust is None:  # the screen's default is its own
        with quietly():
            judged_by = job.model(sample)
            model(judged_by, Mixture())
    elif fit is not None and robust:
        judged_by = learned if prior is None else with_mixture(items, sample, hold_population=True)
    screener = job.screener_from(judged_by, partial(model, judged_by), sample, lambda: [dataset])
    screening = job.result(screener, dataset.responses)
    return Analysis(
        method,
        classical,
        resistant,
        screening,
        scores(Mixture()),
        fit,
        recalibrated,
        tuple(cautions),
    )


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
