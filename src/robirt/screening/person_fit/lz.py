"""lz (Drasgow, Levine and Williams, 1985) and lz* (Snijders, 2001; Sinharay, 2016).

With w_j = log P_j(x_j) - E[log P_j] and the score s_j = d log P_j(x_j) / d theta, both at the ML
estimate, and sums over the answered items:

    lz  = sum w_j / sqrt(sum Var w_j)
    lz* = sum w_j / sqrt(sum Var(w_j - h s_j)),    h = sum Cov(w_j, s_j) / sum Var s_j
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robirt.arrays import Floats
from robirt.engine.blocks import Columns
from robirt.engine.scans import normal_cdf
from robirt.screening.patterns import (
    Moments,
    Patterns,
    centred_log_p,
    directions,
    item_moments,
    pooled,
    ratio,
    row_sums,
)
from robirt.screening.statistic import Criterion, Statistic

AT_BOUND = "the ML estimate is at a bound"


class LzStatistics(NamedTuple):
    lz: Floats
    lz_star: Floats
    skewness: Floats


def regression_on_score(patterns: Patterns, covariance: Floats, information: Floats) -> Floats:
    """For each answer, the multiple of its score that Snijders' correction takes from its weight.

    The arguments are each answer's covariance of weight and score, and its information.
    """
    along = directions(patterns.items)[patterns.items.item_of_cell[patterns.answers.cells]]
    rows = patterns.answers.row_of_answer
    along = along * patterns.inside[rows]
    total = row_sums(along.T * covariance, patterns.answers).T
    matrix = np.stack([row_sums(along.T * (a * information), patterns.answers) for a in along.T]).T
    ridge = 1e-11 * np.einsum("rtt->r", matrix) + 1e-300  # for traits without information
    matrix = matrix + ridge[:, None, None] * np.eye(along.shape[1])
    return np.einsum("at,at->a", along, np.linalg.solve(matrix, total[..., None])[rows, :, 0])


def corrected_z(total: Floats, corrected: Floats, variance: Floats) -> Floats:
    """``total`` over the root of the ``corrected`` variance; NaN where that is only rounding."""
    return total / np.sqrt(np.where(corrected > 1e-5 * variance + 1e-9, corrected, np.nan))


def lz_statistics(patterns: Patterns) -> LzStatistics:
    """Sums are pooled over the traits, each corrected for its own estimate."""
    joint = patterns.model.joint is not None
    m = Moments(*patterns.each(item_moments)) if joint else patterns.moments
    h = regression_on_score(patterns, m.ws, m.ss) if joint else m.ws / np.maximum(m.ss, 1e-300)
    parts = m.ww, m.ww - h * m.ws, m.www - h * (3 * m.wws - h * (3 * m.wss - h * m.sss))
    variance, corrected, third = (
        row_sums(part, patterns.answers) if joint else pooled(part * patterns.inside.T)
        for part in parts
    )
    total = pooled(patterns.sums(centred_log_p)[0])
    return LzStatistics(
        corrected_z(total, variance, variance),
        corrected_z(total, corrected, variance),
        ratio(third, corrected * np.sqrt(np.abs(corrected))),
    )


def cornish_fisher(z: Floats, skewness: Floats) -> Floats:
    """``z - skewness (z^2 - 1) / 12``, held level past its turning point, so it never falls."""
    held = z / np.maximum(z * skewness / 6, 1.0)
    return held - skewness * (held * held - 1) / 12


class Lz(Statistic):
    """Drasgow, Levine and Williams (1985); Snijders (2001). Negative values mean misfit."""

    criteria = (Criterion("lz_star", "the pattern is unlikely for the score (lz* {lz_star:.2f})"),)
    blank_because: Mapping[str, str] = {"lz_star": f"{AT_BOUND}, or the items do not differ"}

    def __call__(self, patterns: Patterns) -> Columns:
        lz, lz_star, skewness = patterns.once(lz_statistics)
        corrected = cornish_fisher(lz_star, skewness)
        return {
            "lz": lz,
            "lz_p": normal_cdf(lz),
            "lz_star": lz_star,
            "lz_star_p": normal_cdf(lz_star),
            "lz_star_cf": corrected,
            "lz_star_cf_p": normal_cdf(corrected),
            "_lz_star": -lz_star,
        }
