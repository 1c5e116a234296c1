"""Identities, statuses, coverage and the shape of results."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import robirt
from robirt import InputError, Item, ItemTable

CLASSICAL = ["ml", "wle", "map", "eap", "huber", "bisquare"]
ITEMS = robirt.random_items(30, 5, seed=1)
SURVEY = robirt.simulate(ITEMS, 20_000, seed=2)


@pytest.mark.parametrize("method", [*CLASSICAL, "mixture"])
def test_a_result_depends_on_neither_other_rows_nor_threads(method):
    data = SURVEY.to_numpy()[:10_000].copy()
    data[::7, ::3] = np.nan
    whole = robirt.Scorer(ITEMS, method, threads=3)(data)
    assert_array_equal(whole.theta, robirt.Scorer(ITEMS, method, threads=1)(data).theta)
    scorer, rows = robirt.Scorer(ITEMS, method), [0, 1, 9_999]
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(scorer, data[rows]))
    assert_array_equal([(s.theta[0], s.se[0]) for s in alone], np.c_[whole.theta, whole.se][rows])


@pytest.mark.parametrize("method", CLASSICAL)
@pytest.mark.parametrize("categories", [2, 5])
def test_intervals_cover_on_clean_tests(method, categories):
    items = robirt.random_items(30, categories, seed=3)
    survey = robirt.simulate(items, 6000, seed=4)
    scores, truth = robirt.score(survey.to_numpy(), items, method), survey.theta.ravel()
    assert 0.935 < np.mean((scores.lower < truth) & (truth < scores.upper)) < 0.98


@pytest.mark.parametrize("method", ["huber", "bisquare"])
def test_an_enormous_tuning_constant_gives_ml(method):
    data = SURVEY.to_numpy()[:500]
    found = robirt.score(data, ITEMS, method, tuning=1e7).theta
    assert_allclose(found, robirt.score(data, ITEMS, "ml").theta, atol=1e-6)


@pytest.mark.parametrize("method", CLASSICAL)
def test_column_order_and_reversal_are_bookkeeping(method):
    frame = SURVEY.to_polars().head(200)
    turned = frame.select(reversed(frame.columns)).with_columns(q3=6 - pl.col("q3"))
    found = robirt.score(turned, ITEMS, method, reverse=["q3"]).theta
    assert_allclose(found, robirt.score(frame, ITEMS, method).theta, atol=1e-6)


@pytest.mark.parametrize("method", ["ml", "huber", "bisquare"])
def test_extreme_and_blank_rows(method):
    data = np.array([[5.0] * 30, [np.nan] * 30, [1.0] * 30, [3.0] + [np.nan] * 29])
    table = robirt.score(data, ITEMS, method, bounds=(-4, 5)).to_polars()
    assert table.columns == ["id", "theta", "se", "lower", "upper", "status", "n_answered"]
    assert table["status"].to_list() == ["at_bound", "no_answers", "at_bound", "ok"]
    assert table["theta"].to_list()[:3] == [5, None, -4]
    assert table["n_answered"].to_list() == [30, 0, 30, 1]


def test_a_stretch_where_every_weight_is_zero_is_no_root():
    items = ItemTable(
        [Item.from_thresholds(n, "2pl", 3.0, b) for n, b in [("easy", -2), ("hard", 2)]]
    )
    scores = robirt.score(np.array([[0, 1]]), items, "bisquare")
    assert scores.status[0] == "no_root"
    assert scores.theta[0] == robirt.score(np.array([[0, 1]]), items, "huber").theta[0]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["2pl", "3pl", "grm", "gpcm"]),
            st.sampled_from([-8.0, -0.5, 0.0, 0.01, 1.0, 8.0, 40.0]),
            st.floats(-7, 7),
        ),
        min_size=1,
        max_size=6,
    )
)
@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_every_answer_pattern_gets_a_finite_score_or_an_explained_blank(specifications):
    items = []
    for j, (model, a, b) in enumerate(specifications):
        steps = (-a * b,) if model.endswith("pl") else (1 - a * b, -a * b, -2 - a * b)
        keying = robirt.Keying(tuple(range(len(steps) + 1)))
        items.append(Item(f"q{j}", model, (a,), steps, 0.2 * (model == "3pl"), keying=keying))
    data = np.random.default_rng(0).integers(
        0, [item.n_categories for item in items], (16, len(items))
    )
    for method in [*CLASSICAL, "mixture"]:
        scores = robirt.score(data, ItemTable(items), method)
        blank = scores.status == "uninformative"
        assert np.isfinite([scores.theta[~blank], scores.se[~blank]]).all(), method
        assert (np.abs(scores.theta[~blank]) <= 6).all(), method
        if blank.any():
            assert method == "mixture"
            assert np.isnan([scores.theta[blank], scores.se[blank]]).all()
            assert (scores.p_aberrant[blank] > 0.5).all()


def test_several_scales_long_and_wide():
    items = robirt.random_items(12, 4, scales=["calm", "worry"], seed=5)
    frame = robirt.simulate(items, 30, seed=6).to_polars().with_columns(age=pl.lit(40))
    scores = robirt.score(frame, items, "eap", carry="age")
    alone = robirt.score(frame, items.scales["worry"], "eap")
    long, wide = scores.to_polars(), scores.to_polars(wide=True, t_scores=True)
    assert long["scale"].to_list()[:3] == ["calm", "worry", "calm"]
    assert_array_equal(long.filter(scale="worry")["theta"], alone.theta)
    assert_allclose(wide["worry_t_score"], 50 + 10 * alone.theta)
    assert wide.height == 30
    assert {str(age) for age in long["age"]} == {"40"}
    assert list(scores.to_pandas().columns) == long.columns
    assert "30 respondents" in repr(scores)
    assert_array_equal(pickle.loads(pickle.dumps(scores)).theta, scores.theta)


@pytest.mark.parametrize(("factor", "advice"), [(1 / 1.7, "--scaling 1.7"), (1.7, "flatter")])
def test_slopes_in_the_wrong_metric_are_named(factor, advice):
    wrong = [Item.from_thresholds(i.name, i.model, i.slope * factor, i.thresholds) for i in ITEMS]
    with pytest.warns(robirt.RobirtWarning, match=advice):
        robirt.score(SURVEY.to_numpy()[:100], ItemTable(wrong), "eap")


@pytest.mark.filterwarnings("error::robirt.RobirtWarning")
def test_careless_respondents_are_not_taken_for_a_wrong_metric():
    survey = robirt.simulate(ITEMS, 300, behaviours="scattered:0.35:1", seed=7)
    assert len(robirt.score(survey.to_numpy(), ITEMS, "eap")) == 300


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "tukey"}, "Unknown method"),
        ({"method": "ml", "tuning": 2}, "--tuning does not apply"),
        ({"method": "huber", "tuning": -1}, "positive"),
        ({"method": "huber", "se": "observed"}, "--se for huber"),
        ({"method": "4pl-robust"}, "right/wrong items only"),
        ({"bounds": (3, -3)}, "--bounds"),
        ({"prior": (0, 0)}, "--prior"),
        ({"level": 95}, "--level"),
        ({"threads": 0}, "--threads"),
    ],
)
def test_unusable_settings_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        robirt.score(SURVEY.to_numpy()[:5], ITEMS, **arguments)


@pytest.mark.parametrize("method", ["huber", "mixture"])
def test_repeated_patterns_of_a_short_test_get_their_own_scores(method):
    items = robirt.random_items(5, [4, 2], reversed=0.4, seed=8)
    data, scorer = (
        robirt.simulate(items, 5000, missing=0.2).to_numpy(),
        robirt.Scorer(items, method),
    )
    apart = pl.concat(scorer(part).to_polars().drop("id") for part in np.split(data, 5))
    assert scorer(data).to_polars().drop("id").equals(apart)
