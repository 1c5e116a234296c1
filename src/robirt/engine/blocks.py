"""Run one function over blocks of rows, on threads.

Blocks depend on the data alone and results come back in order, so the number of threads cannot
change a result.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from robirt.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

ANSWERS_PER_BLOCK = 1 << 18

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Limit the work inside to ``threads`` threads; None leaves the limit as it is."""
    if threads is not None and threads < 1:
        raise InputError(f"--threads must be at least 1, not {threads}.")
    token = _threads.set(threads or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


def thread_count() -> int:
    if limit := _threads.get():
        return limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def row_blocks(n_rows: int, row_size: float, block_size: int = ANSWERS_PER_BLOCK) -> list[slice]:
    """Slices of about ``block_size`` values each. There is always at least one."""
    step = max(1, int(block_size / max(row_size, 8)))
    return [slice(start, min(start + step, n_rows)) for start in range(0, max(n_rows, 1), step)]


def map_blocks(function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """``function`` of each task, in order. Only a few tasks are under way at once."""
    threads = thread_count()
    if threads == 1 or (isinstance(tasks, Sequence) and len(tasks) == 1):
        yield from map(function, tasks)
        return
    # Work inside a block stays on that block's thread.
    pool = ThreadPoolExecutor(threads, initializer=_threads.set, initargs=(1,))
    waiting: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(function, task))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def gather_blocks(
    function: Callable[[slice], dict[str, NDArray[Any]]], blocks: list[slice]
) -> dict[str, NDArray[Any]]:
    """Run ``function`` on each of ``row_blocks``, and join the columns that it returns."""
    if len(blocks) == 1:
        return function(blocks[0])
    joined: dict[str, NDArray[Any]] = {}
    for rows, columns in zip(blocks, map_blocks(function, blocks), strict=True):
        for name, values in columns.items():
            if name not in joined:
                joined[name] = np.empty((blocks[-1].stop, *values.shape[1:]), values.dtype)
            joined[name][rows] = values
    return joined
