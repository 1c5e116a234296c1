"""Acting on the page: addresses, Back, filters, downloads, print, and long names."""

import csv
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import robirt
from robirt.io.tables.formulas import guarded

from shared_data import reference

pytestmark = pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")

IDS, STATUS = "#people tbody th", "#people [role=status]"
AWKWARD = ["=1+1", "@sum", "-a", "'=b", "-12", 'a,"b"', "007", "Zoë & #1?", "\uff1dx", "y" * 300]


def downloaded(page, host):
    with page.expect_download() as started:
        page.click(f"{host} >> text=Download CSV")
    return started.value.path()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_back_retraces_filters_and_details(visit, result):
    page, n = visit(result), result.overview.n_suspect

    def state():
        chosen = page.inner_text("#people option:checked")
        title = page.inner_text("#detail-title") if page.is_visible("dialog") else None
        assert re.search(r"\((\d+)\)$", chosen)[1] == page.inner_text(STATUS).split()[-1]
        return chosen, page.inner_text(STATUS), title

    seen = [state()]
    assert seen[0] == (f"Suspect ({n})", f"1\N{EN DASH}15 of {n}", None)
    for act in (
        lambda: page.click("#grounds >> text=Missed reversals"),
        lambda: page.click("#people .pager >> text=Next"),
        lambda: page.locator(f"{IDS} a").first.click(),
        lambda: page.locator("#detail table a").first.dispatch_event("click"),
        lambda: page.click("#close"),
        lambda: page.select_option("#people select", index=0),
    ):
        act()
        seen.append(state())
    assert [title and title.split()[0] for *_, title in seen[3:6]] == ["Respondent", "Item", None]
    assert seen[5] == seen[2] != seen[1]
    for before in seen[-2::-1]:
        page.go_back()
        assert state() == before
    for _ in range(3):
        page.go_forward()
    page.reload()
    assert state() == seen[3]
    page.keyboard.press("Escape")
    page.wait_for_function("() => !location.hash.includes('respondent')")


def test_addresses(visit, result):
    page = visit(result, address="#item=q3")
    assert page.inner_text("#detail-title") == "Item q3"
    assert page.locator("#item-observed svg[role=img] path").count() == 8
    for address, title in [("respondent=17", "Respondent 17"), ("respondent=x", "Not listed")]:
        page.evaluate("address => { location.hash = address; }", address)
        page.wait_for_selector(f"#detail-title >> text={title}")


def test_a_filter_finds_everyone_with_that_ground_and_downloads_them(visit, result):
    page, table = visit(result), result.screening.to_polars()
    misfits = table.filter(result.screening.raised()["person_fit"])
    assert not misfits["reason"].str.starts_with("the pattern is unlikely").all()
    page.select_option("#people select", label=f"Unlikely answers ({len(misfits)})")
    rows = rows_of(downloaded(page, "#people"))
    assert {int(row["id"]): row["reason"] for row in rows} == dict(misfits["id", "reason"].rows())
    scores = [float(row["calm_robust"] or "nan") for row in rows]
    wanted = result.robust.theta[[int(row["id"]) - 1 for row in rows], 0]
    assert scores == pytest.approx(wanted, abs=0.006, nan_ok=True)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("text=Copy ids")
    page.wait_for_selector(f"text=Copied {len(rows)} ids")
    assert page.evaluate("navigator.clipboard.readText()").split() == [row["id"] for row in rows]
    assert len(rows_of(downloaded(page, "#item-list"))) == 24


def test_ids_stay_text_and_whole_in_links_and_downloads(visit):
    items = robirt.random_items(6, 3, seed=1)
    answers = robirt.simulate(items, len(AWKWARD), seed=2).to_polars()
    answers = answers.with_columns(id=pl.Series(AWKWARD))
    page = visit(robirt.report(answers, items), address="#people.show=Everyone")
    rows = sorted(rows_of(downloaded(page, "#people")), key=lambda row: int(row["row"]))
    assert [row["id"] for row in rows] == guarded(answers)["id"].to_list()
    assert [row["id"] for row in rows[:5]] == ["'=1+1", "'@sum", "'-a", "''=b", "-12"]
    for link in page.locator(f"{IDS} a").all():
        name = link.inner_text()
        page.evaluate("address => { location.hash = address; }", link.get_attribute("href"))
        page.wait_for_function(
            "title => byId('detail-title').textContent === title", arg=f"Respondent {name}"
        )
        page.evaluate("go({'people.show': 'Everyone'})")


