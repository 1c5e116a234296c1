"""How often `robirt.change` calls a change reliable: when nobody changed, and when all did.

    python benchmarks/change.py

The careless are 15% of the second occasion. In brackets is the test without allowance for them.
"""

import warnings

import numpy as np

import robirt

N = 2_000


def symptom_scale(n_items, slope):
    """Four categories, nothing reversed, and a floor for people below the mean."""
    rng = np.random.default_rng(n_items)
    steps = np.array([0, 0.9, 1.5])
    return robirt.ItemTable(
        [
            robirt.Item.from_thresholds(
                f"q{j}", "grm", slope * rng.uniform(0.7, 1.3), rng.uniform(0, 0.9) + steps
            )
            for j in range(1, n_items + 1)
        ]
    )


TESTS = {
    "20 ratings, 6 reversed": robirt.random_items(20, categories=5, reversed=0.3, seed=1),
    "9 symptoms": symptom_scale(9, 2.2),
    "4 symptoms": symptom_scale(4, 3.0),
    "30 right/wrong": robirt.random_items(30, categories=2, seed=1),
}
GROUPS = {"general": (0.0, 1.0), "patients": (1.5, 0.7)}
CONDITIONS = {  # how far everybody fell, and who is careless afterwards
    "none": (0, ()),
    "random": (0, "scattered:0.15:1"),
    "straight": (0, "straight-line:0.15:1"),
    "late": (0, "back-random:0.15:0.5"),
    "habit": (0, "habit:0.15"),
    "fell 1": (1, ()),
    "fell 1, random": (1, "scattered:0.15:1"),
    "fell 2": (2, ()),
}


def reliable(items, group, fall, behaviours, size, **options):
    """The share of ``N`` people, analysed ``size`` at a time. Where all fell: of the attentive."""
    theta = np.random.default_rng(1).normal(*group, N)
    before = robirt.simulate(items, theta=theta, seed=2)
    after = robirt.simulate(items, theta=theta - fall, behaviours=behaviours, seed=3)
    parts = zip(*(side.to_polars().iter_slices(size) for side in (before, after)), strict=True)
    found = np.hstack([robirt.change(*part, before.items, **options).reliable for part in parts])
    return found[~after.aberrant].mean() if fall else found.mean()


def main():
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    print(f"| Test | Group | Sample | {' | '.join(CONDITIONS)} |")
    for name, items in TESTS.items():
        for label, group in GROUPS.items():
            for size in (N, 40) if (name, label) == ("9 symptoms", "patients") else (N,):
                cells = [
                    f"{reliable(items, group, *condition, size):.1%} "
                    f"({reliable(items, group, *condition, N, robust=False):.1%})"
                    for condition in CONDITIONS.values()
                ]
                print(f"| {name} | {label} | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
