"""Sampling weights: against R, against repeated rows, and against resampling."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import robirt
from robirt import InputError, RobirtWarning
from robirt.fitting import uncertainty
from robirt.io import load, load_batches
from robirt.io.responses import batches
from robirt.io.tables import sources
from robirt.options import DataOptions

from shared_data import shared

ITEMS = robirt.random_items(8, categories=3, seed=1)
ANSWERS = robirt.simulate(ITEMS, 900, seed=2).to_polars()
TOTAL = ANSWERS.drop("id").sum_horizontal().to_numpy()
COUNTS = np.where(np.median(TOTAL) < TOTAL, 3, 1)
DATA = ANSWERS.with_columns(w=COUNTS)
LONG = DATA.unpivot(index=["id", "w"], variable_name="item", value_name="resp")


def values(fit):
    return np.array([(item.slope, *item.thresholds) for item in fit.items])


def plain(data, **options):
    return robirt.calibrate(data, robust=False, **options)


def real(name):
    answers = pl.read_csv(shared(f"real/{name}/responses.csv"), infer_schema_length=None)
    return answers.join(pl.read_csv(shared(f"real/{name}/people.csv"))["id", "weight"], on="id")


# R 4.5.3: mirt 1.46.1 with survey.weights, and TAM 4.3.25 with pweights.
def test_phq9_agrees_with_mirt_and_tam():
    graded = plain(real("phq9"), weights="weight")
    mirt = [[2.2974, 0.8888, 1.7403, 2.3094], [2.6524, 2.1899, 2.8132, 3.2317]]
    assert_allclose(values(graded)[[0, 8]], mirt, atol=1e-3)
    assert graded.log_likelihood == pytest.approx(-26978.556, abs=0.01)
    partial_credit = plain(real("phq9"), weights="weight", model="gpcm")
    tam = [1.6222, 2.8483, 1.0486, 1.3403, 1.1225, 2.1227, 1.3014, 1.2784, 2.3915]
    assert_allclose(values(partial_credit)[:, 0], tam, atol=1e-3)
    assert partial_credit.log_likelihood == pytest.approx(-27221.015, abs=0.01)


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_timss_agrees_with_mirt_and_tam():
    data = real("timss")
    rasch = plain(data, weights="weight", model="rasch", columns=data.columns[1:-1])
    assert rasch.items.trait_covariance[0, 0] == pytest.approx(0.870404, abs=1e-3)
    assert rasch.log_likelihood == pytest.approx(-63239.914, abs=0.01)
    # M051031B all but repeats M051031A, so that their slopes have no finite estimate.
    scales = pl.read_csv(shared("real/timss/scales.csv"))
    number = scales.filter(pl.col("item") != "M051031B", scale="CONT_N")["item"].to_list()
    fit = plain(data, weights="weight", columns=number)
    both = [[1.8601, -0.9052], [0.1675, -1.9089], [1.5399, 2.2870], [1.5597, 1.7913]]
    assert_allclose(values(fit)[:44:11], both, atol=1e-3)
    assert fit.log_likelihood == pytest.approx(-31000.651, abs=0.01)


@pytest.mark.parametrize("correlated", [False, True])
def test_whole_weights_are_repeated_rows(correlated):
    scales = [*"aaaabbbb"]
    items = tuple(replace(item, scale=scale) for item, scale in zip(ITEMS, scales, strict=True))
    table = robirt.ItemTable(items, covariance=((1, 0.5), (0.5, 1)))
    answers = robirt.simulate(table, 900, seed=2).to_polars().drop("id")
    counts = np.where(answers.sum_horizontal() > TOTAL.mean(), 3, 1)
    options = {"correlated": correlated, "scales": {"item": ITEMS.names, "scale": scales}}
    repeated = plain(answers[np.repeat(np.arange(900), counts)], **options)
    weighted = plain(answers.with_columns(w=counts), weights="w", **options)
    assert_allclose(values(weighted), values(repeated), atol=2e-3)
    assert_allclose(weighted.items.trait_covariance, repeated.items.trait_covariance, atol=2e-3)
    assert np.abs(values(plain(answers, **options)) - values(repeated)).max() > 0.2


def test_a_robust_fit_is_weighted_too():
    repeated = robirt.calibrate(ANSWERS[np.repeat(np.arange(900), COUNTS)].drop("id"))
    assert_allclose(values(robirt.calibrate(DATA, weights="w")), values(repeated), atol=0.05)


def test_equal_weights_of_any_size_change_nothing():
    weighted = plain(ANSWERS.with_columns(w=1234.5), weights="w").to_polars()
    numbers = pl.selectors.float()
    assert_allclose(weighted.select(numbers), plain(ANSWERS).to_polars().select(numbers), 1e-6)


def test_a_weight_of_zero_is_named_counts_for_nothing_and_is_still_scored():
    data = DATA.with_columns(w=pl.col("w") * (pl.int_range(900) >= 200))
    with pytest.warns(RobirtWarning, match="200 respondent.* weight of 0"):
        scores = robirt.score(data, method="eap", weights="w")
    assert np.isfinite(scores.theta).sum() == 900
    assert_allclose(values(scores), values(plain(DATA[200:], weights="w")), atol=1e-6)


@pytest.mark.parametrize("item_by_item", [False, True])
def test_standard_errors_match_the_spread_over_samples(monkeypatch, item_by_item):
    if item_by_item:
        monkeypatch.setattr(uncertainty, "_MOST_PARAMETERS", 0)
    rng, estimates, errors = np.random.default_rng(0), [], []
    for seed in range(40):
        answers = robirt.simulate(ITEMS, 2000, seed=seed).to_polars()
        fit = plain(answers.with_columns(w=rng.choice([1, 1, 1, 10], 2000)), weights="w")
        estimates.append(values(fit))
        errors.append(fit.standard_errors.drop("item").to_numpy())
    assert (
        fit.responses.design_effect > 2
    )  # so errors that ignored the weights would be a third too small
    assert np.mean(errors / np.std(estimates, axis=0, ddof=1)) == pytest.approx(1, abs=0.1)


def test_weights_that_look_like_answers_are_no_item():
    data = DATA.rename({"w": "item9"})
    for columns in (None, f"{ITEMS.names[0]}..item9"):
        assert plain(data, weights="item9", columns=columns).items.names == ITEMS.names


def test_long_data_carry_their_weights():
    assert_array_equal(load(LONG, None, DataOptions(weights="w")).responses.weights, COUNTS)
    blank = LONG.with_columns(w=pl.when(pl.col("id") != 7).then("w"))
    with pytest.raises(InputError, match=r"id 7, column 'w': the weight is missing"):
        plain(blank, weights="w")
    with pytest.raises(InputError, match="more than one value for 'w'"):
        plain(LONG.with_columns(w=pl.int_range(pl.len())), weights="w")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("-2", "'-2' is not a number from 0 up. Give every respondent a sampling weight"),
        ("heavy", "'heavy' is not a number"),
        ("inf", "'inf' is not a number"),
        ("", "the weight is missing"),
        ("NA", "the weight is missing"),
    ],
)
def test_a_bad_weight_is_refused_with_its_place(tmp_path, cell, message):
    cells = DATA["w"].cast(str).scatter(4, cell)
    DATA.with_columns(cells).write_csv(tmp_path / "r.csv")
    with pytest.raises(InputError, match=f"row 6, column 'w': {message}"):
        plain(tmp_path / "r.csv", weights="w")


def test_an_unusable_column_is_refused():
    with pytest.raises(InputError, match="every weight in 'w' is 0"):
        plain(DATA.with_columns(w=0), weights="w")
    with pytest.raises(InputError, match="no column 'v' for --weights"):
        plain(DATA, weights="v")
    with pytest.raises(InputError, match="cannot also be sampling weights"):
        robirt.score(DATA, ITEMS, weights=ITEMS.names[0])
    with pytest.raises(InputError, match="cannot also be sampling weights"):
        plain(DATA, weights="id")


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
def test_a_streamed_and_shuffled_file_gives_the_same_weighted_sample(tmp_path, monkeypatch):
    rng, options = np.random.default_rng(0), DataOptions(weights="w")
    data = ANSWERS[:, :4].with_columns(w=rng.integers(0, 4, 900))  # most rows have twins
    held = load_batches(data, None, options).representative(300).responses
    data[rng.permutation(900)].write_parquet(tmp_path / "r.parquet", row_group_size=200)
    monkeypatch.setattr(batches, "HELD_BYTES", 1000)
    monkeypatch.setattr(sources, "CHUNK_CELLS", 1000)
    streamed = load_batches(tmp_path / "r.parquet", None, options)
    drawn = streamed.representative(300).responses
    assert streamed.held is None and len(drawn) == 300 and drawn.weights.all()
    assert_array_equal(drawn.ticked, held.ticked)
    assert_array_equal(drawn.weights, held.weights)
    assert_array_equal(drawn.weights, data["w"].to_numpy()[drawn.ids.to_numpy() - 1])
