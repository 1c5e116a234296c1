"""The NumPy and Python functions that nearly every kernel calls, as a few instructions each.

Numba's own are Python, which it compiles again for each type and number of dimensions.
"""

import operator
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_new_ref
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


def _new_array(shape: Any, dtype: Any, fill: Any = None) -> Any:
    """The type of a C-ordered array, and code that makes one, of ``fill(builder, values)``."""
    kind = types.Array(dtype, parse_shape(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = [(values[0], shape)]
        if isinstance(shape, types.BaseTuple):
            sides = list(zip(cgutils.unpack_tuple(builder, values[0]), shape, strict=True))
        lengths = [context.cast(builder, *side, types.intp) for side in sides]
        element = context.get_data_type(dtype)
        strides = [item_size := cgutils.intp_t(context.get_abi_sizeof(element))]
        for length in reversed(lengths):
            strides.insert(0, builder.mul(strides[0], length))
        memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], 64)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), element.as_pointer())
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, lengths, strides[1:], item_size, memory)
        if fill is not None:
            value = context.get_value_as_data(builder, dtype, fill(context, builder, values))
            with cgutils.for_range(builder, array.nitems) as loop:
                builder.store(value, builder.gep(data, [loop.index]))
        return impl_ret_new_ref(context, builder, kind, array._getvalue())

    return kind, generate


def _element(dtype: Any, otherwise: Any = types.float64) -> Any:
    return otherwise if dtype in (None, types.none) else parse_dtype(dtype)


def _empty(_: Any, shape: Any, dtype: Any = None) -> Any:
    kind, generate = _new_array(shape, _element(dtype))
    return kind(shape, dtype or types.none), generate


def _all_equal_to(number: int) -> Any:
    def make(_: Any, shape: Any, dtype: Any = None) -> Any:
        element = _element(dtype)
        kind, generate = _new_array(shape, element, lambda c, *_: c.get_constant(element, number))
        return kind(shape, dtype or types.none), generate

    return make


def _full(_: Any, shape: Any, value: Any, dtype: Any = None) -> Any:
    element = _element(dtype, value)
    kind, generate = _new_array(shape, element, lambda _, __, values: values[1])
    return kind(shape, element, dtype or types.none), generate


def _extreme(beats: Any) -> Any:
    def pick(typing_context: Any, first: Any, second: Any, third: Any = None) -> Any:
        given = [kind for kind in (first, second, third) if kind not in (None, types.none)]
        kind = typing_context.unify_types(*given)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            best, *others = (context.cast(builder, *pair, kind) for pair in zip(values, given))  # noqa: B905
            for value in others:
                best = builder.select(compare(builder, (value, best)), value, best)
            return best

        return kind(first, second, third or types.none), generate

    return pick


def _whole(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return values[0]

    kind = number if isinstance(number, types.Integer) else types.intp
    return kind(kind), generate


IN_PLACE: dict[Any, Any] = {
    np.empty: intrinsic(_empty),
    np.zeros: intrinsic(_all_equal_to(0)),
    np.ones: intrinsic(_all_equal_to(1)),
    np.full: intrinsic(_full),
    max: intrinsic(_extreme(operator.gt)),
    min: intrinsic(_extreme(operator.lt)),
    int: intrinsic(_whole),
}
