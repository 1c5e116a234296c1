"""Write the files of the survey walk: a simulated experiment, as Qualtrics would export it.

The treatment changes nothing, but it bores people: 5% of the control arm and 30% of the treated
arm tick without reading, from the start or from some point on.
"""

import csv
from pathlib import Path

import numpy as np

import robirt

LABELS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
PER_ARM = 400

rng = np.random.default_rng(1)
items = robirt.random_items(24, categories=5, scales=["calm", "drive"], reversed=0.3, seed=1)
names = [f"{item.scale}_{k // 2 + 1}" for k, item in enumerate(items)]


def respondents(arm: str, careless_share: float, seed: int) -> list[list[object]]:
    """Return an arm's rows: the answers, the attention check, the arm and the age."""
    traits = rng.multivariate_normal([1, 1], [[1, 0.3], [0.3, 1]], PER_ARM)
    habit = [f"habit:{careless_share * 0.6}", f"habit:{careless_share * 0.4}:0.4..0.6"]
    sample = robirt.simulate(items, theta=traits, behaviours=habit, exclusive=True, seed=seed)
    rows = []
    for answers, careless in zip(sample.to_numpy(), sample.aberrant, strict=True):
        ticks = [LABELS[int(a) - 1] if rng.random() > 0.01 else "Don't know" for a in answers]
        check = ticks[-1] if careless else "Disagree"
        rows.append([*ticks, check, arm, rng.integers(18, 80)])
    return rows


rows = respondents("control", 0.05, seed=1) + respondents("treated", 0.3, seed=2)
rows = [rows[k] for k in rng.permutation(len(rows))]
columns = ["StartDate", "ResponseId", *names, "check1", "arm", "age"]
texts = [f"Statement {name.split('_')[1]} about {name.split('_')[0]}" for name in names]
questions = ["Start Date", "Response ID", *texts, "Please select Disagree", "Arm", "Your age"]

with Path("export.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.writer(file)
    writer.writerows([columns, questions, [f'{{"ImportId":"{name}"}}' for name in columns]])
    for number, row in enumerate(rows, start=1):
        writer.writerow([f"2025-03-{number % 28 + 1:02} 10:00:00", f"R_{number:03}", *row])
