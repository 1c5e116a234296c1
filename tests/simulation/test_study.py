"""Studies, against theory, a direct simulation, and their own repetition."""

import pickle

import numpy as np
import polars as pl
import pytest

import robirt
from robirt import InputError, progress
from robirt.studies.design import draw_design
from robirt.tasks import study as study_task

ITEMS = robirt.random_items(30, 5, seed=1)


@pytest.fixture(scope="module")
def result():
    methods = ["ml", robirt.Huber(1.5), "mixture"]
    return robirt.study(ITEMS, methods, "back-random:0.25:0.3", theta=[0, 1.5], screen=True)


def row(table, **keys):
    return table.filter(**keys).row(0, named=True)


def test_ml_on_attentive_respondents_follows_theory(result):
    found = row(result.to_polars(), method="ml", behaviour="attentive", theta=0)
    se = ITEMS.information(0.0).sum() ** -0.5
    assert found["bias"] == pytest.approx(0, abs=3 * found["bias_mcse"])
    assert [found["rmse"], found["mean_se"]] == pytest.approx([se, se], rel=0.06)
    assert found["coverage"] == pytest.approx(0.95, abs=0.02)
    assert found["false_positive_rate"] == pytest.approx(0.05, abs=0.02)
    assert found["power"] is None


def test_it_agrees_with_simulating_and_scoring_by_hand(result):
    found = row(result.to_polars(), method="huber:1.5", behaviour="back-random", theta=1.5)
    sample = robirt.simulate(ITEMS, 20_000, theta=1.5, behaviours="back-random:1:0.3", seed=7)
    scores = robirt.Scorer(ITEMS, robirt.Huber(1.5))(sample.to_numpy())
    log_p, p = ITEMS.tabulate(lambda at: np.stack([at.log_p, at.p]), scores.theta[:4000])
    centred = log_p.reshape(30, 5, -1) - (p * log_p).reshape(30, 5, -1).sum(axis=1, keepdims=True)
    chosen = np.take_along_axis(centred, sample.responses.ticked[:4000].T[:, None], axis=1)
    lz = chosen.sum(axis=(0, 1)) / np.sqrt((p.reshape(30, 5, -1) * centred**2).sum(axis=(0, 1)))
    by_hand = {
        "bias": scores.theta.mean() - 1.5,
        "rmse": np.sqrt(np.mean((scores.theta - 1.5) ** 2)),
        "mean_se": scores.se.mean(),
        "coverage": np.mean((scores.lower < 1.5) & (scores.upper > 1.5)),
        "power": np.mean(lz < -1.645),
    }
    for name, value in by_hand.items():
        assert found[name] == pytest.approx(value, abs=3.5 * found[f"{name}_mcse"]), name
    blend = 0.25 * found["rmse"] ** 2 + 0.75 * found["attentive_rmse"] ** 2
    assert found["overall_rmse"] ** 2 == pytest.approx(blend)


def test_monte_carlo_errors_match_the_spread_over_seeds():
    runs = pl.concat(
        robirt.study(ITEMS, "eap", "scattered", theta=1, replications=100, seed=seed)
        .to_polars()
        .filter(behaviour="scattered", theta=1)
        for seed in range(30)
    )
    for name in ("bias", "rmse", "overall_rmse", "coverage", "power"):
        assert runs[name].std() == pytest.approx(runs[f"{name}_mcse"].mean(), rel=0.35), name


def test_the_ranking_and_the_screen(result):
    assert result.ranking()["method"][0] == "mixture"
    assert "huber:1.5" in repr(result)
    found = row(result.detection(), statistic="flag", behaviour="back-random", theta=1.5)
    assert found["false_positive_rate"] < 0.09
    assert found["power"] > 0.6


def test_other_traits_follow_the_held_one():
    items = robirt.random_items(4, scales=2, correlation=-0.6)
    design = draw_design(items, np.array([2.0]), 20_000, np.random.default_rng(0))
    other, held = design.theta[design.rows[3]].T
    assert held == pytest.approx(2.0)
    assert [other.mean(), other.std()] == pytest.approx([-1.2, 0.8], abs=0.02)


def test_several_scales_and_joined_behaviours():
    items = robirt.random_items(16, scales=["x", "y"], cross_loadings=0.2)
    conditions = ["extreme+echo", [robirt.Extreme(0.2, 0.6)]]
    table = robirt.study(items, "map", conditions, theta=[1], replications=50).to_polars()
    assert table.select("behaviour", "severity").unique(maintain_order=True).rows() == [
        ("attentive", 0.0),
        ("extreme+echo:severity=0.3", 0.3),
        ("extreme", 0.6),
    ]
    assert (
        table.select("scale", "theta").rows() == [("x", None), ("x", 1), ("y", None), ("y", 1)] * 3
    )
    assert table["rmse"].max() < 1


def test_runs_can_be_sent_elsewhere_and_show_progress(monkeypatch):
    def through_pickle(function, tasks):
        for task in tasks:
            function, task = pickle.loads(pickle.dumps((function, task)))
            yield pickle.loads(pickle.dumps(function(task)))

    def run():
        return robirt.study(ITEMS, "ml,wle", "echo", replications=20, threads=3).to_polars()

    local, totals = run(), []
    monkeypatch.setattr(study_task, "share_out", through_pickle)
    token = progress.display.set(lambda steps, _, total: totals.append(total) or iter(steps))
    try:
        assert run().equals(local)
    finally:
        progress.display.reset(token)
    assert totals == [4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": "median"}, "Unknown method"),
        ({"methods": []}, "at least one"),
        ({"methods": "ml:2"}, "does not fit"),
        ({"methods": "huber:high"}, "must be a number"),
        ({"methods": "4pl-robust"}, "right/wrong items only"),
        ({"behaviours": ["echo", "echo"]}, "listed twice"),
        ({"behaviours": "missed-reversals"}, "no item is reversed"),
        ({"theta": ["low"]}, "--theta"),
        ({"replications": 1}, "--replications"),
        ({"replications": 10**10}, "too many"),
        ({"alpha": 5}, "--alpha"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        robirt.study(ITEMS, **arguments)
