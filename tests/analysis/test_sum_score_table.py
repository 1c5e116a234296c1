"""The table from sums to theta, and short forms of a bank."""

import itertools
import logging
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import robirt
from robirt import InputError, RobirtWarning
from robirt.cli import main

from shared_data import shared

FROM_R = Path(__file__).parents[1] / "io" / "from_r"
EAP_SUM = pl.read_csv(FROM_R / "eap_sum.csv").partition_by("table", as_dict=True)
BANK = robirt.random_items(20, categories=5, reversed=0.3, seed=1)


@pytest.mark.filterwarnings("ignore:The sums count")
@pytest.mark.parametrize("name", [name for (name,) in EAP_SUM])
def test_it_is_the_table_of_r_mirt(name):
    expected, model = EAP_SUM[name,], "gpcm" if "gpcm" in name else None
    found = robirt.table(FROM_R / f"{name}.csv", prior=(0, expected["sd"][0]), model=model)
    columns = ["sum", "theta", "se"]
    np.testing.assert_allclose(found.to_polars()[columns], expected[columns], atol=1e-5)


def test_each_sum_pools_the_posteriors_of_its_patterns():
    form = BANK.select(["q2", "q3", "q7"]).with_prior((0.4, 1.3))
    patterns = np.array(list(itertools.product(range(5), repeat=3)))
    theta = np.linspace(-10, 10, 2001)
    joint = np.exp(-0.5 * ((theta - 0.4) / 1.3) ** 2)
    for item, chosen in zip(form, patterns.T, strict=True):
        at_least = 1 / (1 + np.exp(-item.slope * (theta - np.array(item.thresholds)[:, None])))
        joint = joint * -np.diff(at_least, axis=0, prepend=1, append=0)[chosen]
    by_sum = np.array([joint[patterns.sum(axis=1) == s].sum(axis=0) for s in range(13)])
    found = robirt.table(BANK, columns="q2..q3,Q7", prior=(0.4, 1.3)).to_polars()
    assert found["sum"].to_list() == list(range(3, 16))
    np.testing.assert_allclose(found["theta"], by_sum @ theta / by_sum.sum(axis=1), atol=1e-5)
    np.testing.assert_allclose(found["t_score"], 50 + 10 * found["theta"])


def test_a_long_test_has_a_rising_row_for_every_sum_of_each_scale():
    items = robirt.random_items(601, model="3pl", scales=2, correlation=0.5, seed=1)
    tables = robirt.table(items).to_polars().partition_by("scale")
    assert [table.height for table in tables] == [302, 301]
    assert all(table["theta"].is_sorted() and not table["se"].has_nulls() for table in tables)


def test_codes_that_the_table_lacks_are_asked_for(tmp_path, capsys):
    (bank := tmp_path / "bank.csv").write_text("item_id,a,cb1,cb2\nx,2,0,1\ny,3,0,2\nz,1,1,2\n")
    with pytest.warns(RobirtWarning, match="--categories 1..5"):
        assert robirt.table(bank).to_polars()["sum"][0] == 0
    assert main(["table", str(bank), "--columns", "x,z", "--categories", "1..3"]) == 0
    assert capsys.readouterr().out.startswith("scale,sum,theta,se,t_score,t_se\ntheta,2,")
    for options, message in [({"categories": "1..5"}, "3 categories"), ({"columns": "w"}, "'w'")]:
        with pytest.raises(InputError, match=message):
            robirt.table(bank, **options)


def test_what_has_no_table_is_refused():
    with pytest.raises(InputError, match="several traits"):
        robirt.table(robirt.random_items(12, scales=2, cross_loadings=0.5))
    with pytest.raises(InputError, match="--prior"):
        robirt.table(FROM_R / "tam_rasch.csv")
    with pytest.raises(InputError, match="limit is 5,000"):
        robirt.table(robirt.random_items(1300, categories=5))


def test_a_short_form_needs_no_list(caplog):
    form = ["q3", "q8", "q11", "q12"]
    answers = robirt.simulate(BANK, 50, seed=1).to_polars()
    listed = robirt.score(answers, BANK, "eap", columns=form).theta
    with caplog.at_level(logging.INFO, "robirt"):
        found = robirt.score(answers[["id", *form]].with_columns(age1=30), BANK, "eap").theta
    np.testing.assert_array_equal(found, listed)
    assert "4 of the table's 20 items" in caplog.text
    with pytest.warns(RobirtWarning, match="no column for q5"):
        robirt.score(answers.drop("q5"), BANK, "eap")


@pytest.mark.parametrize("spelling", ["q05", "q_5", "q5r", "q5.1"])
def test_a_misspelt_item_is_not_taken_for_an_absent_one(spelling):
    answers = robirt.simulate(BANK, 50, seed=1).to_polars().rename({"q5": spelling})
    with pytest.raises(InputError, match=f"no column for q5 .* has '{spelling}'"):
        robirt.score(answers, BANK, "eap")


def test_another_bank_in_the_file_is_no_misspelling():
    bank = {"item": [f"EDANX0{k}" for k in range(1, 7)], "a": [2.0] * 6, "b": [0.0] * 6}
    answers = {name: [0, 1] for name in ("EDANX01", "EDANX02", "EDANG03")}
    with pytest.raises(InputError, match="'EDANG03'"):
        robirt.score(answers, bank)
    assert len(robirt.score(answers | {"EDANG04": [0, 1]}, bank).items) == 2


def test_the_promis_bank_gives_the_official_metric():
    folder = shared("real/promis_anxiety/bank.csv").parent
    scores = robirt.score(folder / "responses.csv", folder / "bank.csv", "eap", t_scores=True)
    bank, answers = pl.read_csv(folder / "bank.csv"), pl.read_csv(folder / "responses.csv")
    theta = np.linspace(-7, 7, 1401)
    posterior = np.exp(-0.5 * theta**2)
    for _, name, slope, *thresholds in bank.filter(pl.col("item_id").is_in(answers.columns)).rows():
        at_least = 1 / (1 + np.exp(-slope * (theta - np.array(thresholds)[:, None])))
        chances = np.vstack([theta**0, -np.diff(at_least, axis=0, prepend=1, append=0)])
        posterior = posterior * chances[answers[name].fill_null(0).to_numpy()]
    expected = 50 + 10 * posterior @ theta / posterior.sum(axis=1)
    np.testing.assert_allclose(scores.to_polars()["t_score"], expected, atol=1e-3)
