"""`robirt.dif` beside the likelihood-ratio DIF of PyPI's mirt and R's: CPU seconds on one thread.

Usage: OPENBLAS_NUM_THREADS=1 RAYON_NUM_THREADS=1 python benchmarks/dif_speed.py [Rscript]

The peers test each item against all the others, at their default tolerances. robirt also searches
for anchors and works out effects. Every time includes the first fit, and none the imports.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
from dif_errors import EXAM, SURVEY, Condition
from mirt.diagnostics.dif import compute_dif

import robirt

CASES = {
    "30 right/wrong items, 2 x 1,000": Condition(EXAM, n=1000, n_biased=3),
    "20 five-point items, 2 x 500": Condition(SURVEY, n_biased=3),
}
R_PROGRAM = """
suppressMessages(library(mirt))
data <- read.csv(commandArgs(TRUE)[1])
answers <- data[names(data) != "group"]
steps <- length(table(answers[[1]])) - 1
cat(sum(system.time({
  fit <- multipleGroup(answers, 1, factor(data$group), verbose = FALSE,
                       invariance = c(names(answers), "free_means", "free_var"))
  DIF(fit, c("a1", if (steps == 1) "d" else paste0("d", 1:steps)), scheme = "drop", verbose = FALSE)
})[1:2]))
"""


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def in_r(rscript: str, data: pl.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder:
        data.write_csv(table := Path(folder, "data.csv"))
        (program := Path(folder, "dif.R")).write_text(R_PROGRAM, "utf-8")
        done = subprocess.run([rscript, program, table], capture_output=True, check=True)
    return float(done.stdout)


def main(rscript: str | None = None) -> None:
    warnings.simplefilter("ignore")
    rscript = rscript or shutil.which("Rscript")
    print("| Data | robirt, plain | robirt, default | PyPI's mirt | R's mirt |")
    for name, condition in CASES.items():
        data = condition.data(0)[0].drop("weight")
        reverse = [item.name for item in condition.items if item.keying.reverse] or None
        ours = partial(robirt.dif, data, by="group", reverse=reverse, threads=1)
        times = [seconds(partial(ours, robust=robust), 4) for robust in (False, True)]
        answers = data.drop("group").to_numpy().astype(int)
        answers -= answers.min()
        for j, item in enumerate(condition.items):
            answers[:, j] = answers.max() - answers[:, j] if item.keying.reverse else answers[:, j]
        model = "2PL" if answers.max() == 1 else "GRM"
        times.append(seconds(partial(compute_dif, answers, data["group"].to_numpy(), model), 2))
        if rscript:
            keyed = pl.DataFrame(answers, condition.items.names, orient="row")
            times.append(in_r(rscript, keyed.with_columns(data["group"])))
        print(f"| {name} | {' | '.join(f'{t:.2f}' for t in times)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
