"""Files that are read batch by batch give the results of files that are held."""

import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import robirt
from robirt import InputError
from robirt.io import write_table
from robirt.io.responses import batches
from robirt.io.responses.long import store
from robirt.io.tables import sources, text

ITEMS = robirt.random_items(12, 4, seed=1)
FRAME = robirt.simulate(ITEMS, 9000, behaviours="scattered:0.1:1", missing=0.02, seed=2).to_polars()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("whole", "in_batches", "items"),
    [(robirt.score, robirt.score_batches, None), (robirt.screen, robirt.screen_batches, ITEMS)],
)
def test_a_folder_in_batches(tmp_path, monkeypatch, suffix, whole, in_batches, items):
    for i, part in enumerate(FRAME.iter_slices(4000)):
        write_table(part, tmp_path / f"wave{i}.{suffix}")
    expected = whole(tmp_path, items).to_polars()
    monkeypatch.setattr(batches, "HELD_BYTES", 1000)
    monkeypatch.setattr(sources, "CHUNK_CELLS", 20_000)
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 40_000)
    parts = [part.to_polars() for part in in_batches(tmp_path, items)]
    assert len(parts) > 4
    assert pl.concat(parts).equals(expected)


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_a_sparse_design_stays_sparse_and_scores_like_its_wide_form():
    bank = robirt.random_items(400, 3, seed=3)
    long = robirt.simulate(bank, 300, answered=10, seed=4).to_polars()
    wide = long.pivot("item", index="id", values=long.columns[2])
    sparse = robirt.score(long, bank, "huber")
    assert sparse.responses.ticked.size == 3000
    assert sparse.theta == pytest.approx(
        robirt.score(wide, bank.select(wide.columns[1:]), "huber").theta, abs=1e-5
    )


def long_survey(design):
    """Long data with the options that they need. The sparse have their own orders and times."""
    if design == "sparse":
        bank = robirt.random_items(60, 3, seed=3)
        long = robirt.simulate(bank, 1500, answered=8, seed=4).to_polars()
        long = long.select("id", "item", response=long.columns[2])
        seconds = np.random.default_rng(1).lognormal(1.5, 0.4, len(long)).round(2)
        return long.with_columns(time=seconds, position=pl.int_range(len(long)) % 8), bank, {}
    wide = FRAME[:1500].with_columns(trap=(pl.col("id") % 9 == 0) + 1, w=pl.col("id") % 4)
    long = wide.unpivot(index=["id", "w"], variable_name="item", value_name="response")
    long = long.with_columns(pl.format("p{}", "id").alias("id")).drop_nulls()
    return long, None, {"instructed": {"trap": 1}, "weights": "w", "carry": "w"}


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("design", "whole", "in_batches"),
    [
        ("sparse", robirt.score, robirt.score_batches),
        ("full", robirt.screen, robirt.screen_batches),
    ],
)
def test_long_data_in_any_order(tmp_path, monkeypatch, shuffled, design, whole, in_batches):
    long, items, options = long_survey(design)
    if shuffled:  # and with some rows twice
        long = pl.concat([long, long[::100]]).sample(fraction=1, shuffle=True, seed=1)
    long.write_csv(path := tmp_path / "long.csv")
    expected = whole(path, items, **options).to_polars()
    monkeypatch.setattr(batches, "HELD_BYTES", 100_000)
    monkeypatch.setattr(store, "BATCH_ROWS", 3000)
    monkeypatch.setattr(text, "_SMALL_BYTES", 0)
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 20_000)
    parts = [part.to_polars() for part in in_batches(path, items, **options)]
    assert len(parts) > 2
    assert pl.concat(parts).equals(expected)


def test_partitions_replace_only_earlier_partitions(tmp_path):
    def failing():
        yield FRAME
        raise KeyboardInterrupt

    folder = tmp_path / "scores.parquet"
    write_table([FRAME[:5], FRAME[5:9]], folder, partitioned=True)
    with pytest.raises(KeyboardInterrupt):
        write_table(failing(), folder, partitioned=True)
    assert pl.read_parquet(folder).equals(FRAME[:9])
    write_table(FRAME[:2], folder, partitioned=True)
    assert pl.read_parquet(folder).equals(FRAME[:2])
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is a folder"):
        write_table(FRAME, folder, partitioned=True)
    assert [path.name for path in tmp_path.iterdir()] == ["scores.parquet"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_killed_process_leaves_the_earlier_file_and_nothing_that_looks_complete(tmp_path, name):
    program = (
        "import os, signal, sys, polars as pl; from robirt.io import write_table\n"
        "def frames():\n"
        "    yield from [pl.DataFrame({'a': range(1000)})] * 3\n"
        "    os.kill(os.getpid(), signal.SIGKILL)\n"
        "write_table(frames(), sys.argv[1])"
    )
    (tmp_path / name).write_text("earlier")
    assert (
        subprocess.run([sys.executable, "-c", program, tmp_path / name]).returncode
        == -signal.SIGKILL
    )
    assert (tmp_path / name).read_text() == "earlier"
    assert all(
        p.name == name or (p.name[0] == "." and p.suffix == ".part") for p in tmp_path.iterdir()
    )
