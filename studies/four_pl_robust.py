"""Jian, Dai and Deng (2021), the 4PLM-Robust: Tables 2 to 4 cell by cell, and its example."""

from functools import cache

import numpy as np
import polars as pl
from common import Output, make_items, parser, published

import robirt

THETA = np.arange(-2.0, 3.0)
DIFFICULTIES = tuple(np.linspace(-4.4, 4.4, 45))
KEYS = {
    "table": int,
    "guessing": float,
    "slips": float,
    "method": str,
    "p_star": float,
    "p_star_star": float,
}


def items_with(difficulties, c=0.0, d=1.0):
    return make_items("4pl" if c else "2pl", np.ones(len(difficulties)), difficulties, c, d)


@cache
def scorer(method, p_star=None, p_star_star=None, difficulties=DIFFICULTIES, upper=0.98):
    asymptotes = {"2pl": (0.0, 1.0), "3pl": (0.2, 1.0), "4pl": (0.2, upper)}
    items = items_with(difficulties, *asymptotes.get(method, ()))
    method = "ml" if method in asymptotes else method
    return robirt.Scorer(items, method, categories=[0, 1], p_star=p_star, p_star_star=p_star_star)


@cache
def answers(guessing, slips, replications):
    """P is 0.2 where psi < p*, and (1 - p**) psi elsewhere: a guess overwrites a slip."""
    behaviours = [robirt.Slips(1, slips), robirt.Guessing(1, guessing, options=5)]
    theta = np.repeat(THETA, replications)
    sample = robirt.simulate(items_with(DIFFICULTIES), theta=theta, behaviours=behaviours)
    return sample.to_numpy().astype(np.int8)


def bias_tables(replications):
    """Every published cell, with our bias, its Monte Carlo error and the RMSE."""
    paper = published("four_pl_robust", KEYS).cast({"paper": float})
    parts = []
    for (_, guessing, slips, *method), cells in paper.group_by(list(KEYS), maintain_order=True):
        scores = scorer(*method)(answers(guessing, slips, replications))
        error = scores.theta.reshape(len(THETA), -1) - THETA[:, None]
        parts.append(
            cells.sort("theta").with_columns(
                ours=error.mean(axis=1),
                mcse=error.std(axis=1, ddof=1) / np.sqrt(replications),
                rmse=np.sqrt(np.square(error).mean(axis=1)),
            )
        )
    return pl.concat(parts).with_columns(difference=pl.col("ours") - pl.col("paper"))


def agreement(cells):
    """Both sets of cells are simulated, so a difference has about root 2 times our error."""
    gap = pl.col("difference").abs()
    return cells.group_by("table", "method", maintain_order=True).agg(
        cells=pl.len(),
        within_3_errors=(gap < 3 * np.sqrt(2) * pl.col("mcse")).sum(),
        median_gap=gap.median(),
        largest_gap=gap.max(),
    )


def upper_asymptotes(cells, replications):
    """The paper does not say which gamma its 4PL row fits: that row's gaps under several."""
    rows = []
    for upper in (0.99, 0.98, 0.97, 0.95):
        gaps = []
        for generating, row in cells.filter(method="4pl").group_by("table", "guessing", "slips"):
            theta = scorer("4pl", upper=upper)(answers(*generating[1:], replications)).theta
            gaps.extend(
                theta.reshape(len(THETA), -1).mean(axis=1) - THETA - row["paper"].to_numpy()
            )
        rows.append({"gamma": upper, "mean_gap": np.mean(gaps), "largest_gap": np.abs(gaps).max()})
    return pl.DataFrame(rows)


def by_condition(cells):
    """Mean absolute bias and RMSE over the five thetas, for the main methods."""
    cut_offs = pl.concat_list("p_star", "p_star_star")
    label = (
        pl.when(pl.col("p_star").is_null())
        .then("method")
        .when(cut_offs == pl.concat_list("guessing", "slips"))
        .then(pl.lit("4pl-robust, true p"))
        .when(cut_offs == [0.1, 0.02])
        .then(pl.lit("4pl-robust, default"))
    )
    return (
        cells.with_columns(method=label)
        .drop_nulls("method")
        .group_by("guessing", "slips", "method", maintain_order=True)
        .agg(bias=pl.col("ours").abs().mean(), rmse=(pl.col("rmse") ** 2).mean().sqrt())
    )


def ten_item_example():
    """Person 1 solves the five easiest items; 2 to 6 solve one more, 7 to 11 one fewer.

    The paper gives only the outer difficulties, -4 and 4. The others are spaced evenly here.
    """
    patterns = np.tile(np.repeat([1, 0], 5), (11, 1))
    patterns[range(1, 6), range(5, 10)] = 1
    patterns[range(6, 11), range(4, -1, -1)] = 0
    difficulties = tuple(np.linspace(-4, 4, 10))
    scores = {
        method: scorer(method, difficulties=difficulties, upper=0.95)(patterns).theta
        for method in ("2pl", "bisquare", "3pl", "4pl", "4pl-robust", "huber")
    }
    written = ["".join(map(str, pattern)) for pattern in patterns]
    return pl.DataFrame({"person": range(1, 12), "answers": written} | scores)


def main(arguments=None):
    options = parser(__doc__, 5000).parse_args(arguments)
    output = Output(options.output)
    cells = bias_tables(options.replications)
    output.save("4pl_tables_2_to_4", cells)
    output.show("4pl_agreement", "Our cells against the published ones", agreement(cells))
    gammas = upper_asymptotes(cells, options.replications)
    output.show("4pl_gamma", "The 4PL row under other upper asymptotes", gammas)
    conditions = by_condition(cells)
    for measure, title in (("bias", "Mean absolute bias"), ("rmse", "RMSE")):
        table = conditions.pivot("method", index=["guessing", "slips"], values=measure)
        output.show(f"4pl_{measure}", title, table)
    output.show("4pl_example", "Ten items", ten_item_example())


if __name__ == "__main__":
    main()
