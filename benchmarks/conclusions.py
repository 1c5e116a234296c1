"""Is `estimate` right? Run ``python benchmarks/conclusions.py [PART ...] [REPEATS]``.

``real`` needs the shared folder ``real``.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import robirt
from robirt import Habit
from robirt.data import Responses
from robirt.simulation.differences import draw_styled_categories

from cases import show

REAL = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).parents[2] / "shared")) / "real"
REPEATS = int(next((word for word in sys.argv[1:] if word.isdecimal()), 250))
PER_ARM, CORRELATION, EFFECT = 300, 0.5, 0.4

# Each arm's behaviours, the SD of its honest styles (1: usual), and its mean liking for the ends.
CLEAN = (), 0, 0
CONDITIONS = {
    "clean": (CLEAN, CLEAN),
    "15% habit in both, styles": ((Habit(0.15), 1, 0), (Habit(0.15), 1, 0)),
    "5% and 25% habit, styles": ((Habit(0.05), 1, 0), (Habit(0.25), 1, 0)),
    "the same, from halfway": ((Habit(0.05, 0.5), 1, 0), (Habit(0.25, 0.5), 1, 0)),
    "5% and 25% habit, one arm more extreme": ((Habit(0.05), 1, 0), (Habit(0.25), 1, 1)),
    "5% and 25% habit, no item reversed": ((Habit(0.05), 1, 0), (Habit(0.25), 1, 0)),
}


def arm(items, mean, behaviours, styles, extremity, rng):
    theta = mean + rng.multivariate_normal([0, 0], items.trait_covariance, PER_ARM)
    survey = robirt.simulate(items, theta=theta, behaviours=behaviours, seed=rng.integers(1 << 30))
    first, second = styles * rng.standard_normal((2, PER_ARM))
    shown = np.arange(len(items))[None]
    honest = draw_styled_categories(
        items, theta, np.exp(0.3 * first), extremity + second, rng, shown
    )
    ticks = Responses.from_categories(honest, items).ticked + 1
    return np.where(survey.disturbed, survey.to_numpy(), ticks)


def trial(name, seed):
    """One scale has no effect, and the other has one. Both lie an SD off the items' centre."""
    share = 0.0 if "no item reversed" in name else 0.4
    items = robirt.random_items(24, 5, scales=2, correlation=CORRELATION, reversed=share, seed=3)
    rng, (control, treated) = np.random.default_rng(seed), CONDITIONS[name]
    arms = arm(items, 1.0, *control, rng), arm(items, [1.0, 1.0 + EFFECT], *treated, rng)
    data = pl.DataFrame(np.vstack(arms), items.names).with_columns(arm=np.repeat([0, 1], PER_ARM))
    result = robirt.estimate(
        data,
        scales={item.name: item.scale for item in items},
        reverse=[item.name for item in items if item.keying.reverse] or "none",
        by="arm",
        correlations=True,
    )
    wanted = [name.quantity in ("difference", "correlation") for name in result.main.names]
    return [np.array(analysis[1:5])[:, wanted] for analysis in (result.main, result.classical)]


def simulation():
    """Two arms of 300 on two scales of 12 items, calibrated anew each time."""
    truth, rows = np.array([0, EFFECT, CORRELATION / np.sqrt(1 + EFFECT**2 / 4)]), []
    for number, name in enumerate(CONDITIONS):
        runs = np.array([trial(name, [number, seed]) for seed in range(REPEATS)])
        estimate, se, lower, upper = runs.transpose(2, 1, 0, 3)
        bias, covered = (estimate - truth).mean(axis=1), (lower < truth) & (truth < upper)
        row = {"condition": name}
        for k, twin in enumerate(("robust", "classical")):
            row[f"{twin}: bias of d = 0, d = {EFFECT}, r"] = ", ".join(f"{b:+.3f}" for b in bias[k])
            row[f"{twin}: false positives"] = f"{1 - covered[k, :, 0].mean():.1%}"
        row[f"coverage of d = {EFFECT}, r"] = ", ".join(f"{c:.1%}" for c in covered[0].mean(0)[1:])
        row["SE / SD"] = f"{(se[0].mean(axis=0) / estimate[0].std(axis=0, ddof=1)).mean():.2f}"
        row["SE / classical"] = f"{(se[0] / se[1]).mean():.2f}"
        rows.append(row)
    show(rows)


def real():
    """The RMS gap to the plain correlations of those whom the study itself labelled attentive."""
    rows, links = [], []
    for name in ("kansas", "symptoms", "mturk", "interoception"):
        folder = REAL / name
        answers, people = (pl.read_csv(folder / f"{part}.csv") for part in ("responses", "people"))
        options = {"scales": folder / "scales.csv", "randomized": name == "interoception"}
        if name == "kansas":
            options["positions"] = folder / "positions.csv"
        flagged = robirt.screen(answers, **options).flag
        if name == "mturk":  # only half of them saw the checks
            known = people["careless"].is_not_null()
            answers, people, flagged = answers.filter(known), people.filter(known), flagged[known]
        options |= {"people": people, "on": "task_accuracy" if name == "symptoms" else None}
        robust = robirt.estimate(answers, correlations=True, **options)
        attentive, dropped = (
            robirt.estimate(answers.filter(kept), correlations=True, robust=False, **options).main
            for kept in ((people["careless"] == 0).fill_null(False), ~flagged)
        )
        found = {"no cleaning": robust.classical, "flagged dropped": dropped, "robust": robust.main}
        names = attentive.names
        r = [k for k, figure in enumerate(names) if figure.quantity == "correlation"]
        pairs = [k for k in r if names[k].term != "task_accuracy"]
        gaps = {w: (a.estimate[pairs] - attentive.estimate[pairs]) ** 2 for w, a in found.items()}
        rows.append(
            {"data": name, "pairs": len(pairs)}
            | {way: f"{np.sqrt(gap.mean()):.3f}" for way, gap in gaps.items()}
        )
        links += [
            {"r with task_accuracy": names[k].scale}
            | {
                way: f"{own.estimate[k]:+.2f}{'*' * int(own.p[k] < 0.05)}"
                for way, own in (found | {"attentive alone": attentive}).items()
            }
            for k in r
            if k not in pairs
        ]
    show(rows)
    show(links)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (simulation, real):
        if part.__name__ in sys.argv[1:] or not any(map(str.isalpha, sys.argv[1:])):
            print(f"\n## {part.__name__}\n\n{part.__doc__}\n", flush=True)
            part()
