"""What a study measures in each cell, with Monte Carlo standard errors."""

from statistics import NormalDist

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.data import Responses
from robirt.scoring.estimate import Status
from robirt.scoring.results import Scores
from robirt.screening.patterns import MeasurementModel, Patterns
from robirt.screening.person_fit.lz import lz_statistics
from robirt.screening.results import Screening
from robirt.studies.design import Condition, Design

Measures = dict[str, Floats]


def mean(name: str, values: Floats | Bools) -> Measures:
    """The mean of each row of (cells, replications), leaving out NaN, and its standard error."""
    known = ~np.isnan(values)
    count = known.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        centre = np.where(known, values, 0.0).sum(axis=1) / count
        squares = np.where(known, (values - centre[:, None]) ** 2, 0.0).sum(axis=1)
        return {name: centre, f"{name}_mcse": np.sqrt(squares / (count - 1) / count)}


def root_mean(name: str, squares: Floats) -> Measures:
    """The root of `mean`, with the standard error of the delta method."""
    centre, error = mean(name, squares).values()
    with np.errstate(divide="ignore", invalid="ignore"):
        return {name: np.sqrt(centre), f"{name}_mcse": error / (2 * np.sqrt(centre))}


def accuracy(design: Design, condition: Condition, shown: Scores, honest: Scores) -> Measures:
    """From the scores of the same respondents with and without the condition's behaviours."""
    truth, cells = design.of_cells(design.theta), design.of_cells
    error, honest_error = cells(shown.theta) - truth, cells(honest.theta) - truth
    covered = (cells(shown.lower) <= truth) & (truth <= cells(shown.upper))
    status, share = cells(shown.columns["status"]), condition.prevalence
    overall = share * _squared_errors(design, shown) + (1 - share) * _squared_errors(design, honest)
    return {
        **mean("bias", error),
        **root_mean("rmse", error**2),
        **mean("mean_se", cells(shown.se)),
        **mean("coverage", np.where(np.isnan(error), np.nan, covered)),
        **mean("at_bound", status == Status.AT_BOUND),
        **mean("no_root", status == Status.NO_ROOT),
        **mean("unscored", np.isnan(error)),
        **root_mean("attentive_rmse", honest_error**2),
        **root_mean("overall_rmse", overall),
    }


def _squared_errors(design: Design, scores: Scores) -> Floats:
    """A blank counts as the population's mean, so no method gains by leaving out hard cases."""
    theta = scores.columns["theta"]
    filled = np.where(np.isnan(theta), scores.items.trait_mean, theta)
    return design.of_cells((filled - design.theta) ** 2)


def rates(design: Design, condition: Condition, shown: Bools, honest: Bools) -> Measures:
    """From the flags of the same respondents with and without the condition's behaviours."""
    power = shown[design.rows] if condition.behaviours else np.full(design.rows.shape, np.nan)
    return mean("false_positive_rate", honest[design.rows]) | mean("power", power)


class _AtScores(Patterns):
    def __init__(self, responses: Responses, model: MeasurementModel, theta: Floats) -> None:
        super().__init__(responses, model)
        self._scores = theta

    @property
    def theta(self) -> Floats:
        return self._scores


def flags(scores: Scores, alpha: float) -> Bools:
    """Whom a method takes for aberrant: by its own posterior, or else by lz at its scores."""
    if "p_aberrant" in scores.columns:
        return scores.p_aberrant > 0.5
    items, scorer, responses = scores.items, scores.scorer, scores.responses
    model = MeasurementModel(items, scorer.bounds, scorer if items.has_cross_loadings else None)
    lz = [
        lz_statistics(_AtScores(responses.take(rows), model, scores.columns["theta"][rows])).lz
        for rows in responses.blocks()
    ]
    return np.concatenate(lz) < NormalDist().inv_cdf(alpha)


def verdicts(screening: Screening) -> dict[str, Bools]:
    """The screen's flag, and each of its tests taken alone at the screen's level."""
    alpha = screening.screener.options.alpha
    tests = [name for name in screening.names if name.endswith("_p") and name != "flag_p"]
    return {"flag": screening.flag} | {name[:-2]: screening[name] <= alpha for name in tests}
