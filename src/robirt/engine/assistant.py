"""The process that compiles kernels for ``ahead.py``, and how types are told to it."""

import gc
import json
import sys
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.registry import cpu_target


def described(kind: Any) -> Any:
    """A Numba type as JSON: ``"float64"``, ``"float64 2 C"`` or ``[named tuple, *fields]``."""
    if isinstance(kind, types.BaseNamedTuple):
        own = kind.instance_class
        return [f"{own.__module__}:{own.__qualname__}", *map(described, kind)]
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}" + ("" if kind.mutable else " read-only")
    return str(kind)


def numba_type(description: Any) -> Any:
    if isinstance(description, list):
        name, *fields = description
        return types.BaseTuple.from_types(list(map(numba_type, fields)), resolve_name(name))
    dtype, *array = description.split()
    element = numba.from_dtype(np.dtype(dtype))
    if not array:
        return element
    return types.Array(element, int(array[0]), array[1], readonly=len(array) > 2)


def serve() -> None:
    """Compile the kernel named on each line of the input, until it ends."""
    gc.set_threshold(100_000, 50, 50)
    cpu_target.target_context.refresh()
    print(flush=True)
    for line in sys.stdin:
        name, signatures = json.loads(line)
        with suppress(Exception):  # the task will meet it too, and report it
            for signature in signatures:
                resolve_name(name).compile(tuple(map(numba_type, signature)))
        print(flush=True)


if __name__ == "__main__":
    serve()
