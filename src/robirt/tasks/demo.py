"""The demonstration: a simulated survey, analysed as a real one would be, against its truth."""

import os
import shlex
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from robirt.arrays import Bools
from robirt.errors import InputError, listing, log
from robirt.io import write_table
from robirt.reporting.results import Report
from robirt.scoring.results import Scores
from robirt.simulation.item_bank import random_items
from robirt.simulation.results import Simulation
from robirt.tabular import Summary
from robirt.tasks.report import report
from robirt.tasks.simulate import simulate

_FOLDER = "robirt-demo"
_FILES = {
    "responses.csv": "the answers, as ticked",
    "scales.csv": "each item's scale, and which are reversed",
    "truth.csv": "the true traits and behaviours, which the analysis never saw",
    "scores.csv": "the robust scores, blank where too few answers can be trusted",
    "flags.csv": "who is suspect, and why",
    "report.html": "the report: open it in a browser",
}
_BEHAVIOURS = (
    "habit:0.07:0.4..1",
    "back-random:0.03:0.3..0.6",
    "straight-line:0.03:0.3..0.6",
    "missed-reversals:0.04",
)


def demo_survey() -> Simulation:
    items = random_items(36, 5, scales=["Worry", "Energy", "Trust"], reversed=0.33, seed=1)
    return simulate(
        items,
        1000,
        behaviours=_BEHAVIOURS,
        exclusive=True,
        consistency_sd=0.25,
        extremity_sd=0.8,
        skewness=0.5,
        missing=0.01,
        seed=1,
    )


def run_demo(folder: Path | None = None) -> str:
    """Write the demonstration's files, and say how well the analysis did."""
    folder = _free_folder(folder)
    survey = demo_survey()
    answers = survey.to_polars()
    scales = pl.DataFrame(
        [{"item": i.name, "scale": i.scale, "reverse": int(i.keying.reverse)} for i in survey.items]
    )
    log.info(f"Simulated {len(survey):,} respondents, {survey.aberrant.sum()} of them careless.")
    result = report(answers, scales=scales, title="A simulated survey")
    folder.mkdir(parents=True, exist_ok=True)
    tables = (
        answers,
        scales,
        survey.truth(),
        result.scores.to_polars(),
        result.screening.to_polars(),
    )
    *table_paths, page = (folder / name for name in _FILES)
    for table, path in zip(tables, table_paths, strict=True):
        write_table(table, path)
    result.save(page)
    responses, scale_file, copy = (
        shlex.quote(str(p)) for p in (*table_paths[:2], folder / "again.html")
    )
    return "\n".join(
        [
            f"\n{_account(survey, result)}\n\nIn {folder}:",
            *(f"  {name:<15}{content}" for name, content in _FILES.items()),
            "\nYour own data take the same command:",
            f"  robirt report {responses} --scales {scale_file} -o {copy}",
        ]
    )


def _free_folder(folder: Path | None) -> Path:
    if folder is None:
        names = (f"{_FOLDER}-{n}" if n > 1 else _FOLDER for n in count(1))
        return Path(next(name for name in names if not os.path.lexists(name)))
    folder = folder.expanduser()
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name a new one with -o.")
    if taken := [name for name in _FILES if os.path.lexists(folder / name)]:
        raise InputError(f"{folder} already holds {listing(taken)}. Name another folder with -o.")
    return folder


def _account(survey: Simulation, result: Report) -> Summary:
    def error(scores: Scores, who: Bools) -> str:
        theta = np.where(np.isnan(scores.theta), scores.items.trait_mean, scores.theta)
        return f"{np.sqrt(np.mean((theta - survey.theta)[who] ** 2)):.2f}"

    groups = [("attentive", ~survey.aberrant)]
    groups += [(b.name, who) for b, who in zip(survey.behaviours, survey.shows.T, strict=True)]
    return Summary(
        "Against the truth:",
        ("behaviour", "people", "flagged", "classical error", "robust error", "blank"),
        [
            (
                name,
                f"{who.sum():,}",
                f"{result.screening.flag[who].mean():.0%}",
                error(result.classical, who),
                error(result.robust, who),
                f"{np.isnan(result.robust.theta[who]).mean():.0%}",
            )
            for name, who in groups
        ],
        [
            "Errors are root mean squares, in SDs of the trait, of EAP and of the mixture.",
            "A score that the answers do not support is blank, and counts here as the mean.",
        ],
    )
