"""Run blocks on a Dask cluster. Workers call the same block functions as local threads do."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from robirt.errors import InputError, warn

_clients: dict[str, Any] = {}


def connect(scheduler: Any) -> Any:
    """The client given, or one for this address. It stays open for later calls."""
    if not isinstance(scheduler, str):
        if not hasattr(scheduler, "submit"):
            raise InputError("scheduler is an address, such as tcp://host:8786, or a Dask client.")
        return scheduler
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install robirt with its extra: pip install '.[dask]'."
        ) from None
    if scheduler not in _clients or _clients[scheduler].status != "running":
        try:
            _clients[scheduler] = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    return _clients[scheduler]


def map_on_cluster(
    client: Any, function: Callable[[Any], Any], tasks: Iterable[Any]
) -> Iterator[Any]:
    """``function`` of each task, in order, with enough under way to keep every worker busy."""
    import cloudpickle
    from distributed import KilledWorker

    _wait_for_a_worker(client)
    # As the result of a task, unlike scattered data, the function outlives any one worker.
    shared = client.submit(bytes, cloudpickle.dumps(function), pure=False)
    most = 3 * max(sum(client.nthreads().values()), 2)
    waiting: deque[Any] = deque()
    try:
        for task in tasks:
            waiting.append(client.submit(_run, shared, cloudpickle.dumps(task), pure=False))
            if len(waiting) >= most:
                yield pickle.loads(waiting.popleft().result())
        while waiting:
            yield pickle.loads(waiting.popleft().result())
    except KilledWorker as error:
        raise InputError(
            f"Workers kept dying on one block, perhaps for lack of memory: {error}"
        ) from None
    finally:
        client.cancel([*waiting, shared])


def _wait_for_a_worker(client: Any) -> None:
    """A queued job's workers may take hours to start, so there is no time limit."""
    if not client.nthreads():
        warn(f"The Dask scheduler at {client.scheduler.address} has no workers. Waiting for one.")
        client.wait_for_workers(1)


@lru_cache(maxsize=2)
def _function(pickled: bytes) -> Callable[[Any], Any]:
    return pickle.loads(pickled)


def _run(function: bytes, task: bytes) -> bytes:
    # Plain pickles keep arrays writable. Read-only ones would make Numba compile everything again.
    return pickle.dumps(_function(function)(pickle.loads(task)))
