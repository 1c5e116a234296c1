"""Does the default's detection hold on a data set that had no say in its priors?

Run ``python benchmarks/real.py``; it needs pandas and the shared folder ``real``. For each labelled
data set in turn, it picks from a grid of the mixture's priors the setting that ranks best on the
other three, and reports that setting on the one left out.
"""

import itertools
import os
import sys
import warnings
from pathlib import Path
from unittest import mock

import pandas as pd

import robirt
from robirt.model import priors

REAL = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).parents[2] / "shared")) / "real"
GRID = {
    "FAVOURITE_TICKS": (0.5, 1.0, 2.0, 4.0),
    "MISFIT_ALLOWANCE": (0.0, 0.15, 0.4),
    "OCCAM_WINDOW": (5.0, 20.0, 100.0),
}


def detection(scorecard, folder):
    careless = scorecard.read(folder, "people").careless.to_numpy(float)
    scores = robirt.score(str(folder / "responses.csv"), **scorecard.options(folder))
    auc, recall = scorecard.ranking(scores.aberrance, careless)
    called = scores.p_aberrant > 0.5
    rates = {"attentive": called[careless == 0].mean(), "careless": called[careless == 1].mean()}
    return {"data": folder.name, "auc": auc, "recall": recall} | rates


def main():
    sys.path.insert(0, str(REAL))
    sys.dont_write_bytecode = True
    import scorecard

    rows = []
    for values in itertools.product(*GRID.values()):
        with mock.patch.multiple(priors, **dict(zip(GRID, values, strict=True))):
            for name in scorecard.PARTS["detection"][1]:
                rows.append({"setting": values} | detection(scorecard, REAL / name))
    table = pd.DataFrame(rows).assign(merit=lambda t: t.auc + t.recall)

    left_out = []
    for name, own in table.groupby("data", sort=False):
        best = table[table.data != name].groupby("setting").merit.mean().idxmax()
        left_out.append(own[own.setting == best])
    result = pd.concat(left_out).set_index("data").drop(columns="merit")
    result.loc["mean"] = result.mean(numeric_only=True)
    print(f"Settings are {tuple(GRID)}.\n{result.round(3).to_string()}")
    means = table.groupby("setting")[["auc", "recall"]].mean()
    print(f"\nMeans of the four, over all settings:\n{means.describe().round(3).to_string()}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    main()
