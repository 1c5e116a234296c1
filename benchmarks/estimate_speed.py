"""`estimate` beside TAM and PyPI's mirt, and on a million respondents.

Run ``python benchmarks/estimate_speed.py [PART ...]`` with OPENBLAS_NUM_THREADS=1. ``peers`` needs
the shared folder ``real``, and times TAM when ``Rscript`` is on the path.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import robirt

from cases import duration, show

REAL = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).parents[2] / "shared")) / "real"
TAM = """
suppressMessages(library(TAM)); given <- commandArgs(TRUE)
x <- read.csv(file.path(given[1], "responses.csv"))[, -1]
g <- read.csv(file.path(given[1], "people.csv"))[[given[2]]]
fit <- function() system.time(tam.mml.2pl(x, group = g, irtmodel = "GPCM", verbose = FALSE))[[1]]
cat(min(replicate(3, fit())))
"""
MEASURED = """
import resource, sys
from robirt.cli import main
assert main(sys.argv[1:]) == 0
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(sum(resource.getrusage(resource.RUSAGE_SELF)[:2]), peak.split()[1])
"""


def cpu_seconds(function, *arguments, repeats, **options):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*arguments, **options)
        times.append(time.process_time() - start)
    return min(times)


def peers():
    """Two groups on one scale, items included: CPU time on one thread, from data in memory."""
    from mirt import fit_multigroup

    rows = []
    for name, by, family in (("fims", "country", "2PL"), ("timss", "female", "GPCM")):
        answers = pl.read_csv(REAL / name / "responses.csv", infer_schema_length=None).drop("id")
        people, matrix = pl.read_csv(REAL / name / "people.csv")[[by]], answers.to_numpy()
        coded = np.nan_to_num(matrix, nan=-1).astype(int)
        sizes = {"n_categories": (coded.max(axis=0) + 1).tolist()} if family == "GPCM" else {}
        groups = people[by].to_numpy()
        theirs = {
            "mirt": cpu_seconds(fit_multigroup, coded, groups, family, "scalar", **sizes, repeats=2)
        }
        if shutil.which("Rscript"):
            line = ["Rscript", "-e", TAM, REAL / name, by]
            theirs["TAM"] = float(subprocess.run(line, capture_output=True, check=True).stdout)
        options = {"by": by, "people": people, "model": "2pl,gpcm", "one_scale": True, "threads": 1}
        row = {"data": name} | {peer: duration(taken) for peer, taken in theirs.items()}
        for label, robust in (("plain", False), ("robust", True)):
            ours = cpu_seconds(robirt.estimate, matrix, robust=robust, **options, repeats=5)
            row |= {label: duration(ours), f"{label} ratio": f"{min(theirs.values()) / ours:.1f}"}
        rows.append(row)
    show(rows)


def million():
    """The command on a CSV file: 30 items on 3 scales, 15% careless, 2 groups, 20 covariates."""
    n, rng = 1_000_000, np.random.default_rng(1)
    items = robirt.random_items(30, 5, scales=3, correlation=0.4, reversed=0.3, seed=1)
    x, arm = rng.standard_normal((n, 20)), rng.integers(2, size=n)
    theta = rng.multivariate_normal(np.zeros(3), items.trait_covariance, n)
    theta += (0.3 * arm + 0.1 * x.sum(axis=1))[:, None]
    survey = robirt.simulate(items, theta=theta, behaviours=["habit:0.1", "habit:0.05:0.5"])
    covariates = pl.DataFrame(x, [f"x{k}" for k in range(1, 21)]).with_columns(arm=arm)
    codebook = [(item.name, item.scale, int(item.keying.reverse)) for item in items]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        survey.to_polars().hstack(covariates).write_csv(Path(folder, "survey.csv"))
        pl.DataFrame(codebook, ["item", "scale", "reverse"], orient="row").write_csv(
            Path(folder, "scales.csv")
        )
        line = "estimate survey.csv --scales scales.csv --by arm --on x1..x20 -o out.csv"
        for more in ("--no-robust", "--correlations"):
            command = [sys.executable, "-c", MEASURED, *line.split(), more]
            taken, peak = subprocess.run(
                command, cwd=folder, capture_output=True, check=True
            ).stdout.split()
            d = pl.read_csv(Path(folder, "out.csv")).filter(quantity="difference")["estimate"]
            rows.append(
                {
                    "option": more,
                    "CPU time": duration(float(taken)),
                    "peak memory": f"{int(peak) * 1024 / 1e9:.2f} GB",
                    f"difference (truly {0.3 / np.sqrt(1.2):.3f})": f"{d.mean():.3f}",
                }
            )
    show(rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (peers, million):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            print(f"\n## {part.__name__}\n\n{part.__doc__}\n", flush=True)
            part()
