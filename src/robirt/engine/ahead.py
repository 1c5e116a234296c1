"""On a first run, compile on the other cores the kernels that the task is about to need.

Numba compiles one function at a time in a process. So when a task finds a kernel missing from the
cache, *assistant* processes work through that task's list from its end, while the task goes on
from its start. They hand over nothing but cache files. If they fail, the task compiles the rest.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import config

from robirt.engine.blocks import thread_count

# For each stage of work, its kernels in order of first use. `make kernel-list` writes it.
KERNEL_LIST = Path(__file__).with_name("kernel_list.json")
_MOST_ASSISTANTS = 3  # each takes 150 MB, and more would wait for the slowest kernel
_PATIENCE = 60.0  # seconds to wait for a kernel that an assistant has begun


class _Plan:
    """What is left to compile. One process takes all types of a kernel: they share a file."""

    def __init__(self) -> None:
        self.stages: Sequence[str] = ()
        self.spare_cores = 0
        self.waiting: dict[str, list[Any]] = {}
        self.begun: dict[str, threading.Event] = {}
        self.assistants: list[subprocess.Popen[str]] = []
        self.lock = threading.Lock()

    def start(self, missing: str) -> None:
        listed = json.loads(KERNEL_LIST.read_text("utf-8"))
        kernels: dict[str, list[Any]] = {}
        for name, *signature in (entry for stage in self.stages for entry in listed[stage]):
            kernels.setdefault(name, []).append(signature)
        if missing not in kernels:
            return
        self.stages = ()
        names = list(kernels)
        later = (name for name in names[names.index(missing) + 1 :] if name not in self.begun)
        self.waiting = {name: kernels[name] for name in later}
        for _ in range(min(self.spare_cores, _MOST_ASSISTANTS, len(self.waiting))):
            self.assistants.append(assistant := _assistant())
            threading.Thread(target=self._direct, args=[assistant], daemon=True).start()

    def _direct(self, assistant: "subprocess.Popen[str]") -> None:
        """Hand out a kernel each time the assistant says that it is free."""
        assert assistant.stdin and assistant.stdout
        done = threading.Event()
        with suppress(OSError), assistant:
            while assistant.stdout.readline():
                done.set()
                with self.lock:
                    if not self.waiting:
                        break
                    name, signatures = self.waiting.popitem()
                    done = self.begun[name] = threading.Event()
                print(json.dumps([name, signatures]), file=assistant.stdin, flush=True)
        done.set()

    def stop(self) -> None:
        for assistant in self.assistants:
            assistant.kill()
            assistant.wait()


_plan = _Plan()


def expect(stages: Sequence[str], threads: int | None) -> None:
    """Say which stages of work are coming. It costs nothing once their kernels are cached."""
    _plan.stages, _plan.spare_cores = stages, (threads or thread_count()) - 1


def compiled_elsewhere(kernel: str) -> bool:
    """Call this for a kernel that is not in the cache. If true, look there again."""
    with _plan.lock:
        if _plan.stages and _plan.spare_cores > 0 and _may_start_processes():
            with suppress(OSError):
                _plan.start(kernel)
        _plan.waiting.pop(kernel, None)
        done = _plan.begun.get(kernel)
    return done is not None and done.wait(_PATIENCE)


def _may_start_processes() -> bool:
    """Not from a frozen or embedding program, nor from one of a user's many workers."""
    workers = sys.modules.get("multiprocessing")
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return is_python and not hasattr(sys, "frozen") and not (workers and workers.parent_process())


def _assistant() -> "subprocess.Popen[str]":
    """A new interpreter that finds the same modules and cache. It never runs the user's script."""
    same = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "NUMBA_CACHE_DIR": config.CACHE_DIR}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "robirt.engine.assistant"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | same | {"OPENBLAS_NUM_THREADS": "1"},
        text=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _forget() -> None:
    """A forked child has neither its parent's assistants nor the threads that direct them."""
    global _plan
    _plan = _Plan()


atexit.register(lambda: _plan.stop())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
