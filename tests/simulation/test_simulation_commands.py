"""``robirt simulate`` and ``robirt study``."""

import io
import shlex

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.cli import main
from robirt.simulation.catalogue import BEHAVIOURS


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return command


def test_simulated_files_can_be_scored(run):
    run(
        "simulate -n 400 --categories no,maybe,yes --reverse q1,q2 --behaviour warm-up:0.1:0.2 "
        "-o answers.csv --truth truth.csv --disturbed bad.csv --times times.csv "
        "--save-items items.csv"
    )
    scores = pl.read_csv(io.StringIO(run("score answers.csv --items items.csv --method eap").out))
    truth = pl.read_csv("truth.csv")
    assert np.corrcoef(scores["theta"], truth["theta"])[0, 1] > 0.9
    assert pl.read_csv("bad.csv").drop("id").sum().row(0) == (40,) * 4 + (0,) * 16
    assert pl.read_csv("times.csv").shape == (400, 21)


def test_the_command_gives_what_the_library_gives(run):
    items = robirt.random_items(6, scales=2, correlation=0.3)
    robirt.write_items(items, "model.json")
    printed = run("simulate --items model.json -n 50 --theta -1,2 --answered 4 --seed 3").out
    expected = robirt.simulate(items, 50, theta=[-1, 2], answered=4, seed=3)
    assert printed == expected.to_polars().write_csv()


def test_study_writes_its_table_and_ranks_on_standard_error(run):
    printed = run(
        "study --method ml --method huber:2 --behaviour echo --theta -1,1 --replications 30"
    )
    items = robirt.random_items(20)
    expected = robirt.study(items, "ml,huber:2", "echo", theta=[-1, 1], replications=30)
    assert printed.out == expected.to_polars().write_csv()
    assert "best to worst" in printed.err


def test_help_names_every_behaviour(run):
    text = "".join(run("simulate --help").out.split())
    assert all(name in text for name in BEHAVIOURS)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate --items items.csv -o items.csv", "also an input"),
        ("simulate -o a.csv --truth a.csv", "a.csv"),
        ("simulate --items items.csv --n-items 3", "random items"),
        ("simulate --n-categories 4 --categories a,b,c", "--categories"),
        ("simulate --theta high", "numbers"),
        ("simulate -n 0", "number of respondents"),
        ("study --behaviour dozing", "Unknown behaviour"),
    ],
)
def test_bad_usage_is_explained(run, line, message):
    robirt.write_items(robirt.random_items(4), "items.csv")
    assert message in run(line, status=2).err
