"""Refuse, in a forked process, the work that Polars would never finish.

A fork copies Polars' thread pool without its threads. If the parent had started the pool, whatever
the child hands to it waits for ever. Arrays and most work on frames of numbers need no pool.
"""

import os
import sys
import threading
from functools import cache

_PATIENCE = 2.0  # seconds, for a task that takes a live pool a millisecond
_IMPORTED_BY = os.getpid()


def require_polars_threads() -> None:
    """Call this before Polars reads, writes, sorts, joins or works on several columns at once."""
    if _is_forked() and _trial_task(os.getpid()).is_alive():
        raise RuntimeError(
            "This process was forked from one that had used Polars, which would hang here. Start "
            "the workers afresh, as in multiprocessing.get_context('spawn').Pool(), or use threads."
        )


def _is_forked() -> bool:
    if os.getpid() != _IMPORTED_BY:
        return True
    workers = sys.modules.get("multiprocessing")  # robirt may be imported only after the fork
    return bool(workers and workers.parent_process() and workers.get_start_method() != "spawn")


@cache
def _trial_task(process: int) -> threading.Thread:
    """A thread, one for each ``process``, that ends if Polars' pool is alive."""
    import polars as pl

    thread = threading.Thread(target=pl.Series([2, 1]).sort, daemon=True)
    thread.start()
    thread.join(_PATIENCE)
    return thread
