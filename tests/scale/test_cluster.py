"""A real cluster of worker processes on loopback gives the results of local threads."""

import os
import signal
import warnings

import polars as pl
import pytest
from distributed import Client, LocalCluster

import robirt
from robirt.cli import main
from robirt.io.responses import batches
from robirt.io.tables import sources

ITEMS = robirt.random_items(16, 4, reversed=0.25, seed=1)


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("cluster") / "survey.parquet"
    survey = robirt.simulate(ITEMS, 60_000, behaviours="back-random:0.2:0.4", missing=0.02, seed=2)
    survey.to_polars().write_parquet(path)
    robirt.write_items(ITEMS, path.with_name("items.csv"))
    return path


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("command", ["score", "screen"])
def test_commands_write_the_same_rows_as_partitioned_parquet(client, data, tmp_path, command):
    line = [command, str(data), "--items", str(data.with_name("items.csv")), "-o"]
    before, folder = tasks_done(client), tmp_path / "cluster.parquet"
    assert main([*line, str(tmp_path / "local.parquet")]) == 0
    assert main([*line, str(folder), "--scheduler", client.scheduler.address]) == 0
    assert tasks_done(client) > before + 3
    assert folder.is_dir()
    assert pl.read_parquet(folder).equals(pl.read_parquet(tmp_path / "local.parquet"))


@pytest.mark.parametrize("robust", [False, True])
def test_calibration(client, data, robust):
    settings = {
        "robust": robust,
        "sample": 9000,
        "reverse": [i.name for i in ITEMS if i.keying.reverse],
    }
    before = tasks_done(client)
    assert (
        robirt.calibrate(data, scheduler=client, **settings).items
        == robirt.calibrate(data, **settings).items
    )
    assert tasks_done(client) > before + 10


def test_a_study(client):
    arguments = ITEMS, ["ml", "huber"], ["back-random:0.2:0.3"]
    remote = robirt.study(*arguments, replications=50, scheduler=client)
    assert remote.to_polars().equals(robirt.study(*arguments, replications=50).to_polars())


def test_a_worker_killed_midway(client, data, monkeypatch):
    expected = robirt.score(data, ITEMS, "huber").to_polars()
    monkeypatch.setattr(batches, "HELD_BYTES", 1000)
    monkeypatch.setattr(sources, "CHUNK_CELLS", 40_000)
    parts = robirt.score_batches(data, ITEMS, "huber", scheduler=client)
    first = next(parts)
    assert len(first) < expected.height / 10
    os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
    assert pl.concat([part.to_polars() for part in (first, *parts)]).equals(expected)


def test_estimates_and_plausible_values_are_those_of_local_threads(client):
    items = robirt.random_items(12, 4, scales=2, reversed=0.3, seed=1)
    survey = robirt.simulate(items, 400, behaviours="habit:0.2").to_polars()
    survey = survey.with_columns(arm=pl.col("id") % 2)
    options = {"by": "arm", "scales": {item.name: item.scale for item in items}}
    options["reverse"] = [item.name for item in items if item.keying.reverse]
    before = tasks_done(client)
    here, there = (
        robirt.estimate(survey, correlations=True, scheduler=where, **options)
        for where in (None, client)
    )
    assert tasks_done(client) > before
    assert here.to_polars(usable_only=True).equals(there.to_polars(usable_only=True))
    first, second = (
        robirt.score(survey, here.items, plausible=2, by="arm", scheduler=where).plausible
        for where in (None, client)
    )
    assert (first == second).all()


def test_a_scheduler_without_workers_says_that_it_waits(data):
    settings = {"n_workers": 0, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", protocol="tcp", processes=False, **settings) as cluster,
        Client(cluster, set_as_default=False) as idle,
        warnings.catch_warnings(),
    ):
        said = []

        def start_a_worker(message, *_, **__):
            said.append(str(message))
            cluster.scale(1)

        warnings.simplefilter("always", robirt.RobirtWarning)
        warnings.showwarning = start_a_worker
        scores = robirt.score(data, ITEMS, "ml", scheduler=idle)
    assert sum("has no workers. Waiting" in text for text in said) == 1
    assert scores.to_polars().equals(robirt.score(data, ITEMS, "ml").to_polars())
