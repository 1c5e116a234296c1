"""The figures of docs/exam-security.md.

Run ``python benchmarks/exams.py [scoring|levels|pairs|credential]``.
``credential`` reads ``../shared/reference``, or the folder that ROBIRT_SHARED names.
"""

import os
import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import robirt
from robirt import RapidGuessing, Timing

SHARED = Path(os.environ.get("ROBIRT_SHARED", Path(__file__).resolve().parents[2] / "shared"))
CODES = {"categories": [0, 1]}


def row(*cells):
    print("| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |")


def scoring():
    """RMSE of the mixture with times, against ignoring them and dropping rapid answers.

    A blank counts as the population's mean in the RMSE, and is left out of the coverage.
    """
    items = robirt.random_items(40, categories=2, seed=1)
    anywhere = {"where": "scattered"}
    conditions = {
        "none": ((), Timing()),
        "last 30%, 2 s of 30": (RapidGuessing(0.2, 0.3), Timing()),
        "scattered 20%, 2 s of 30": (RapidGuessing(0.2, 0.2, **anywhere), Timing()),
        "last 10-90%, 2 s of 30": (RapidGuessing(0.2, (0.1, 0.9)), Timing()),
        "last 30%, 5 s of 30": (RapidGuessing(0.2, 0.3, seconds=5), Timing()),
        "scattered 20%, 5 s of 30": (RapidGuessing(0.2, 0.2, seconds=5, **anywhere), Timing()),
        "last 30%, 2 s of 10": (RapidGuessing(0.2, 0.3), Timing(10)),
    }
    row(
        "guesses",
        "with times",
        "coverage",
        "blank",
        "no times",
        "drop NT10",
        "drop < 5 s",
        "oracle",
    )
    for name, (behaviours, timing) in conditions.items():
        exam = robirt.simulate(items, 4_000, behaviours=behaviours, times=timing, seed=2)
        answers, truth = exam.to_numpy(), exam.theta
        who = exam.aberrant if behaviours else ~exam.aberrant
        normative = exam.times < np.minimum(exam.times.mean(axis=0) / 10, 10)
        timed = robirt.score(answers, items, times=exam.times, **CODES)
        rivals = [robirt.score(answers, items, **CODES)] + [
            robirt.score(np.where(dropped, np.nan, answers), items, "eap", **CODES)
            for dropped in (normative, exam.times < 5, exam.disturbed)
        ]
        errors = [np.nan_to_num(scores.theta) - truth for scores in (timed, *rivals)]
        first, *others = (float(np.sqrt(np.mean(error[who] ** 2))) for error in errors)
        blank = np.isnan(timed.theta)
        covered = (np.abs(errors[0]) < 1.96 * timed.se)[who & ~blank]
        row(name, first, float(covered.mean()), float(blank[who].mean()), *others)


def misfitting_exam(n, seed):
    """Honest respondents with four content areas, unequal consistency and skewed, uneven times."""
    rng = np.random.default_rng(seed)
    a, b, area = rng.lognormal(0, 0.3, 100), rng.normal(-0.5, 1, 100), np.arange(100) // 25
    trait = rng.normal(size=(n, 1)) + 0.5 * rng.normal(size=(n, 4))[:, area]
    answers = rng.logistic(size=(n, 100)) < rng.lognormal(0, 0.15, (n, 1)) * a * (trait - b)
    noise = 0.45 * rng.lognormal(0, 0.15, (n, 1)) * rng.standard_t(8, (n, 100))
    speed = 0.06 * rng.gamma(10, size=(n, 1))
    return answers * 1.0, np.exp(rng.normal(4.3, 0.35, 100) - speed + noise).round()


