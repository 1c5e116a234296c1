"""From a sum score to the trait: the posterior mean and SD given the sum alone.

Given theta, the sum's distribution is built up item by item (Lord and Wingersky, 1984).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.engine.jit import kernel
from robirt.engine.quadrature import node_spacing, normal_log_weights
from robirt.model.items import ItemTable
from robirt.scoring.results import t_score
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

_REACH = 6.5  # SDs of the population
_LEAST = 1e-150  # keeps products clear of subnormal numbers, which are slow


class SumScores(NamedTuple):
    """One scale's values at each possible sum. ``share`` is of the population."""

    sum: Ints
    theta: Floats
    se: Floats
    share: Floats

    @property
    def reliability(self) -> float:
        theta, se = np.nan_to_num(self.theta), np.nan_to_num(self.se)
        spread = self.share @ (theta - self.share @ theta) ** 2
        return float(spread / (spread + self.share @ se**2))


def sum_scores(scale: ItemTable, lowest: int) -> SumScores:
    """For the items of one trait, whose lowest categories add up to ``lowest``."""
    mean, sd = float(scale.trait_mean[0]), float(scale.trait_sd[0])
    reach = min(max(_REACH * sd, _REACH), 30.0)
    nodes = np.arange(mean - reach, mean + reach, node_spacing(scale, sd))
    p = np.ascontiguousarray(scale.tabulate(lambda at: at.p, nodes).T)
    prior = np.exp(np.maximum(normal_log_weights(nodes, mean, sd), -100))
    moments = np.array([prior, prior * nodes, prior * nodes**2])
    share, first, second = moments @ _sum_chances(p, scale.n_categories)
    theta = np.where(share > 1e10 * _LEAST, first / share, np.nan)  # or too unlikely to reckon
    se = np.sqrt(second / share - theta**2)
    return SumScores(lowest + np.arange(len(share)), theta, se, share)


@kernel
def _sum_chances(p: Floats, n_categories: Ints) -> Floats:
    """(nodes, sums), from each cell's chance, (nodes, cells). A Fourier transform would lose the
    rare sums."""
    chances = np.zeros((len(p), p.shape[1] - len(n_categories) + 1))
    before, after = np.empty(chances.shape[1]), np.empty(chances.shape[1])
    for g in range(len(p)):
        before[0], n_sums, cell = 1.0, 1, 0
        for size in n_categories:
            for s in range(n_sums + size - 1):
                after[s] = _LEAST
            for k in range(size):
                chance, shifted = max(p[g, cell + k], _LEAST), after[k:]
                for s in range(n_sums):
                    shifted[s] += chance * before[s]
            before, after, n_sums, cell = after, before, n_sums + size - 1, cell + size
        for s in range(n_sums):
            chances[g, s] = before[s]
    return chances


@dataclass(frozen=True, eq=False, repr=False)
class SumScoreTable(Tabular):
    """The result of `table`. ``scales`` holds each scale's sums, with ``theta`` and ``se``."""

    items: ItemTable
    scales: dict[str, SumScores]

    def to_polars(self) -> "pl.DataFrame":
        """``scale, sum, theta, se, t_score, t_se``: a row for each possible sum, rising."""
        import polars as pl

        sums, theta, se, _ = map(np.concatenate, zip(*self.scales.values(), strict=True))
        names = [name for name, own in self.scales.items() for _ in own.sum]
        columns = {"scale": names, "sum": sums, "theta": theta, "se": se}
        return pl.DataFrame(
            columns | {"t_score": t_score(theta), "t_se": 10 * se}, nan_to_null=True
        )

    def summary(self) -> Summary:
        rows = [
            (
                name,
                str(len(self.items.scales[name])),
                f"{own.sum[0]} to {own.sum[-1]}",
                f"{np.nanmin(t_score(own.theta)):.1f} to {np.nanmax(t_score(own.theta)):.1f}",
                f"{own.reliability:.3f}",
            )
            for name, own in self.scales.items()
        ]
        return Summary(
            f"Sum scores of {len(self.items)} items, with reversed items counted backwards",
            ("scale", "items", "sums", "T", "reliability"),
            rows,
            ["The table holds for attentive respondents who answered every item."],
        )
