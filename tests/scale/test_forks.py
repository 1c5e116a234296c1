"""In a forked worker a call finishes, or fails at once with the remedy. It never hangs."""

import faulthandler
import multiprocessing
import subprocess
import sys

import polars as pl
import pytest

import robirt

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers"),
    pytest.mark.filterwarnings("ignore::robirt.RobirtWarning", "ignore:.*fork:DeprecationWarning"),
]


def calls(folder):
    """Those that need none of Polars' threads, and those that may."""
    items = robirt.random_items(12, 2, seed=1)
    sample = robirt.simulate(items, 300, behaviours="scattered:0.2:1", times=True)
    array, frame, times = sample.to_numpy(), sample.to_polars(), sample.times_to_polars()
    pandas, long = sample.to_pandas(), robirt.simulate(items, 300, answered=6).to_polars()
    text = robirt.simulate(items, 20_000).to_polars().cast(pl.String)
    grouped = frame.with_columns(group=pl.col("id") % 2, seconds=pl.col("id") + 100)
    scales = pl.DataFrame({"item": items.names, "scale": "a"})
    frame.write_csv(folder / "answers.csv")
    frame.write_parquet(folder / "answers.parquet")
    robirt.write_items(items, folder / "items.csv")

    def score(responses, **options):
        return robirt.score(responses, items, method="eap", **options)

    def screen(responses, **options):
        return robirt.screen(responses, items, statistics="lz", **options)

    working = {
        "array": lambda: score(array).to_pandas(),
        "polars": lambda: score(frame).to_polars(),
        "pandas": lambda: score(pandas).to_pandas(),
        "mixture": lambda: robirt.score(array, items).theta,
        "flags": lambda: screen(array).flag,
        "calibrate": lambda: robirt.calibrate(array, robust=False).items,
        "simulate": lambda: robirt.simulate(items, 50).to_polars(),
    }
    others = {
        "csv": lambda: score(folder / "answers.csv"),
        "parquet": lambda: score(folder / "answers.parquet"),
        "batches": lambda: list(robirt.score_batches(folder / "answers.csv", items, method="ml")),
        "lazy": lambda: score(frame.lazy()),
        "long": lambda: score(long),
        "text": lambda: score(text),
        "carry": lambda: score(grouped, carry="group").to_polars(),
        "estimate": lambda: robirt.estimate(grouped, items, by="group", on="seconds").to_polars(),
        "scales": lambda: robirt.score(frame, scales=scales, method="eap"),
        "timed": lambda: robirt.score(frame, items, times=times).to_polars(),
        "answers": lambda: robirt.score(array, items).answers(),
        "read items": lambda: robirt.read_items(folder / "items.csv"),
        "write items": lambda: robirt.write_items(items, folder / "copy.csv"),
        "reasons": lambda: screen(frame).to_polars(),
        "annotated": lambda: screen(frame).annotated(),
        "cleaned": lambda: screen(frame).cleaned(),
        "duration": lambda: screen(grouped, duration="seconds").flag,
        "item fit": lambda: robirt.calibrate(array, robust=False).to_polars(),
        "times": lambda: repr(robirt.response_times(times)),
        "similarity": lambda: repr(robirt.similarity(array, items)),
        "groups": lambda: repr(robirt.similarity(grouped, items, group="group")),
        "preknowledge": lambda: repr(robirt.preknowledge(array, items, compromised="q1..q3")),
        "cut": lambda: repr(scores := score(array, cut=0)) + repr(scores.to_polars()),
        "item analysis": lambda: repr(robirt.item_analysis(array, robust=False)),
        "table": lambda: robirt.table(items, columns="q1..q4").to_polars(),
        "simulated times": sample.times_to_polars,
        "study": lambda: repr(robirt.study(items, ["ml"], ["echo"], replications=50)),
        "report": lambda: robirt.report(frame, items).save(folder / "report.html"),
    }
    return working, others


def outcomes(named_calls, pipe):
    faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)  # shows where it hangs
    found = {}
    for name, call in named_calls.items():
        try:
            call()
            found[name] = "done"
        except RuntimeError as error:
            found[name] = str(error)
    pipe.send(found)


def test_a_worker_forked_after_polars_ran_never_hangs(tmp_path):
    working, others = calls(tmp_path)
    for call in (working | others).values():  # compile here, and start Polars' threads
        call()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    worker = context.Process(target=outcomes, args=(working | others, theirs))
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    found = ours.recv()
    assert all(found[name] == "done" for name in working), found
    assert all(text == "done" or "get_context('spawn')" in text for text in found.values())
    assert found["csv"] != "done"


PROGRAM = """
import multiprocessing, sys
import polars as pl

def count(path):
    import robirt

    return len(robirt.read_items(path))

if __name__ == "__main__":
    method, used, path = sys.argv[1:]
    if used == "used":
        pl.read_csv(path).sort("item")
    with multiprocessing.get_context(method).Pool(1) as pool:
        try:
            print(pool.apply_async(count, [path]).get(60))
        except RuntimeError:
            print("refused")
"""


@pytest.mark.parametrize(
    ("method", "polars", "expected"),
    [("fork", "used", "refused"), ("fork", "imported", "7"), ("spawn", "used", "7")],
)
def test_only_a_fork_that_would_hang_is_refused(tmp_path, method, polars, expected):
    robirt.write_items(robirt.random_items(7), tmp_path / "items.csv")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, tmp_path / "program.py", method, polars, tmp_path / "items.csv"]
    assert subprocess.check_output(command, text=True).strip() == expected
