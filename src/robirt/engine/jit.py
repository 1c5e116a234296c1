"""Numba decorators, and the one vector primitive that the kernels share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from robirt.engine import compiler, primitives
from robirt.engine.cache import KernelCache, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be fused and regrouped, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,
}
_SETTINGS = " ".join(map(source_digest, (__name__, compiler.__name__, primitives.__name__)))

# An index of this type is not checked for counting from the end, which is much of a tight loop.
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def kernel(function: Function, **options: Any) -> Function:
    """Compile a serial loop over a block of rows. It releases the GIL, so threads can share it."""
    options |= {"nogil": True, **_OPTIONS}
    source_digest(function.__module__)
    compiled = numba.njit(function, pipeline_class=compiler.Compiler, **options)
    with suppress(RuntimeError):  # nowhere to write a cache
        compiled._cache = KernelCache(function, _SETTINGS)
    return compiled


def bare_kernel(function: Function) -> Function:
    """A kernel that is handed all its arrays, and so need not count references to their slices."""
    return kernel(function, _nrt=False)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, so counts no references."""
    source_digest(function.__module__)
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return compiler.inlined(function, options)


@helper
def any_in(values: Any, start: int, stop: int) -> bool:
    """``values[start:stop].any()``, which is slow to compile."""
    while start < stop and not values[start]:
        start += 1
    return start < stop


def _row_adder(width: int, *, scatter: bool = False) -> Callable[..., None]:
    """Build ``f(values, at, table, offset, rows, start, stop)`` for ``width`` columns.

    It sets ``values[at : at + width]`` to the sum over ``rows[start:stop]`` of the ``width``
    numbers that begin ``offset`` elements into each row of the C-ordered ``table``. With
    ``scatter`` it adds ``values`` to those numbers instead. Numba would keep the running values in
    memory; this keeps them in vector registers, which is several times faster.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def array(i: int) -> Any:
            return context.make_array(signature.args[i])(context, builder, arguments[i])

        def index(i: int) -> Any:
            return context.cast(builder, arguments[i], signature.args[i], types.intp)

        def vector_at(data: Any, place: Any) -> Any:
            return builder.bitcast(builder.gep(data, [place]), vector.as_pointer())

        table, rows = array(2), array(4)
        vector = ir.VectorType(context.get_data_type(signature.args[2].dtype), width)
        values = vector_at(array(0).data, index(1))
        row_length = builder.extract_value(table.shape, 1)
        origin = builder.gep(table.data, [index(3)])
        initial = builder.load(values, align=4) if scatter else ir.Constant(vector, None)
        held = cgutils.alloca_once_value(builder, initial)
        with cgutils.for_range(builder, index(6), start=index(5)) as loop:
            row = builder.load(builder.gep(rows.data, [loop.index]))
            row = context.cast(builder, row, signature.args[4].dtype, types.intp)
            in_table = vector_at(origin, builder.mul(row, row_length))
            total = builder.fadd(builder.load(held), builder.load(in_table, align=4))
            builder.store(total, in_table if scatter else held, align=4)
        if not scatter:
            builder.store(builder.load(held), values, align=4)
        return context.get_dummy_value()

    def add_rows(
        _: Any, values: Any, at: Any, table: Any, offset: Any, rows: Any, start: Any, stop: Any
    ) -> Any:
        if values.dtype != table.dtype or {values.layout, table.layout, rows.layout} != {"C"}:
            return None
        return types.none(values, at, table, offset, rows, start, stop), generate

    return intrinsic(add_rows)


sum_rows_8 = _row_adder(8)
sum_rows_16 = _row_adder(16)
sum_rows_32 = _row_adder(32)
add_to_rows_32 = _row_adder(32, scatter=True)
