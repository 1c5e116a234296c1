"""The chance of lying above a cut score, against fine integration and known truth."""

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.cli import main


@pytest.mark.parametrize("n_items", [3, 60])
@pytest.mark.parametrize("cut", [-1.234, 0.5, 3.0])
def test_it_is_the_posteriors_area(n_items, cut):
    items = robirt.random_items(n_items, model="3pl", seed=1).with_prior((0.3, 1.2))
    answers = robirt.simulate(items, 40, seed=2).to_numpy()
    theta = cut + (np.arange(-6000, 6000) + 0.5) / 500
    a, b, c = np.array([(i.slope, *i.thresholds, i.lower) for i in items]).T[..., None]
    p = c + (1 - c) / (1 + np.exp(-a * (theta - b))) * (1 - 1e-15)
    log_likelihood = answers @ np.log(p) + (1 - answers) @ np.log1p(-p)
    posterior = np.exp(log_likelihood - 0.5 * ((theta - 0.3) / 1.2) ** 2)
    expected = posterior[:, theta > cut].sum(axis=1) / posterior.sum(axis=1)
    for method in ("eap", "wle"):
        found = robirt.score(answers, items, method, cut=cut).p_above
        np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize(
    ("design", "cut"),
    [
        ({}, 0.0),
        ({}, -1.0),
        ({"scales": 2, "correlation": 0.6}, 0.5),
        ({"scales": 2, "cross_loadings": 0.3}, 0.5),
    ],
)
def test_accuracy_and_consistency_are_those_of_truth_and_a_retest(design, cut):
    items = robirt.random_items(30, 2, seed=1, **design)
    first = robirt.simulate(items, 20_000, seed=2)
    second = robirt.simulate(items, theta=first.theta, seed=3)
    scores, again = (robirt.score(sat.to_numpy(), items, "eap", cut=cut) for sat in (first, second))
    found, passed = scores.decisions(), scores.theta >= cut
    right = passed == (first.theta > cut)
    np.testing.assert_allclose(found["accuracy"], right.mean(axis=0), atol=0.008)
    same = passed == (again.theta >= cut)
    np.testing.assert_allclose(found["consistency"], same.mean(axis=0), atol=0.015)


def test_a_lapse_does_not_fail_a_candidate_for_sure():
    items = robirt.random_items(40, categories=2, options=4, seed=1)
    exam = robirt.simulate(items, 2000, behaviours="rapid-guessing:0.2:0.5", times=True, seed=2)
    robust = robirt.score(exam.to_polars(), items, times=exam.times_to_polars(), cut=0)
    plain = robirt.score(exam.to_polars(), items, "eap", cut=0)
    lapsed = exam.aberrant & ~np.isnan(robust.theta)
    truth = (exam.theta[lapsed] > 0).mean()
    assert robust.p_above[lapsed].mean() == pytest.approx(truth, abs=0.04)
    assert plain.p_above[lapsed].mean() < truth - 0.2
    attentive = robust.p_aberrant < 0.001
    np.testing.assert_allclose(robust.p_above[attentive], plain.p_above[attentive], atol=1e-3)


def test_the_command_adds_up_its_batches(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("robirt.io.responses.batches.HELD_BYTES", 0)
    monkeypatch.setattr("robirt.io.tables.text.CHUNK_CHARACTERS", 2000)
    items = robirt.random_items(10, 2, scales=2, seed=1)
    data = robirt.simulate(items, 300, seed=2).to_polars()
    data = data.with_columns(pl.when(pl.col("id") > 1).then(pl.col(items.names)))
    data.write_csv("r.csv")
    robirt.write_items(items, "items.csv")
    command = ["score", "r.csv", "--items", "items.csv", "--method", "eap", "-o", "s.csv", "--cut"]
    assert main([*command, "-0.5", "--decisions", "d.csv"]) == 0
    expected = robirt.score(data, items, "eap", cut=-0.5).decisions()
    np.testing.assert_allclose(pl.read_csv("d.csv").drop("scale"), expected.drop("scale"))
    assert f"accuracy {expected['accuracy'][1]:.3f}" in capsys.readouterr().err
    table = pl.read_csv("s.csv")
    assert table["above"].equals(table["theta"] >= -0.5) and table["p_above"].null_count() == 2
    assert main([*command, "60"]) == 2
    assert "A T-score of 60 is 1" in capsys.readouterr().err
