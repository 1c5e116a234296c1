"""Jia, Zhang and Zhu (2019), |ABIAS|: its cut-offs, simulations, bias formula and exam."""

import warnings
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from common import Output, make_items, parser

import robirt

LENGTHS = (20, 40, 60)
THETA = np.arange(-3.0, 4.0)
RULES = ("68", "mean-68", "95", "mean-95")
FOUND_IN_PAPER = {"68": 15, "mean-68": 14, "95": 6, "mean-95": 12, "lz < -1.645": 3}
CONDITIONS = {f"flipped {share:.0%}": robirt.Flipped(1, share) for share in (0.05, 0.15, 0.25)} | {
    f"guessing 1/{options}": robirt.Guessing(1, 0.1, options=options) for options in (4, 5)
}
NULL_FACTOR = 10  # honest respondents per replication, to place the cut-offs of lz


def paper_items(n_items):
    """The paper's 60 items are not at hand: log a is N(0, 0.35^2) and b is N(0, 1) here."""
    rng = np.random.default_rng(0)
    slopes, difficulties = rng.lognormal(0, 0.35, 60), rng.normal(0, 1, 60)
    return make_items("2pl", slopes[:n_items], difficulties[:n_items])


def answers(items, behaviours, replications, seed, theta=THETA):
    sample = robirt.simulate(
        items, theta=np.repeat(theta, replications), behaviours=behaviours, seed=seed
    )
    return sample.to_numpy()


def measured(responses, items):
    """The measure process, with lz. Both are NaN, and never flag, where ML is infinite."""
    return robirt.screen(responses, items, statistics="abias", exact_model=True, categories=[0, 1])


def lz_at_rate(lz, honest_lz, n_flagged):
    """Whom lz flags, with the cut-off at which it flags ``n_flagged`` of the honest."""
    return lz < np.append(np.sort(np.nan_to_num(honest_lz, nan=np.inf)), np.inf)[n_flagged]


def simulation(n_items, replications):
    """Both studies, with what the paper leaves out: each rule's false-positive rate."""
    items = paper_items(n_items)
    signs = robirt.sign_process(items, replications)
    samples = [answers(items, (), NULL_FACTOR * replications, seed=1)]
    samples += [answers(items, shown, replications, seed=2) for shown in CONDITIONS.values()]
    result = measured(np.concatenate(samples), items)

    def by_sample(values):
        ends = np.cumsum([len(sample) for sample in samples[:-1]])
        return [part.reshape(len(THETA), -1) for part in np.split(values, ends)]

    (honest_lz, *lz), (_, *estimates) = by_sample(result.lz), by_sample(result.theta)
    _, *abias = by_sample(result.abias)
    rows = []
    for rule in RULES:
        honest, *flags = by_sample(signs.compare(result.theta, result.abias, rule))
        for (c, condition), (t, theta) in product(enumerate(CONDITIONS), enumerate(THETA)):
            rows.append(
                {"items": n_items, "condition": condition, "rule": rule, "theta": theta}
                | {
                    "mean_estimate": estimates[c][t].mean(),
                    "mean_abias": np.nanmean(abias[c][t]),
                    "false_positives": honest[t].mean(),
                    "power": flags[c][t].mean(),
                    "lz_power": lz_at_rate(lz[c][t], honest_lz[t], honest[t].sum()).mean(),
                }
            )
    return signs.to_polars().insert_column(0, pl.lit(n_items).alias("items")), pl.DataFrame(rows)


