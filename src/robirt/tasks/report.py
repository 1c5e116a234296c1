"""The report: scores, the screen and a review of the items, all from one model."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any

from robirt.engine.blocks import using_workers
from robirt.errors import InputError, RobirtWarning, listing, quietly
from robirt.io import check_output, load
from robirt.io.output import FilePath
from robirt.methods import Method, Mixture, resolve_method
from robirt.model.items import ItemTable
from robirt.options import DataOptions
from robirt.reporting.analysis import Analysis, compared_methods
from robirt.reporting.overview import Overview
from robirt.reporting.results import EXTENSIONS, Report
from robirt.scoring.estimate import DEFAULT_BOUNDS
from robirt.scoring.results import Scores
from robirt.screening.options import ScreenOptions
from robirt.tasks.model import block_scorer, complete_model, fit_items, with_mixture
from robirt.tasks.score import DEFAULT_METHOD, METHOD_SETTINGS, sampler, score_responses
from robirt.tasks.screen import ScreenJob
from robirt.tasks.settings import checked_level, with_prior

DEFAULT_TITLE = "Response quality report"


def report(
    responses: Any,
    items: Any = None,
    output: FilePath | None = None,
    *,
    method: str | Method = DEFAULT_METHOD,
    title: str = DEFAULT_TITLE,
    bounds: Sequence[float] = DEFAULT_BOUNDS,
    prior: Sequence[float] | None = None,
    level: float = 0.95,
    robust: bool | None = None,
    correlated: bool = False,
    threads: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Report:
    """Score and screen the respondents, review the items, and write one self-contained page.

    Parameters
    ----------
    responses, items, method, bounds, prior, level, robust, correlated, threads, scheduler
        As for `score`.
    output
        The HTML file to write. Without it, nothing is written until ``save`` is called.
    title
        The page's heading.
    **settings
        Those of the method, of `ScreenOptions` and of `DataOptions`.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(20, categories=5, seed=1)
    >>> survey = robirt.simulate(items, 300, behaviours="back-random:0.1:0.5", seed=2)
    >>> result = robirt.report(survey.to_polars(), items)
    >>> result.methods.startswith("The answers of 300 respondents to 20 items")
    True
    """
    known = {field.name for kind in (ScreenOptions, DataOptions) for field in fields(kind)}
    if unknown := sorted(settings.keys() - known - set(METHOD_SETTINGS)):
        raise InputError(f"report has no setting {listing(unknown)}. See help(robirt.report).")
    own = {name: settings.pop(name) for name in METHOD_SETTINGS if name in settings}
    method, level = resolve_method(method, **own), checked_level(level)
    job = ScreenJob.of(responses, items, (), settings | {"bounds": bounds})
    check_output(output, [responses, items, *job.data.sources], EXTENSIONS)
    with using_workers(threads, scheduler):
        analysis = _analyse(job, method, prior, level, robust, correlated)
        result = Report(Overview(analysis), str(title))
        if output is not None:
            result.save(output)
    return result


def _analyse(
    job: ScreenJob,
    method: Method,
    prior: Sequence[float] | None,
    level: float,
    robust: bool | None,
    correlated: bool,
) -> Analysis:
    """The same models as `score` and `screen` would reach, with each step taken once."""
    dataset = load(job.source, job.items, job.data, job.extra)
    sample, fit = sampler(dataset), None

    @cache
    def model(items: ItemTable, by: Method, prior: tuple[float, ...] | None = None) -> ItemTable:
        return complete_model(sampler(replace(dataset, items=items)), job.data, by, prior=prior)

    with _noting_warnings() as cautions:
        items: ItemTable
        learned: ItemTable
        if dataset.items is None:
            resists = isinstance(method, Mixture) if robust is None else robust
            fit = fit_items(sample, job.data, resists, correlated)
            items = fit.items
            learned = with_mixture(with_prior(items, prior), sample, hold_population=True)
        else:
            items = job.model(sample, robust, correlated)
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
            judged_by = job.model(sample, robust, correlated)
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
