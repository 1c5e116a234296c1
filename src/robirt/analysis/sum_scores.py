"""From a sum score to the trait: the posterior mean and SD given the sum alone.

Given theta, the sum's distribution is built up item by item (Lord and Wingersky, 1984).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from robirt.arrays import Floats, Ints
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
    p = scale.tabulate(lambda at: at.p, nodes)
    by_item = np.zeros((len(scale), len(nodes), scale.n_categories.max()))
    by_item[scale.item_of_cell, :, scale.category_of_cell] = p
    n_sums = scale.n_cells - len(scale) + 1
    joint = _convolved(by_item)[:, :n_sums].T * np.exp(normal_log_weights(nodes, mean, sd))
    share = joint.sum(axis=1)
    with np.errstate(invalid="ignore"):  # a sum too unlikely to be reckoned with stays blank
        theta = np.where(share > 0, joint @ nodes / share, np.nan)
        variance = (joint * (nodes - theta[:, None]) ** 2).sum(axis=1) / share
    return SumScores(lowest + np.arange(n_sums), theta, np.sqrt(variance), share)


def _convolved(parts: Floats) -> Floats:
    """The distribution of the sum of independent parts: (parts, nodes, values) to (nodes, sums).

    Parts are joined in pairs, all at once. A Fourier transform would lose the rare sums.
    """
    while len(parts) > 1:
        n_pairs, width = len(parts) // 2, parts.shape[2]
        padded = np.zeros((n_pairs, parts.shape[1], 3 * width - 2))
        padded[..., width - 1 : 2 * width - 1] = parts[:n_pairs]
        windows = np.lib.stride_tricks.sliding_window_view(padded, width, axis=2)
        others = np.ascontiguousarray(parts[n_pairs : 2 * n_pairs, :, ::-1])
        joined = np.zeros((len(parts) - n_pairs, parts.shape[1], 2 * width - 1))
        np.einsum("pnsv,pnv->pns", windows, others, out=joined[:n_pairs])
        joined[n_pairs:, :, :width] = parts[2 * n_pairs :]
        joined[joined < _LEAST] = 0.0
        parts = joined
    return parts[0]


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
