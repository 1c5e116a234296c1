"""A reason's numbers, against plain arithmetic, and its marks, against the simulated truth."""

import re

import numpy as np
import polars as pl
import pytest

import robirt

from shared_data import shared

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

RATINGS = robirt.random_items(30, 5, scales=2, reversed=0.4, seed=1)
EXAM = robirt.random_items(60, 2, options=4, seed=2)


def accounts(result, ground):
    """For each respondent with that ground: the row, the text, its numbers, and the marks."""
    found, n_items = [], len(result.items)
    for reason in result.explained():
        if reason.ground == ground:
            marks = reason.account.marked.reshape(-1, n_items)
            for row, text, marked in zip(reason.rows, reason.account.texts, marks, strict=True):
                assert text in result.reason[row]
                numbers = [float(n) for n in re.findall(r"\d+\.?\d*", text.replace(",", ""))]
                found.append((row, text, numbers, marked))
    assert len(found) >= 3
    return found


@pytest.mark.parametrize(
    ("behaviour", "ground"),
    [
        ("back-random:0.1:0.5", "late_lapse"),
        ("straight-line:0.1:0.5", "straight_lining"),
        ("missed-reversals:0.1", "missed_reversals"),
        ("scattered:0.1:0.4", "scattered_lapses"),
    ],
)
def test_the_marked_answers_are_the_disturbed_ones(behaviour, ground):
    survey = robirt.simulate(RATINGS, 500, behaviours=behaviour, seed=3)
    found = accounts(robirt.screen(survey.to_polars(), RATINGS), ground)
    rows, marked = [f[0] for f in found], np.array([f[3] for f in found])
    assert marked.any(axis=1).all()
    assert survey.disturbed[rows][marked].mean() > 0.8


def test_a_favourite_option_and_a_run_are_counted():
    survey = robirt.simulate(RATINGS, 400, behaviours="straight-line:0.1:0.5", seed=3)
    ticks = survey.to_numpy()
    result = robirt.screen(survey.to_polars(), RATINGS, statistics="mixture,longstring")
    for row, _, (*_, n, size, option, _), marked in accounts(result, "straight_lining"):
        assert (n, size) == ((ticks[row, marked] == option).sum(), marked.sum())
    for row, _, (n, first, last), marked in accounts(result, "longstring"):
        assert np.flatnonzero(marked).tolist() == list(range(int(first) - 1, int(last)))
        assert n == result.longstring[row] == marked.sum()
        assert np.ptp(ticks[row, marked]) == 0


def test_unlikely_answers_have_the_stated_chance():
    exam = robirt.simulate(EXAM, 400, behaviours="scattered:0.1:0.6", seed=3)
    result = robirt.screen(exam.to_polars(), EXAM, statistics="person_fit")
    theta = robirt.score(exam.to_polars(), EXAM, "eap").theta
    right = exam.to_numpy() == [item.keying.key for item in exam.items]
    a, d = np.array([(item.slope, item.intercepts[0]) for item in EXAM]).T
    for row, text, (n, _, one_in, *_, usual), marked in accounts(result, "person_fit"):
        p = 1 / (1 + np.exp(-(a * theta[row] + d)))
        own, rarer = np.where(right[row], p, 1 - p), np.minimum(p, 1 - p)
        assert n == marked.sum()
        assert own[marked].max() < 1.03 / one_in
        assert own[~marked].min() > 0.97 / one_in
        assert usual == pytest.approx(rarer[rarer < 1 / one_in].sum(), abs=0.6 + 1 / one_in)
        assert (f"{(marked & right[row]).sum()} hard item" in text) == (marked & right[row]).any()


def test_times_are_quoted_beside_the_usual_ones():
    behaviours = [
        robirt.RapidGuessing(0.04, 0.2),
        robirt.Preknowledge(0.03, 1.0, recall=0.0, pace=0.3),
    ]
    exam = robirt.simulate(EXAM, 500, behaviours=behaviours, exclusive=True, times=True, seed=4)
    result = robirt.screen(exam.to_polars(), EXAM, times=exam.times_to_polars())
    minutes = exam.times.sum(axis=1) / 60
    totals = [found for found in accounts(result, "speed") if "minutes" in found[1]]
    assert len(totals) > 5
    for row, _, (own, usual, n), marked in totals:
        assert (own, n) == (pytest.approx(minutes[row], abs=0.5), marked.sum())
        assert usual == pytest.approx(np.median(minutes), rel=0.08)
    for row, _, (n, each, *_), marked in accounts(result, "rapid_guesses"):
        assert n == result.rapid_guesses[row] == marked.sum()
        assert each == pytest.approx(np.exp(np.log(exam.times[row, marked]).mean()), abs=0.051)


