"""The mixture against every other estimator, on simulated data with known truth.

Run ``python benchmarks/accuracy.py [PART ...]``. Every estimator gets the true items; the mixture
learns the rest from each sample.
"""

import sys
import warnings

import numpy as np
import polars as pl

import robirt

N = 2000
PREVALENCE = 0.2
METHODS = ("ml", "wle", "map", "eap", "huber", "bisquare", "mixture")
LIKERT = ("back-random", "warm-up", "scattered", "straight-line", "missed-reversals")
RIGHT_WRONG = (
    "back-random",
    "warm-up",
    "scattered",
    "flipped",
    "guessing",
    "slips",
    "preknowledge",
)
UNMODELLED = ("alternating", "acquiescent", "extreme", "midpoint", "shifted")
SUBTLE = ("half-reading", "drift", "echo")


def auc(values, positive):
    ranks = pl.Series(values).rank().to_numpy()
    n = positive.sum()
    return (ranks[positive].sum() - n * (n + 1) / 2) / (n * (~positive).sum())


def compare(survey, items, methods=METHODS):
    """A row per method, with errors and coverage for honest and aberrant respondents."""
    data, truth, bad = survey.to_numpy(), survey.theta.ravel(), survey.aberrant
    oracle = robirt.score(survey.without_disturbed.to_numpy(), items, "eap").theta
    floor = np.mean((np.nan_to_num(oracle) - truth)[bad] ** 2) if bad.any() else np.nan
    for method in methods:
        scores = robirt.score(data, items, method)
        # A blank score counts as the population's mean, with the population's interval.
        error = np.nan_to_num(scores.theta) - truth
        covered = np.abs(error) < 1.96 * np.nan_to_num(scores.se, nan=1.0)
        row = {"method": method, "honest_mse": np.mean(error[~bad] ** 2)}
        row["honest_coverage"] = covered[~bad].mean()
        if bad.any():
            row["aberrant_mse"] = np.mean(error[bad] ** 2)
            row["excess_mse"] = row["aberrant_mse"] - floor
            row["aberrant_coverage"] = covered[bad].mean()
        if method == "mixture":
            row["flagged_honest"] = np.mean(scores.p_aberrant[~bad] > 0.5)
            row["mean_p"] = scores.p_aberrant.mean()
            row["auc"] = auc(scores.p_aberrant, bad) if bad.any() else None
        yield row


def conditions(behaviours, designs, severities):
    for seed, (categories, length) in enumerate(designs):
        for behaviour in behaviours:
            for severity in severities:
                # Missed reversals reach the reversed items; otherwise a third are reversed.
                missed = behaviour == "missed-reversals"
                share = 0 if categories == 2 else severity if missed else 1 / 3
                items = robirt.random_items(length, categories, reversed=share, seed=seed)
                text = f"{behaviour}:{PREVALENCE}:{1 if missed else severity}"
                survey = robirt.simulate(items, N, behaviours=text, seed=100 + seed)
                label = {"behaviour": behaviour, "K": categories, "J": length, "severity": severity}
                yield from (label | row for row in compare(survey, items))


def overall(table):
    """The headline table, and the mixture's figures by behaviour."""
    keys = ["behaviour", "K", "J", "severity"]
    eap = table.filter(method="eap").select(*keys, eap=pl.col("honest_mse"))
    weights = table.filter(pl.col("method").is_in(["huber", "bisquare"]))
    better = weights.group_by(keys).agg(better=pl.col("excess_mse").min())
    table = table.join(eap, on=keys).join(better, on=keys, maintain_order="left")
    ratio = (pl.col("honest_mse") / pl.col("eap")).sqrt()
    figures = {
        "honest RMSE / EAP": ratio.mean(),
        "worst": ratio.max(),
        "aberrant RMSE": pl.col("aberrant_mse").mean().sqrt(),
        "excess / better weight": pl.col("excess_mse").sum() / pl.col("better").sum(),
        "honest cover": pl.col("honest_coverage").mean(),
        "aberrant cover": pl.col("aberrant_coverage").mean(),
        "least": pl.col("aberrant_coverage").min(),
    }
    print(table.group_by("method", maintain_order=True).agg(**figures))
    eap_rmse = table.filter(method="eap").group_by("behaviour").agg(pl.col("aberrant_mse").mean())
    mixture = table.filter(method="mixture").group_by("behaviour", maintain_order=True)
    by_behaviour = mixture.agg(pl.col("flagged_honest", "mean_p", "auc").mean(), **figures)
    eap_rmse = eap_rmse.select("behaviour", pl.col("aberrant_mse").sqrt().alias("EAP's"))
    print(by_behaviour.join(eap_rmse, on="behaviour", maintain_order="left"))


def likert():
    designs = [(5, 10), (3, 30), (5, 30), (7, 70)]
    overall(pl.DataFrame(conditions(LIKERT, designs, (0.1, 0.35))))


def right_wrong():
    overall(pl.DataFrame(conditions(RIGHT_WRONG, [(2, 10), (2, 30), (2, 70)], (0.1, 0.35))))


