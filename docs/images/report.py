"""Photograph a candidate's page in the report on a simulated exam. It needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import robirt

items = robirt.random_items(60, 2, options=4, seed=1)
exam = robirt.simulate(items, 500, behaviours="rapid-guessing:0.04:0.2", times=True, seed=2)
report = robirt.report(exam.to_polars(), items, times=exam.times_to_polars())
candidate = (exam.aberrant & report.screening.flag).argmax() + 1

with TemporaryDirectory() as folder, sync_playwright() as playwright:
    report.save(path := Path(folder, "report.html"))
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 900, "height": 1250})
    page.goto(f"{path.as_uri()}#respondent={candidate}")
    page.locator("dialog").screenshot(path=Path(__file__).with_suffix(".png"))
