"""The conclusions are those of ``estimate`` and ``dif``, and the page says when they change."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import robirt
from robirt.cli import main
from robirt.reporting.conclusions import Comparison

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

ITEMS = robirt.random_items(16, 5, scales=2, reversed=0.4, seed=1)


@pytest.fixture(scope="module")
def trial():
    """The arms have the same low traits. A third of arm b is careless, and it ticks q3 higher."""
    theta = np.random.default_rng(1).normal(-1.5, 1, (300, 2))
    arms = [
        robirt.simulate(ITEMS, theta=theta, behaviours=behaviours, seed=k).to_polars()
        for k, behaviours in enumerate([(), "scattered:0.35:1"])
    ]
    arms[1] = arms[1].with_columns(q3=(pl.col("q3") + 1).clip(1, 5))
    data = pl.concat(arms).with_columns(
        id=pl.int_range(600), arm=pl.Series(["<a>", "b"]).gather(np.arange(600) // 300)
    )
    book = [(item.name, item.scale, int(item.keying.reverse)) for item in ITEMS]
    options = {
        "scales": pl.DataFrame(book, ["item", "scale", "reverse"], orient="row"),
        "by": "arm",
    }
    return data, options, robirt.report(data, **options)


def test_the_figures_are_those_of_estimate_and_dif(trial):
    data, options, report = trial
    wanted = robirt.estimate(data, correlations=True, **options)
    assert_frame_equal(report.estimates.to_polars(), wanted.to_polars())
    assert_frame_equal(
        report.dif.to_polars(), robirt.dif(data, **options).to_polars(), rel_tol=1e-3
    )


def test_a_category_is_not_called_a_unit(trial, visit):
    data, options, _ = trial
    data = data.with_columns(age=pl.col("id") % 40)
    page = visit(robirt.report(data, scales=options["scales"], on="arm,age"))
    slopes = page.inner_text("#figures-slope")
    assert "arm=b, less the first category" in slopes
    assert "change per unit of age" in slopes


def test_a_difference_that_carelessness_made_is_pointed_out(trial, visit):
    report, page = trial[2], visit(trial[2])
    row = page.locator("#figures-difference tbody tr", has_text="scale2").inner_text()
    figures = report.estimates.to_polars().filter(quantity="difference", scale="scale2")
    assert "b less <a>" in row
    assert "no longer clear of zero" in row
    for name in ("estimate", "classical"):
        assert f"{figures[name][0]:z.2f} (" in row.replace("\N{MINUS SIGN}", "-")
    assert "materially" in str(report)
    assert "differential functioning by arm" in report.methods
    page.click("#dif >> text=q3")
    assert page.locator("#item-dif svg[role=img] polyline").count() == 2


@pytest.mark.parametrize(
    ("robust", "change"),
    [
        ((0.32, 0.1, 0.5), ""),
        ((0.29, -0.01, 0.59), "borderline either way"),
        ((0.1, -0.1, 0.3), "no longer clear of zero"),
        ((-0.3, -0.5, -0.1), "changes sign"),
        ((0.7, 0.5, 0.9), "outside the other interval"),
    ],
)
def test_what_counts_as_a_change(robust, change):
    assert Comparison("slope", "", "age", robust, (0.3, 0.01, 0.59)).change == change


def test_several_scales_give_correlations_unless_declined(survey, result):
    assert "correlation" in result.estimates.to_polars()["quantity"]
    assert result.dif is None
    declined = robirt.report(survey.to_polars(), survey.items, conclusions=False)
    assert declined.estimates is None
    assert "change my conclusions" not in declined.html


def test_correlations_alone_rest_on_a_sample_of_large_data(survey, monkeypatch):
    monkeypatch.setattr("robirt.tasks.report._UNASKED_ROWS", 200)
    report = robirt.report(survey.to_polars(), survey.items)
    assert report.estimates.n_respondents == 200
    assert "a sample of 200 of the 400" in report.html


def test_groups_too_small_for_dif_leave_the_report_standing(trial, tmp_path, capsys):
    trial[0].head(315).write_csv(data := tmp_path / "data.csv")
    robirt.write_items(ITEMS, table := tmp_path / "items.csv")
    command = ["report", str(data), "--items", str(table), "-o", str(tmp_path / "page.html")]
    assert main([*command, "--by", "arm"]) == 0
    assert "has no tests of DIF" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert main([*command, "--on", "age"]) == 2
    assert "'age'" in capsys.readouterr().err
