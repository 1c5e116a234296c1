"""False flags and power of `robirt.dif`, by simulation with known truth.

Usage: python benchmarks/dif_errors.py [replications] [words in the conditions' names]
"""

import sys
import warnings
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

import robirt

SURVEY = robirt.random_items(20, 5, reversed=0.4, seed=1)
ONE_WAY = robirt.random_items(20, 5, seed=1)
SHORT = robirt.random_items(8, 5, reversed=0.4, seed=1)
INVENTORY = robirt.random_items(36, 5, scales=3, reversed=0.33, seed=1)
EXAM = robirt.random_items(30, 2, seed=1)
STYLES = {"consistency_sd": 0.25, "extremity_sd": 0.8}


def careless(share: float) -> list[str]:
    """Habits, random endings, straight lines and missed reversals, in equal parts."""
    kinds = ["habit:{}:0.4..1", "back-random:{}:0.3..0.6", "straight-line:{}:0.3..0.6"]
    return [kind.format(share / 4) for kind in (*kinds, "missed-reversals:{}")]


@dataclass(frozen=True)
class Condition:
    """The last group lies 0.5 SD lower. For it, ``n_biased`` items are harder by ``shift``."""

    items: robirt.ItemTable
    n: int = 500  # in each group
    n_groups: int = 2
    n_biased: int = 0
    shift: float = 0.5
    slope_ratio: float = 1.0
    others: list[str] = field(default_factory=list)  # behaviours
    focal: list[str] = field(default_factory=list)
    simulation: dict = field(default_factory=dict)
    weighted: bool = False

    def data(self, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
        rng = np.random.default_rng(seed)
        biased = rng.permutation(len(self.items)) < self.n_biased
        own = tuple(self.bias(i) if b else i for i, b in zip(self.items, biased, strict=True))
        focal = replace(self.items, items=own).with_prior((-0.5, 1))
        groups = [(self.items, self.others)] * (self.n_groups - 1) + [(focal, self.focal)]
        frames = []
        for k, (items, behaviours) in enumerate(groups):
            settings = {"behaviours": behaviours, "exclusive": True, **self.simulation}
            answers = robirt.simulate(items, self.n, seed=100 * seed + k, **settings).to_polars()
            frames.append(answers.with_columns(group=k, weight=rng.lognormal(0, 0.8, self.n)))
        return pl.concat(frames).drop("id"), biased

    def bias(self, item: robirt.Item) -> robirt.Item:
        slope = item.slope * self.slope_ratio
        intercepts = tuple(-slope * (b + self.shift) for b in item.thresholds)
        return replace(item, slopes=(slope,), intercepts=intercepts)


UNEQUAL = {"others": careless(0.05), "focal": careless(0.25), "simulation": STYLES}
CONDITIONS = {
    "survey": Condition(SURVEY),
    "survey, 50 a group": Condition(SURVEY, n=50),
    "survey, 4 groups of 200": Condition(SURVEY, n=200, n_groups=4),
    "survey, weights": Condition(SURVEY, weighted=True),
    "survey, 60% missing": Condition(SURVEY, simulation={"missing": 0.6}),
    "exam": Condition(EXAM),
    "careless survey": Condition(SURVEY, **UNEQUAL),
    "careless survey, 3000 a group": Condition(SURVEY, n=3000, **UNEQUAL),
    "careless inventory": Condition(INVENTORY, **UNEQUAL),
    "careless short scale": Condition(SHORT, **UNEQUAL),
    "careless, nothing reversed": Condition(ONE_WAY, focal=["habit:0.25"], simulation=STYLES),
    "careless, nothing reversed, both groups": Condition(
        ONE_WAY, n=1500, others=["habit:0.2"], focal=["habit:0.35"], simulation=STYLES
    ),
    "careless, random throughout": Condition(SURVEY, n=1000, focal=["scattered:0.3:1"]),
    "careless, scattered": Condition(SURVEY, n=1000, focal=["scattered:0.25:0.3"]),
    "careless exam, throughout": Condition(EXAM, n=1000, focal=["scattered:0.2:1"]),
    "careless exam, ending": Condition(EXAM, n=1000, focal=["back-random:0.25:0.4"]),
    "careless exam, any ending": Condition(EXAM, n=1000, focal=["back-random:0.25:0.1..0.7"]),
    "biased survey, 3 items": Condition(SURVEY, n_biased=3, shift=0.3),
    "biased survey, 8 items": Condition(SURVEY, n_biased=8),
    "biased survey, 6 items by 1.5": Condition(SURVEY, n_biased=6, shift=1.5),
    "biased survey, slopes": Condition(SURVEY, n_biased=3, shift=0, slope_ratio=0.6),
    "biased and careless survey": Condition(SURVEY, n_biased=3, **UNEQUAL),
    "biased exam, 6 items": Condition(EXAM, n=1000, n_biased=6),
}


def trial(condition: Condition, seed: int, robust: bool) -> list[float]:
    data, biased = condition.data(seed)
    weights = "weight" if condition.weighted else None
    found = robirt.dif(data, condition.items, by="group", robust=robust, weights=weights, threads=1)
    p, flag = (found.to_polars()[name].to_numpy() for name in ("p", "flag"))
    return [
        np.mean(p[~biased] < 0.05),
        np.mean(flag[~biased]),
        np.sum(flag & ~biased) / max(flag.sum(), 1),
        np.mean(flag[biased]) if biased.any() else np.nan,
        found.groups["inattentive"][-1] if robust else np.nan,
    ]


def main(replications: str = "100", *words: str) -> None:
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    print("| Condition | Model | Fair items with p < 0.05 | flagged | FDR | Power | Inattentive |")
    for name, condition in CONDITIONS.items():
        if all(word in name for word in words):
            for robust in (True, False):
                trials = [trial(condition, seed, robust) for seed in range(int(replications))]
                cells = ("" if np.isnan(x) else f"{x:.1%}" for x in np.mean(trials, axis=0))
                model = "default" if robust else "plain"
                print(f"| {name} | {model} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
