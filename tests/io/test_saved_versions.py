"""A model of each format version opens whole, and a damaged one is refused."""

import json
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.model.attention import Hypothesis

HERE = Path(__file__).parent
BARE, FIRST, SECOND = (HERE / f"model_version_{n}.json" for n in ("1", "1_learned", "2_learned"))


def content(path):
    return json.loads(path.read_text("utf-8"))


def respondents(version):
    """Answers with the scores that they got when the format was current, and their times."""
    table = pl.read_csv(HERE / f"model_version_{version}_scores.csv")
    return table, table.select("id", pl.col("^seconds_.*$").name.replace("seconds_", ""))


def written(model, folder):
    robirt.write_items(model, folder / "again.json")
    return content(folder / "again.json")


def test_format_2_scores_and_flags_as_it_did_when_it_was_written():
    table, times = respondents(2)
    evidence = {"times": times, "instructed": "check=2", "duration": "total"}
    scores, screening = (task(table, SECOND, **evidence) for task in (robirt.score, robirt.screen))
    assert screening.flag_p == pytest.approx(table["flag_p"].to_numpy(), rel=1e-3)
    assert scores.theta[:, 0] == pytest.approx(table["calm"].to_numpy(), abs=1e-4)
    assert scores.p_aberrant == pytest.approx(table["p_aberrant"].to_numpy(), abs=1e-4)


def test_format_2_is_written_as_it_was_read(tmp_path):
    again = written(robirt.read_items(SECOND), tmp_path)
    assert again | {"written_by": ""} == content(SECOND) | {"written_by": ""}


@pytest.mark.parametrize("path", [BARE, FIRST], ids=["bare", "learned"])
def test_format_1_keeps_its_items_keying_population_and_times(path, tmp_path):
    model, saved = robirt.read_items(path), content(path)
    again = written(model, tmp_path)
    assert again["version"] == 2
    assert robirt.read_items(tmp_path / "again.json") == model
    for part in ("items", "dimensions", "mean", "covariance"):
        assert again[part] == saved[part]
    had_mixture = saved["learned"].pop("mixture", None) is not None
    assert (again["learned"].pop("attention", None) is not None) == had_mixture
    assert again["learned"] == saved["learned"]


@pytest.mark.parametrize("method", ["ml", "eap", "huber"])
def test_format_1_gives_the_classical_scores_of_its_release(method):
    table, _ = respondents(1)
    theta = robirt.score(table, FIRST, method).theta
    assert theta[:, 0] == pytest.approx(table[method].to_numpy(), abs=1e-7)


def test_format_1_without_a_mixture_gives_the_scores_of_its_release():
    answers = pl.DataFrame({"calm": ["None", "Some", "All"], "sum": [3, 1, 3]})
    then = [[0.84194462, 1.22126989], [-0.19183213, -0.35805805], [-0.94917627, 0.76211981]]
    assert robirt.score(answers, BARE, "eap").theta == pytest.approx(np.array(then), abs=1e-7)
    assert robirt.score(answers, BARE).theta == pytest.approx(np.array(then), abs=0.1)


def test_format_1_hands_its_shares_to_their_successors():
    old, attention = content(FIRST)["learned"]["mixture"], robirt.read_items(FIRST).attention
    shares, variants = old["shares"], old["shares"]["variants"]
    honest = ("extreme", "moderate", "agreeing", "loose", "guessing", "guessing_and_slips")
    expected = {
        Hypothesis.ATTENTIVE: shares["attentive"] + sum(variants[name] for name in honest),
        Hypothesis.THROUGHOUT: sum(shares["throughout"]),
        Hypothesis.LATE: sum(shares["stretches"][:30]),
        Hypothesis.EARLY: sum(shares["stretches"][30:]),
        Hypothesis.SOME_SCATTERED: sum(shares["scattered"]) + variants["slips"],
        Hypothesis.MOST_SCATTERED: 0,
        Hypothesis.MISSED_REVERSALS: variants["reversals"] + variants["all_reversals"],
        Hypothesis.FAILED_CHECKS: 0,
        Hypothesis.SPED_UP: 0,
    }
    assert attention.shares == pytest.approx([expected[h] for h in Hypothesis], abs=1e-12)
    assert np.argmax(attention.late_onsets) == 7  # its guessers gave up on the last 30%
    assert dict(attention.missed) == old["rates"]["reversals"]
    assert attention.rapid == tuple(row[0] for row in old["hurried"])
    assert attention.order == tuple(old["order"])


