"""Each behaviour does what its description says, to the answers that it marks."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import robirt
from robirt import InputError
from robirt.simulation.catalogue import BEHAVIOURS, as_behaviours

SURVEY = robirt.random_items(20, 5, reversed=0.3, seed=1)
EXAM = robirt.random_items(20, 2, seed=2)
CHOICES = robirt.random_items(20, 2, options=4, seed=3)


def run(behaviours, items=SURVEY, n=3000, **settings):
    """The answers as ticked, the honest ones, and the disturbed cells."""
    sample = robirt.simulate(items, n, behaviours=behaviours, **settings)
    return sample.to_numpy(), sample.undisturbed.to_numpy(), sample.disturbed


@pytest.mark.parametrize("name", BEHAVIOURS)
def test_only_marked_answers_change_and_stay_valid(name):
    items = robirt.random_items(12, [2, 3, 6], scales=2, reversed=0.5, options=4)
    sample = robirt.simulate(items, 400, behaviours=f"{name}:0.25:0.5", missing=0.1, times=True)
    ticked, honest = sample.responses.ticked, sample.undisturbed.responses.ticked
    assert (sample.behaviour == name).sum() == 100
    assert not sample.aberrant[sample.behaviour == "attentive"].any()
    assert (ticked != honest).any()
    assert np.array_equal(ticked[~sample.disturbed], honest[~sample.disturbed])
    assert np.array_equal(ticked < 0, honest < 0)
    assert (ticked < [len(item.keying.categories) for item in items]).all()
    assert getattr(robirt, BEHAVIOURS[name].__name__) is BEHAVIOURS[name]


@pytest.mark.parametrize(("name", "cells"), [("back-random", range(14, 20)), ("warm-up", range(6))])
def test_lapses_are_uniform_over_a_stretch(name, cells):
    ticked, _, disturbed = run(f"{name}:1:0.3", theta=2)
    assert (disturbed == np.isin(range(20), cells)).all()
    assert stats.chisquare(np.unique_counts(ticked[disturbed]).counts).pvalue > 1e-3
    assert set(ticked[disturbed]) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize(("severity", "count"), [(0, 0), (0.01, 1), (0.125, 3), (0.35, 7), (1, 20)])
def test_severity_is_a_rounded_count(severity, count):
    _, _, disturbed = run(robirt.Scattered(1, severity))
    assert (disturbed.sum(axis=1) == count).all()
    assert disturbed.mean(axis=0) == pytest.approx(count / 20, abs=0.035)


def test_a_range_of_severity_varies_the_onset():
    _, _, disturbed = run("back-random:1:0.2..0.6")
    assert set(disturbed.sum(axis=1)) == set(range(4, 13))


def test_missed_reversals_mirror_the_reversed_or_named_items():
    ticked, honest, disturbed = run("missed-reversals:1")
    assert (disturbed == [item.keying.reverse for item in SURVEY]).all()
    assert (ticked + honest == 6)[disturbed].all()
    assert (run("missed-reversals:1:items=q2,q3")[2] == np.isin(range(20), [1, 2])).all()


def test_straight_lines_and_zigzags_ignore_the_keying():
    line = run("straight-line:1:0.5")[0][:, 10:]
    assert (line == line[:, :1]).all()
    assert set(line[:, 0]) == {1, 2, 3, 4, 5}
    zigzag = run("alternating:1:0.5")[0][:, 10:]
    assert (zigzag[:, 2:] == zigzag[:, :-2]).all()
    assert (zigzag[:, 0] != zigzag[:, 1]).all()


@pytest.mark.parametrize(
    ("name", "becomes"),
    [("acquiescent", [2, 3, 4, 5, 5]), ("extreme", [1, 1, 3, 5, 5]), ("midpoint", [3] * 5)],
)
def test_styles_map_the_intended_option(name, becomes):
    ticked, honest, _ = run(f"{name}:1:1")
    assert np.array_equal(ticked, np.take(becomes, honest.astype(int) - 1))


def test_drift_closes_in_on_the_middle():
    ticked, honest, _ = run("drift:1:1")
    kept = np.abs(ticked - 3).sum(axis=0) / np.abs(honest - 3).sum(axis=0)
    assert kept == pytest.approx(np.linspace(0.95, 0, 20), abs=0.03)


def test_echoes_repeat_and_shifts_displace():
    ticked, _, disturbed = run("echo:1:0.5")
    assert not disturbed[:, 0].any()
    assert (ticked[:, 1:] == ticked[:, :-1])[disturbed[:, 1:]].all()
    ticked, honest, _ = run("shifted:1:0.25")
    assert np.array_equal(ticked[:, 15:], honest[:, 14:-1])


def test_half_reading_keeps_the_margins_and_weakens_the_link():
    sample = robirt.simulate(SURVEY, 10_000, behaviours="half-reading:1:1:attention=0.4")
    ticked, honest = sample.to_numpy(), sample.undisturbed.to_numpy()
    assert ticked.std(axis=0) == pytest.approx(honest.std(axis=0), rel=0.04)
    assert (sample.theta @ (ticked - ticked.mean(axis=0))) / (
        sample.theta @ (honest - honest.mean(axis=0))
    ) == pytest.approx(0.4, abs=0.06)


def test_flips_act_on_right_and_wrong():
    sample = robirt.simulate(CHOICES, 500, behaviours="flipped:1:0.25")
    scored, honest = (s.responses.category_matrix() for s in (sample, sample.undisturbed))
    assert np.array_equal(scored != honest, sample.disturbed)


def test_slips_then_guesses_give_the_4plm_papers_model():
    knows = expit([-item.slope + item.intercepts[0] for item in EXAM])
    assert 0 < (knows < 0.15).sum() < 20
    ticked, _, _ = run("slips:1:0.1 + guessing:1:0.15", EXAM, 40_000, theta=-1)
    assert ticked.mean(axis=0) == pytest.approx(np.where(knows < 0.15, 0.2, 0.9 * knows), abs=0.008)


def test_rapid_guesses_are_quick_and_blind():
    sample = robirt.simulate(CHOICES, 3000, theta=3, behaviours="rapid-guessing:1", times=True)
    right = sample.responses.category_matrix()
    assert right[sample.disturbed].mean() == pytest.approx(1 / 4, abs=0.01)
    assert np.median(sample.times[sample.disturbed]) == pytest.approx(2, rel=0.03)


def test_preknowledge_solves_the_hardest_items_faster():
    sample = robirt.simulate(EXAM, 100, behaviours="preknowledge:1:0.25", times=True)
    difficulty = np.array([item.thresholds[0] for item in EXAM])
    assert (sample.disturbed == (difficulty >= np.sort(difficulty)[-5])).all()
    assert sample.to_numpy()[sample.disturbed].all()
    assert sample.times / sample.undisturbed.times == pytest.approx(1 - 0.6 * sample.disturbed)


@pytest.mark.parametrize("prevalence", [0.1, 1.0])
def test_copiers_match_their_source(prevalence):
    sample = robirt.simulate(CHOICES, 30_000, behaviours=robirt.Copying(prevalence, 0.5))
    copiers = np.flatnonzero(sample.aberrant)
    sources = sample.source[copiers]
    same = sample.to_numpy()[copiers] == sample.undisturbed.to_numpy()[sources]
    assert same[sample.disturbed[copiers]].all()
    assert (sources != copiers).all()
    assert prevalence == 1 or not sample.aberrant[sources].any()
    assert sample.truth()["source"].drop_nulls().to_list() == (sources + 1).tolist()


def test_behaviours_overlap_by_chance_unless_exclusive():
    def shares(**settings):
        sample = robirt.simulate(SURVEY, 10_000, behaviours="extreme:0.3+echo:0.5", **settings)
        return dict(sample.truth()["behaviour"].value_counts(normalize=True).rows())

    overlapping = {"attentive": 0.35, "extreme": 0.15, "echo": 0.35, "extreme+echo": 0.15}
    assert shares() == pytest.approx(overlapping, abs=0.01)
    assert shares(exclusive=True) == {"attentive": 0.2, "extreme": 0.3, "echo": 0.5}


def test_text_and_values_agree():
    value = robirt.Preknowledge(0.2, (0.1, 0.5), items=["q1", "q2"], recall=0.9)
    assert as_behaviours("Preknowledge::0.1..0.5:items=q1,q2:recall=0.9") == (value,)
    assert as_behaviours(value.label()) == (value,)


@pytest.mark.parametrize(
    ("behaviours", "settings", "message"),
    [
        ("napping", {}, "Unknown behaviour"),
        ("echo:20", {}, "prevalence must be a share"),
        ("echo:0.2:lots", {}, "severity must be"),
        ("echo:0.2:0.6..0.1", {}, "severity must be"),
        ("echo:0.2:0.3:0.4", {}, "does not fit"),
        ("echo:where=middle", {}, "where must be"),
        ("guessing:options=1", {}, "options must be"),
        ("flipped:items=z", {}, "has no z"),
        ("missed-reversals", {}, "no item is reversed"),
        ("echo:0.6+slips:0.6", {"exclusive": True}, "add up to 1"),
        ("copying", {"answered": 5}, "same items"),
        (robirt.Echo, {}, "not a behaviour"),
    ],
)
def test_bad_behaviours_are_explained(behaviours, settings, message):
    with pytest.raises(InputError, match=message):
        run(behaviours, EXAM, 10, **settings)
