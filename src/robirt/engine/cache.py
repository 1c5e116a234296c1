"""A cache of compiled kernels that is keyed on everything a kernel can reach.

Numba compiles helpers, constants and the layout of named tuples into a kernel, but watches only
the kernel's own file. After an upgrade or an edit elsewhere it would go on running the old code.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, get_args

import numpy as np
from numba.core import config
from numba.core.caching import FunctionCache, IndexDataCacheFile

from robirt.engine.ahead import compiled_elsewhere

_PACKAGE = __name__.partition(".")[0]


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, with the kernel's `fingerprint` in the names of its files.

    A stale index must not even be opened: it is a pickle that may name classes that are gone.
    """

    def __init__(self, function: Callable[..., Any], settings: str) -> None:
        super().__init__(function)
        self._function, self.name = function, f"{function.__module__}:{function.__name__}"
        self._settings = f"{settings} {self._impl.locator.get_source_stamp()}"
        module = function.__module__.rpartition(".")[2]
        self._stem = f"{module}.{function.__name__}.{sys.implementation.cache_tag}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba always looks before it saves, and by now every helper has been defined.
        key = fingerprint(self._function, f"{self._settings} {config.BOUNDSCHECK}")
        self._name_in_use = f"{self._stem}-{key}"
        self._cache_file = IndexDataCacheFile(self.cache_path, self._name_in_use, key)
        found = super().load_overload(signature, context)
        if found is None and compiled_elsewhere(self.name):
            found = super().load_overload(signature, context)
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        super().save_overload(signature, compiled)
        for path in Path(self.cache_path).glob(f"{self._stem}-*.nb[ci]"):
            if not path.name.startswith(self._name_in_use):
                with suppress(OSError):
                    path.unlink()


@cache
def source_digest(module: str) -> str:
    """The hash of a module's file. Ask on import, since the file may be replaced later on."""
    try:
        return hashlib.sha256(inspect.getsource(sys.modules[module]).encode()).hexdigest()
    except (KeyError, OSError, TypeError):  # a frozen program, whose executable Numba watches
        return ""


def fingerprint(kernel: Callable[..., Any], settings: str) -> str:
    """A hash of the compiler's ``settings`` and of all that is compiled into ``kernel``."""
    parts = [settings, *_ingredients(kernel, set())]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _ingredients(value: Any, seen: set[int]) -> Iterator[str]:
    """Text that changes whenever ``value`` would compile differently."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # helper, intrinsic
    if isinstance(value, bool | int | float | complex | str | bytes | np.generic | None):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, EnumType):
        yield repr(dict(value.__members__))
    elif isinstance(value, FunctionType | type):
        if _is_ours(value.__module__) and id(value) not in seen:
            seen.add(id(value))
            yield from _definition(value, seen)
    else:  # a tuple of constants, or an annotation such as ``Pieces | None``
        for part in value if isinstance(value, tuple) else get_args(value):
            yield from _ingredients(part, seen)


def _definition(value: FunctionType | type, seen: set[int]) -> Iterator[str]:
    """A function's file and what it names, or a named tuple's fields; and their annotations."""
    reached = list(inspect.get_annotations(value).values())
    if isinstance(value, type):
        yield f"{value.__qualname__} {getattr(value, '_fields', ())}"
    else:
        yield source_digest(value.__module__)
        reached += [value.__defaults__, *(cell.cell_contents for cell in value.__closure__ or ())]
        reached += _named(sorted(_names(value.__code__)), value.__globals__, set())
    for part in reached:
        yield from _ingredients(part, seen)


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _named(names: list[str], namespace: dict[str, Any], opened: set[str]) -> Iterator[Any]:
    """The values of ``names``, also as attributes of the package's modules among them."""
    for value in (namespace[name] for name in names if name in namespace):
        if not isinstance(value, ModuleType):
            yield value
        elif _is_ours(value.__name__) and value.__name__ not in opened:
            yield from _named(names, vars(value), opened | {value.__name__})


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == _PACKAGE
