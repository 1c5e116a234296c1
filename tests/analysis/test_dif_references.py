"""DIF on real people: against R's mirt, known findings, and groups that are only more careless."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import robirt

from shared_data import shared

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")


def dif(name, by, **options):
    people = shared(f"real/{name}/people.csv")
    return robirt.dif(shared(f"real/{name}/responses.csv"), by=by, people=people, **options)


# X2 and df of DIF() on multipleGroup(), with free means and variances: mirt 1.46.1 on R 4.5.3.
# With all items as anchors the scheme was "drop", and otherwise "add".
MSATB = """14.432 1.018 0.495 2.664 2.216 0.578 3.429 3.816 0.046 2.203 5.782 0.275 2.079 2.929
    2.181 1.989 5.751 3.651 2.099 0.811"""
PHQ9 = "27.049 14.485 49.953 31.981 33.825 51.143 19.144 13.342 4.897"


@pytest.mark.parametrize(
    ("name", "by", "model", "statistics", "df", "mean"),
    [
        ("msatb", "gender", "2pl", MSATB, 2, -0.0532),
        ("msatb", "gender", "rasch", "14.542 0.957 0.085 1.881", 1, -0.0603 / 0.9744),
        ("phq9", "age_band", "grm", PHQ9, 8, -0.2153),
    ],
    ids=["2pl", "rasch", "three groups"],
)
def test_each_item_against_all_others_agrees_with_mirt(name, by, model, statistics, df, mean):
    found = dif(name, by, model=model, anchors="all", robust=False)
    table, expected = found.to_polars(), np.array(statistics.split(), float)
    assert_allclose(table["statistic"][: len(expected)], expected, atol=0.01)
    assert set(table["df"]) == {df}
    assert found.groups["mean_ignoring_dif"][-1] == pytest.approx(mean, abs=0.002)


def test_named_anchors_agree_with_mirt():
    anchors = ["M1PTI2", "M1PTI3", "M1PTI6", "M1PTI11"]
    found = dif("fims", "country", anchors=anchors, robust=False)
    # The second, fifth and ninth need theta_lim = c(-9, 9): mirt's usual range cuts off a group.
    expected = [52.183, 117.192, 34.247, 136.247, 111.193, 89.489, 17.171, 75.941, 237.669, 80.376]
    assert_allclose(found.to_polars()["statistic"].drop_nulls(), expected, atol=0.01)
    assert found.anchors == anchors
    assert_allclose(found.groups["mean", "sd"].row(1), [0.9193, 0.9438], atol=0.002)


@pytest.mark.parametrize("robust", [False, True])
def test_the_known_item_of_msatb_is_found_alone(robust):
    assert dif("msatb", "gender", robust=robust).flagged == ["Item49"]


def test_a_group_at_the_floor_keeps_its_weight():
    robust, plain = (dif("phq9", "age_band", robust=way).groups for way in (True, False))
    assert robust["counted"].min() > 0.97
    # Half of these items differ, so the other means depend on a near tie between two anchors.
    assert_allclose(robust["mean_ignoring_dif"], plain["mean_ignoring_dif"], atol=0.02)


def test_those_told_to_stop_trying_give_their_group_no_dif():
    folder = shared("real/kansas")
    people = pl.read_csv(folder / "people.csv")
    in_group = (pl.col("careless").fill_null(0) == 1) | (pl.col("id") % 6 == 0)
    options = {
        "by": "group",
        "people": people.with_columns(group=in_group),
        "scales": folder / "scales.csv",
        "positions": folder / "positions.csv",
    }
    assert len(robirt.dif(folder / "responses.csv", robust=False, **options).flagged) > 30
    assert len(robirt.dif(folder / "responses.csv", **options).flagged) <= 1
