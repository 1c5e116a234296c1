"""Imports point one way: up the table of packages in docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "src" / "robirt"


def test_a_package_imports_only_from_those_above_it():
    section = (
        (ROOT / "docs" / "architecture.md")
        .read_text("utf-8")
        .split("## Packages")[1]
        .split("\n## ")[0]
    )
    order = [
        name
        for row in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        for name in re.findall(r"`(\w+)", row)
    ]
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        if own.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("robirt."):
                assert order.index(node.module.split(".")[1]) <= order.index(own), (
                    path,
                    node.module,
                )