def levels(replications=20):
    """Error rates at 5% on honest respondents, by default and taking the model to be exact."""
    items = robirt.random_items(100, categories=2, seed=1)
    rates = {}
    for seed in range(replications):
        exam = robirt.simulate(items, 1_000, times=True, seed=seed)
        cases = {"fit": (exam.to_numpy(), exam.times), "misfit": misfitting_exam(1_000, seed)}
        for case, (answers, seconds) in cases.items():
            table = robirt.calibrate(answers, robust=False).items
            found = robirt.response_times(seconds, method="ml")
            rapid = robirt.screen(answers, table, times=seconds, statistics="rapid_guesses")
            now = {n: np.mean(found[n] < 0.05) for n in ("speed_p", "l_t_p", "time_fit_p")}
            now["rapid_guesses_p"] = rapid.flag.mean()
            for exact in (False, True):
                how = {"items": table, "exact_model": exact}
                leak = robirt.preknowledge(answers, compromised=table.names[:25], **how)
                now[f"preknowledge, {exact=}"] = leak.flag.mean()
                now[f"any similar pair, {exact=}"] = robirt.similarity(answers, **how).flag.any()
                copied = robirt.similarity(answers, copying=True, **how)
                now[f"any copying pair, {exact=}"] = copied.flag.any()
            if seed < 5:
                now["screen"] = robirt.screen(answers, table, times=seconds).flag.mean()
            for name, rate in now.items():
                rates.setdefault(name, {}).setdefault(case, []).append(rate)
    row("test", "fit", "misfit")
    for name, by_case in rates.items():
        row(name, *(float(np.mean(values)) for values in by_case.values()))


def pairs():
    """All pairs of 20,000 candidates on 170 items, of whom 100 copy 60% of their answers."""
    row("answers", "test", "seconds", "CPU seconds", "peak MB", "found of 100", "other pairs")
    for options in (None, 5):
        items = robirt.random_items(170, categories=2, options=options, seed=1)
        exam = robirt.simulate(items, 20_000, behaviours="copying:0.005:0.6", seed=2)
        true = {frozenset((i + 1, s + 1)) for i, s in enumerate(exam.source) if s >= 0}
        for copying in (False, True):
            wall, cpu = time.perf_counter(), time.process_time()
            result = robirt.similarity(exam.to_polars(), items, copying=copying)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            found = {frozenset(pair[:2]) for pair in result.to_polars().filter("flag").rows()}
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            names = (
                f"{options} options" if options else "0/1",
                "copying" if copying else "similarity",
            )
            row(*names, round(wall), round(cpu), peak, len(found & true), len(found - true))


def credential():
    """The default screen against the vendor's flags, and how far the times move the scores."""
    answers, seconds, labels = (
        SHARED / f"reference/credential{part}.csv" for part in ("", "_seconds", "_flagged")
    )
    vendor = pl.read_csv(labels)["flagged"].to_numpy() == 1
    result = robirt.screen(answers, times=seconds)
    row("criterion", f"of {vendor.sum()} flagged", f"of {(~vendor).sum()} others")
    for name, raised in (result.raised() | {"flag": result.flag}).items():
        row(name, raised[vendor].sum(), f"{raised[~vendor].sum()} ({raised[~vendor].mean():.1%})")

    # The odd items are scored, and judged by the number right on the even ones.
    frame = pl.read_csv(answers)
    criterion = frame[:, 2::2].sum_horizontal().to_numpy()
    half = {"columns": frame.columns[1::2]}
    timed, plain = (robirt.score(frame, times=t, **half).theta for t in (seconds, None))
    eap = robirt.score(frame, method="eap", **half).theta
    row("blank scores", *(int(np.isnan(t).sum()) for t in (timed, plain)))
    timed, plain = np.nan_to_num(timed), np.nan_to_num(plain)
    row("correlation of the scores", float(np.corrcoef(timed, plain)[0, 1]))
    row(
        "with the other half",
        *(float(np.corrcoef(t, criterion)[0, 1]) for t in (timed, plain, eap)),
    )
    row("scores that move by more than 0.3", int((np.abs(timed - plain) > 0.3).sum()))


if __name__ == "__main__":
    warnings.simplefilter("ignore", robirt.RobirtWarning)
    parts = {part.__name__: part for part in (scoring, levels, pairs, credential)}
    for name in sys.argv[1:] or parts:
        print(f"\n{parts[name].__doc__}\n")
        parts[name]()
