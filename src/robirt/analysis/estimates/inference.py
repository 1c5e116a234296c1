"""One analysis from end to end: the regression, its figures, their errors and intervals."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from robirt.analysis.estimates.correlations import Correlations
from robirt.analysis.estimates.figures import Figure, Figures, Metric, Moments
from robirt.analysis.estimates.predictors import Predictors
from robirt.analysis.estimates.solver import Regression
from robirt.analysis.estimates.styles import allow_for_styles
from robirt.analysis.estimates.survey import Design
from robirt.arrays import Floats
from robirt.fitting.assumptions import UNIT_SLOPE_MODELS
from robirt.fitting.fit import Fit


class Analysis(NamedTuple):
    """A value for each of ``names``. NaN stands for a figure on which the data hardly bear."""

    names: list[Figure]
    estimate: Floats
    se: Floats
    lower: Floats
    upper: Floats
    p: Floats

    def aligned(self, names: list[Figure]) -> "Analysis":
        """In the order of ``names``, which may hold more figures at its end."""
        padding = np.full(len(names) - len(self.names), np.nan)
        return Analysis(names, *(np.append(values, padding) for values in self[1:]))


def metric_of(fit: Fit, regression: Regression, found: Predictors) -> Metric:
    """Given items keep their metric. Calibrated ones keep the whole sample's mean and SD.

    Rasch items fix the unit themselves.
    """
    model = fit.model
    origin, unit = np.zeros(len(model.traits)), np.ones(len(model.traits))
    if fit.calibration is not None:
        moments = Moments(regression, found)
        free = [all(i.model not in UNIT_SLOPE_MODELS for i in s) for s in model.scales.values()]
        unit = np.where(free, model.trait_sd / np.sqrt(moments.variance), 1.0)
        origin = model.trait_mean - unit * moments.mean
    return Metric(origin, unit)


def with_styles(regression: Regression, found: Predictors) -> Regression:
    if regression.layout.robust:
        allow_for_styles(regression, Moments(regression, found).shares)
    return regression


def analyse(
    regression: Regression,
    found: Predictors,
    design: Design,
    metric: Metric,
    correlations: bool,
    level: float,
) -> Analysis:
    scales, moments = regression.population.items.traits, Moments(regression, found)
    figures = Figures(moments, found, scales, metric, correlations)
    influences, of_priors = figures.influences(regression)
    names, columns = (
        figures.names,
        np.array([figures.values, *design.variances(influences), of_priors]),
    )
    if correlations and len(scales) > 1:
        pairs = Correlations(regression, moments.mean, np.sqrt(moments.variance))
        more = [pairs.fisher, *design.variances(pairs.influences()), pairs.prior_variances]
        at = sum(name.scale is not None for name in names)  # inattention comes last
        between = [Figure("correlation", scales[a], scales[b]) for a, b in pairs.pairs]
        names = [*names[:at], *between, *names[at:]]
        columns = np.hstack([columns[:, :at], more, columns[:, at:]])
    return _inferred(names, found, level, *columns)


def _inferred(
    names: list[Figure],
    found: Predictors,
    level: float,
    values: Floats,
    sampling: Floats,
    df: Floats,
    of_priors: Floats,
) -> Analysis:
    """Intervals are symmetric in the log of an SD and in Fisher's z, and Wilson's for a share."""
    quantity = np.array([name.quantity for name in names])
    shares = np.flatnonzero(quantity == "inattentive")[: len(found.groups)]
    unsupported = (of_priors > sampling) & (quantity != "inattentive")
    unsupported[shares] = of_priors[shares] > 1
    values, se = np.where(unsupported, np.nan, [values, np.sqrt(sampling + of_priors) + 1e-150])
    t = stdtrit(df, (1 + level) / 2)
    table = np.array([values, values - t * se, values + t * se])
    p = 2 * stdtr(df, -np.abs(values / se))

    sds, correlations = quantity == "sd", quantity == "correlation"
    table[:, sds], table[:, correlations] = np.exp(table[:, sds]), np.tanh(table[:, correlations])
    se[sds] *= table[0, sds]
    se[correlations] *= 1 - table[0, correlations] ** 2

    share = table[0, shares] = table[0, shares].clip(1e-9, 1 - 1e-9)
    ratio = (t * se)[shares] ** 2 / (share * (1 - share))  # t^2 over the effective sample size
    half = np.sqrt(ratio * share * (1 - share) + ratio**2 / 4)
    table[1:, shares] = (share + ratio / 2 + np.outer([-1, 1], half)) / (1 + ratio)
    p[sds] = p[shares] = np.nan
    return Analysis(names, table[0], se, table[1], table[2], p)
