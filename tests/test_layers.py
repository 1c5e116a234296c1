"""Imports point one way: up the table of packages in docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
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


def module_name(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


def imported_names(path):
    """Every dotted name that a file imports, also inside functions and for type checking."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module_name(path.parent / "__init__.py") + "." if node.level else ""
            yield from (f"{package}{node.module}.{alias.name}" for alias in node.names)


def test_no_modules_import_each_other_in_a_circle():
    modules = {module_name(path): path for path in SOURCE.rglob("*.py")}
    modules["robirt.io"] = SOURCE / "io" / "__init__.pyi"  # what it loads on first use
    graph = {
        module: {n if n in modules else n.rpartition(".")[0] for n in imported_names(path)}
        for module, path in modules.items()
    }
    TopologicalSorter(graph).prepare()  # its CycleError names the circle


def test_the_parts_of_io_import_one_way():
    order = ["tables", "output", "model_file", "items", "codebook", "responses"]
    for path in (SOURCE / "io").rglob("*.py"):
        own = module_name(path).split(".")[2:3]
        for name in imported_names(path):
            if name.startswith("robirt.io."):
                assert order.index(name.split(".")[2]) <= order.index(*own), (path, name)
