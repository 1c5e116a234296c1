"""Mean squares (Wright and Masters, 1982) and extended caution indices (Tatsuoka, 1984).

With the residual r_j = x_j - E[X_j] and its variance v_j at the ML estimate:

    infit  = sum r_j^2 / sum v_j
    outfit = mean of r_j^2 / v_j
    ECIz   = sum w_j r_j / sqrt(sum w_j^2 v_j),    w_j = mean easiness - easiness of item j
"""

from collections.abc import Mapping

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import Columns
from robirt.engine.scans import normal_cdf
from robirt.model.items import Curves
from robirt.screening.patterns import Patterns, pooled, ratio, row_sums
from robirt.screening.person_fit.lz import AT_BOUND, corrected_z, regression_on_score
from robirt.screening.statistic import Criterion, ScreeningContext, Statistic

_CURVE_ROWS = 2_000_000  # item curves evaluated for the mean difficulty of ECI2


def _squares(at: Curves) -> Floats:
    return np.stack([at.deviation**2, at.residual**2])


def _variance(at: Curves) -> Floats:
    return np.stack([at.variance, np.ones_like(at.variance)])


class MeanSquares(Statistic):
    """Wright and Masters (1982). About 1 when the answers fit, and larger with misfit."""

    blank_because: Mapping[str, str] = {"infit": AT_BOUND, "outfit": AT_BOUND}

    def __call__(self, patterns: Patterns) -> Columns:
        squares, standardized = pooled(patterns.sums(_squares))
        variance, count = pooled(patterns.sums(_variance, per_item=True))
        return {"infit": ratio(squares, variance), "outfit": ratio(standardized, count)}


def _share(at: Curves) -> Floats:
    """The expected score as a share of the highest: for a right/wrong item, P."""
    return at.mean / (at.group.n_categories - 1)


def _caution_curves(at: Curves) -> Floats:
    covariance = at.expect(at.deviation * at.score)
    curves = _share(at), at.deviation, at.variance, covariance, at.information
    return np.stack(np.broadcast_arrays(*curves))


def _caution_terms(patterns: Patterns) -> Floats:
    return patterns.each(_caution_curves)


def _extended_caution(name: str, patterns: Patterns, easiness: Floats) -> Columns:
    """Residuals weighted by how much harder than the respondent's average each item is."""
    answers, counted = patterns.answers, patterns.counted
    _, deviation, variance, covariance, information = patterns.once(_caution_terms)
    mean = ratio(row_sums(easiness * counted, answers), row_sums(counted.astype(float), answers))
    weight = np.repeat(np.nan_to_num(mean), answers.counts) - easiness
    h = regression_on_score(patterns, weight * covariance, information)
    total, spread, explained = row_sums(
        np.stack([weight * deviation, weight**2 * variance, h * weight * covariance]), answers
    )
    corrected = corrected_z(total, spread - explained, spread)
    return {
        name: corrected_z(total, spread, spread),
        f"{name}_star": corrected,
        f"{name}_star_p": normal_cdf(-corrected),
        f"_{name}": corrected,
    }


class Eci2(Statistic):
    """Tatsuoka (1984), with each item's mean chance in the group. Large values mean misfit."""

    criteria = (Criterion("eci2z", "too good on hard items for the easy ones (ECI2z {eci2z:.2f})"),)
    blank_because: Mapping[str, str] = {"eci2z": f"{AT_BOUND}, or the items do not differ"}

    def __init__(self, context: ScreeningContext) -> None:
        items = context.items
        group = Patterns(context.norm_group.sample(_CURVE_ROWS // len(items)), context.model)
        theta = np.nan_to_num(group.theta[group.estimated])
        theta = theta if len(theta) else items.trait_mean[None]
        parts = np.array_split(theta, 1 + len(theta) * items.n_cells // (1 << 20))
        totals = [items.tabulate_at(_share, part).sum(axis=1) for part in parts]
        self.easiness = np.sum(totals, axis=0) / len(theta)

    def __call__(self, patterns: Patterns) -> Columns:
        return _extended_caution("eci2z", patterns, self.easiness[patterns.answers.cells])


class Eci4(Statistic):
    """Tatsuoka (1984), with the respondent's own chances. Large values mean misfit."""

    criteria = (Criterion("eci4z", "too good on hard items for the easy ones (ECI4z {eci4z:.2f})"),)
    blank_because: Mapping[str, str] = {"eci4z": f"{AT_BOUND}, or the items do not differ"}

    def __call__(self, patterns: Patterns) -> Columns:
        return _extended_caution("eci4z", patterns, patterns.once(_caution_terms)[0])
