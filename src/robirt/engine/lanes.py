"""Sixteen single-precision numbers as one value inside a kernel, held in vector registers.

Numba vectorizes loops over arrays, but on sixteen elements each loop's checks cost more than its
work: the mixture's main kernel took 17 times as long that way.
Lanes add, subtract, multiply and divide with one another and with a number on their right.
Places count elements from the start of a C-ordered array, whatever its shape.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    if value.type != _VECTOR.element:
        value = builder.fptrunc(value, _VECTOR.element)
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _INDICES(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INDICES, WIDTH), None))


def _define(operation: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return (
            _LANES if left == _LANES and right in (_LANES, types.float32, types.float64) else None
        )

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return getattr(builder, instruction)(
            values[0], _spread(builder, values[1]), flags=["contract"]
        )

    type_callable(operation)(lambda _: typer)
    lower_builtin(operation, _LanesType, _LanesType)(generate)
    lower_builtin(operation, _LanesType, types.Float)(generate)


for _operation, _instruction in [
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.imul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _define(_operation, _instruction)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


def _holds_singles(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


def _load(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return (_LANES(array, types.intp), generate) if _holds_singles(array) else None


def _store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, _LANES), generate) if _holds_singles(array) else None


def _filled(_: Any, number: Any) -> Any:
    return _LANES(types.float64), lambda _, builder, __, values: _spread(builder, values[0])


def _total(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector, half = values[0], WIDTH // 2
        while half:
            masks = (
                ir.Constant(ir.VectorType(_INDICES, half), list(range(i, i + half)))
                for i in (0, half)
            )
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, mask) for mask in masks))
            half //= 2
        return builder.extract_element(vector, _INDICES(0))

    return types.float32(_LANES), generate


load, store, filled, total = map(intrinsic, (_load, _store, _filled, _total))
