"""Classical item analysis, against plain formulas and known truth."""

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.cli import main

ITEMS = robirt.random_items(24, categories=2, options=4, seed=1)
KEY = {item.name: item.keying.key for item in ITEMS}
EXAM = robirt.simulate(ITEMS, 900, seed=2).to_polars()
RIGHT = np.column_stack([EXAM[name] == key for name, key in KEY.items()]).astype(float)


def alpha(points):
    k = points.shape[1]
    return k / (k - 1) * (1 - points.var(axis=0).sum() / points.sum(axis=1).var())


def test_plain_figures_are_the_textbooks():
    analysis = robirt.item_analysis(EXAM, key=KEY, robust=False)
    table, rest = analysis.to_polars(), RIGHT.sum(axis=1, keepdims=True) - RIGHT
    np.testing.assert_allclose(table["difficulty"], RIGHT.mean(axis=0))
    expected = [np.corrcoef(x, y)[0, 1] for x, y in zip(RIGHT.T, rest.T, strict=True)]
    np.testing.assert_allclose(table["item_rest"], expected)
    np.testing.assert_allclose(table["alpha"], alpha(RIGHT))
    np.testing.assert_allclose(table["alpha_without"][3], alpha(np.delete(RIGHT, 3, axis=1)))
    sem = RIGHT.sum(axis=1).std(ddof=1) * np.sqrt(1 - alpha(RIGHT))
    assert analysis.reliability()["sem"][0] == pytest.approx(sem)

    total = RIGHT.sum(axis=1)
    top = (pl.Series(total).rank().to_numpy() - 0.5) / len(total) >= 2 / 3
    options = analysis.options().filter(item="q2").rows(named=True)
    assert len(options) == 4
    for row in options:
        chosen = (EXAM["q2"].cast(str) == row["option"]).to_numpy()
        assert (row["n"], row["points"]) == (chosen.sum(), row["option"] == str(KEY["q2"]))
        assert (row["share"], row["high"]) == pytest.approx((chosen.mean(), chosen[top].mean()))
        assert row["pull"] == pytest.approx(np.corrcoef(chosen, rest[:, 1])[0, 1])


def test_omega_is_the_share_of_the_sum_that_the_factor_explains():
    rng, loadings = np.random.default_rng(1), np.array([1.6, 0.4, 0.5, 1.4, -1.0, 0.3])
    trait = rng.normal(size=(20_000, 1))
    codes = np.round(10 + trait * loadings + rng.normal(size=(20_000, 6))).clip(5, 15).astype(int)
    options = {"robust": False, "categories": "5..15"}
    for reverse, sign in [("item5", np.sign(loadings)), ("none", 1)]:
        found = robirt.item_analysis(codes, reverse=reverse, **options).reliability()
        truth = np.corrcoef((codes * sign).sum(axis=1), trait[:, 0])[0, 1] ** 2
        assert found["omega"][0] == pytest.approx(truth, abs=0.01)
        assert found["alpha"][0] == pytest.approx(alpha(codes * sign))


def test_booklets_give_the_figures_of_the_whole_test():
    full = robirt.simulate(ITEMS, 6000, seed=3).to_polars()
    booklet = pl.int_range(pl.len()) % 2
    parts = full.with_columns(
        pl.when(booklet == k).then(pl.col(ITEMS.names[8 * k : 8 * k + 8])) for k in (0, 1)
    )
    whole, parted = (
        robirt.item_analysis(data, key=KEY, robust=False, omitted="ignore").to_polars()
        for data in (full, parts)
    )
    assert parted["n"].to_list() == [3000] * 16 + [6000] * 8
    np.testing.assert_allclose(parted["item_rest"], whole["item_rest"], atol=0.04)
    np.testing.assert_allclose(parted["alpha", "omega"], whole["alpha", "omega"], atol=0.01)


def test_careless_respondents_do_not_spoil_the_figures():
    items = robirt.random_items(20, categories=5, scales=2, reversed=0.4, seed=1)
    survey = robirt.simulate(items, 1000, behaviours="scattered:0.15:1+straight-line:0.1:1", seed=2)
    data = survey.to_polars()
    truth = robirt.item_analysis(data.filter(~survey.aberrant), items, robust=False).to_polars()
    found = robirt.item_analysis(data, items).to_polars()
    np.testing.assert_allclose(found["item_rest"], truth["item_rest"], atol=0.03)
    np.testing.assert_allclose(found["alpha"], truth["alpha"], atol=0.01)
    assert (truth["item_rest"] - found["classical_item_rest"]).mean() > 0.08


@pytest.mark.filterwarnings("ignore:.*weight of 0")
def test_weights_count_like_repeated_rows():
    weights = np.arange(len(EXAM)) % 3
    weighted = robirt.item_analysis(
        EXAM.with_columns(w=weights), key=KEY, weights="w", robust=False
    )
    repeated = robirt.item_analysis(EXAM[np.arange(900).repeat(weights)], key=KEY, robust=False)
    for table, names in [("to_polars", ["item_rest", "omega"]), ("options", ["pull", "low"])]:
        np.testing.assert_allclose(*(getattr(a, table)()[names] for a in (weighted, repeated)))


@pytest.mark.filterwarnings("error")
def test_a_tiny_class_with_constant_and_blank_items():
    data = {"q1": [1, 1, 1, 1], "q2": [0, 1, 0, 1], "q3": [0, 1, 1, 1], "q4": [None] * 4}
    analysis = robirt.item_analysis(data, columns="q1..q4", categories="0,1", robust=False)
    table = analysis.to_polars()
    assert table["difficulty"].to_list() == [1, 0.5, 0.75, None]
    assert table["item_rest"].is_null().to_list() == [True, False, False, True]
    assert table["alpha"][0] == pytest.approx(alpha(np.array(list(data.values())[:3]).T))
    assert "4 respondents" in repr(analysis)
    with pytest.raises(robirt.InputError, match="--no-robust"):
        robirt.item_analysis(data, columns="q1..q4", categories="0,1")


def test_the_command_names_a_wrong_key(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    EXAM.write_csv("r.csv")
    wrong = next(option for option in ITEMS["q3"].keying.categories if option != KEY["q3"])
    pl.DataFrame({"item": list(KEY), "key": list((KEY | {"q3": wrong}).values())}).write_csv(
        "k.csv"
    )
    command = "items r.csv --key k.csv --no-robust --options o.csv --reliability s.csv"
    assert main(command.split()) == 0
    assert f"prefer option {KEY['q3']} on q3." in capsys.readouterr().err
    assert (pl.read_csv("o.csv").height, pl.read_csv("s.csv").height) == (96, 1)
