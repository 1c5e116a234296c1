import json
import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import robirt
from robirt import InputError, RapidGuessing, RobirtWarning
from robirt.scoring.mixture.rapid_guessing import rapid_guessing

pytestmark = pytest.mark.filterwarnings("error::robirt.RobirtWarning")

ITEMS = robirt.random_items(30, categories=2, seed=1)


def rmse(scores, exam, who):
    return np.sqrt(np.mean((scores.theta - exam.theta)[who] ** 2))


@pytest.fixture(scope="module")
def exam():
    guessing = RapidGuessing(0.25, 0.3, where="scattered", seconds=4)
    return robirt.simulate(ITEMS, 1500, behaviours=guessing, times=True, seed=2)


@pytest.fixture(scope="module")
def timed(exam):
    return robirt.score(exam.to_numpy(), ITEMS, times=exam.times)


@pytest.fixture(scope="module")
def untimed(exam):
    return robirt.score(exam.to_numpy(), ITEMS)


def test_times_beat_ignoring_them_and_dropping_rapid_answers(exam, timed, untimed):
    rivals = [untimed] + [
        robirt.score(np.where(exam.times < threshold, np.nan, exam.to_numpy()), ITEMS, "eap")
        for threshold in (3, 5)
    ]
    best = min(rmse(rival, exam, exam.aberrant) for rival in rivals)
    assert rmse(timed, exam, exam.aberrant) < 0.97 * best
    assert rmse(timed, exam, ~exam.aberrant) < 1.01 * rmse(untimed, exam, ~exam.aberrant)


def test_a_leisurely_lapse_among_rapid_guessers_keeps_its_score_below_20_to_1():
    behaviours = RapidGuessing(0.3, 0.4), robirt.BackRandom(0.1, 0.4)
    mixed = robirt.simulate(ITEMS, 1500, behaviours=behaviours, exclusive=True, times=True)
    slow, answers = mixed.shows[:, 1], mixed.to_numpy()
    warnings.filterwarnings("ignore", "The responses contradict")  # 40% of them are careless
    scores = robirt.score(answers, ITEMS, times=mixed.times)
    eap, untimed = (robirt.score(answers, ITEMS, method) for method in ("eap", "mixture"))
    believed = slow & (scores.aberrance < np.log(20))
    assert believed.any()
    assert_allclose(scores.theta[believed], eap.theta[believed], atol=1e-9)
    assert rmse(scores, mixed, slow) < 1.06 * rmse(untimed, mixed, slow)


@pytest.mark.parametrize("timing", [robirt.Timing(), robirt.Timing(3, 0.7, 0.5, 0.5)])
def test_times_do_no_harm_on_clean_data(timing):
    clean = robirt.simulate(ITEMS, 800, times=timing, seed=3)
    scores = robirt.score(clean.to_numpy(), ITEMS, times=clean.times.round())
    assert rmse(scores, clean, ...) < 1.01 * rmse(
        robirt.score(clean.to_numpy(), ITEMS, "eap"), clean, ...
    )
    assert np.mean(scores.p_aberrant > 0.5) < 0.01


def test_a_saved_model_scores_each_row_by_itself(exam, timed, tmp_path):
    robirt.save_model(timed.items, tmp_path / "model.json")
    again = robirt.score(exam.to_numpy()[:3], tmp_path / "model.json", times=exam.times[:3])
    assert_allclose(again.theta, timed.theta[:3], atol=1e-10)
    assert len(robirt.response_times(exam.times[:3], tmp_path / "model.json")) == 3


def test_zero_and_missing_times_carry_no_evidence(exam, timed):
    blank = np.where(np.arange(30) % 2, 0.0, np.nan) * np.ones((50, 1))
    answers = exam.to_numpy()[:50]
    assert_allclose(
        robirt.score(answers, timed.items, times=blank).theta,
        robirt.score(answers, timed.items).theta,
    )


def test_evidence_allows_for_speed_but_not_for_guessing_throughout(exam, timed):
    usual = np.array(exam.timing.seconds)
    seconds = np.array([usual / 2, 2 * usual, np.full(30, 3.0), np.full(30, 1e-3)])
    seconds[:2, :3] = 2.0
    block = replace(exam.responses.take(slice(4)), times=seconds)
    quick, slow, guesser, instant = np.log(rapid_guessing(timed.items, block).factors).reshape(
        4, 30
    )
    assert slow[0] > quick[0] + 2
    assert np.median(quick) < 0 < guesser.min() <= instant.min()


def test_sparse_data_use_their_times():
    bank = robirt.random_items(60, categories=2, seed=1)
    guessing = RapidGuessing(0.2, 0.3, where="scattered")
    exam = robirt.simulate(bank, 800, behaviours=guessing, answered=20, times=True)
    scores = robirt.score(exam.to_polars().with_columns(rt=exam.times), bank)
    assert np.mean((scores.p_aberrant > 0.5) == exam.aberrant) > 0.98


def test_a_model_without_times_never_ignores_them_silently(exam, untimed):
    with pytest.warns(RobirtWarning, match="learned from these respondents"):
        scores = robirt.score(exam.to_numpy(), untimed.items, times=exam.times)
    assert rmse(scores, exam, exam.aberrant) < 0.9 * rmse(untimed, exam, exam.aberrant)
    with pytest.warns(RobirtWarning, match="times are not used"):
        robirt.score(exam.to_numpy()[:3], untimed.items, times=exam.times[:3])
    with pytest.warns(RobirtWarning, match="Only the mixture"):
        robirt.score(exam.to_numpy(), ITEMS, "ml", times=exam.times)


def test_a_damaged_time_model_is_refused(exam, timed, tmp_path):
    robirt.save_model(timed.items, damaged := tmp_path / "model.json")
    saved = json.loads(damaged.read_text("utf-8"))
    saved["learned"]["times"] = {"items": 3}
    damaged.write_text(json.dumps(saved), "utf-8")
    with pytest.raises(InputError, match="damaged"):
        robirt.score(exam.to_numpy(), damaged, times=exam.times)
