"""The manual's examples run and print what it shows, its links lead somewhere, and it names
everything public."""

import re

import pytest

import robirt

from manual import BLOCK, NUMBER, PAGES, ROOT, rerun


@pytest.mark.filterwarnings("ignore::robirt.RobirtWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run_in_order_and_give_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    shown, actual = page.read_text("utf-8"), rerun(page)
    remedy = "`python tests/manual.py` updates the numbers; then read the text around them"
    assert NUMBER.sub("#", actual) == NUMBER.sub("#", shown), remedy
    # Another processor may round a last digit the other way.
    assert numbers(actual) == pytest.approx(numbers(shown), rel=0.02, abs=0.011), remedy


def numbers(text):
    return [float(number.replace(",", "")) for number in NUMBER.findall(text)]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_every_public_name_is_in_the_manual():
    words = set(re.findall(r"\w+", "".join(page.read_text("utf-8") for page in PAGES)))
    assert {name for name in robirt.__all__ if getattr(robirt, name)} - words == set()
