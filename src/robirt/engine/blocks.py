"""Run one function over blocks of rows, on threads or on a cluster.

Blocks depend on the data alone and results come back in order, so neither the number of threads
nor where they run can change a result.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from robirt.engine import cluster
from robirt.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

ANSWERS_PER_BLOCK = 1 << 18

Columns = dict[str, NDArray[Any]]

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def using_workers(threads: int | None, scheduler: Any = None) -> Iterator[None]:
    """Run the work inside on so many threads, and on a Dask cluster. None changes nothing."""
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise InputError(f"--threads must be at least 1, and a whole number, not {threads!r}.")
    client = _client.get() if scheduler is None else cluster.connect(scheduler)
    tokens = _threads.set(threads or _threads.get()), _client.set(client)
    try:
        yield
    finally:
        _threads.reset(tokens[0])
        _client.reset(tokens[1])


def thread_count() -> int:
    if limit := _threads.get():
        return limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def row_blocks(n_rows: int, row_size: float, block_size: int = ANSWERS_PER_BLOCK) -> list[slice]:
    """Slices of about ``block_size`` values each. There is always at least one."""
    step = max(1, int(block_size / max(row_size, 8)))
    return [slice(start, min(start + step, n_rows)) for start in range(0, max(n_rows, 1), step)]


def even_blocks(n_rows: int, n_answers: int, least_answers: int) -> list[slice]:
    """Equal slices, a power of two of them, so that threads finish together.

    There are as many as have ``least_answers`` each, but over 16 only to keep them small.
    """
    wanted = min(n_answers / least_answers, max(16, 2 * n_answers / ANSWERS_PER_BLOCK), n_rows)
    n_blocks = 1 << int(math.log2(max(wanted, 1)))
    return [slice(k * n_rows // n_blocks, (k + 1) * n_rows // n_blocks) for k in range(n_blocks)]


def share_out(function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """``map_blocks``, but on the cluster if there is one. Each task must carry its own data."""
    if (client := _client.get()) is not None:
        return cluster.map_on_cluster(client, partial(_on_one_thread, function), tasks)
    return map_blocks(function, tasks)


def _on_one_thread(function: Callable[[Task], Result], task: Task) -> Result:
    with using_workers(1):
        return function(task)


def map_blocks(function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """``function`` of each task, in order, on this machine. Only a few are under way at once."""
    return _on_threads(function, tasks, thread_count())


def _on_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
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


def join_columns(blocks: list[slice], parts: Iterable[Columns]) -> Columns:
    """The columns of all ``blocks`` together. It takes one of ``parts`` for each."""
    if len(blocks) == 1:
        return next(iter(parts))
    joined: Columns = {}
    for rows, columns in zip(blocks, parts, strict=False):
        for name, values in columns.items():
            if name not in joined:
                joined[name] = np.empty((blocks[-1].stop, *values.shape[1:]), values.dtype)
            joined[name][rows] = values
    return joined


def gather_blocks(function: Callable[[slice], Columns], blocks: list[slice]) -> Columns:
    """Run ``function`` on each of ``row_blocks``, and join the columns that it returns."""
    return join_columns(blocks, map_blocks(function, blocks))
