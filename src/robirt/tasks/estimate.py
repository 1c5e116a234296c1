"""``estimate``: means, differences, slopes and correlations of the traits themselves."""

from dataclasses import replace
from typing import Any

import numpy as np

from robirt.analysis.estimates.figures import Figure
from robirt.analysis.estimates.inference import Analysis, analyse, metric_of, with_styles
from robirt.analysis.estimates.population import fit_population
from robirt.analysis.estimates.predictors import Predictors, predictors
from robirt.analysis.estimates.results import Estimates
from robirt.analysis.estimates.survey import Design, survey_design
from robirt.data import MISSING
from robirt.errors import listing, quietly, warn
from robirt.fitting.caveats import believes_ends
from robirt.fitting.fit import Fit, fit
from robirt.fitting.reversal import as_drafted
from robirt.io import Covariates, Dataset, load_with_covariates
from robirt.keywords import accepts, pick
from robirt.options import (
    DataOptions,
    EstimateOptions,
    EstimateTableOptions,
    FitOptions,
    PredictorOptions,
    SurveyOptions,
    WorkerOptions,
)
from robirt.tasks.settings import checked_level, workers


@accepts(
    PredictorOptions,
    EstimateOptions,
    SurveyOptions,
    EstimateTableOptions,
    DataOptions,
    WorkerOptions,
)
def estimate(responses: Any, items: Any = None, **options: Any) -> Estimates:
    """Estimate the traits' means and SDs by group, their regression and their correlations.

    The figures are free of measurement error and of carelessness, which may itself differ by group
    and with the covariates. Each stands beside its classical twin.

    Parameters
    ----------
    responses, items
        As for `score`.

    Examples
    --------
    >>> import robirt
    >>> items = robirt.random_items(12, categories=5, seed=1)
    >>> survey = robirt.simulate(items, theta=[-0.5, 0.5, 0.5, 1.5] * 100, seed=2).to_polars()
    >>> people = survey.select("id", arm=(survey["id"] - 1) % 4 // 2)
    >>> robirt.estimate(survey, items, by="arm", people=people).to_polars()["quantity"].to_list()
    ['mean', 'mean', 'sd', 'sd', 'difference', 'inattentive', 'inattentive']
    """
    asked, survey = pick(EstimateOptions, options), pick(SurveyOptions, options)
    chosen, data = pick(PredictorOptions, options), pick(DataOptions, options)
    checked_level(asked.level)
    robust = asked.robust is not False
    with workers(options):
        dataset, covariates = load_with_covariates(
            responses, items, data, chosen.columns | survey.columns
        )
        dataset = as_drafted(dataset, data)
        found, design = sample_of(dataset, covariates, chosen, survey)
        del covariates
        fitted = fit(dataset, data, FitOptions(robust=robust), attention=robust)
        estimates = estimate_from(fitted, dataset, data, found, design, asked)
    return replace(estimates, usable_only=pick(EstimateTableOptions, options).usable_only)


def sample_of(
    dataset: Dataset, covariates: Covariates, chosen: PredictorOptions, survey: SurveyOptions
) -> tuple[Predictors, Design]:
    """Who counts, with their groups and covariates, and how they were drawn."""
    answers, weights = dataset.responses, dataset.responses.relative_weights
    answered = answers.count_by_row(answers.ticked != MISSING) > 0
    if n_blank := int((~answered).sum()):
        warn(f"Left out {n_blank:,} respondent(s) who answered no item.")
    found = predictors(covariates, chosen.categorical, weights, answered & (weights > 0))
    design = survey_design(covariates, answers.weights, survey.replicate_scale)
    design.check_groups(found)
    return found, design


def estimate_from(
    fitted: Fit,
    dataset: Dataset,
    data: DataOptions,
    found: Predictors,
    design: Design,
    asked: EstimateOptions,
) -> Estimates:
    answers, level, robust = dataset.responses, asked.level, asked.robust is not False
    regression = with_styles(fit_population(fitted, answers, found, design, robust), found)
    metric = metric_of(fitted, regression, found)
    main = classical = usable = analyse(
        regression, found, design, metric, asked.correlations, level
    )
    kept = [block.lapses.usable for block in regression.blocks if block.lapses]
    n_unusable = sum(int((~own).sum()) for own in kept)
    if n_unusable:
        regression = with_styles(regression.without_unusable(), found)
        usable = analyse(regression, found, design, metric, asked.correlations, level)
    if robust:
        del regression
        with quietly():
            plain = fit(dataset, data, FitOptions(robust=False), attention=False)
            regression = fit_population(plain, answers, found, design, robust=False)
        metric = metric_of(plain, regression, found)
        classical = analyse(regression, found, design, metric, asked.correlations, level)

    _review(main, found)
    sizes = dict(zip(found.groups, np.diff(found.starts).tolist(), strict=True))
    return Estimates(
        main,
        classical.aligned(main.names),
        usable,
        fitted.model,
        found.by,
        sizes,
        n_unusable,
        robust,
        level,
        believes_ends=believes_ends(fitted.model, answers),
    )


def _review(main: Analysis, found: Predictors) -> None:
    values = dict(zip(main.names, main.estimate, strict=True))
    if blank := [f"{q} {term} of {scale}" for (q, scale, term), v in values.items() if np.isnan(v)]:
        warn(f"Too few usable answers bear on {listing(blank, 4)}. These are blank.")
    shares = {group: values.get(Figure("inattentive", None, group), 0) for group in found.groups}
    if found.by and (mostly := [group for group, share in shares.items() if share > 0.5]):
        warn(
            f"Most of the group(s) {listing(mostly)} of {found.by!r} seem inattentive. Their "
            "figures rest on the few who pass, and may be far off."
        )
