"""Groups, covariates and weights, from the responses or from a second file."""

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.io import load_with_covariates

ITEMS = robirt.random_items(5, categories=3, seed=1)
DATA = robirt.simulate(ITEMS, 6, seed=2).to_polars()
PEOPLE = pl.DataFrame(
    {
        "id": [6, 5, 4, 3, 2, 1],
        "arm": ["b", "A ", None, "a", "B", "NA"],
        "age": [60, 50, -99, 30, 9, 1],
        "w": [6.0, 5, 4, 3, 2, 1],
    }
)


def read(data, people, **options):
    lists = {"--by": "arm", "--on": "age..w"}
    return load_with_covariates(data, ITEMS, robirt.DataOptions(people=people, **options), lists)


@pytest.mark.parametrize("layout", ["frames", "files", "long", "array", "one file"])
def test_every_layout_gives_the_same_columns(layout, tmp_path):
    data, people = DATA, PEOPLE
    if layout == "files":
        DATA.write_csv(data := tmp_path / "responses.csv")
        PEOPLE.write_csv(people := tmp_path / "people.csv")
    elif layout == "long":
        data = DATA.unpivot(index="id", variable_name="item", value_name="resp")
    elif layout == "array":
        data, people = DATA.drop("id").to_numpy(), PEOPLE.reverse()
    elif layout == "one file":
        data, people = DATA.join(PEOPLE, "id", maintain_order="left"), None
    dataset, found = read(data, people, missing="-99,9", weights="w")
    assert found.names == {"--by": ["arm"], "--on": ["age", "w"]}
    assert found.groups("arm").labels == ("a", "B")
    assert found.groups("arm").codes.tolist() == [-1, 1, 0, -1, 0, 1]
    assert found.numbers("arm") is None
    np.testing.assert_array_equal(found.numbers("age"), [1, 9, 30, np.nan, 50, 60])
    assert found.groups("age").labels == ("1", "9", "30", "50", "60")
    assert dataset.responses.weights.tolist() == [1, 2, 3, 4, 5, 6]


def test_scores_carry_the_columns_of_the_people():
    scores = robirt.score(DATA, ITEMS, "eap", people=PEOPLE, carry="w")
    assert scores.to_polars()["w"].to_list() == [1, 2, 3, 4, 5, 6]


def test_a_covariate_is_never_guessed_to_be_an_item():
    data = DATA.with_columns(q6=pl.col("q1"))
    dataset, _ = load_with_covariates(data, None, robirt.DataOptions(), {"--on": "q6"})
    assert dataset.responses.names == ITEMS.names


def test_those_without_a_row_are_counted():
    with pytest.warns(robirt.RobirtWarning, match="no row for 2 respondent"):
        found = read(DATA, PEOPLE.head(4))[1]
    assert np.isnan(found.numbers("w")).tolist() == [True] * 2 + [False] * 4


@pytest.mark.parametrize(
    ("people", "message"),
    [
        (PEOPLE.with_columns(id=pl.col("id").clip(2)), "row 6.*'2' comes twice"),
        (PEOPLE.with_columns(id=pl.col("id") + 10), "none of the respondents' ids"),
        (PEOPLE.drop("id"), "no column 'id'"),
        (PEOPLE.drop("arm"), "the people has no column 'arm'"),
        (PEOPLE.with_columns(w=pl.col("w") - 2), "the people, row 6, column 'w'"),
    ],
)
def test_bad_people_are_refused(people, message):
    with pytest.raises(robirt.InputError, match=message):
        read(DATA, people, weights=None if "none" in message else "w")