def bias_formula(replications, n_items=60):
    """Equation 28, as printed and corrected, against the mean error of ML estimates."""
    items, theta, rows = paper_items(n_items), np.arange(-2.0, 3.0), []
    slope, intercept = np.array([(item.slope, *item.intercepts) for item in items]).T
    knows = 1 / (1 + np.exp(-(theta[:, None] * slope + intercept)))
    cases = {
        "honest": ((), knows),
        "guessing 1/4": (robirt.Guessing(1, 0.1, options=4), np.where(knows < 0.1, 0.25, knows)),
    }
    for share in (0.05, 0.15, 0.25):
        flipped = np.arange(n_items) < round(share * n_items)
        behaviour = robirt.Flipped(1, share, where="start")
        cases[f"first {share:.0%} flipped"] = behaviour, np.where(flipped, 1 - knows, knows)
    for case, (behaviour, chances) in cases.items():
        responses = answers(items, behaviour, replications, 3, theta)
        error = robirt.score(responses, items, "ml").theta.reshape(len(theta), -1) - theta[:, None]
        columns = {
            "simulated": error.mean(axis=1),
            "mcse": error.std(axis=1, ddof=1) / np.sqrt(replications),
            "printed": robirt.ml_bias(items, theta, chances, formula="paper"),
            "corrected": robirt.ml_bias(items, theta, chances),
        }
        rows.append(pl.DataFrame({"case": case, "theta": theta} | columns))
    return pl.concat(rows)


def credential_exam(folder, replications):
    """The 1,624 candidates with all their times; items calibrated on the 1,583 unflagged."""

    def read(name):
        return pl.read_csv(folder / f"{name}.csv", infer_schema_length=None).drop("id").to_numpy()

    timed = (read("credential_seconds") > 0).all(axis=1)
    responses, suspect = read("credential")[timed], read("credential_flagged")[timed, 0] == 1
    items = robirt.calibrate(responses[~suspect], model="2pl", robust=False, reverse="none").items
    signs, result = robirt.sign_process(items, replications), measured(responses, items)
    flags = {rule: signs.compare(result.theta, result.abias, rule) for rule in RULES}
    flags["lz < -1.645"] = result.lz < -1.645
    return pl.DataFrame(
        {
            "rule": rule,
            "paper": FOUND_IN_PAPER[rule],
            f"ours, of {suspect.sum()}": flag[suspect].sum(),
            "share of the others": flag[~suspect].mean(),
            "by chance": suspect.sum() * flag[~suspect].mean(),
            "lz at that share": lz_at_rate(
                result.lz[suspect], result.lz[~suspect], flag[~suspect].sum()
            ).sum(),
        }
        for rule, flag in flags.items()
    )


def main(arguments=None):
    options = parser(__doc__, 500)
    options.add_argument("--credential", type=Path, help="the folder with the exam's three files")
    options = options.parse_args(arguments)
    output = Output(options.output)
    # Planted aberrance misfits the items on purpose, and the exam has a few flat items.
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    by_length = (simulation(n_items, options.replications) for n_items in LENGTHS)
    signs, cells = map(pl.concat, zip(*by_length, strict=True))
    output.save("abias_sign_process", signs)
    output.save("abias_simulations", cells)
    columns = pl.exclude("items", "theta_low", "theta_high")
    output.show(
        "abias_signs",
        "Sign process, mean over intervals",
        signs.group_by("items", maintain_order=True).agg(columns.mean()),
    )
    rates = pl.col("false_positives", "power", "lz_power").mean()
    for name, by in (("rules", ["condition", "rule"]), ("length", ["condition", "items"])):
        chosen = cells if name == "rules" else cells.filter(rule="68")
        table = chosen.group_by(by, maintain_order=True).agg(rates)
        output.show(f"abias_{name}", f"Shares flagged, by {by[1]}", table)
    along = cells.filter(rule="68").pivot(
        "theta", index="condition", values="power", aggregate_function="mean"
    )
    output.show("abias_theta", "Power of the rule 68, by theta", along)
    output.show("abias_bias", "Bias of ML on 60 items", bias_formula(40 * options.replications))
    if options.credential:
        exam = credential_exam(options.credential, options.replications)
        output.show("abias_credential", "The credential exam", exam)
    else:
        print("\nThe exam was skipped: give --credential to run it.")


if __name__ == "__main__":
    main()
