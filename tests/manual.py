"""Runs a page of the manual. `python tests/manual.py` writes today's numbers into its outputs.

A page's ``sh`` and ``python`` blocks run in order. An ``output`` block quotes what the block before
it printed, wrapped at will and with ``...`` for what it leaves out. A table after the comment
``<!-- from FILE -->`` quotes some columns of the rows of that file that its first column names.
"""

import contextlib
import csv
import io
import re
import runpy
import shlex
import tempfile
from pathlib import Path

from robirt.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^```(?P<kind>sh|python|output)\n(?P<code>.*?)^```"
    r"|^<!-- from (?P<file>\S+) -->\n(?P<table>(?:\|[^\n]*\n)+)",
    re.MULTILINE | re.DOTALL,
)
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e-?\d+)?(?!\w)")


def rerun(page):
    """The page's text with the numbers that its examples give, run in the current folder."""
    namespace, printed = {}, ""

    def step(block):
        nonlocal printed
        if block["file"]:
            return f"<!-- from {block['file']} -->\n{quoted_rows(block['table'], block['file'])}"
        if block["kind"] == "output":
            return f"```output\n{quoted_output(block['code'], printed)}```"
        stream = io.StringIO()
        with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
            if block["kind"] == "python":
                exec(block["code"], namespace)
            else:
                for line in block["code"].replace("\\\n", "").splitlines():
                    assert run(line) == 0, f"{line}\n{stream.getvalue()}"
        printed = stream.getvalue()
        return block[0]

    return BLOCK.sub(step, page.read_text("utf-8"))


def run(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "python":
        runpy.run_path(str(ROOT / arguments[0]))
        return 0
    assert program == "robirt", line
    return main(arguments)


def quoted_output(quote, printed):
    passages = []
    for passage in re.split(r"(?m)(^\.\.\.\n)", quote):
        if passage.strip() not in ("", "..."):
            words = (
                r"\s+".join(map(re.escape, re.split(r"\s+", w))) for w in NUMBER.split(passage)
            )
            found = re.search(f"({NUMBER.pattern})".join(words), f"\n{printed}\n")
            assert found, f"The manual quotes\n{passage}but the example printed\n{printed}"
            numbers = iter(found.groups())
            passage = NUMBER.sub(lambda _, numbers=numbers: next(numbers), passage)
            printed = printed[found.end() - 2 :]
        passages.append(passage)
    return "".join(passages)


def quoted_rows(table, file):
    header, rule, *rows = table.splitlines()
    names = [cell.strip(" `") for cell in header.split("|")[1:-1]]
    with Path(file).open(encoding="utf-8", newline="") as stream:
        records = {record[names[0]]: record for record in csv.DictReader(stream)}
    lines = [header, rule]
    for row in rows:
        record = records[row.split("|")[1].strip()]
        cells = (re.sub(r"^-?\d+\.\d+(e-?\d+)?$", rounded, record[name]) for name in names)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def rounded(number):
    return f"{float(number[0]):z.2f}"


if __name__ == "__main__":
    for path in PAGES:
        if re.search("^```output|^<!-- from", path.read_text("utf-8"), re.MULTILINE):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                path.write_text(rerun(path), "utf-8")
