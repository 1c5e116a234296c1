import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import robirt
from robirt.cli import main
from robirt.tasks.demo import _free_folder


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_report_takes_the_options_of_score_and_screen(survey, capsys):
    survey.to_polars().write_csv("answers.csv")
    robirt.write_items(survey.items, "items.csv")
    command = "report answers.csv --items items.csv --method huber --tuning 2 --bounds -3 3"
    arguments = [*command.split(), "--alpha", "0.01", "--statistics", "lz", "--title", "Wave 2"]
    assert main(arguments) == 0
    text = Path("report.html").read_text(encoding="utf-8")
    for fact in ("<h1>Wave 2</h1>", "tuning constant 2", "[-3, 3]", "rate of at most 1%"):
        assert fact in text
    printed = capsys.readouterr()
    assert (printed.out, "respondents are suspect" in printed.err) == ("", True)
    assert main(arguments) == 2
    assert "report.html exists" in capsys.readouterr().err


def test_demo(capsys):
    assert main(["demo"]) == 0
    account, folder = capsys.readouterr().out, Path("robirt-demo")
    truth, flags = (pl.read_csv(folder / name) for name in ("truth.csv", "flags.csv"))
    attentive = truth["behaviour"] == "attentive"
    false_alarms = flags["flag"].filter(attentive).mean()
    assert false_alarms < 0.07
    assert flags["flag"].filter(~attentive).mean() > 0.8
    assert re.search(rf"attentive +{attentive.sum()} +{false_alarms:.0%}", account)
    assert pl.read_csv(folder / "scores.csv").height == 3 * len(truth)

    assert main(shlex.split(account.splitlines()[-1])[1:]) == 0
    verdict = f"{flags['flag'].sum()} of 1,000 respondents"
    for page in ("report.html", "again.html"):
        assert verdict in (folder / page).read_text(encoding="utf-8")
    assert _free_folder(None) == Path("robirt-demo-2")


@pytest.mark.parametrize("output", ["mine", "mine/scores.csv"])
def test_demo_overwrites_nothing(output, capsys):
    Path("mine").mkdir()
    Path("mine/scores.csv").write_text("precious")
    assert main(["demo", "-o", output]) == 2
    assert "-o" in capsys.readouterr().err
    assert [(p.name, p.read_text()) for p in Path("mine").iterdir()] == [("scores.csv", "precious")]