def unmodelled():
    overall(pl.DataFrame(conditions(UNMODELLED + SUBTLE, [(5, 12), (5, 40)], (0.35, 1.0))))


def populations():
    """Honest samples that the standard normal prior does not describe."""
    rng, rows = np.random.default_rng(0), []
    traits = {
        "normal": rng.normal(size=N),
        "skewed": (rng.gamma(2, size=N) - 2) / 2**0.5,
        "2 SD low": rng.normal(-2, 1, N),
        "30% at the floor": np.where(rng.random(N) < 0.3, -4.5, rng.normal(-1, 1, N)),
    }
    for name, theta in traits.items():
        for categories, length in [(4, 10), (5, 30), (2, 30)]:
            items = robirt.random_items(length, categories, seed=length)
            survey = robirt.simulate(items, theta=theta, seed=1)
            eap, mixture = compare(survey, items, ("eap", "mixture"))
            ratio = (mixture.pop("honest_mse") / eap["honest_mse"]) ** 0.5
            rows.append(
                {"traits": name, "K": categories, "J": length, "RMSE / EAP": ratio} | mixture
            )
    print(pl.DataFrame(rows).drop("method"))


def along_theta():
    """Bias by true theta, and whether ``p_aberrant`` means what it says."""
    items = robirt.random_items(30, 5, reversed=1 / 3, seed=2)
    behaviours = [f"{name}:0.05:0.25" for name in LIKERT[:4]]
    survey = robirt.simulate(items, 40_000, behaviours=behaviours, exclusive=True, seed=3)
    truth = survey.theta.ravel()
    scores = {
        m: robirt.score(survey.to_numpy(), items, m) for m in ("ml", "eap", "huber", "mixture")
    }
    table = pl.DataFrame(
        {"theta": truth.round().clip(-3, 3) + 0.0, "aberrant": survey.aberrant}
        | {method: found.theta - truth for method, found in scores.items()}
    )
    print(table.group_by("aberrant", "theta").mean().sort("aberrant", "theta"))
    p = pl.DataFrame({"p": scores["mixture"].p_aberrant, "truly": survey.aberrant})
    print(
        p.group_by(bin=(pl.col("p") * 5).floor().clip(0, 4))
        .agg(pl.all().mean(), pl.len())
        .sort("bin")
    )


def four_pl_design():
    """The design of Jian, Dai and Deng (2021), in which everyone guesses and slips."""
    difficulties = np.linspace(-4.4, 4.4, 45)
    items = robirt.ItemTable(
        [robirt.Item.from_thresholds(f"q{j}", "2pl", 1.0, b) for j, b in enumerate(difficulties)]
    )
    rng, theta, rows = np.random.default_rng(4), np.repeat([-2.0, -1, 0, 1, 2], 1000), []
    knows = 1 / (1 + np.exp(difficulties - theta[:, None]))
    for p_star in (0.0, 0.05, 0.1, 0.15):
        for slip in (0.0, 0.03):
            data = rng.random(knows.shape) < np.where(knows < p_star, 0.2, (1 - slip) * knows)
            row = {"p*": p_star, "p**": slip}
            for method in (robirt.FourPLRobust(p_star, slip), robirt.Mixture()):
                error = robirt.score(data.astype(int), items, method).theta - theta
                row[method.name] = np.mean(error**2) ** 0.5
            rows.append(row)
    print(pl.DataFrame(rows))


def calibration():
    """Item-parameter RMSE of the robust calibration, as a share of plain marginal ML's."""

    def values(items):
        return np.concatenate([(item.slope, *item.thresholds) for item in items])

    rows = []
    cases = {"clean": (), "wholly random": "scattered:0.2:1", "back-random": "back-random:0.2:0.35"}
    cases |= {"scattered": "scattered:0.2:0.35", "5% random": "scattered:0.05:1"}
    cases |= {"straight-line": "straight-line:0.2:0.35", "missed-reversals": "missed-reversals:0.2"}
    for categories, length in [(5, 12), (5, 30), (2, 40)]:
        for name, behaviours in cases.items():
            squares = np.zeros(2)
            for seed in range(3):
                items = robirt.random_items(length, categories, reversed=1 / 3, seed=seed)
                data = robirt.simulate(items, N, behaviours=behaviours, seed=seed).to_polars()
                reverse = [item.name for item in items if item.keying.reverse]
                for k, robust in enumerate((True, False)):
                    fit = robirt.calibrate(data, robust=robust, reverse=reverse, one_scale=True)
                    squares[k] += np.mean((values(fit.items) - values(items)) ** 2) / 3
            robust, plain = np.sqrt(squares)
            rows.append((categories, length, name, robust, plain, robust / plain))
    print(pl.DataFrame(rows, ["K", "J", "data", "robust", "plain", "ratio"], orient="row"))


PARTS = [likert, right_wrong, unmodelled, populations, along_theta, four_pl_design, calibration]

if __name__ == "__main__":
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    pl.Config(tbl_rows=60, tbl_cols=20, tbl_width_chars=220, float_precision=3)
    pl.Config(
        tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True
    )
    for part in PARTS:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            print(f"\n## {part.__name__}")
            part()
