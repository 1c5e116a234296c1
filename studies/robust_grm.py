"""Robust scores in graded response models (PMC12048436): simulation, figures and application."""

import warnings
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import robust_grm_bfi2 as bfi2
from common import Output, make_items, parser, published
from matplotlib.figure import Figure
from robust_grm_rivals import newton_fails, position_weighted

import robirt
from robirt import Bisquare, Huber

D = 1.7
THETA = np.linspace(-2, 2, 17)
CLIP = 3.0
TESTS = list(product((3, 5, 7), (10, 30, 50, 70)))
DISTURBANCES = list(product(("back-random", "missed-reversals"), (0.1, 0.3)))
CONDITION = ["behaviour", "severity", "categories", "items"]
METHODS = {
    "ml": Huber(1e9, se="paper"),  # ML with the paper's sandwich: no residual reaches this constant
    "huber": Huber(1, se="paper"),
    "bisquare": Bisquare(4, se="paper"),
    "huber, default se": Huber(1),
    "bisquare, default se": Bisquare(4),
    "huber 2": Huber(2),
    "bisquare 8": Bisquare(8),
    "wle": robirt.WLE(),
    "mixture": robirt.Mixture(),
}


@cache
def paper_items(categories, n_items):
    """Slopes evenly from 0.90 to 2.15, times D; thresholds uniform on ±2.5, sorted."""
    rng = np.random.default_rng([categories, n_items])
    thresholds = np.sort(rng.uniform(-2.5, 2.5, (n_items, categories - 1)))
    return make_items("grm", D * np.linspace(0.9, 2.15, n_items), thresholds)


def disturbance(name, severity, items):
    if name != "missed-reversals":
        return robirt.BackRandom(1, severity)
    chosen = np.random.default_rng(0).permutation(items.names)[: round(severity * len(items))]
    return robirt.MissedReversals(1, items=chosen.tolist())


def draw(items, behaviour, replications):
    sample = robirt.simulate(items, theta=np.repeat(THETA, replications), behaviours=behaviour)
    return sample.to_numpy().astype(np.int8)


@cache
def scorer(items, method):
    return robirt.Scorer(items, method, categories=range(1, items[0].n_categories + 1))