def test_format_1_still_finds_its_rapid_guessers():
    table, times = respondents(1)
    guessed = times.drop("id").to_numpy()[:, -3:].max(axis=1) < 5
    scores = robirt.score(table, FIRST, times=times)
    assert guessed.any()
    assert ((scores.p_aberrant > 0.5) == guessed).all()


GONE = object()
EDITS = {
    "shares": [GONE, None, [0.9, 0.1]],
    "shares.attentive": [GONE, 0, 1.5, float("nan")],
    "shares.late": [-0.1, "some"],
    "styles": [[], [{"share": 0.1}] * 16],
    "styles.0.consistency": [GONE, 0, 1e3],
    "styles.0.extremity": [None, 1e3],
    "traits.0.wording": [GONE, 0, 1.5],
    "styles.0.guesses": [None, "no"],
    "styles.0.level": [None, float("inf")],
    "styles.0.reserved": [None, -1],
    "styles.0.colour": [1.0],
    "habits": [[]],
    "habits.0.centre": [None],
    "habits.0.width": [0, -1],
    "habits.0.concentration": [0],
    "late_onsets": [[], [0] * 10],
    "carry_over.0": [2],
    "level_change": [1],
    "rapid": [[0.5], [0, 0.1], [0.5, 1]],
    "missed": [[], {"q1": 2}],
    "traits.0.means": [[0.0]],
    "traits.0.sds.0": [0, float("nan")],
    "length": [-1, 2.5, 10**30],
    "ordered": ["no"],
    "order": ["q1", [1, 2]],
    "indicators.skimming": [GONE, 0],
    "indicators.rushing": [GONE, 0],
    "indicators.checks.0.careless": [None, 1],
    "indicators.weights.slowness": [None, 1e3],
}
EDITS = {f"attention.{place}": values for place, values in EDITS.items()} | {
    "norms": [None, []],
    "norms.person_fit": [GONE, 1.0],
    "norms.person_fit.centre": [None, float("nan")],
    "norms.person_fit.excess": [GONE, -1, float("inf")],
    "norms.person_fit.n": [-1, 2.5, 10**400],
    "norms.times.timed_by": [None, "day"],
    "norms.times.speed": [None],
    "norms.times.strays_per_answer": [0, float("nan")],
    "norms.duration.excess": [-1],
    "norms.preknowledge.compromised": ["q1", [1]],
}


@pytest.mark.parametrize("place", EDITS)
def test_edited_attention_or_norms_are_refused(place, save):
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for value in EDITS[place]:
        model = content(SECOND)
        holder = reduce(getitem, parents, model["learned"])
        holder[last] = value
        if value is GONE:
            del holder[last]
        with pytest.raises(robirt.InputError, match=r"model\.json is cut off or damaged"):
            robirt.read_items(save(json.dumps(model), "model.json"))


def test_a_cut_file_or_an_impossible_version_is_refused(save):
    text = SECOND.read_text("utf-8")
    cut = [text[:end] for end in range(1, len(text) - 2, 499)]
    versions = [json.dumps(content(SECOND) | {"version": v}) for v in (0, 1.5, True, "2", None)]
    for damaged in cut + versions:
        with pytest.raises(robirt.InputError, match="cut off or damaged"):
            robirt.read_items(save(damaged, "model.json"))
