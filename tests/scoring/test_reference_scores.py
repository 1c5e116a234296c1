"""Scores against other programs' values on real and simulated data."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import robirt

from shared_data import reference, reference_table

CASES = [
    ("bfi2", "bfi2_n_grm"),
    ("bfi2", "bfi2_n_gpcm"),
    ("sat12", "sat12_2pl"),
    ("sat12", "sat12_3pl"),
    ("mixed", "mixed"),
]
pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def scored(data, table, method, **settings):
    return robirt.score(reference(data), reference(f"{table}_items"), method, **settings)


@pytest.mark.parametrize(("data", "table"), CASES)
@pytest.mark.parametrize(("method", "tolerance"), [("ml", 1e-4), ("map", 1e-4), ("wle", 1e-6)])
def test_modes_and_their_errors(data, table, method, tolerance):
    expected = reference_table(f"{table}_scores").cast(pl.Float64)
    theta = expected[method].to_numpy()
    settings = {} if method == "wle" else {"se": "expected"}
    scores = scored(data, table, method, bounds=(-12, 12), **settings)
    finite = np.isfinite(theta)
    assert_allclose(scores.theta, theta.clip(-12, 12), atol=tolerance, rtol=0)
    assert list(scores.status) == ["ok" if f else "at_bound" for f in finite]
    assert_allclose(scores.se[finite], expected[f"{method}_se_exp"].filter(finite), atol=1e-4)
    if method != "wle":
        observed = scored(data, table, method, bounds=(-12, 12), se="observed").se
        assert_allclose(observed[finite], expected[f"{method}_se_obs"].filter(finite), rtol=1e-3)


@pytest.mark.parametrize(("data", "table"), [*CASES, ("sat12", "sat12_4pl")])
def test_eap(data, table):
    scores, expected = scored(data, table, "eap"), reference_table(f"{table}_scores")
    assert_allclose(scores.theta, expected["eap"], atol=1e-4)
    assert_allclose(scores.se, expected["eap_se"], atol=1e-4)
    assert list(scores.n_answered) == expected["n_answered"].to_list()


@pytest.mark.parametrize("method", ["ml", "wle"])
def test_four_parameter_items(method):
    scores = scored("sat12", "sat12_4pl", method, bounds=(-4, 4))
    expected = reference_table("sat12_4pl_scores")
    assert_allclose(scores.theta, expected[method], atol=1e-6, rtol=0)
    assert_allclose(scores.se, expected[f"{method}_se_exp"], atol=1e-6)


@pytest.mark.parametrize("table", ["sat12_2pl", "sat12_3pl"])
@pytest.mark.parametrize(("method", "column"), [("huber", "huber"), ("bisquare", "tukey")])
def test_weights_on_right_wrong_items(table, method, column):
    scores = scored("sat12", table, method, bounds=(-4, 4), se="model")
    expected = reference_table(f"{table}_robust")
    roots = expected[f"{column}_n_roots"].to_numpy()
    single = roots == 1
    assert_allclose(scores.theta[single], expected[column].filter(single), atol=1e-6, rtol=0)
    assert_allclose(scores.se[single], expected[f"{column}_se"].filter(single), atol=1e-6)
    assert set(scores.status[roots == 0]) <= {"at_bound", "no_root"}
    assert np.isfinite([scores.theta, scores.se]).all()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("table7", [[-0.187, -2.369, -2.881], [1.049, 1.631, 2.864], [1.929, 2.847, 3.025]]),
        ("bfi2_n_grm", [[0.087, -1.506, -2.330], [0.826, 1.271, 0.947], [1.399, 2.354, 2.835]]),
    ],
)
def test_the_three_respondents_of_table_7(table, expected):
    found = [scored("table7_responses", table, m).theta for m in ("ml", "huber", "bisquare")]
    assert_allclose(np.transpose(found), expected, atol=6e-4)
