"""Commands and functions take the same options, and results have what the manual says."""

import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
from polars.testing import assert_frame_equal

import robirt
from robirt.cli import COMMANDS, main

API = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
ITEMS = robirt.random_items(12, categories=4, seed=1)
DATA = robirt.simulate(ITEMS, 60, seed=2).to_numpy()
FUNCTIONS = [
    function
    for name in robirt.__all__
    if inspect.isfunction(function := getattr(robirt, name))
    and name != "save_model"  # it records whatever settings it is given
]


def first_column(section):
    """The names in the first column of the table in a section of the manual."""
    text = API.split(f"## {section}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| (`.*?) \|", text, re.MULTILINE)


def options_of(command):
    function = getattr(import_module(f"robirt.cli.{command}"), command)
    for name, hint in get_type_hints(function).items():
        groups = [kind for kind in get_args(hint) if is_dataclass(kind)]
        if groups:
            yield from (field.name for field in fields(groups[0]))
        elif name != "return":
            yield name


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"demo"}))
def test_every_option_of_a_command_is_a_keyword_or_has_its_counterpart_listed(command):
    function = getattr(
        robirt, {"times": "response_times", "items": "item_analysis"}.get(command, command)
    )
    listed = {
        option.replace("-", "_")
        for cell in first_column("Options")
        if f"`{command}`" in cell
        for option in re.findall(r"`--([\w-]+)`", cell)
    }
    taken = inspect.signature(function).parameters.keys()
    assert set(options_of(command)) - taken - {"output"} == listed - taken


@pytest.mark.parametrize("function", [*FUNCTIONS, robirt.Scorer], ids=lambda f: f.__name__)
def test_a_misspelt_keyword_is_refused_with_the_nearest(function):
    name = max(inspect.signature(function).parameters, key=len)
    with pytest.raises(robirt.InputError, match=f"Did you mean '{name}'") as caught:
        function(**{name + "z": 1})
    assert isinstance(caught.value, TypeError)


def test_the_layout_of_scores_is_a_keyword():
    plain = robirt.score(DATA, ITEMS, "eap")
    asked = {"wide": True, "t_scores": True}
    for scores in (
        robirt.score(DATA, ITEMS, "eap", **asked),
        next(robirt.score_batches(DATA, ITEMS, "eap", **asked)),
        robirt.Scorer(ITEMS, "eap", **asked)(DATA).take(slice(None)),
    ):
        assert_frame_equal(scores.to_polars(), plain.to_polars(**asked))
        assert_frame_equal(scores.to_polars(wide=False, t_scores=False), plain.to_polars())


def test_scores_have_every_documented_attribute():
    scores = robirt.score(DATA, ITEMS, cut=0)
    for cell in first_column("Scores"):
        for name in re.findall(r"\(`(\w+)`\)", cell) or re.findall(r"`(\w+)`", cell):
            assert getattr(scores, name) is not None


def test_help_lists_the_shared_options():
    assert all(f"\n{name}\n" in robirt.score.__doc__ for name in ("threads", "robust", "wide"))


@pytest.mark.parametrize("others", ["", "--alpha 0.1", "--level 0.9", "--alpha 0.1 --level 0.9"])
def test_a_report_gets_the_bounds_that_two_groups_share(monkeypatch, others):
    given = {}
    monkeypatch.setattr(robirt, "report", lambda *_, **options: given.update(options))
    assert main(f"report data.csv -o page.html --bounds -3 3 {others}".split()) == 0
    assert given["bounds"] == (-3, 3)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"level": "0.9"}, "--level"),
        ({"bounds": ("-3", "3")}, "--bounds"),
        ({"prior": ("0", 1)}, "--prior"),
        ({"method": "huber", "tuning": "1.5"}, "--tuning"),
        ({"method": "4pl-robust", "p_star": "0.1"}, "--p-star"),
    ],
)
def test_text_in_place_of_a_number_is_refused_by_name(options, named):
    with pytest.raises(robirt.InputError, match=named):
        robirt.score(DATA, ITEMS, **options)


def test_a_scorer_asks_for_items():
    with pytest.raises(robirt.InputError, match="needs items"):
        robirt.Scorer(None)
