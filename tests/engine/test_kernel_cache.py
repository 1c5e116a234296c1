"""A cached kernel follows edits to whatever it can reach, and to nothing else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import robirt

FILES = {
    "toy_constants.py": "OFFSET = 100\nSCALE = 1\n",
    "toy_pair.py": """
from typing import NamedTuple

class Pair(NamedTuple):
    first: int
    second: int
""",
    "toy_inner.py": """
from robirt.engine.jit import helper
from robirt.toy_constants import OFFSET

@helper
def inner(x):
    return x + 10 + OFFSET
""",
    "toy_outer.py": """
from robirt.engine.jit import helper
from robirt.toy_inner import inner

@helper
def outer(x):
    return inner(x)
""",
    "toy_kernel.py": """
from robirt import toy_constants
from robirt.engine.jit import helper, kernel
from robirt.toy_outer import outer
from robirt.toy_pair import Pair

@kernel
def toy(pair: Pair):
    return defined_later(pair.first) * toy_constants.SCALE

@helper
def defined_later(x):
    return outer(x)
""",
}
PROGRAM = """
from robirt.toy_kernel import Pair, toy
print(toy(Pair(first=1, second=2)), "cached" if toy.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    """A copy of robirt with a kernel whose parts lie in five files."""
    copy = tmp_path / "robirt"
    shutil.copytree(
        Path(robirt.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    for name, text in FILES.items():
        (copy / name).write_text(text)
    return copy


def run(package, program=PROGRAM, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment |= {"PYTHONPATH": str(package.parent), **variables}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, env=environment, text=True).strip()


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_a_kernel_is_compiled_again_exactly_when_what_it_reaches_changes(package):
    assert run(package) == "111 compiled"
    edit(package / "errors.py", "import logging", "import logging  # unrelated")
    edit(package / "toy_constants.py", "SCALE", "UNUSED = 5\nSCALE")
    assert run(package) == "111 cached"

    edit(package / "toy_inner.py", "+ 10", "+ 20")
    assert run(package) == "121 compiled"
    edit(package / "toy_constants.py", "100", "300")
    assert run(package) == "321 compiled"
    edit(package / "toy_constants.py", "SCALE = 1", "SCALE = 2")
    assert run(package) == "642 compiled"
    edit(package / "toy_pair.py", "first: int\n    second: int", "second: int\n    first: int")
    assert run(package) == "642 compiled"
    edit(package / "engine" / "jit.py", '"reassoc", ', "")
    assert run(package) == "642 compiled"
    assert run(package, NUMBA_BOUNDSCHECK="1") == "642 compiled"
    assert len(list((package / "__pycache__").glob("*.nb[ci]"))) == 2


def test_an_upgrade_during_a_run_does_not_store_the_old_code_as_new(package):
    upgrade = f"""
import pathlib, robirt.toy_kernel
path = pathlib.Path({str(package / "toy_inner.py")!r})
path.write_text(path.read_text().replace("+ 10", "+ 20"))
"""
    assert run(package, upgrade + PROGRAM) == "111 compiled"
    assert run(package) == "121 compiled"
