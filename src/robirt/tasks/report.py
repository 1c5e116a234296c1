"""The report: scores, the screen and a review of the items, all from one model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from robirt.errors import RobirtWarning
from robirt.fitting.fit import fit
from robirt.forks import require_polars_threads
from robirt.io import check_output, load
from robirt.io.output import FilePath
from robirt.keywords import accepts, pick
from robirt.methods import Method, Mixture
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
from robirt.scoring.scorers import block_scorer
from robirt.screening.options import ScreenOptions
from robirt.tasks.score import DEFAULT_METHOD, chosen_method, score_responses
from robirt.tasks.screen import ScreenJob
from robirt.tasks.settings import checked_level, workers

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

    All rest on one fit. Without ``items`` it is robust by default, whatever the ``method``.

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
    """Scores, flags and the review of the items, from one fit."""
    dataset = load(job.source, job.items, job.data, job.carry)
    with _noting_warnings() as cautions:
        model, calibration = fit(dataset, job.data, job.fit, attention=True)

    @cache
    def scores(by: Method) -> Scores:
        scorer = block_scorer(model, by, job.options.bounds)
        return score_responses(scorer, dataset.responses, level)

    classical, robust = map(scores, compared_methods(method))
    screening = job.result(job.screener(model, dataset, lambda: [dataset]), dataset.responses)
    return Analysis(
        method, classical, robust, screening, scores(Mixture()), calibration, tuple(cautions)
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