def test_a_pair_marks_its_shared_wrong_answers():
    exam = robirt.simulate(EXAM, 400, behaviours=robirt.Copying(0.02, 0.9), seed=4)
    result = robirt.screen(exam.to_polars(), EXAM, statistics="similarity")
    ticks, key = exam.to_numpy(), [item.keying.key for item in exam.items]
    for row, _, (other, n_same, size, usual, n_wrong), marked in accounts(result, "similarity"):
        same = ticks[row] == ticks[int(other) - 1]
        assert (marked == same & (ticks[row] != key)).all()
        assert (n_same, size, n_wrong) == (same.sum(), 60, marked.sum())
        assert usual < n_same


def test_a_match_that_a_run_explains_says_so():
    behaviours = [robirt.Copying(0.02, 0.9), "straight-line:0.03:0.5"]
    exam = robirt.simulate(EXAM, 400, behaviours=behaviours, exclusive=True, seed=4)
    result = robirt.screen(exam.to_polars(), EXAM, statistics="similarity")
    says = {row: "one run" in text for row, text, *_ in accounts(result, "similarity")}
    assert set(says.values()) == {True, False}
    assert all(said == (exam.behaviour[row] == "straight-line") for row, said in says.items())


def test_a_habit_of_switching_is_counted():
    ticks = robirt.simulate(RATINGS, 400, seed=3).to_numpy()
    ticks[:12] = 2 + np.random.default_rng(1).integers(1, 3, (12, 30)).cumsum(axis=1) % 3
    result = robirt.screen(pl.DataFrame(ticks, RATINGS.names), RATINGS)
    found = [f for f in accounts(result, "content_blind") if "the answer before" in f[1]]
    assert found
    for row, _, (n, size, usual, *_), _ in found:
        assert (n, size) == ((np.diff(ticks[row]) != 0).sum(), 30)
        assert usual < n


def test_no_reason_on_real_rapid_guessing_speaks_against_its_flag():
    files = {"scales": "scales", "positions": "positions", "times": "seconds"}
    options = {option: shared(f"real/matrices/{name}.csv") for option, name in files.items()}
    result = robirt.screen(shared("real/matrices/responses.csv"), **options)
    scattered = result.reason[
        result.raised()["aberrance"] & (result.behaviour == "scattered_lapses")
    ]
    assert len(scattered) > 5
    assert all(re.match(r"\d+ answers as quick as|.*weak alone", text) for text in scattered)
    assert all(text.count("as quick as guesses") <= 1 for text in result.reason)
    assert not any(" of 1 right" in text for text in result.reason)


def test_the_compromised_items_are_marked():
    known = EXAM.names[:20]
    exam = robirt.simulate(EXAM, 400, behaviours=robirt.Preknowledge(0.05, items=known), seed=4)
    result = robirt.screen(exam.to_polars(), EXAM, compromised=known, statistics="preknowledge")
    right = exam.to_numpy() == [item.keying.key for item in exam.items]
    secure = robirt.score(exam.to_polars().drop(known), EXAM.select(EXAM.names[20:]), "eap")
    a, d = np.array([(item.slope, item.intercepts[0]) for item in EXAM]).T[:, :20]
    z = np.random.default_rng(0).standard_normal((2000, 1))
    for row, _, (n, size, predicted), marked in accounts(result, "preknowledge"):
        assert (n, size, marked[:20].sum(), marked.sum()) == (right[row, :20].sum(), 20, 20, 20)
        p = 1 / (1 + np.exp(-(a * (secure.theta[row] + secure.se[row] * z) + d)))
        assert predicted == pytest.approx(20 * p.mean(), abs=0.6)


@pytest.mark.parametrize("items", [RATINGS, EXAM], ids=["survey", "exam"])
def test_every_statistic_gives_its_numbers(items):
    behaviours = "scattered:0.1:0.7 + straight-line:0.05:0.6 + rapid-guessing:0.05:0.3"
    sample = robirt.simulate(items, 300, behaviours=behaviours, times=True, missing=0.05, seed=5)
    names = "default,lz_star,abias,longstring,eci2z,eci4z,cusum,change_point,back_random,guttman,"
    names += "u3,ht,caution,irv,mahalanobis,psychsyn,person_total,predictability,time_fit"
    data = sample.to_polars().with_columns(check=pl.Series(1 + sample.aberrant))
    result = robirt.screen(
        data, items, times=sample.times_to_polars(), statistics=names, instructed="check=1"
    )
    texts = [text for reason in result.explained() for text in reason.account.texts if text]
    assert len({reason.ground for reason in result.explained()}) > 12
    assert all(
        re.search(r"\d|the same answers", text) and not re.search(r"\b(nan|inf)\b", text)
        for text in texts
    )
    assert all(reason.count("had less than") <= 1 for reason in result.reason)
    assert any("failed 1 of 1 attention check (check)" in text for text in texts)
    assert any("guesses:" in text and "right" in text for text in texts) == (items is EXAM)
