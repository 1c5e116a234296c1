"""The page in a browser. ``visit`` also checks for console messages and network requests."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import robirt

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

IDS = "#people tbody th"


def open_first_of_each(page):
    """The text of the first respondent's and the first item's details, and of the page."""
    texts = []
    for host in ("#people", "#item-list"):
        page.locator(f"{host} tbody th a").first.dispatch_event("click")
        texts.append(page.text_content("dialog"))
        page.click("#close")
    texts.append(page.text_content("main"))
    assert not re.search(
        r"\b(NaN|nan|undefined|null(?! [dh])|false(?![- ])|Infinity)\b|\[object", " ".join(texts)
    )
    return texts


def test_search_filter_sort_and_page(visit, result):
    page, table = visit(result), result.screening.to_polars()
    strongest = table.filter(pl.col("flag_p") == pl.col("flag_p").min())["id"]
    assert int(page.locator(IDS).first.inner_text()) in strongest

    page.select_option("#people select", index=0)
    page.click("#people thead >> text=Id")
    assert page.locator(IDS).all_inner_texts() == [str(n) for n in range(1, 16)]
    page.click("#people .pager >> text=Next")
    assert page.locator(IDS).first.inner_text() == "16"
    page.click("#people thead >> text=Id")
    assert page.locator(IDS).first.inner_text() == "400"
    page.click("#people thead >> text=Change")
    largest = np.abs(result.robust.theta - result.classical.theta).max(axis=1).argmax()
    assert page.locator(IDS).first.inner_text() == str(largest + 1)

    page.fill("#people input", "37")
    assert page.locator(IDS).first.inner_text() == "37"
    page.fill("#people input", "MISREAD")
    n_misread = table["reason"].str.contains("misread").sum()
    assert page.inner_text("#people [role=status]").endswith(f"of {n_misread}")
    page.fill("#people input", "")
    page.select_option("#people select", index=1)
    assert page.inner_text("#people [role=status]").endswith(f"of {table['flag'].sum()}")


def test_opening_a_respondent(visit, result):
    screening = result.screening
    row = np.flatnonzero(screening.flag & (screening["behaviour"] == "late_lapse"))[0]
    weights, page = result.robust.weights[row], visit(result)
    page.fill("#people input", str(row + 1))
    page.locator(IDS).first.click()
    assert page.inner_text("#detail-title") == f"Respondent {row + 1}"
    text = page.inner_text("#detail").replace("\N{MINUS SIGN}", "-")
    assert f"from item {screening['onset'][row]:.0f}:" in text
    for scores in (result.classical, result.robust):
        theta, lower, upper = (
            values[row, 1] for values in (scores.theta, scores.lower, scores.upper)
        )
        assert f"{theta:z.2f} ({lower:z.2f} to {upper:z.2f})" in text
    assert page.locator("#detail g.answer").count() == np.isfinite(weights).sum()
    assert page.locator("#detail g.answer path").count() == (weights < 0.5).sum() > 0
    page.click("#close")
    assert not page.is_visible("dialog")


def test_a_phone_needs_no_sideways_scrolling(visit, result):
    page = visit(result, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#item-list tbody th a").first.click()
    assert page.locator("#item-curves svg[role=img] polyline").count() == 5


def test_names_stay_text(visit):
    nasty = [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(2)>",
        "<!--<script>",
        "$x$ {{7*7}}",
    ]
    items = robirt.random_items(8, 3, seed=1)
    names = [*nasty, *items.names[4:]]
    scales = ["</script><b>", "</select>&amp;"] * 4
    renamed = (replace(i, name=n, scale=s) for i, n, s in zip(items, names, scales, strict=True))
    sample = robirt.simulate(robirt.ItemTable(tuple(renamed)), 4, seed=2)
    answers = sample.to_polars().with_columns(id=pl.Series(nasty))
    page = visit(robirt.report(answers, sample.items, title="</title><script>alert(3)</script>"))
    page.select_option("#people select", index=0)
    assert sorted(page.locator(IDS).all_inner_texts()) == sorted(nasty)
    assert page.locator("#item-list tbody th").all_inner_texts() == names
    assert page.locator("#scales tbody th").all_inner_texts() == scales[:2]
    assert page.title() == page.inner_text("h1") == "</title><script>alert(3)</script>"
    person, item, whole = open_first_of_each(page)
    assert all(name in person for name in nasty)
    assert nasty[0] in item
    assert "too few respondents to judge the items" in whole
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_an_exam_shows_times_preknowledge_and_similarity(visit):
    items = robirt.random_items(40, 2, options=4, seed=1)
    known = [f"q{n}" for n in range(1, 13)]
    behaviours = [robirt.RapidGuessing(0.05, 0.4), robirt.Copying(0.01, 1.0)]
    exam = robirt.simulate(items, 300, behaviours=behaviours, exclusive=True, times=True, seed=2)
    report = robirt.report(exam.to_polars(), items, times=exam.times_to_polars(), compromised=known)
    page = visit(report)
    for chart in ("#by-speed", "#by-preknowledge"):
        assert page.locator(f"{chart} svg[role=img] path").count() == report.screening.flag.sum()
    rows = page.locator("#matches tbody tr").all_inner_texts()
    copied = {frozenset({str(i + 1), str(s + 1)}) for i, s in enumerate(exam.source) if s >= 0}
    assert {frozenset(row.split()[:2]) for row in rows} & copied
    person, _, whole = open_first_of_each(page)
    assert "usual time" in person
    assert "van der Linden, 2006" in report.methods
    assert "Who is flagged for review?" in whole
    assert not re.search("suspect|respondent|questionnaire", whole + person, re.IGNORECASE)

    first, second = (int(name) for name in rows[0].split()[:2])
    page.locator("#matches >> text=Compare").first.click()
    ticks, key = exam.to_numpy()[[first - 1, second - 1]], [i.keying.key for i in exam.items]
    shared = np.array(items.names)[(ticks[0] == ticks[1]) & (ticks[0] != key)]
    assert page.inner_text("#detail-title") == f"Candidates {first} and {second}"
    assert page.locator("#shared tbody a").all_inner_texts() == shared.tolist()
    assert page.locator("#pair-chart svg[role=img] rect").count() == len(shared) > 0


@pytest.mark.parametrize(
    ("table", "sample", "options", "expected"),
    [
        (
            {"scales": 2, "cross_loadings": 0.4, "correlation": 0.3},
            {},
            {"method": "map"},
            "cross-loadings",
        ),
        ({"scales": 2, "correlation": 0.5, "categories": [2, 4]}, {}, {}, "2 correlated scales"),
        (
            {"model": "3pl"},
            {"missing": 0.3},
            {"method": "4pl-robust", "randomized": True},
            "order of presentation is unknown",
        ),
        ({"categories": 2}, {}, {"method": "wle", "abias_rule": "95"}, "with the rule 95"),
        ({"n_items": 5000}, {"answered": 10}, {"method": "ml"}, "of the 5,000 items"),
    ],
)
def test_other_kinds_of_data(visit, table, sample, options, expected):
    items = robirt.random_items(**{"n_items": 12} | table, seed=1)
    answers = robirt.simulate(items, 80, **sample, seed=2).to_polars()
    report = robirt.report(answers, items, statistics="lz", **options)
    person, _, whole = open_first_of_each(visit(report))
    assert expected in whole
    assert "Scores, with 95% intervals" in person
    assert len(report.html.encode()) < 5_000_000


@pytest.mark.parametrize("rows", [[[np.nan] * 6, [1, 2, 3, 2, 1, 3]], [[3] * 6]])
def test_one_or_two_respondents(visit, rows):
    items = robirt.random_items(6, 3, seed=1)
    report = robirt.report(np.array(rows, float), items, categories=[1, 2, 3], method="huber")
    page = visit(report, address="#people.show=Everyone")
    page.click("#people thead >> text=Id")
    assert page.locator(IDS).count() == len(rows)
    assert "not judged" in open_first_of_each(page)[0].lower()
