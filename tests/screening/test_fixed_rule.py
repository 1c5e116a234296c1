"""A saved model fixes the default flag: each respondent is judged alone, and with no seed."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import robirt
from robirt.cli import main

pytestmark = pytest.mark.filterwarnings(
    "error::robirt.RobirtWarning",
    "ignore:.*nobody gave the expected answer",  # these two are for a batch of the flagged alone
    "ignore:The responses contradict the given slopes",
)

EXAM = robirt.random_items(24, 2, seed=1)
RATINGS = robirt.random_items(18, 5, reversed=0.3, seed=1)
VERDICT = ["id", "flag", "reason", "flag_p"]


def export(items, n, seed):
    """Answers with times per item and per page, a total time and a check, in one frame."""
    behaviours = "rapid-guessing:0.08:0.4 + scattered:0.08:0.6"
    survey = robirt.simulate(items, n, behaviours=behaviours, times=True, missing=0.02, seed=seed)
    seconds = np.nan_to_num(survey.times, nan=20.0)
    failed = np.random.default_rng(seed).random(n) < np.where(survey.aberrant, 0.5, 0.02)
    return survey.to_polars().with_columns(
        *(pl.Series(f"t_{name}", seconds[:, j]) for j, name in enumerate(items.names)),
        *(pl.Series(f"p{k}", part.sum(axis=1)) for k, part in enumerate(np.hsplit(seconds, 3))),
        total=seconds.sum(axis=1),
        check=np.where(failed, 1, 2),
    )


def options(items, case):
    given = {"columns": list(items.names), "time_unit": "s"}
    per_item = {"times": [f"t_{name}" for name in items.names]}
    pages = [f"p{3 * j // len(items)}" for j in range(len(items))]
    codebook = pl.DataFrame(
        {"item": items.names, "scale": "s", "reverse": [int(i.keying.reverse) for i in items]}
    )
    return {
        "answers": {"columns": given["columns"], "scales": codebook},
        "items": given | per_item | {"scales": codebook, "instructed": "check=2"},
        "pages": given
        | {"times": ["p0", "p1", "p2"], "scales": codebook.with_columns(page=pl.Series(pages))},
        "total": given | {"duration": "total", "scales": codebook},
    }[case]


def verdict(*data, **settings):
    return robirt.screen(*data, **settings).to_polars().select(VERDICT)


@pytest.mark.parametrize("items", [EXAM, RATINGS], ids=["exam", "ratings"])
@pytest.mark.parametrize("case", ["answers", "items", "pages", "total"])
def test_a_row_is_judged_alike_alone_and_in_any_batch(items, case, tmp_path):
    settings, path = options(items, case), tmp_path / "model.json"
    robirt.save_model(robirt.calibrate(export(items, 400, 1), **settings), path)
    new = export(items, 120, 2)
    whole = verdict(new, path, **settings)
    flagged = np.flatnonzero(whole["flag"])
    assert 3 <= len(flagged) < 40
    for rows in ([0], [flagged[0]], [flagged[-1]], flagged, np.arange(119, 50, -1)):
        part = verdict(new[rows], path, seed=len(rows), **settings)
        assert_frame_equal(part, whole[rows], rel_tol=1e-9, abs_tol=0)


def test_a_row_without_times_or_answers_is_judged_alike_too(tmp_path):
    settings, path = options(EXAM, "items") | {"duration": "total"}, tmp_path / "model.json"
    robirt.save_model(robirt.screen(export(EXAM, 300, 1), **settings), path)
    new = export(EXAM, 40, 2)
    blanks = {1: pl.col("^t_.*$", "total"), 2: pl.col("^q.*$"), 3: pl.col("check")}
    for row, columns in blanks.items():
        new = new.with_columns(pl.when(pl.int_range(40) != row).then(columns))
    whole = verdict(new, path, **settings)
    for row in blanks:
        assert_frame_equal(verdict(new[[row]], path, **settings), whole[[row]], rel_tol=1e-9)


@pytest.mark.parametrize("command", ["calibrate -o", "score --save-model", "screen --save-model"])
def test_the_saved_model_flags_its_own_sample_as_before(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    export(EXAM, 400, 1).drop("p0", "p1", "p2").write_csv("exam.csv")
    data = ["exam.csv", "--times", "t_q1..t_q24", "--duration", "total", "--instructed", "check=2"]
    name, option = command.split()
    assert main([name, *data, option, "model.json"]) == 0
    assert main(["screen", *data, "-o", "before.csv"]) == 0
    assert "similar answers" not in capsys.readouterr().err
    saved = ["screen", *data, "--items", "model.json"]
    assert main([*saved, "-o", "after.csv"]) == 0
    assert "similar answers do not flag" in capsys.readouterr().err
    assert main([*saved, "--statistics", "default,similarity", "-o", "named.csv"]) == 0
    before, after, named = (pl.read_csv(f"{name}.csv") for name in ("before", "after", "named"))
    assert_frame_equal(named.select(VERDICT), before.select(VERDICT))
    assert "similarity_p" not in after.columns
    unlike = before["similarity_p"] == 1
    assert_frame_equal(after.filter(unlike).select(VERDICT), before.filter(unlike).select(VERDICT))


def test_named_tests_of_an_exam_are_fixed_too(tmp_path):
    settings, path = options(EXAM, "items"), tmp_path / "model.json"
    settings |= {"compromised": "q1..q8", "statistics": "default,time_fit"}
    robirt.save_model(robirt.screen(export(EXAM, 400, 1), **settings), path)
    new = export(EXAM, 60, 2)
    whole, alone = (robirt.screen(rows, path, **settings) for rows in (new, new[:1]))
    for name in ("preknowledge_p", "time_fit_p", "flag_p"):
        assert alone[name][0] == pytest.approx(whole[name][0], rel=1e-9)
    with pytest.warns(robirt.RobirtWarning, match="no norms for preknowledge"):
        robirt.screen(new, path, **settings | {"compromised": "q1..q9"})


def test_a_model_without_norms_says_that_the_batch_counts(tmp_path):
    data, path = robirt.simulate(RATINGS, 200, seed=1).to_polars(), tmp_path / "model.json"
    scores = robirt.score(data, RATINGS)
    robirt.save_model(scores.items, path)
    with pytest.warns(robirt.RobirtWarning, match="no norms for person_fit"):
        result = robirt.screen(data, path)
    robirt.screen(data, path, exact_model=True)
    robirt.save_model(result, path)
    assert (robirt.screen(data, path).flag_p == result.flag_p).all()


def test_saving_again_keeps_the_norms_and_calibrating_renews_them(tmp_path):
    first, second = (robirt.simulate(RATINGS, n, seed=n).to_polars() for n in (200, 300))
    robirt.save_model(robirt.score(first, RATINGS), path := tmp_path / "model.json")
    model = robirt.read_items(path)
    robirt.save_model(robirt.screen(second, model), path)
    assert robirt.read_items(path).norms == model.norms
    reverse = [item.name for item in RATINGS if item.keying.reverse]
    anchors = model.select(model.names[:9])
    robirt.save_model(robirt.calibrate(second, anchors, reverse=reverse), path)
    assert robirt.read_items(path).norms.person_fit.n > 200
    assert replace(model, norms=None) != model


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_a_screen_that_needs_no_mixture_learns_it_only_to_save_it(tmp_path):
    frame = robirt.simulate(RATINGS, 400, behaviours="back-random:0.2:0.5", seed=3).to_polars()
    named = robirt.screen(frame, RATINGS, statistics="abias")
    assert named.items.attention is None
    robirt.save_model(named, tmp_path / "model.json")
    saved, default = (robirt.screen(frame, items) for items in (tmp_path / "model.json", RATINGS))
    assert_frame_equal(saved.to_polars().select(VERDICT), default.to_polars().select(VERDICT))
