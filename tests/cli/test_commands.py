"""The command line: arguments, streams and exit statuses."""

import io
import subprocess
import sys

import polars as pl
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt.cli import COMMANDS, main

from shared_data import reference

ITEMS = robirt.random_items(12, 4, scales=["calm", "worry"], reversed=0.3, seed=1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey = robirt.simulate(ITEMS, 300, behaviours="scattered:0.1:1", missing=0.02, seed=2)
    survey.to_polars().fill_null(-99).write_csv("survey.csv")
    robirt.write_items(ITEMS, "items.csv")
    pl.read_csv("items.csv").select("item", "scale", "reverse").write_csv("scales.csv")
    return tmp_path


def run(capsys, line):
    status = main(line.split() if isinstance(line, str) else [str(word) for word in line])
    return status, *capsys.readouterr()


def test_real_respondents_from_file_to_standard_output(capsys):
    data, items = reference("bfi2"), reference("bfi2_n_grm_items")
    status, out, err = run(capsys, ["score", data, "--items", items, "--method", "bisquare"])
    table = pl.read_csv(io.StringIO(out))
    assert (status, table.height, table["theta"].null_count()) == (0, 838, 0)
    assert_allclose(table["theta"], robirt.score(data, items, "bisquare").theta, atol=1e-12)
    assert "Scores:" in err


def test_options_reach_the_library(folder, capsys):
    line = "score survey.csv --items items.csv --missing -99,-98 --method map --prior -1 2 "
    assert (
        run(capsys, line + "--bounds -3 3 --wide --t-scores --answers each.csv -o s.parquet")[0]
        == 0
    )
    expected = robirt.score("survey.csv", ITEMS, "map", missing=-99, prior=(-1, 2), bounds=(-3, 3))
    assert_allclose(pl.read_parquet("s.parquet")["worry"], expected.theta[:, 1])
    assert pl.read_csv("each.csv").height == expected.n_answered.sum()


@pytest.mark.parametrize("save", ["calibrate survey.csv -o", "score survey.csv --save-model"])
def test_raw_answers_to_a_model_that_scores_one_person_alike(folder, capsys, save):
    data = "--scales scales.csv --missing -99"
    _, at_the_time, err = run(capsys, f"score survey.csv {data}")
    assert "Direction of calm" in err
    assert run(capsys, f"{save} model.json {data}")[0] == 0
    (folder / "one.csv").write_text("\n".join((folder / "survey.csv").read_text().split("\n")[:2]))
    _, later, _ = run(capsys, "score one.csv --items model.json --missing -99")
    assert later.splitlines() == at_the_time.splitlines()[:3]


def test_the_item_table_goes_to_standard_output_with_errors_and_fit(folder, capsys):
    _, out, err = run(capsys, "calibrate survey.csv --scales scales.csv --missing -99 --no-robust")
    assert {"item", "a", "b3", "scale", "reverse", "se_a", "s_x2_p"} <= set(
        out.split("\n")[0].split(",")
    )
    assert "AIC" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score survey.csv --items items.csv -o out.csv", "-99"),
        ("score nothing.csv -o out.csv", "nothing.csv"),
        ("score survey.csv --items items.csv -o items.csv", "also an input"),
        ("score survey.csv --method best", "Unknown method"),
        ("score survey.csv --tuning many", "--tuning"),
        ("score", "RESPONSES"),
        ("rank survey.csv", "rank"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(folder, capsys, line, message):
    status, out, err = run(capsys, line)
    assert (status, out) == (2, "")
    assert message in err
    assert not (folder / "out.csv").exists()


def test_help_loads_nothing_heavy():
    program = (
        "import sys; from robirt.cli import main, COMMANDS\n"
        "for words in [[], *([name] for name in COMMANDS)]: main([*words, '--help'])\n"
        "print({'numba', 'scipy', 'polars', 'matplotlib'} & set(sys.modules))"
    )
    out = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert out.endswith("set()\n")
    assert all(f"robirt {name}" in out for name in COMMANDS)
