"""Sixteen single-precision numbers as one value inside a kernel, held in vector registers.

Numba vectorizes loops over arrays, but on sixteen elements each loop's checks cost more than its
work: the mixture's main kernel took 17 times as long that way. A *tile* is `TILE` such values.
Either adds, subtracts, multiplies and divides with its like, or with anything narrower on its
right. Places count elements from the start of a C-ordered array, whatever its shape.
"""

import operator
from functools import partial
from itertools import cycle
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
TILE = 6  # with their operands, as many as fit the registers of every common processor
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.IntType(32)


class _VectorsType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__(name=f"Lanes{count}")
        self.count, self.held_as = count, ir.ArrayType(_VECTOR, count)


_LANES, _TILE = _VectorsType(1), _VectorsType(TILE)
register_model(_VectorsType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, kind.held_as))


def _joined(builder: Any, vectors: list[Any]) -> Any:
    value = ir.Constant(ir.ArrayType(_VECTOR, len(vectors)), None)
    for k, vector in enumerate(vectors):
        value = builder.insert_value(value, vector, k)
    return value


def _vectors(builder: Any, value: Any) -> list[Any]:
    """Those of lanes or of a tile, or one that is filled with a number."""
    if isinstance(value.type, ir.ArrayType):
        return [builder.extract_value(value, k) for k in range(value.type.count)]
    if value.type != _VECTOR.element:
        value = builder.fptrunc(value, _VECTOR.element)
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _INDICES(0))
    return [_picked(builder, first, [0] * WIDTH)]


def _picked(builder: Any, vector: Any, places: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INDICES, len(places)), list(places))
    return builder.shuffle_vector(vector, vector, mask)


def _define(operation: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        fits = left in (_LANES, _TILE) and right in (left, _LANES, types.float32, types.float64)
        return left if fits else None

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        left, right = (_vectors(builder, value) for value in values)
        apply = partial(getattr(builder, instruction), flags=["contract"])
        return _joined(builder, list(map(apply, left, cycle(right))))

    type_callable(operation)(lambda _: typer)
    lower_builtin(operation, _VectorsType, _VectorsType)(generate)
    lower_builtin(operation, _VectorsType, types.Float)(generate)


for _operation, _instruction in [
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.isub, "fsub"),
    (operator.mul, "fmul"),
    (operator.imul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _define(_operation, _instruction)


def _pointers(context: Any, builder: Any, signature: Any, values: Any, count: int) -> list[Any]:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    first = builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())
    return [builder.gep(first, [_INDICES(k)]) for k in range(count)]


def _holds_singles(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


def _loader(kind: _VectorsType) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = _pointers(context, builder, signature, values, kind.count)
        return _joined(builder, [builder.load(pointer, align=4) for pointer in pointers])

    def _load(_: Any, array: Any, place: Any) -> Any:
        return (kind(array, types.intp), generate) if _holds_singles(array) else None

    return _load


def _store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = _pointers(context, builder, signature, values, lanes.count)
        for vector, pointer in zip(_vectors(builder, values[2]), pointers, strict=True):
            builder.store(vector, pointer, align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, lanes), generate) if _holds_singles(array) else None


def _filled(_: Any, number: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _joined(builder, _vectors(builder, values[0]))

    return _LANES(types.float64), generate


def _total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        (vector,), half = _vectors(builder, values[0]), WIDTH // 2
        while half:
            halves = (_picked(builder, vector, range(k, k + half)) for k in (0, half))
            vector, half = builder.fadd(*halves), half // 2
        return builder.extract_element(vector, _INDICES(0))

    return types.float32(_LANES), generate


def _folded(_: Any, tile: Any) -> Any:
    """Lane by lane, the sum over a tile."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vectors = _vectors(builder, values[0])
        while len(vectors) > 1:
            vectors = [*vectors[2:], builder.fadd(*vectors[:2])]
        return _joined(builder, vectors)

    return _LANES(_TILE), generate


load, load_tile = intrinsic(_loader(_LANES)), intrinsic(_loader(_TILE))
store, filled, total, folded = map(intrinsic, (_store, _filled, _total, _folded))
