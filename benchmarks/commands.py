"""The command line's time and memory, each run in a process of its own."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import polars as pl

import robirt

from cases import Case, duration, show

# A small process starts the command, since a child's peak memory counts its parent's.
_LAUNCHER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_allocation(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run(line, folder, cold=False):
    """Seconds and peak megabytes. A cold run compiles every kernel that it needs."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})
        command = [
            sys.executable,
            "-S",
            "-c",
            _LAUNCHER,
            sys.executable,
            "-m",
            "robirt",
            *line.split(),
        ]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        taken = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr)
    print(f"{line}: {taken:.2f} s", file=sys.stderr)
    return taken, int(done.stdout) // 1024


def _write(case, folder, name):
    robirt.write_items(case.items, Path(folder, f"{name}-items.csv"))
    case.survey.to_polars().write_csv(Path(folder, f"{name}.csv"))


def _write_study(case, folder, name):
    """With two groups, and a second occasion."""
    robirt.write_items(case.items, Path(folder, f"{name}-items.csv"))
    first = case.survey.to_polars().with_columns(group=pl.col("id") % 2)
    first.write_csv(Path(folder, f"{name}.csv"))
    later = robirt.simulate(case.items, theta=case.survey.theta, seed=2)
    later.to_polars().write_csv(Path(folder, f"{name}-later.csv"))


def commands():
    """Whole commands. "small" is 1,000 x 30, "million" a million x 30, "inventory" 838 x 60."""
    compileall.compile_dir(Path(robirt.__file__).parent, quiet=1)  # as an installer does
    lines = ["--help"]
    for name, methods in [
        ("small", ("huber", "eap", "mixture")),
        ("million", ("huber", "mixture")),
    ]:
        given = f"{name}.csv --items {name}-items.csv"
        lines += [f"score {given} --method {method} -o out.parquet" for method in methods]
        lines += [f"screen {given} -o out.parquet", f"report {given} -o out.html"]
        lines += [f"calibrate {name}.csv --no-robust -o out.csv"]
        lines += [f"inspect {name}.csv -o out.csv", f"items {name}.csv -o out.csv"]
        lines += [f"{task} {name}.csv --by group -o out.csv" for task in ("estimate", "dif")]
        lines += [f"change {name}.csv {name}-later.csv --items {name}-items.csv -o out.parquet"]
    lines += [
        "score inventory.csv --scales scales.csv -o out.csv",
        "calibrate inventory.csv --scales scales.csv --correlated --no-robust -o out.json",
        "calibrate inventory.csv --scales scales.csv --correlated -o out.json",
        "table small-items.csv -o out.csv",
        "simulate --items small-items.csv -n 1000 -o out.csv",
        "study --items small-items.csv -o out.csv",
        "demo",
    ]
    with tempfile.TemporaryDirectory() as folder:
        _write_study(Case("Likert", 1000, 30), folder, "small")
        _write_study(Case("Likert", 1_000_000, 30), folder, "million")
        _write(Case("5 traits", 838, 60), folder, "inventory")
        items = pl.read_csv(Path(folder, "inventory-items.csv"))
        items.select("item", "scale").write_csv(Path(folder, "scales.csv"))
        rows = []
        for line in lines:
            large = "million" in line
            is_first = not large and line.split()[0] in ("score", "screen", "report", "demo")
            cold = run(line, folder, cold=True)[0] if is_first else None
            warm, memory = min(
                run(line, folder) for _ in range(1 if large and "huber" not in line else 3)
            )
            rows.append(
                {"robirt": line, "cold": duration(cold), "warm": duration(warm), "MB": memory}
            )
    show(rows)


def large():
    """Larger than memory: 20 million x 30 in 20 files, and a million x 30 of 5,000 items."""
    with tempfile.TemporaryDirectory() as folder:
        items = Case("Likert", 1, 30).items
        robirt.write_items(items, Path(folder, "items.csv"))
        Path(folder, "parts").mkdir()
        for part in range(20):
            frame = robirt.simulate(
                items, 1_000_000, behaviours="back-random:0.2:0.3", seed=part
            ).to_polars()
            frame.with_columns(pl.col("id") + part * 1_000_000).write_parquet(
                Path(folder, f"parts/{part:02}.parquet")
            )
        _write(Case("sparse", 1_000_000, 5000), folder, "long")
        lines = [
            f"score parts --items items.csv --method {method}" for method in ("huber", "mixture")
        ]
        lines += ["screen parts --items items.csv"]
        lines += [
            f"score long.csv --items long-items.csv --method {m}" for m in ("huber", "mixture")
        ]
        measured = ((line, *run(f"{line} -o out.parquet", folder)) for line in lines)
        show(
            {"robirt": line, "time": duration(taken), "MB": memory}
            for line, taken, memory in measured
        )
