"""A few neighbouring numbers of an array as one value inside a kernel, held in vector registers.

Loops over so few numbers are too short for Numba to vectorize, and their branches are hard to
foresee. A vector adds, subtracts and multiplies with its like, or with a number on its right.
Places count elements from the start of a C-ordered array, whatever its shape.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from robirt.engine.jit import helper

_INDEX = ir.IntType(32)
_LEAST_EXPONENT = -60.0  # below it `exp` gives 0, which keeps products clear of subnormal numbers


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        super().__init__(name=f"Vector({dtype}, {width})")
        self.dtype, self.width = dtype, width


def _model(manager: Any, kind: _Vector) -> Any:
    element = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.width))


register_model(_Vector)(_model)


def _picked(builder: Any, vector: Any, places: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(places)), list(places))
    return builder.shuffle_vector(vector, vector, mask)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Two vectors. A number on the right fills one."""
    (kind, other), (left, right) = signature.args, values
    if not isinstance(other, _Vector):
        number = context.cast(builder, right, other, kind.dtype)
        right = _picked(builder, builder.insert_element(left, number, _INDEX(0)), [0] * kind.width)
    return left, right


def _define(operation: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        fits = isinstance(left, _Vector) and (right == left or isinstance(right, types.Float))
        return left if fits else None

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        operands = _operands(context, builder, *call)
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(operation)(lambda _: typer)
    lower_builtin(operation, _Vector, _Vector)(generate)
    lower_builtin(operation, _Vector, types.Float)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _pointer(context: Any, builder: Any, signature: Any, values: Any, kind: _Vector) -> Any:
    """To the vector at a place of an array, which are the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    place = builder.gep(data, [values[1]])
    return builder.bitcast(place, context.get_value_type(kind).as_pointer())


def _loader(width: int) -> Any:
    def load(_: Any, array: Any, place: Any) -> Any:
        kind = _Vector(array.dtype, width)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_pointer(context, builder, signature, values, kind), align=4)

        return (kind(array, types.intp), generate) if array.layout == "C" else None

    return intrinsic(load)


def _unpack_8(_: Any, array: Any, place: Any) -> Any:
    """Eight neighbours as separate numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        first = builder.gep(data, [values[1]])
        numbers = [builder.load(builder.gep(first, [_INDEX(k)])) for k in range(8)]
        return context.make_tuple(builder, signature.return_type, numbers)

    kind = types.UniTuple(array.dtype, 8)
    return (kind(array, types.intp), generate) if array.layout == "C" else None


def _store(_: Any, array: Any, place: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, signature, values, vector), align=4)
        return context.get_dummy_value()

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.none(array, types.intp, vector), generate) if fits else None


def _eight_of(_: Any, number: Any) -> Any:
    kind = _Vector(types.float64, 8)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        blank = ir.Constant(context.get_value_type(kind), None)
        return _picked(builder, builder.insert_element(blank, values[0], _INDEX(0)), [0] * 8)

    return kind(types.float64), generate


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _larger(_: Any, left: Any, right: Any) -> Any:
    return left(left, left), lambda _, builder, __, values: _greater(builder, *values)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def reduce(_: Any, kind: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            vector, half = values[0], kind.width // 2
            while half:
                halves = (_picked(builder, vector, range(k, k + half)) for k in (0, half))
                vector, half = combine(builder, *halves), half // 2
            return builder.extract_element(vector, _INDEX(0))

        return kind.dtype(kind), generate

    return intrinsic(reduce)


def _comparison(sign: str) -> Any:
    def compare(_: Any, vector: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, *call: Any) -> Any:
            holds = builder.fcmp_ordered(sign, *_operands(context, builder, *call))
            return builder.zext(builder.bitcast(holds, ir.IntType(vector.width)), ir.IntType(64))

        return types.int64(vector, number), generate

    return intrinsic(compare)


def _exp(_: Any, kind: Any) -> Any:
    """Of doubles up to 700, to 12 digits, as ``2^n exp(r)`` with Taylor's series in ``r``."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        (x,), whole = values, ir.VectorType(ir.IntType(64), kind.width)

        def times_plus(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

        def constant(number: float) -> Any:
            return ir.Constant(x.type, [number] * kind.width)

        rounder = constant(1.5 * 2**52 + 1023)  # leaves the exponent of 2^n in the last bits
        rounded = times_plus(x, constant(1 / math.log(2)), rounder)
        n = builder.fsub(rounded, rounder, flags=["contract"])  # with no flag it would be regrouped
        r = times_plus(n, constant(-math.log(2)), x)
        series = constant(1 / math.factorial(10))
        for k in reversed(range(10)):
            series = times_plus(series, r, constant(1 / math.factorial(k)))
        power = builder.shl(builder.bitcast(rounded, whole), ir.Constant(whole, [52] * kind.width))
        counts = builder.fcmp_unordered(">", x, constant(_LEAST_EXPONENT))
        power = builder.select(counts, builder.bitcast(power, x.type), constant(0.0))
        return builder.fmul(builder.select(counts, series, constant(0.0)), power)

    return (kind(kind), generate) if kind.dtype == types.float64 else None


load_8, load_32 = _loader(8), _loader(32)
unpack_8 = intrinsic(_unpack_8)
store, eight_of, larger, exp = map(intrinsic, (_store, _eight_of, _larger, _exp))
largest = _reduction(_greater)
total = _reduction(lambda builder, left, right: builder.fadd(left, right))
# Bit k of the result is set if the vector's number k lies above, or below, the number given.
above, below = _comparison(">"), _comparison("<")


@helper
def lowest_bit(bits: int) -> int:
    return trailing_zeros(bits)


@helper
def highest_bit(bits: int) -> int:
    return 63 - leading_zeros(bits)