def measures(estimates, se=np.nan):
    """By true theta. As in the paper, estimates are clipped and infinite ones are left out."""
    truth = np.repeat(THETA, len(estimates) // len(THETA))
    error = np.clip(estimates, -CLIP, CLIP) - truth
    rows = pl.DataFrame({"theta": truth, "error": error, "se": se}).fill_nan(None)
    error = pl.col("error")
    return rows.group_by("theta", maintain_order=True).agg(
        bias=error.mean(),
        bias_mcse=error.std() / error.count().sqrt(),
        mse=(error**2).mean(),
        se=pl.col("se").filter(error.is_not_null()).mean(),
        coverage=(error.abs() <= 1.96 * pl.col("se")).mean(),
        not_found=error.is_null().mean(),
    )


def scored(items, answers, method):
    scores = scorer(items, method)(answers)
    theta = np.where(scores.status == "uninformative", 0.0, scores.theta)  # a blank is no escape
    return measures(np.where(scores.status == "at_bound", np.nan, theta), scores.se)


def condition(behaviour, severity, categories, n_items, replications):
    items = paper_items(categories, n_items)
    answers = draw(items, disturbance(behaviour, severity, items), replications)
    tables = {name: scored(items, answers, method) for name, method in METHODS.items()}
    tables["position weights"] = measures(position_weighted(items, answers))
    if behaviour == "back-random":
        found = np.where(newton_fails(items, answers), np.nan, 0.0)
        tables["newton"] = measures(found).select("theta", "not_found")
    described = dict(zip(CONDITION, (behaviour, severity, categories, n_items), strict=True))
    labelled = (
        pl.DataFrame(described | {"method": m}).join(t, how="cross") for m, t in tables.items()
    )
    return pl.concat(labelled, how="diagonal")


def simulation(replications, tests=TESTS):
    """The paper's 48 conditions, and each test without any disturbance."""
    conditions = product([("attentive", 0.0), *DISTURBANCES], tests)
    return pl.concat(condition(*how, *test, replications) for how, test in conditions)


def paper_tables(results):
    """Tables 1 to 6 and their counterparts under missed reversals, a cell per row."""
    keys = {"table": int, "method": str, "categories": int, "items": int}
    paper = published("robust_grm", keys).with_columns(
        behaviour=pl.lit("back-random"),
        paper=pl.col("paper").cast(float, strict=False),
        paper_failures=pl.col("paper").str.extract("(.*)%").cast(float) / 100,
    )
    first_table = pl.col("measure").replace_strict({"bias": 1, "se": 3, "coverage": 5})
    return (
        results.filter(pl.col("severity") > 0, pl.col("method").is_in(paper["method"].implode()))
        .unpivot(
            ["bias", "se", "coverage"],
            index=[*CONDITION, "method", "theta"],
            variable_name="measure",
            value_name="ours",
        )
        .with_columns(table=first_table + (pl.col("severity") > 0.2))
        .join(paper, on=[*keys, "behaviour", "theta"], how="left", maintain_order="left")
    )


def agreement(cells):
    """The mean size of the published cells and of ours, and their correlation."""
    return (
        cells.drop_nulls("paper")
        .group_by("table", "measure", "severity", "method")
        .agg(pl.col("paper", "ours").abs().mean(), correlation=pl.corr("paper", "ours"))
        .sort("table", "method", descending=[False, True])
    )


def overview(results, *by):
    return (
        results.drop_nulls("bias")
        .group_by(*by, "method", maintain_order=True)
        .agg(
            bias=pl.col("bias").abs().mean(),
            rmse=pl.col("mse").mean().sqrt(),
            coverage=pl.col("coverage").mean(),
        )
    )


def failures(results, cells):
    """The share of ML estimates not found, where the paper prints one (over 30%) and elsewhere."""
    printed = cells.filter(behaviour="back-random", method="ml", measure="bias")
    ours = results.filter(pl.col("method").is_in(["ml", "newton"]))
    wide = ours.pivot("method", index=[*CONDITION, "theta"], values="not_found")
    return (
        printed.filter(pl.col("theta") % 0.5 == 0)
        .join(wide, on=[*CONDITION, "theta"])
        .group_by(printed=pl.col("paper_failures").is_not_null())
        .agg(
            cells=pl.len(),
            paper=pl.col("paper_failures").mean(),
            paper_most=pl.col("paper_failures").max(),
            newton=pl.col("newton").mean(),
            newton_most=pl.col("newton").max(),
            robirt_most=pl.col("ml").max(),
        )
        .sort("printed", descending=True)
    )


def spread(results, cells):
    """The published standard errors beside the SD that our estimates really have."""
    keys = [*CONDITION, "method", "theta"]
    return (
        cells.filter(pl.col("items") > 10, pl.col("method") != "ml", measure="se")
        .drop_nulls("paper")
        .join(results, on=keys)
        .group_by(distance_from_0=pl.col("theta").abs())
        .agg(
            paper_se=pl.col("paper").mean(),
            our_reading=pl.col("se").mean(),
            real_sd=(pl.col("mse") - pl.col("bias") ** 2).sqrt().mean(),
        )
        .sort("distance_from_0")
    )


def estimated_items(replications, n_calibrations=4):
    """RMSE on 30 five-category items that were calibrated on 1,000 other respondents."""
    items, rows = paper_items(5, 30), []
    careless = robirt.BackRandom(0.2, 0.3)
    sources = {
        "known": None,
        "clean sample": ((), False),
        "20% careless": (careless, False),
        "20% careless, robust calibration": (careless, True),
    }
    groups = {
        group: draw(items, robirt.BackRandom(1, severity), replications)
        for group, severity in (("attentive", 0.0), ("back-random", 0.3))
    }
    for (name, source), seed in product(sources.items(), range(1, n_calibrations + 1)):
        table = items
        if source:
            sample = robirt.simulate(items, 1000, behaviours=source[0], seed=seed).to_polars()
            table = robirt.calibrate(sample, model="grm", robust=source[1], reverse="none").items
        for (group, answers), method in product(groups.items(), ("ml", "huber", "bisquare")):
            mse = scored(table, answers, method)["mse"].mean()
            rows.append({"items": name, "case": f"{method}, {group}", "mse": mse})
    return pl.DataFrame(rows).pivot(
        "case", index="items", values="mse", aggregate_function=pl.element().mean().sqrt()
    )


def figure_1():
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    residual = np.linspace(-9, 9, 721)
    for method, style in (
        (Bisquare(4), "-"),
        (Bisquare(8), "--"),
        (Huber(1), "-"),
        (Huber(2), "--"),
    ):
        colour = "black" if method.name == "bisquare" else "grey"
        label = f"{method.name} {method.tuning:g}"
        axes.plot(residual, method.weight(residual), style, color=colour, label=label)
    axes.set(xlabel="Standardized residual", ylabel="Weight")
    axes.legend(frameon=False)
    return figure


def main(arguments=None):
    options = parser(__doc__, 600)
    options.add_argument("--bfi2", type=Path, help="the BFI-2 data, already reverse coded")
    options = options.parse_args(arguments)
    output = Output(options.output)
    # The paper's thresholds leave some categories all but empty, and its slip misfits the data.
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    results = simulation(options.replications)
    cells = paper_tables(results)
    output.save("grm_simulation", results)
    output.save("grm_tables_1_to_6", cells)
    output.figure("grm_figure_1", figure_1())
    output.show("grm_agreement", "Our cells against the published ones", agreement(cells))
    output.show("grm_failures", "Share of ML estimates not found", failures(results, cells))
    output.show("grm_spread", "Robust standard errors, 30 to 70 items", spread(results, cells))
    summary = overview(
        results.with_columns(case=pl.format("{} {}", "behaviour", "severity")), "case"
    )
    for measure, title in (
        ("bias", "Mean absolute bias"),
        ("rmse", "RMSE"),
        ("coverage", "Coverage"),
    ):
        output.show(f"grm_{measure}", title, summary.pivot("case", index="method", values=measure))
    disturbed = results.filter(pl.col("severity") > 0, ~pl.col("method").str.contains("default"))
    output.show(
        "grm_tuning", "Three categories", overview(disturbed.filter(categories=3), "severity")
    )
    by_length = overview(disturbed, "items").pivot("items", index="method", values="rmse")
    output.show("grm_length", "RMSE by test length", by_length)
    estimated = estimated_items(options.replications)
    output.show("grm_estimated_items", "RMSE with estimated items", estimated)
    if options.bfi2:
        bfi2.report(options.bfi2, output)
    else:
        print("\nThe application was skipped: give --bfi2 to run it.")


if __name__ == "__main__":
    main()
