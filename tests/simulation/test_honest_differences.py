"""Honest differences and careless habits follow their stated distributions."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, softmax

import robirt
from robirt import InputError
from robirt.cli import main

SURVEY = robirt.random_items(20, 5, reversed=0.3, seed=1)


def chances(item, traits, theta):
    """(people, categories), written out from the textbook."""
    own = theta if len(item.slopes) > 1 else theta[:, [traits.index(item.scale)]]
    z = (own @ item.slopes)[:, None] + item.intercepts
    if item.model == "gpcm":
        return softmax(np.pad(z.cumsum(axis=1), ((0, 0), (1, 0))), axis=1)
    above = item.lower + (item.upper - item.lower) * expit(z)
    return -np.diff(above, axis=1, prepend=1, append=0)


@pytest.mark.parametrize(
    ("table", "design"),
    [
        ({"categories": [2, 4, 7], "reversed": 0.5}, {}),
        ({"categories": 5, "model": "gpcm"}, {"randomized": True}),
        ({"model": "3pl", "options": 4}, {"answered": 3}),
        ({"categories": 5, "cross_loadings": 0.5}, {}),
    ],
)
def test_answers_follow_the_formula_at_each_respondents_style(table, design):
    items = robirt.random_items(6, scales=2, seed=2, **table)
    sample = robirt.simulate(items, 40_000, consistency_sd=0.5, extremity_sd=1.5, **design)
    t, e = sample.consistency[:, None], sample.extremity[:, None]
    quadrants = 2 * (sample.consistency > 1) + (sample.extremity > 0)
    z = []
    for item, given in zip(items, sample.responses.category_matrix().T, strict=True):
        u = np.linspace(-1, 1, item.n_categories)
        p = chances(item, items.traits, sample.theta) ** t * np.exp(e * np.abs(u))
        p /= p.sum(axis=1, keepdims=True)
        for quadrant in range(4):
            who = (quadrants == quadrant) & (given >= 0)
            surplus = np.bincount(given[who], minlength=len(u)) - p[who].sum(axis=0)
            z += list(surplus / np.sqrt((p * (1 - p))[who].sum(axis=0)))
    assert np.abs(z).max() < 4


def test_styles_have_their_spread_and_are_not_aberrant():
    sample = robirt.simulate(SURVEY, 20_000, consistency_sd=0.3, extremity_sd=1.2)
    drawn = np.stack([np.log(sample.consistency) / 0.3, sample.extremity / 1.2, sample.theta])
    assert drawn.mean(axis=1) == pytest.approx(0, abs=0.03)
    assert np.cov(drawn) == pytest.approx(np.eye(3), abs=0.03)
    assert not sample.aberrant.any()
    assert set(sample.behaviour) == {"attentive"}


def test_slight_styles_leave_the_seeded_sample_nearly_as_it_was():
    plain, styled = (robirt.simulate(SURVEY, 2000, consistency_sd=sd) for sd in (0, 1e-6))
    assert plain.consistency is None
    assert np.array_equal(plain.theta, styled.theta)
    assert (plain.to_numpy() != styled.to_numpy()).mean() < 1e-3


def test_styled_answers_depend_neither_on_behaviours_nor_on_threads():
    settings = {"consistency_sd": 0.3, "extremity_sd": 1, "skewness": 1}
    alone = robirt.simulate(SURVEY, 30_000, threads=1, **settings)
    mixed = robirt.simulate(SURVEY, 30_000, behaviours="habit", threads=2, **settings)
    assert np.array_equal(alone.to_numpy(), mixed.undisturbed.to_numpy())


@pytest.mark.parametrize("skewness", [-1.0, 0.3, 1.5])
def test_skewed_traits_keep_their_mean_sd_and_ranks(skewness):
    population = np.array([1.0, -2.0]), np.array([[4, 0.5], [0.5, 0.25]])
    items = robirt.random_items(2, scales=2).with_population(*population)
    normal, skewed = (robirt.simulate(items, 400_000, skewness=s).theta for s in (0, skewness))
    assert skewed.mean(axis=0) == pytest.approx([1, -2], abs=0.01)
    assert skewed.std(axis=0) == pytest.approx([2, 0.5], rel=0.01)
    assert stats.skew(skewed) == pytest.approx(skewness, abs=0.05)
    assert np.array_equal(normal.argsort(axis=0), skewed.argsort(axis=0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"consistency_sd": -1}, "--consistency-sd"),
        ({"extremity_sd": np.nan}, "--extremity-sd"),
        ({"skewness": "left"}, "--skewness"),
        ({"skewness": 1, "theta": 0}, "Drop it or --theta"),
        ({"behaviours": "habit:spread=0"}, "spread"),
        ({"behaviours": "habit:repeat=2"}, "repeat"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        robirt.simulate(SURVEY, 10, **settings)


def test_the_command_writes_the_styles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "simulate --consistency-sd 0.3 --extremity-sd 1 --skewness -2 -o a.csv --truth t.csv"
    assert main(line.split()) == 0
    truth = pl.read_csv("t.csv")
    assert truth["theta"].skew() < -1
    assert truth["consistency"].log().std() == pytest.approx(0.3, abs=0.03)
    assert truth["extremity"].std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("spread", "repeat"), [(0.8, 0.25), (0.4, 0.0), (2.0, 0.7)])
def test_pairs_of_ticks_by_habit_follow_the_formula(spread, repeat):
    habit = robirt.Habit(1, spread=spread, repeat=repeat)
    ticked = robirt.simulate(SURVEY, 50_000, behaviours=habit).responses.ticked
    favourite = (np.arange(1000) + 0.5) / 200 - 0.5
    own = softmax(-(((np.arange(5) - favourite[:, None]) / spread) ** 2) / 2, axis=1)
    for lag in (1, 2, 19):
        same = repeat**lag
        expected = same * np.diag(own.mean(axis=0)) + (1 - same) * own.T @ own / len(own)
        found = np.bincount(5 * ticked[:, 0] + ticked[:, lag], minlength=25) / len(ticked)
        assert found == pytest.approx(expected.ravel(), abs=0.005)


def test_a_habit_ignores_the_trait():
    low, high = (robirt.simulate(SURVEY, 200, theta=t, behaviours="habit:1") for t in (-3, 3))
    assert np.array_equal(low.to_numpy(), high.to_numpy())


@pytest.mark.parametrize(("where", "cells"), [("end", range(12, 20)), ("start", range(8))])
def test_a_habit_begins_or_ends_at_a_point(where, cells):
    sample = robirt.simulate(SURVEY, 50, behaviours=f"habit:1:0.4:where={where}")
    assert (sample.disturbed == np.isin(range(20), cells)).all()


def test_a_scattered_habit_repeats_honest_ticks_too():
    sample = robirt.simulate(SURVEY, 500, behaviours="habit:1:0.4:where=scattered:repeat=1")
    assert (sample.n_disturbed == 8).all()
    assert (np.diff(sample.to_numpy())[sample.disturbed[:, 1:]] == 0).all()