def test_a_served_page_works_as_a_file_does(browser, result):
    """Without HTTPS there is no ``navigator.clipboard``. The browser answers the request itself."""
    page = browser.new_page()
    page.route("**/*", lambda route: route.fulfill(body=result.html, content_type="text/html"))
    page.goto("http://report.test/#people.show=Straight-lining")
    assert page.evaluate("navigator.clipboard") is None
    n = dict(result.overview.by_ground)["Straight-lining"]
    assert len(rows_of(downloaded(page, "#people"))) == n
    page.click("text=Copy ids")
    page.wait_for_selector(f"text=Copied {n} ids")
    page.close()


def test_print_gives_whole_tables(visit, result):
    page = visit(result, address="#people.show=Everyone")
    page.evaluate("""addEventListener("beforeprint", () => { window.printed = [
        ...["people", "item-list"].map((id) => byId(id).querySelectorAll("tbody tr").length),
        document.querySelectorAll("details:not([open])").length] })""")
    page.pdf()
    assert page.evaluate("printed") == [400, 24, 0]
    assert page.locator(IDS).count() == 15


@pytest.mark.parametrize(("width", "media"), [(360, "screen"), (690, "print")])
def test_long_names_never_overprint(visit, width, media):
    items = robirt.random_items(8, 3, scales=2, seed=1)
    long = (replace(i, name="Q" * 150 + i.name, scale="S" * 70 + i.scale) for i in items)
    sample = robirt.simulate(robirt.ItemTable(tuple(long)), 80, behaviours="scattered:0.1:1")
    answers = sample.to_polars().with_columns(id=pl.format("W" * 90 + "{}", "id"))
    page = visit(robirt.report(answers, sample.items), width, "#people.show=Everyone")
    page.emulate_media(media=media)
    spilling = """(scope) => [...document.querySelectorAll(`${scope} :is(th, td, h2, li, p)`)]
        .filter((node) => node.clientWidth && node.scrollWidth > node.clientWidth + 1)
        .map((node) => node.textContent)"""
    assert page.evaluate(spilling, "main") == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert len({*page.locator("#item-list tbody th").all_inner_texts()}) == 8
    for host in ("#people", "#item-list"):
        page.locator(f"{host} tbody th a").first.dispatch_event("click")
        page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
        assert page.evaluate(spilling, "dialog") == []
        assert page.evaluate("dialog.scrollWidth - dialog.clientWidth") <= 1


def test_a_doubted_key_shows_each_options_curve(visit, payload):
    report = robirt.report(reference("sat12_options"), key=reference("sat12_key"))
    page = visit(report)
    page.click("#findings >> text=Q32")
    assert page.locator("#item-options svg[role=img] polyline").count() == 5
    assert "5 (the key)" in page.inner_text("#item-options .legend")
    options = payload(report)["items"]["evidence"][0]["observed"]["options"]
    rise = {option: np.polyfit(range(len(shares)), shares, 1)[0] for option, _, shares in options}
    assert max(rise, key=rise.get) == "3"


def test_a_failed_check_is_marked_where_it_stood(visit):
    items = robirt.random_items(12, 4, reversed=0.4, seed=1)
    survey = robirt.simulate(items, 200, behaviours="scattered:0.1:1", seed=2)
    data = survey.to_polars().insert_column(7, pl.Series("check", 1 + survey.aberrant))
    page = visit(robirt.report(data, items, instructed="check=1", min_failed=1))
    page.select_option("#people select", label=f"With a failed check ({survey.aberrant.sum()})")
    page.locator(f"{IDS} a").first.click()
    assert "ailed 1 of 1 attention check (check)" in page.inner_text("#reasons")
    assert "check: failed" in page.inner_text("#checks")
    at = float(page.get_attribute("#answer-chart .check", "x1"))
    ends = page.eval_on_selector_all("g.answer", "all => all.map((g) => g.getBBox().x)")
    assert ends[5] < at < ends[6]
