"""Longstring and IRV judge the options ticked, and never hold right answers against anyone."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.model.items import Keying

KEY = "A" * 14 + "BCDBDACBDCADBCAB"
SCORED = robirt.random_items(len(KEY), 2, seed=1)
KEYED = replace(
    SCORED,
    items=tuple(
        replace(item, keying=Keying(tuple("ABCD"), key=key))
        for item, key in zip(SCORED, KEY, strict=True)
    ),
)


def screened(items, *rows):
    """The results of ``rows``, each written with a character per answer and . for none."""
    group = robirt.simulate(items, 500, seed=2).to_polars().drop("id").cast(pl.String)
    cells = [[None if cell == "." else cell for cell in row] for row in rows]
    answers = pl.concat([pl.DataFrame(cells, group.schema, orient="row"), group])
    return robirt.screen(answers, items, statistics="longstring,irv").take(slice(len(rows)))


@pytest.mark.parametrize(
    ("items", "rows"),
    [
        (SCORED, ["1" * 29 + "0", "1" * 24 + "010101", "1" * 9 + "0" + "." * 20]),
        (KEYED, [KEY[:-1] + "D", KEY[:14] + "CDBCBDBCABCBDACD", KEY[:14] + "DB" + "." * 14]),
    ],
    ids=["scored", "keyed"],
)
def test_a_run_of_right_answers_is_not_suspect(items, rows):
    result = screened(items, *rows)
    assert (result.longstring >= 9).all()
    assert (result.longstring_p == 1).all()
    assert not (result.irv_p < 0.2).any()
    assert not result.flag.any()


@pytest.mark.parametrize(("items", "row"), [(SCORED, "1" * 30), (KEYED, KEY)])
def test_a_perfect_score_is_not_flagged(items, row):
    assert not screened(items, row).flag.any()


def test_one_option_throughout_is_suspect_though_some_of_it_is_right():
    result = screened(KEYED, "C" * 30, KEY[:18] + "D" * 12)
    assert (result.longstring_p < 0.005).all()
    assert (result.irv_p < 0.005).all()
    assert result.longstring.tolist() == [30, 14]
    assert "12 identical answers in a row" in result.reason[1]


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_the_judged_run_is_the_first_with_the_most_wrong_answers():
    sample = robirt.simulate(KEYED, 200, behaviours="habit:0.5:0.5", missing=0.1).to_polars()
    result = robirt.screen(sample, KEYED, statistics="longstring")
    for row, length in zip(sample.drop("id").rows(), result.longstring_judged, strict=True):
        answers = [(tick, tick != key) for tick, key in zip(row, KEY, strict=True) if tick]
        runs = [[wrong for _, wrong in run] for _, run in groupby(answers, lambda a: a[0])]
        assert length == len(max(runs, key=sum))


def test_an_option_that_nobody_chose_does_not_break_a_run():
    answers = robirt.simulate(KEYED, 300, seed=2).to_polars().drop("id")
    answers = answers.with_columns(pl.col("q5").replace("B", "C"))
    answers = pl.concat([answers, pl.DataFrame([["D"] * 30], answers.schema, orient="row")])
    bare = replace(KEYED, items=tuple(replace(i, keying=Keying(key=i.keying.key)) for i in KEYED))
    result = robirt.screen(answers, bare, statistics="longstring,irv")
    assert (result.longstring[-1], result.irv[-1]) == (30, 0)


@pytest.mark.parametrize("items", [SCORED, KEYED], ids=["scored", "keyed"])
def test_the_p_values_hold_their_level(items):
    sample = robirt.simulate(items, 3000, missing=0.1, seed=5).to_polars()
    names = ["longstring", "irv", "person_total", "predictability"]
    result = robirt.screen(sample, items, statistics=names, exact_model=True)
    assert all(np.mean(result[f"{name}_p"] <= 0.05) < 0.065 for name in names)
