"""Blank scores stay blank wherever they go, and no summary clears whom it cannot judge."""

import re

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import robirt
from robirt.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

ITEMS = robirt.random_items(30, 5, scales=3, reversed=0.4, seed=1)
ONE_WAY = robirt.random_items(12, 4, seed=1)


@pytest.fixture(scope="module")
def blanked():
    behaviours = "straight-line:0.1:1 + back-random:0.05:0.9"
    survey = robirt.simulate(ITEMS, 300, behaviours=behaviours, exclusive=True, seed=2)
    report = robirt.report(survey.to_polars(), ITEMS)
    blank = np.isnan(report.scores.theta)
    assert blank.all(axis=1).any()
    assert (blank == (report.scores.status == "uninformative")).all()
    return report, blank


def test_nothing_is_expected_from_a_blank_score(blanked):
    report, blank = blanked
    unscored, answers = blank[:, ITEMS.trait_of_item], report.scores.answers()
    assert (np.isnan(report.scores.residuals) == unscored).all()
    for name in ("expected", "residual"):
        assert (answers[name].is_null().to_numpy() == unscored.ravel()).all()
    assert answers["p_bad"].is_between(0, 1).sum() == unscored.size


def test_summaries_count_the_blanks(blanked):
    report, blank = blanked
    assert (
        f"left {blank.sum()} scores of {blank.any(axis=1).sum()} respondents blank"
        in report.methods
    )
    assert f"uninformative: {blank.sum()} scores" in str(report)
    assert report.to_polars().null_count().sum_horizontal().item() == 0
    nobody = str(report.scores.take(np.flatnonzero(blank.all(axis=1))))
    assert all(re.search(rf"{trait} +0 ", nobody) for trait in ITEMS.traits)


def test_plots_leave_out_the_blanks(blanked):
    report, blank = blanked
    dots, weights, person = Figure().subplots(3)
    robirt.plot_scores(report.classical, report.robust, report.screening, ax=dots)
    assert dots.texts[0].get_text() == f"{blank[:, 0].sum()} blank scores not drawn"
    robirt.plot_weights(report.robust, ax=weights)
    robirt.plot_respondent(report.robust, blank.all(axis=1).argmax() + 1, ax=person)
    labels = [text.get_text() for ax in (weights, person) for text in ax.get_legend().get_texts()]
    assert not re.search("nan|expected", " ".join(labels))


def test_the_page_shows_the_blanks(blanked, visit):
    report, blank = blanked
    page = visit(report)
    assert page.inner_text("#blank b") == str(blank.sum())
    page.select_option("#people select", label=f"With a blank score ({blank.any(axis=1).sum()})")
    assert all("blank" in row for row in page.locator("#people tbody tr").all_inner_texts())
    page.fill("#people input", str(blank.all(axis=1).argmax() + 1))
    page.select_option("#people select", index=0)
    page.locator("#people tbody th").first.click()
    assert page.text_content("#detail").count("blank  uninformative") == 3
    assert page.locator("#detail g.answer").count() == 30
    assert page.locator("#detail g.answer line").count() == 2 * 30
    assert "where that is blank, from the" in page.text_content("#detail")


def test_the_speed_chart_keeps_those_with_a_blank_score(visit):
    survey = robirt.simulate(ITEMS, 200, behaviours="straight-line:0.1:1", times=True, seed=2)
    report = robirt.report(survey.to_polars(), ITEMS, times=survey.times_to_polars())
    assert np.isnan(report.robust.theta[:, 0]).sum() > 5
    assert (
        visit(report).locator("#by-speed svg[role=img] path").count() == report.overview.n_suspect
    )


def test_a_study_counts_a_blank_as_the_mean():
    result = robirt.study(ITEMS, "mixture", ["straight-line:0.2:1"], theta=[2], replications=200)
    row = result.to_polars().filter(pl.col("severity") > 0, theta=2).row(0, named=True)
    assert row["unscored"] > 0.7
    assert row["overall_rmse"] > np.sqrt(0.2 * row["unscored"] * 2**2)
    assert result.ranking()["unscored"][0] > 0.7


def test_a_secure_score_can_be_blank(blanked):
    report, blank = blanked
    found = robirt.preknowledge(
        report.screening.original(), ITEMS, compromised="q1..q6", method="mixture"
    )
    assert found.to_polars()["secure_score"].null_count() > blank.sum() / 2


@pytest.mark.parametrize(
    ("items", "behaviours", "words"),
    [
        (ITEMS, "scattered:0.7:1", "Most of the sample seems inattentive"),
        (ONE_WAY, (), "those who tick one end throughout are believed"),
    ],
    ids=["majority", "ends"],
)
def test_no_all_clear_beyond_what_can_be_told(items, behaviours, words, visit, tmp_path, capsys):
    answers = robirt.simulate(items, 300, behaviours=behaviours, seed=3).to_polars()
    report = robirt.report(answers, items)
    assert words in visit(report).inner_text("#verdict + #caveats")
    assert words in str(report)
    assert words in str(report.screening)
    answers.write_csv(data := tmp_path / "answers.csv")
    robirt.write_items(items, table := tmp_path / "items.csv")
    assert main(["screen", str(data), "--items", str(table)]) == 0
    assert words in capsys.readouterr().err.splitlines()[-1]


def test_a_saved_model_does_not_clear_a_mostly_careless_sample(blanked, tmp_path):
    robirt.save_model(blanked[0].scores.items, tmp_path / "model.json")
    answers = robirt.simulate(ITEMS, 100, behaviours="scattered:0.8:1", seed=3).to_polars()
    assert "Most of the sample is flagged" in str(robirt.screen(answers, tmp_path / "model.json"))
    assert blanked[0].screening.caveats.sentences == []


def test_slopes_that_cancel_the_reversals_are_no_all_clear():
    answers = robirt.simulate(ONE_WAY, 300, seed=3).to_polars()
    assert "cancel the declared reversals" in str(robirt.screen(answers, reverse="q1,q2,q3"))
