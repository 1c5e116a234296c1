"""What a result keeps of its input, and what the user is told of a doubtful item table."""

import logging
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import robirt
from robirt import RobirtWarning
from robirt.cli import main


def doubts(answers, items, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        robirt.score(answers, items, "eap", **options)
    return " ".join(str(warning.message) for warning in caught)


def rescaled(items, factor):
    return robirt.ItemTable(
        [
            replace(
                i, slopes=(factor * i.slope,), intercepts=tuple(factor * d for d in i.intercepts)
            )
            for i in items
        ]
    )


@pytest.mark.parametrize(
    "labelled",
    [
        lambda frame: frame,
        lambda frame: frame.drop(columns="id"),
        lambda frame: frame.set_index("id"),
        lambda frame: frame.assign(site="a").set_index(["site", "id"]),
    ],
)
def test_results_keep_the_index_of_a_filtered_frame(labelled):
    items = robirt.random_items(20, categories=2, scales=2, seed=1)
    exam = robirt.simulate(items, 200, times=True, seed=1)
    answers, times = (
        labelled(pd.DataFrame(table.to_dict(as_series=False)).iloc[::-3])
        for table in (exam.to_polars(), exam.times_to_polars())
    )
    scores = robirt.score(answers, items, "eap")
    joined = answers.join(scores.to_pandas(wide=True).drop(columns="id"))
    everyone = robirt.score(exam.to_polars(), items, "eap").theta
    np.testing.assert_allclose(joined[list(items.traits)], everyone[::-3])
    scores.to_pandas().reset_index(drop=True).sort_values("id")

    once, twice = answers.index, answers.index.repeat(2)
    for result, index in [
        (scores, twice),
        (scores.take(slice(3, 9)), twice[6:18]),
        (next(robirt.score_batches(answers, items, "eap")), twice),
        (robirt.Scorer(items, "eap")(answers), twice),
        (robirt.screen(answers, items, statistics="lz"), once),
        (robirt.preknowledge(answers, items, compromised=items.names[::3]), twice),
        (robirt.response_times(times, columns=items.names), once),
    ]:
        assert result.to_pandas().index.equals(index)


def test_an_index_named_id_does_not_hinder_a_merge():
    items = robirt.random_items(5, categories=3, seed=1)
    frame = robirt.simulate(items, 30, seed=1).to_pandas()
    scores = robirt.score(frame.set_index("id"), items, "eap").to_pandas()
    assert len(frame.merge(scores, on="id")) == 30


def test_t_scores_bring_their_interval():
    items = robirt.random_items(5, categories=3, seed=1)
    table = robirt.score(robirt.simulate(items, 30).to_polars(), items, t_scores=True).to_polars()
    np.testing.assert_allclose(table["t_lower"], table["t_score"] - 1.959964 * table["t_se"])
    np.testing.assert_allclose(table["t_upper"], table["t_score"] + 1.959964 * table["t_se"])


@pytest.mark.parametrize(("n_items", "categories"), [(3, 2), (4, 2), (5, 2), (4, 5), (20, 2)])
def test_a_true_table_draws_no_doubt(n_items, categories):
    for seed in range(12):
        items = robirt.random_items(n_items, categories, seed=seed)
        group = items.with_prior([(0, 1), (1, 0.7), (-0.5, 1.4)][seed % 3])
        assert not doubts(robirt.simulate(group, 500, seed=seed).to_polars(), items)


@pytest.mark.parametrize(("n_items", "categories"), [(8, 5), (30, 2)])
def test_the_wrong_metric_is_noticed(n_items, categories):
    items = robirt.random_items(n_items, categories, seed=1)
    answers = robirt.simulate(items, 500, seed=2).to_polars()
    assert "1.7 times steeper" in doubts(answers, rescaled(items, 1 / 1.7))
    assert "1.7 times flatter" in doubts(answers, items, scaling=1.7)


def test_careless_respondents_do_not_put_the_metric_in_doubt(tmp_path):
    items = robirt.random_items(20, categories=5, seed=1)
    robirt.save_model(items, tmp_path / "model.json")
    rng = np.random.default_rng(1)
    assert not doubts(rng.integers(1, 6, (100, 20)), items)
    assert "slopes" not in doubts(rng.integers(2, 5, (100, 20)), tmp_path / "model.json")


def test_an_unrelated_item_is_named():
    items = robirt.random_items(6, categories=5, seed=1)
    answers = robirt.simulate(items, 600, seed=2).to_polars()
    answers = answers.with_columns(answers["q2"].shuffle(1))
    assert "answers to q2 are unrelated" in doubts(answers, items)


def test_the_estimator_and_the_prior_are_named(caplog):
    items = robirt.random_items(5, categories=3, seed=1)
    answers = robirt.simulate(items, 12).to_polars()
    with caplog.at_level(logging.INFO, "robirt"):
        robirt.score(answers, items)
        robirt.score(answers, items, "map", prior=(0.5, 2))
        robirt.score(answers, items, "wle")
    assert "mixture (EAP for the attentive), with a normal prior of mean 0 and SD 1" in caplog.text
    assert "map, with a normal prior of mean 0.5 and SD 2" in caplog.text
    assert "wle, with no prior" in caplog.text


def test_even_odd_says_that_one_scale_is_too_few():
    items = robirt.random_items(6, categories=5, seed=1)
    answers = robirt.simulate(items, 100).to_polars()
    with pytest.warns(RobirtWarning, match="even_odd judges nobody"):
        screening = robirt.screen(answers, items, statistics="even_odd")
    assert screening.counts()["not judged"] == 100


def test_errors_that_cannot_be_had_are_blank(tmp_path):
    """Few respondents leave the top categories of some items empty."""
    items = robirt.random_items(12, categories=4, seed=1)
    answers = robirt.simulate(items, 28, seed=1).to_polars()
    answers.with_columns(answers[q].clip(1, 2) for q in ("q1", "q2", "q3")).write_csv(
        tmp_path / "r.csv"
    )
    assert main(["calibrate", str(tmp_path / "r.csv"), "-o", str(tmp_path / "items.csv")]) == 0
    table = pd.read_csv(tmp_path / "items.csv")
    assert table["se_a"][3:].gt(0).all() and table["se_b3"][:3].isna().any()
