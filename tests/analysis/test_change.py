"""Change between two occasions, against plain formulas and simulated truth."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import norm

import robirt
from robirt import InputError, RobirtWarning
from robirt.cli import main

from shared_data import shared

RATINGS = robirt.random_items(20, categories=5, reversed=0.3, seed=1)
SYMPTOMS = robirt.ItemTable(
    [
        robirt.Item.from_thresholds(f"q{j}", "grm", 1.6 + j / 8, np.add([0, 0.9, 1.5], j % 4 / 4))
        for j in range(1, 10)
    ]
)


def occasions(items, n, fall=0.0, behaviours=(), seed=0):
    theta = np.random.default_rng(seed).normal(1.2, 0.8, n)
    before = robirt.simulate(items, theta=theta, seed=2 * seed)
    return before, robirt.simulate(
        items, theta=theta - fall, behaviours=behaviours, seed=2 * seed + 1
    )


def change_of(before, after, **options):
    return robirt.change(before.to_polars(), after.to_polars(), before.items, **options)


BEFORE, AFTER = (side.to_polars() for side in occasions(RATINGS, 40, fall=1))
ITEMS = occasions(RATINGS, 1)[0].items


def test_the_plain_change_is_the_difference_of_eap_scores():
    result = robirt.change(BEFORE, AFTER, ITEMS, robust=False).to_polars()
    first, second = (robirt.score(side, ITEMS, "eap") for side in (BEFORE, AFTER))
    difference, se = second.theta - first.theta, np.hypot(first.se, second.se)
    assert result.columns[:6] == ["id", "scale", "change", "se", "p", "reliable"]
    np.testing.assert_allclose(result["change"], difference, atol=1e-3)
    np.testing.assert_allclose(result["se"], se, atol=1e-3)
    np.testing.assert_allclose(result["p"], 2 * norm.sf(abs(difference) / se), atol=3e-3)


@pytest.mark.parametrize("items", [RATINGS, SYMPTOMS], ids=["ratings", "symptoms"])
@pytest.mark.parametrize("behaviour", ["scattered:0.15:1", "straight-line:0.15:1", "habit:0.15"])
def test_a_careless_occasion_fakes_no_recovery(items, behaviour):
    before, after = occasions(items, 1_000, behaviours=behaviour)
    result, careless = change_of(before, after), after.aberrant
    plain = change_of(before, after, robust=False)
    assert result.reliable.mean() <= 0.06 < plain.reliable.mean()
    assert np.median(result.se[careless] / plain.se[careless]) > 1.4
    mean = result.overall().row(0, named=True)
    assert abs(mean["change"]) < 0.1
    swapped = change_of(after, before)
    np.testing.assert_allclose(swapped.change, -result.change, atol=1e-3)


@pytest.mark.parametrize("items", [RATINGS, SYMPTOMS], ids=["ratings", "symptoms"])
def test_true_recoveries_are_found_about_as_often_as_without_the_allowance(items):
    assert 0.01 < change_of(*occasions(items, 1_000)).reliable.mean() <= 0.06
    sides = occasions(items, 1_000, fall=1.5)
    assert change_of(*sides).reliable.mean() > 0.9 * change_of(*sides, robust=False).reliable.mean()


def test_the_mean_change_is_not_shrunk_and_its_error_is_its_spread():
    found = pl.concat(
        change_of(*occasions(SYMPTOMS, 150, 0.8, seed=seed), robust=False).overall()
        for seed in range(60)
    )
    assert found["change"].mean() == pytest.approx(-0.8, abs=0.03)
    assert found["in_sds"].mean() == pytest.approx(-1, abs=0.05)
    assert found["se"].mean() == pytest.approx(found["change"].std(), rel=0.25)


def test_without_items_both_occasions_share_one_calibration():
    items = robirt.random_items(8, categories=5, seed=4)
    theta = np.random.default_rng(1).normal(size=1_000)
    pre, post = (
        robirt.simulate(items, theta=theta + gain, seed=k).to_polars().drop("id")
        for k, gain in enumerate([0, 0.43])
    )
    wide = pre.select(pl.all().name.prefix("pre_")).hstack(
        post.select(pl.all().name.prefix("post_"))
    )
    codebook = {"pre": wide.columns[:8], "post": wide.columns[8:]}
    for options in ({}, {"scales": codebook}):
        assert robirt.change(wide, **options).overall()["in_sds"][0] == pytest.approx(
            0.43, abs=0.07
        )


def labelled(first, second):
    return pl.concat(
        [AFTER.with_columns(wave=pl.lit(second)), BEFORE.with_columns(wave=pl.lit(first))]
    )


def test_every_layout_gives_the_same_change(tmp_path):
    expected = robirt.change(BEFORE, AFTER, ITEMS).to_polars()
    wide = BEFORE.join(AFTER.reverse(), "id", suffix="_t2", maintain_order="left")
    long = [s.unpivot(index="id", variable_name="item", value_name="resp") for s in (BEFORE, AFTER)]
    stacked = labelled("pre", "post")
    AFTER.reverse().rename({"id": "ID", "q1": "Q1"}).write_csv(tmp_path / "after.csv")
    for sources in (
        (stacked, None),
        (stacked.unpivot(index=["id", "wave"], variable_name="item", value_name="resp"), None),
        (wide.rename({name: f"{name}_t1" for name in ITEMS.names}), None),
        long,
        (BEFORE, tmp_path / "after.csv"),
        (BEFORE.to_pandas().set_index("id"), AFTER.reverse().to_pandas().set_index("id")),
        (BEFORE.drop("id").to_numpy(), AFTER.drop("id").to_numpy()),
    ):
        found = robirt.change(*sources, ITEMS).to_polars().with_columns(pl.col("id").cast(int))
        assert_frame_equal(found, expected, abs_tol=1e-3, check_dtypes=False)


@pytest.mark.parametrize(
    "labels",
    [
        (2, 10),
        ("week 2", "week 10"),
        ("baseline_arm_1", "month_3_arm_1"),
        ("Intake", "Discharge"),
        ("2024-12-30", "2025-01-02"),
    ],
)
def test_occasions_are_put_in_their_order(labels):
    assert robirt.change(labelled(*labels), items=ITEMS, robust=False).change.mean() < -0.7


@pytest.mark.parametrize("labels", [("spring", "autumn"), ("30/12/2024", "02/01/2025")])
def test_an_order_that_is_unclear_is_asked_for(labels):
    with pytest.raises(InputError, match="--between"):
        robirt.change(labelled(*labels), items=ITEMS)
    assert robirt.change(labelled(*labels), items=ITEMS, between=labels).change.mean() < -0.7


def test_of_three_occasions_the_first_and_last_are_compared_unless_two_are_named():
    data = pl.concat([labelled(1, 3), BEFORE.with_columns(wave=2)])
    plain = {"items": ITEMS, "robust": False}
    expected = robirt.change(BEFORE, AFTER, **plain).change
    np.testing.assert_allclose(robirt.change(data, **plain).change, expected)
    np.testing.assert_allclose(robirt.change(data, between="1,2", **plain).change, 0, atol=1e-9)


def test_two_short_forms_of_one_bank():
    before, after = occasions(RATINGS, 600, fall=0.5)
    forms = before.to_polars()[:, :11], after.to_polars().select("id", *RATINGS.names[10:])
    mean = robirt.change(*forms, before.items).overall()
    assert mean["change"][0] == pytest.approx(-0.5, abs=3 * mean["se"][0])


def test_a_respondent_without_a_pair_keeps_a_row():
    blank = AFTER[2].with_columns(pl.lit(None, AFTER["q1"].dtype).alias(n) for n in ITEMS.names)
    after = pl.concat(
        [AFTER[1], AFTER[1], blank, AFTER[3:], AFTER[0].with_columns(id=pl.col("id") + 98)]
    )
    with pytest.warns(RobirtWarning) as caught:
        table = robirt.change(BEFORE, after, ITEMS).to_polars()
    assert "2 respondent(s) lack one of the occasions" in " ".join(str(w.message) for w in caught)
    odd = table.filter(pl.col("change").is_null())
    assert odd.select("id", "status", "reliable").rows() == [
        (1, "one_occasion", None),
        (2, "repeated_id", None),
        (3, "no_answers", None),
        (99, "one_occasion", None),
    ]
    assert odd["before"].is_null().to_list() == [False, True, False, True]


def test_one_patient_and_several_scales():
    items = robirt.random_items(24, categories=5, scales=2, seed=3)
    before, after = (robirt.simulate(items, theta=[t], seed=1) for t in ([1.5, 0], [-1, 0]))
    result = change_of(before, after, t_scores=True)
    assert result.reliable.tolist() == [[True, False]]
    assert result.to_polars()["t_change"].to_list() == (10 * result.change[0]).tolist()
    assert result.overall()["change"].is_null().all()


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ((BEFORE, AFTER.with_columns(pl.col("id") + 100)), "same ids"),
        ((BEFORE, AFTER.drop("id")), "only one has an id column"),
        ((BEFORE.drop("id"), AFTER.drop("id").head(9)), "40 and 9 rows"),
        ((BEFORE, None), "shows no occasions"),
        ((BEFORE.with_columns(wave=1), None), "needs two occasions"),
    ],
)
def test_occasions_that_cannot_be_paired_are_refused(sources, message):
    with pytest.raises(InputError, match=message):
        robirt.change(*sources, ITEMS)


def test_the_command_names_the_file_of_a_bad_answer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    robirt.write_items(ITEMS, "items.csv")
    BEFORE.with_columns(site=pl.lit("x")).write_csv("a.csv")
    AFTER.write_csv("b.csv")
    command = "change a.csv b.csv --items items.csv --carry site -o out.csv --overall all.csv"
    assert main(command.split()) == 0
    assert pl.read_csv("out.csv")["site"].to_list() == ["x"] * 40
    assert pl.read_csv("all.csv")["change"][0] == pytest.approx(-1, abs=0.25)
    AFTER.with_columns(q2=AFTER["q2"].clone().scatter(3, 9)).write_csv("b.csv")
    assert main(command.split()) == 2
    assert "b.csv, row 5, column 'q2'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["state_anxiety", "promis_anxiety", "phq9"])
def test_real_people_do_not_change_between_two_halves_of_one_sitting(name):
    data = pl.read_csv(shared(f"real/{name}/responses.csv"))
    model = robirt.calibrate(data, scales=shared(f"real/{name}/scales.csv")).items
    halves = (data.select("id", *model.names[k::2]) for k in (0, 1))
    result = robirt.change(*halves, model)
    assert result.to_polars()["reliable"].mean() <= 0.06
    assert result.overall()["change"].abs().max() < 0.07


@pytest.mark.parametrize("behaviour", ["straight-line:0.15:1", "habit:0.15"])
def test_a_row_of_zeros_or_ones_fakes_no_change(behaviour):
    sides = occasions(robirt.random_items(30, categories=2, seed=1), 1_000, behaviours=behaviour)
    assert (
        change_of(*sides).reliable.mean() <= 0.06 < change_of(*sides, robust=False).reliable.mean()
    )
