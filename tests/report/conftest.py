import json
import os
import re
import shutil

import pytest

import robirt


@pytest.fixture(scope="session")
def survey():
    items = robirt.random_items(24, 5, scales=["calm", "drive"], reversed=0.3, seed=3)
    behaviours = "back-random:0.1:0.5 + straight-line:0.05:0.5 + missed-reversals:0.1"
    return robirt.simulate(items, 400, behaviours=behaviours, exclusive=True, missing=0.02, seed=4)


@pytest.fixture(scope="session")
def result(survey):
    return robirt.report(survey.to_polars(), survey.items)


@pytest.fixture(scope="session")
def payload():
    """The JSON inside a report's page."""
    pattern = re.compile(r'<script type="application/json" id="data">(.*?)</script>', re.DOTALL)
    return lambda report: json.loads(pattern.search(report.html)[1])


@pytest.fixture(scope="module")
def browser():
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    if not (chromium := shutil.which("chromium")):
        stop("needs chromium on the PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        stop("needs the package playwright")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. The test fails on any console message, dialog or further request."""
    troubles, requests, pages = [], [], []

    def visit(report, width=1200, address=""):
        path = tmp_path / f"{len(pages)}.html"
        report.save(path)
        pages.append(page := browser.new_page(viewport={"width": width, "height": 900}))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri() + address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert troubles == []
    assert {*requests} == {(tmp_path / f"{k}.html").as_uri() for k in range(len(pages))}
