"""The indices that need no item model: their values, their flag, and that nothing is fitted."""

import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import robirt
from robirt.cli import main

FREE = "longstring,irv,mahalanobis,psychsyn,person_total,predictability,guttman,u3,ht,caution"
NAMES = FREE.split(",")
ITEMS = robirt.random_items(30, 5, scales=3, reversed=0.3, seed=1)
KEYING = {
    "scales": {item.name: item.scale for item in ITEMS},
    "reverse": [item.name for item in ITEMS if item.keying.reverse],
}
DATA = robirt.simulate(ITEMS, 400, missing=0.02, seed=2).to_polars()
PAIRS = {"pair_correlation": 0.3}


@pytest.fixture
def no_fit(monkeypatch):
    monkeypatch.setattr("robirt.tasks.screen.fit", None)


@pytest.mark.parametrize("long", [False, True])
def test_the_values_are_those_with_a_model(long):
    data = DATA
    if long:  # in each respondent's own order, and so held sparse
        data = DATA.unpivot(index="id", variable_name="item", value_name="response").drop_nulls()
        data = data.sort("id", maintain_order=True).with_columns(position=pl.int_range(pl.len()))
    free = robirt.screen(data, statistics=f"{FREE},even_odd", **KEYING, **PAIRS)
    fitted = robirt.screen(DATA, ITEMS, statistics=f"{FREE},even_odd", **PAIRS)
    for name in (*NAMES, "even_odd"):
        np.testing.assert_allclose(free[name], fitted[name], atol=1e-9, err_msg=name)
    assert "lz" in fitted.names and "lz" not in free.names


@pytest.mark.parametrize(
    ("items", "design"),
    [
        (ITEMS, {}),
        (robirt.random_items(10, 3, seed=1), {}),
        (robirt.random_items(40, 2, seed=1), {}),
        (robirt.random_items(20, 4, seed=1).with_prior((-2, 1.3)), {}),
        (robirt.random_items(100, 3, seed=1), {"answered": 15}),
    ],
    ids=["no keying", "short", "right/wrong", "at the floor", "sparse"],
)
def test_honest_respondents_are_flagged_at_about_alpha(no_fit, items, design):
    survey = robirt.simulate(items, 3000, seed=2, **design)
    result = robirt.screen(survey.to_polars(), statistics=FREE, **PAIRS)
    assert 0.02 < result.flag.mean() < 0.07
    for name in NAMES:
        assert (result[f"{name}_p"] <= 0.05).mean() < 0.075, name


@pytest.mark.parametrize(
    ("behaviour", "index"),
    [
        ("straight-line:0.2:1", "longstring"),
        ("straight-line:0.2:1", "irv"),
        ("scattered:0.1:1", "mahalanobis"),
    ],
)
def test_far_more_than_alpha_can_be_found(no_fit, behaviour, index):
    items = robirt.random_items(30, 5, reversed=0.3, seed=1)
    survey = robirt.simulate(items, 2000, behaviours=behaviour, seed=2)
    reverse = [item.name for item in items if item.keying.reverse]
    flag = robirt.screen(survey.to_polars(), statistics=index, reverse=reverse).flag
    assert flag[survey.aberrant].mean() > 0.85
    assert flag[~survey.aberrant].mean() < 0.05


def test_no_reason_quotes_the_chances_of_a_model(no_fit):
    result = robirt.screen(DATA, statistics="guttman", **KEYING)
    assert result.flag.any()
    expected = [f"{errors:.0f} Guttman errors" for errors in result.guttman[result.flag]]
    assert result.reason[result.flag].tolist() == expected


def test_ticking_one_end_is_judged_once_the_reversals_are_named(no_fit):
    answers = robirt.simulate(ITEMS, 400, seed=2).to_numpy()
    answers[0] = 5
    bare, keyed = (robirt.screen(answers, statistics="longstring", **k) for k in ({}, KEYING))
    assert not bare.flag[0] and "--reverse" in bare.caveats.ends
    assert keyed.flag[0] and not keyed.caveats.ends


