"""The false-positive rate and the power of the screen's flag, as Markdown tables.

python benchmarks/screening_power.py [--respondents 10000] [--only level|power|real]

``real`` reads ``../shared/reference``, or the folder that ROBIRT_SHARED names.
"""

import argparse
import os
import warnings
from itertools import product
from pathlib import Path

import numpy as np

import robirt

SHARED = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).resolve().parents[2] / "shared"))
SIMULATED = "lz_star,abias,longstring"
# Each behaviour takes 4% of the sample.
BEHAVIOURS = {
    "random": robirt.Scattered(0.04, 0.3),
    "back random": robirt.BackRandom(0.04, 0.3),
    "reversed": robirt.MissedReversals(0.04),
    "straight-line": robirt.StraightLine(0.04, 0.5),
    "guessing": robirt.Guessing(0.04, 0.3),
}
DESIGNS = {
    "12 x 5": {"n_items": 12, "categories": 5},
    "30 x 5": {"n_items": 30, "categories": 5},
    "60 x 5, 5 scales": {"n_items": 60, "categories": 5, "scales": 5, "correlation": 0.3},
    "20 x 2": {"n_items": 20, "categories": 2},
    "60 x 2": {"n_items": 60, "categories": 2},
}
# The sign that makes a statistic rise with suspicion.
STATISTICS = {
    **dict.fromkeys(["lz", "lz_star", "ht", "irv", "psychsyn"], -1),
    **dict.fromkeys(["abias", "infit", "outfit", "eci2z", "eci4z", "cusum", "change_point_lr"], 1),
    **dict.fromkeys(["back_random", "guttman", "u3", "caution", "longstring", "mahalanobis"], 1),
    **dict.fromkeys(["even_odd", "psychant"], 1),
}


def honest_sample(items, n, kind, seed):
    """A clinical sample lies 2 SD low, and a quarter of it ticks the lowest category throughout."""
    theta = np.random.default_rng(seed).normal(size=n)
    if kind == "clinical":
        theta = np.where(np.arange(n) % 4 == 0, -30.0, theta - 2)
    return robirt.simulate(items, theta=theta, missing=0.25 * (kind == "missing"), seed=seed)


def level_table(n):
    kinds = ("complete", "missing", "clinical")
    rows = [["items x categories", *kinds, *(f"named, {kind}" for kind in kinds)]]
    for seed, (n_items, categories) in enumerate(product((10, 30, 100), (2, 3, 5, 7))):
        items = robirt.random_items(n_items, categories, seed=seed)
        samples = [honest_sample(items, n, kind, seed).to_polars() for kind in kinds]
        rates = [
            robirt.screen(sample, items, statistics=statistics).flag.mean()
            for statistics, sample in product(("default", SIMULATED), samples)
        ]
        rows.append([f"{n_items} x {categories}", *(f"{100 * rate:.1f}" for rate in rates)])
    return rows


def real_table():
    def file(name):
        return SHARED / "reference" / f"{name}.csv"

    cases = {
        "BFI-2 neuroticism, given": ("bfi2", {"items": file("bfi2_n_grm_items")}),
        "BFI-2 recoded, given": ("bfi2", {"items": file("bfi2_5f_items")}),
        "BFI-2 as ticked, calibrated": ("bfi2_as_answered", {"scales": file("bfi2_scales")}),
        "SAT12, given": ("sat12", {"items": file("sat12_2pl_items")}),
        "Credential exam, calibrated": ("credential", {}),
    }
    screens = [{}, {"statistics": SIMULATED}, {"statistics": SIMULATED, "exact_model": True}]
    rows = [["data", "default", "named", "named, exact model"]]
    for name, (data, given) in cases.items():
        rates = [robirt.screen(file(data), **given, **screen).flag.mean() for screen in screens]
        rows.append([name, *(f"{100 * rate:.1f}" for rate in rates)])
    return rows


def chance_of_flag(values, honest, rate):
    """Flag the greatest ``values`` at ``rate`` among the honest, splitting ties at the cut-off."""
    values = np.nan_to_num(values.round(9), nan=-1e300)
    cut = np.quantile(values[honest], 1 - rate, method="higher")
    tied = (rate - (values[honest] > cut).mean()) / (values[honest] == cut).mean()
    return (values > cut) + tied * (values == cut)


def powers(n, seed, **design):
    """The flag's false-positive rate, and at that rate everyone's power for each behaviour.

    A statistic flags by its value or by its p-value, whichever does better.
    """
    items = robirt.random_items(**design, reversed=0.35, seed=seed)
    behaviours = list(BEHAVIOURS.values())
    survey = robirt.simulate(items, n, behaviours=behaviours, exclusive=True, seed=seed + 1)
    result = robirt.screen(survey.to_polars(), items, statistics="all")
    honest = ~survey.shows.any(axis=1)
    rate = result.flag[honest].mean()

    def by_behaviour(flagged):
        return np.array([flagged[members].mean() for members in survey.shows.T])

    found = {"flag": by_behaviour(result.flag)}
    named = robirt.screen(survey.to_polars(), items, statistics=f"default,{SIMULATED}").flag
    for name, sign in STATISTICS.items():
        p_name = name.removesuffix("_lr") + "_p"
        forms = [sign * result[name]] + ([-result[p_name]] if p_name in result.names else [])
        if not np.isnan(result[name]).all():
            options = [by_behaviour(chance_of_flag(form, honest, rate)) for form in forms]
            found[name] = max(options, key=np.mean)
    return rate, found, (named[honest].mean(), *by_behaviour(named))


def power_tables(n):
    measured = {
        name: powers(n, seed, **design) for seed, (name, design) in enumerate(DESIGNS.items())
    }
    averages = [["statistic", *DESIGNS]]
    averages.append(["false positives", *(f"{100 * rate:.1f}" for rate, *_ in measured.values())])
    for name in ("flag", *STATISTICS):
        cells = [
            f"{100 * f[name].mean():.0f}" if name in f else "" for _, f, _ in measured.values()
        ]
        averages += [[name, *cells]] if any(cells) else []
    by_behaviour = [["design", "flag", "honest", *BEHAVIOURS]]
    for name, (rate, found, named) in measured.items():
        for label, (level, *power) in {
            "default": (rate, *found["flag"]),
            "with named": named,
        }.items():
            by_behaviour.append(
                [name, label, f"{100 * level:.1f}", *(f"{100 * p:.0f}" for p in power)]
            )
    return averages, by_behaviour


def show(rows):
    header, *body = rows
    for row in (header, ["---"] + ["--:"] * (len(header) - 1), *body):
        print("| " + " | ".join(row) + " |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--respondents", type=int, default=10_000)
    parser.add_argument("--only", choices=["level", "power", "real"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    if arguments.only in (None, "level"):
        show(level_table(arguments.respondents))
    if arguments.only in (None, "power"):
        for table in power_tables(arguments.respondents):
            show(table)
    if arguments.only in (None, "real") and SHARED.exists():
        show(real_table())


if __name__ == "__main__":
    main()
