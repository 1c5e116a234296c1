"""Data on which a fit or a score would mislead, and valid data that resemble them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import robirt
from robirt import InputError, RobirtWarning

from shared_data import reference_table

ITEMS = robirt.random_items(10, 5, seed=1)
SURVEY = robirt.simulate(ITEMS, 500, seed=2)


def rmse(scores, rows=slice(None)):
    return np.sqrt(np.mean((scores.theta - SURVEY.theta)[rows] ** 2))


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
@pytest.mark.parametrize("length", [2, 3, 4, 6, 8, 9])
def test_short_scales_are_not_stopped_for_their_end_codes(length):
    frames = [
        reference_table("bfi2").select(pl.col(f"^{scale}.*$")).to_numpy() for scale in "EACNO"
    ]
    samples = [x[:, j : j + length] for x in frames for j in range(0, 13 - length, length)]
    for seed in range(12):
        items = robirt.random_items(length, [5, 7, 11][seed % 3], seed=seed)
        samples.append(robirt.simulate(items, 800, seed=seed).to_numpy())
    for data in samples:
        try:
            robirt.calibrate(data, robust=False, reverse="none", one_scale=True)
        except InputError as error:
            assert "not identified" in str(error)  # a few pairs of real items hardly correlate


@pytest.mark.parametrize("code", [0, 6])
@pytest.mark.parametrize("where", ["rows", "drop-outs", "scattered", "short scale"])
def test_an_undeclared_mark_for_no_answer_stops_the_fit(code, where):
    data, scattered = SURVEY.to_numpy(), np.random.default_rng(3).random((500, 10)) < 0.08
    data[{"rows": np.s_[:15], "drop-outs": np.s_[:40, 6:]}.get(where, scattered)] = code
    with pytest.raises(InputError, match=f"--missing {code}"):
        robirt.calibrate(data[:, :5] if where == "short scale" else data)


def test_a_sex_column_in_an_array_is_no_item():
    sex = np.random.default_rng(4).integers(1, 3, (500, 1))
    with pytest.raises(InputError, match=r"item11.*may be no item"):
        robirt.calibrate(np.hstack([SURVEY.to_numpy(), sex]))


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_a_perfect_guttman_scale_is_one_trait():
    data = SURVEY.theta[:, None] > np.linspace(-2, 2, 14)
    assert len(robirt.calibrate(data.astype(int), robust=False).items) == 14


def test_numbered_names_are_an_arrays_columns():
    scales = {
        "odd": [f"item{k}" for k in range(1, 11, 2)],
        "even": [f"item{k}" for k in range(2, 11, 2)],
    }
    data = SURVEY.to_numpy()
    alone = robirt.score(data[:, ::2], method="eap").theta
    assert robirt.score(data, method="eap", scales=scales).theta[:, 0] == pytest.approx(
        alone, abs=1e-3
    )


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_data_with_a_column_set_aside_can_be_scored_again(tmp_path):
    data = SURVEY.to_numpy()
    data[:, 3] = 3
    fit = robirt.calibrate(data)
    robirt.save_model(fit, tmp_path / "model.json")
    expected = robirt.score(data).theta
    for scores in (robirt.score(data, fit), robirt.Scorer(tmp_path / "model.json")(data)):
        assert_array_equal(scores.theta, expected)
    frame = SURVEY.to_polars().with_columns(q4=3)
    assert len(robirt.score(frame, robirt.calibrate(frame).items, columns="q1..q10")) == 500


def test_links_and_correlations_need_common_respondents():
    frame, anchors = SURVEY.to_polars(), ITEMS.select(["q1", "q2"])
    with pytest.raises(InputError, match="hardly anyone answered its fixed items"):
        robirt.calibrate(
            frame.with_columns(pl.lit(None, int).alias(n) for n in anchors.names), anchors
        )
    data = SURVEY.to_numpy()
    data[:250, :5] = data[250:, 5:] = np.nan
    with pytest.raises(InputError, match="hardly anyone answered both"):
        robirt.calibrate(
            data, scales={f"item{k + 1}": "AB"[k // 5] for k in range(10)}, correlated=True
        )


def test_an_exported_table_refuses_another_metric(tmp_path):
    robirt.save_model(robirt.calibrate(SURVEY.to_polars(), robust=False), tmp_path / "items.csv")
    with pytest.raises(InputError, match=r"--scaling 1\.7 conflicts"):
        robirt.score(SURVEY.to_polars(), tmp_path / "items.csv", scaling=1.7)


@pytest.mark.parametrize("method", ["eap", "mixture"])
def test_a_forgotten_reversal_is_named(method):
    turned = SURVEY.to_polars().with_columns(q2=6 - pl.col("q2"), q5=6 - pl.col("q5"))
    with pytest.warns(RobirtWarning) as caught:
        robirt.score(turned, ITEMS, method)
    assert "answers to q2, q5 run against the item table" in str(caught[0].message)


def test_another_column_order_than_the_models_is_pointed_out():
    frame = SURVEY.to_polars()
    with pytest.warns(RobirtWarning, match="another order"):
        robirt.score(frame.select(sorted(frame.columns)), robirt.calibrate(frame))


@pytest.mark.parametrize("prior", [(0, 3), (0, 10), (1, 1), (2, 1)])
def test_an_odd_prior_does_not_turn_honest_people_careless(prior):
    mixture, eap = (
        robirt.score(SURVEY.to_numpy(), ITEMS, m, prior=prior) for m in ("mixture", "eap")
    )
    assert np.mean(mixture.p_aberrant > 0.5) < 0.1
    assert rmse(mixture) < (1.1 if prior[0] < 2 else 2) * rmse(eap)


@pytest.mark.filterwarnings("error::robirt.RobirtWarning")
def test_a_separate_group_at_the_floor_does_not_harm_the_others():
    data = SURVEY.to_numpy()
    data[:300] = 1
    others = slice(300, None)
    assert rmse(robirt.score(data, ITEMS), others) < 1.1 * rmse(
        robirt.score(data, ITEMS, "eap"), others
    )
