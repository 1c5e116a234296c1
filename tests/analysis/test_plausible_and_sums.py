"""`score` with plausible values, and with sums."""

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.cli import main

ITEMS = robirt.random_items(16, 5, scales=["calm", "drive"], reversed=0.4, seed=3)


def test_draws_have_the_mean_and_the_error_of_the_scores_lapses_included():
    survey = robirt.simulate(ITEMS, 16, behaviours=robirt.StraightLine(0.5, 0.6), seed=1)
    scores = robirt.score(survey.to_numpy(), ITEMS, plausible=1500)
    plain = robirt.score(survey.to_numpy(), ITEMS, "eap", plausible=1500)
    sure = (scores.p_aberrant < 0.02) | np.isin(scores.onset, [7, 8])
    assert np.abs(scores.theta - plain.theta)[sure].max() > 0.5
    for own, rows in ((scores, sure), (plain, slice(None))):
        np.testing.assert_allclose(own.plausible.mean(axis=0)[rows], own.theta[rows], atol=0.08)
        np.testing.assert_allclose(own.plausible.std(axis=0)[rows], own.se[rows], rtol=0.1)


@pytest.mark.parametrize("correlation", [0.5, 0.9])
def test_draws_have_the_population_that_scores_distort(correlation):
    items = robirt.random_items(12, 3, scales=2, reversed=0.4, seed=1)
    rng, arm = np.random.default_rng(1), np.arange(6000) % 2
    x = rng.normal(size=6000)
    theta = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 6000)
    theta += np.outer(arm - 0.5, [0.8, 0]) + np.outer(x, [0, 0.4])
    data = robirt.simulate(items, theta=theta).to_polars().with_columns(arm=arm, x=x)
    scores = robirt.score(data, items, "eap", plausible=5, by="arm", on="x")
    truth = np.cov(theta.T, [arm, x])
    drawn = np.mean([np.cov(values.T, [arm, x]) for values in scores.plausible], axis=0)
    np.testing.assert_allclose(drawn, truth, rtol=0.05, atol=0.02)
    assert np.cov(scores.theta.T)[0, 1] < 0.7 * truth[0, 1]


def test_the_careless_and_the_silent_are_drawn_from_their_group():
    arm = np.arange(2000) % 2
    theta = np.random.default_rng(1).normal(2 * arm[:, None], 1, (2000, 2))
    survey = robirt.simulate(ITEMS, theta=theta, behaviours=robirt.Habit(0.2))
    answers, people = survey.to_numpy(), pl.DataFrame({"arm": arm, "x": [None, 1, 2, 3] * 500})
    answers[:200] = np.nan
    values = robirt.score(answers, ITEMS, plausible=5, by="arm", on="x", people=people).plausible
    for rows in (survey.aberrant, np.arange(2000) < 200):
        drawn = values[:, rows & (arm == 1)]
        assert (drawn.mean(), drawn.std()) == pytest.approx((2, 1), abs=0.15)


def test_the_command_gives_the_draws_of_the_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robirt.simulate(ITEMS, 100).to_polars().with_columns(arm=pl.col("id") % 2).write_csv("a.csv")
    robirt.write_items(ITEMS, "items.json")
    line = "score a.csv --items items.json --plausible 2 --by arm --seed 5 --sums --wide -o out.csv"
    assert main(line.split()) == 0
    same, other = (
        robirt.score("a.csv", "items.json", plausible=2, by="arm", seed=s) for s in (5, 6)
    )
    table = pl.read_csv("out.csv")
    np.testing.assert_allclose(table["drive_pv2"], same.plausible[1, :, 1], atol=1e-4)
    assert np.abs(same.plausible - other.plausible).mean() > 0.2
    assert "calm_robust_sum" in table.columns and "arm" not in table.columns


@pytest.mark.parametrize(
    ("options", "message"), [({"by": "arm"}, "Add --plausible"), ({"plausible": 0}, "--plausible")]
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(robirt.InputError, match=message):
        robirt.score(np.ones((30, 16)), ITEMS, **options)


def test_sums_are_keyed_and_prorated():
    def item(name, codes, **keying):
        b = np.linspace(-1, 1, len(codes) - 1 if "key" not in keying else 1)
        model = "grm" if len(b) > 1 else "2pl"
        return robirt.Item.from_thresholds(
            name, model, 1.0, b, keying=robirt.Keying(codes, **keying)
        )

    five = (1, 2, 3, 4, 5)
    items = robirt.ItemTable([item("a", five), item("b", five, reverse=True), item("c", five)])
    answers = np.array([[5, 2, 3], [4, 1, np.nan], [np.nan] * 3])
    table = robirt.score(answers, items, "eap", sums=True).to_polars()
    assert table["sum", "mean"].rows() == [(12, 4), (13.5, 4.5), (None, None)]
    assert "robust_sum" not in table.columns

    items = robirt.ItemTable([item("a", five), item("b", ("A", "B", "C"), key="B")])
    answers = pl.DataFrame({"a": [3, 3, 3], "b": ["B", "C", None]})
    scores = robirt.score(answers, items, sums=True, omitted="ignore")
    assert scores.to_polars()["sum"].to_list() == [4, 3, 3.5]


def test_robust_sums_leave_the_attentive_alone_and_mend_a_lapse():
    habits = [robirt.StraightLine(0.2, 0.5), robirt.Habit(0.05)]
    survey = robirt.simulate(ITEMS, 1000, behaviours=habits, exclusive=True)
    table = robirt.score(survey.to_polars(), ITEMS, sums=True).to_polars()
    honest = robirt.score(survey.undisturbed.to_polars(), ITEMS, "eap", sums=True).to_polars()
    table = table.with_columns(truth=honest["sum"])
    attentive = table.filter(behaviour="attentive")
    assert attentive["robust_sum"].equals(attentive["sum"])
    assert table["robust_mean"].is_null().equals(table["theta"].is_null())
    lapsed = table.filter(survey.shows[:, 0].repeat(2)).drop_nulls("robust_sum")
    robust, plain = (((lapsed[n] - lapsed["truth"]) ** 2).mean() for n in ("robust_sum", "sum"))
    assert robust < 0.6 * plain