def test_the_null_waits_for_a_flag(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("robirt.screening.flag.simulate_null", None)
        result = robirt.screen(DATA, ITEMS, statistics="lz,infit,irv")
        assert np.isfinite([result.lz_star, result.infit, result.irv, result.theta[:, 0]]).all()
    (batch,) = robirt.screen_batches(DATA, ITEMS, statistics="lz,infit,irv")
    assert_frame_equal(result.to_polars(), batch.to_polars())


def test_a_result_pickles_before_its_flag_is_read(no_fit):
    result = robirt.screen(DATA, statistics=FREE, **PAIRS)
    assert_frame_equal(pickle.loads(pickle.dumps(result)).to_polars(), result.to_polars())


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
@pytest.mark.parametrize("n", [1, 2, 60])
def test_awkward_rows_and_items(no_fit, n):
    answers = robirt.simulate(ITEMS, n, seed=2).to_numpy()
    answers[:, 0], answers[:, 1], answers[1:2], answers[2:3, 2:] = 3, np.nan, np.nan, np.nan
    result = robirt.screen(answers, statistics=f"{FREE},even_odd,psychant")
    assert len(result.to_polars()) == n and not result.flag[1:3].any()
    assert result.irv[0] == pytest.approx(np.nanstd(answers[0], ddof=1))
    assert "respondents flagged" in repr(result)


def test_what_needs_a_model_says_how_to_get_one():
    result = robirt.screen(DATA, statistics="irv", **KEYING)
    for name in ("items", "theta", "shifts"):
        with pytest.raises(robirt.InputError, match="robust=True"):
            getattr(result, name)
    assert robirt.screen(DATA, statistics="irv", robust=False, **KEYING).theta.shape == (400, 3)


def test_the_command_fits_a_model_only_to_save_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robirt.simulate(robirt.random_items(8, 4, seed=1), 200).to_polars().write_csv("data.csv")
    command = ["screen", "data.csv", "--statistics", "irv", "-o", "flags.csv"]
    assert main([*command, "--cleaned", "kept.csv"]) == 0
    assert pl.read_csv("flags.csv").columns == ["id", "flag", "reason", "irv", "irv_p", "flag_p"]
    assert main([*command, "--save-model", "model.json"]) == 0
    assert len(robirt.read_items("model.json")) == 8


@pytest.mark.parametrize("items", [None, ITEMS])
def test_the_order_of_the_columns_changes_no_synonyms_or_antonyms(items):
    shuffled = DATA.select("id", *np.random.default_rng(0).permutation(ITEMS.names))
    one, other = (
        robirt.screen(data, items, statistics="psychsyn,psychant", **PAIRS)
        for data in (DATA, shuffled)
    )
    assert np.isfinite([one.psychsyn, one.psychant]).mean() > 0.9
    np.testing.assert_allclose([one.psychsyn, one.psychant], [other.psychsyn, other.psychant])


def test_mahalanobis_on_many_items():
    answers = robirt.simulate(robirt.random_items(70, 5, seed=1), 1500, seed=2).to_numpy()
    centred = answers - answers.mean(axis=0)
    expected = (centred @ np.linalg.inv(np.cov(answers.T)) * centred).sum(axis=1)
    np.testing.assert_allclose(
        robirt.screen(answers, statistics="mahalanobis").mahalanobis, expected
    )
    twice = robirt.screen(np.hstack([answers, answers[:, :1]]), statistics="mahalanobis")
    np.testing.assert_allclose(twice.mahalanobis, expected, rtol=1e-5)


@pytest.mark.parametrize("codes", [(1, 2, 3, 4, 5), (0, 1, 2, 3, 4), (1, 2, 3, 5, 9)])
def test_irv_is_the_sd_of_the_codes_with_or_without_gaps(codes):
    ticks = np.random.default_rng(1).choice(np.array(codes, float), (200, 12))
    gappy = np.where(np.arange(12) == np.arange(200)[:, None], np.nan, ticks)
    for answers in (ticks, gappy):
        found = robirt.screen(answers, statistics="irv", categories=codes).irv
        assert found == pytest.approx(np.nanstd(answers, axis=1, ddof=1), abs=1e-12)
