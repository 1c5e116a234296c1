"""A first run has other processes compile ahead, and never depends on them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from robirt.engine import ahead
from robirt.engine.jit import helper, kernel

# No guard for __main__: were the script imported again, it would print twice.
SCRIPT = """
import json, pathlib, sys, numpy as np
from robirt.engine import ahead, scans
from robirt.data.matrix import _dense_cells

ahead.KERNEL_LIST = pathlib.Path("list.json")
ahead.KERNEL_LIST.write_text(json.dumps({"toy": [
    ["robirt.data.matrix:_dense_cells", "uint8 2 C", "int32 2 C"],
    ["robirt.engine.scans:normal_cdf", "float64 1 C"],
    ["robirt.engine.scans:gone", "float64"],
]}))
ahead.expect(["toy"], int(sys.argv[1]))
ahead.compiled_elsewhere("robirt.data.matrix:_dense_cells")
for assistant in ahead._plan.assistants:
    if "kill" in sys.argv:
        assistant.kill()
    assistant.wait()
half = scans.normal_cdf(np.zeros(1))[0]
print(round(half, 6), len(ahead._plan.assistants), bool(scans.normal_cdf.stats.cache_hits))
"""


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [(["2"], "0.5 1 True"), (["2", "kill"], "0.5 1 False"), (["1"], "0.5 0 False")],
)
def test_an_assistant_fills_the_cache_if_there_is_a_core_for_it(tmp_path, arguments, printed):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py", *arguments],
        cwd=tmp_path,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert (done.stdout.strip(), done.stderr) == (printed, "")


def test_the_list_names_the_kernels_that_the_tasks_call():
    script = Path(__file__).with_name("kernel_list.py")
    called = json.loads(subprocess.check_output([sys.executable, script]))
    listed = json.loads(ahead.KERNEL_LIST.read_text("utf-8"))
    for stage, calls in called.items():
        assert sorted(map(str, calls)) == sorted(map(str, listed[stage])), "Run make kernel-list."


@helper
def _clipped(x, low, high):
    return min(max(x, low), high)


def _primitives(x):
    grid, flags = np.full((2, len(x)), 1.5), np.zeros(len(x), np.bool_)
    whole, ones = np.empty(len(x), dtype=np.int32), np.ones((1, 2, 3), np.float32)
    for i in range(len(x)):
        grid[0, i] = max(x[i], 0.5, -x[i]) + _clipped(x[i], -1, high=2)
        whole[i], flags[i] = min(i, 1) + int(x[i] > 0) + int(x[0]), x[i] > 1
    return grid, flags, whole, ones, np.full(2, 7, np.uint8), np.zeros((0, 3))


def test_primitives_and_helpers_do_as_python_does(monkeypatch):
    x = np.array([-2.7, 0.2, np.nan, 3.0])
    compiled = kernel(_primitives)(x)
    monkeypatch.setitem(globals(), "_clipped", _clipped.py_func)
    for found, expected in zip(compiled, _primitives(x), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
