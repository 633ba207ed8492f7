"""Sixteen floats that compiled code treats as one value, which LLVM keeps in whatever vector registers there are.

Numba vectorises only long loops. A Gauss rule or a panel is short, and starting such a loop costs more than its work.
Lanes take + − * / with each other and with numbers. Sums run in a fixed order, so every machine adds alike.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from estimators._numerics.subroutine import subroutine

LANES = 16
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
# log 2 in two parts; the first has so few bits that its multiples are exact.
_LOG_2_HEAD, _LOG_2_TAIL = 6.93147180369123816490e-01, 1.90821492927058770002e-10


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes))


def _on_vectors(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return Numba's lowering of `emit(builder, *vectors)`, in which a number fills every lane."""

    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def vector(value: Any, kind: Any) -> Any:
            if kind == _LANES:
                return value
            number = context.cast(builder, value, kind, types.float64)
            return _shuffled(builder, builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0)), [0] * LANES)

        return emit(builder, *map(vector, arguments, signature.args))

    return lowering


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64"), [x])

    return emit


for _operator, _emit in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    type_callable(_operator)(lambda _: lambda left, right: _LANES if _LANES in (left, right) else None)
    for _kinds in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
        lower_builtin(_operator, *_kinds)(_on_vectors(_emit))

for _function, _name in (abs, "fabs"), (math.sqrt, "sqrt"):
    type_callable(_function)(lambda _: lambda x: _LANES if x == _LANES else None)
    lower_builtin(_function, _LANES)(_on_vectors(_llvm(_name)))


def _primitive(typing: Callable[..., Any]) -> Callable[..., Any]:
    """Like `intrinsic`, whose result has no annotations. Callers leave out the first argument."""
    function: Callable[..., Any] = intrinsic(typing)
    return function


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, index = signature.args[0], zip(arguments[1:3], signature.args[1:3], strict=True)
    array = context.make_array(kind)(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(
        context, builder, kind, array, [context.cast(builder, *i, types.intp) for i in index]
    )
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _is_matrix(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.ndim, array.layout) == (types.float64, 2, "C")


@_primitive
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Return array[row, column : column + LANES]. Nothing checks that the row is so long."""

    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return (_LANES(array, row, column), lowering) if _is_matrix(array) else None


@_primitive
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """Set array[row, column : column + LANES]."""

    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return (types.void(array, row, column, _LANES), lowering) if _is_matrix(array) else None


@_primitive
def filled(_: Any, value: Any) -> Any:
    return _LANES(value), _on_vectors(lambda _, x: x)


@_primitive
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Return np.where(left < right, then, otherwise)."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _LANES(left, right, then, otherwise), _on_vectors(emit)


@_primitive
def first_lanes(_: Any, count: Any, value: Any, otherwise: Any) -> Any:
    """Return `value` in the first `count` lanes, and `otherwise` in the rest."""

    def emit(builder: Any, count: Any, value: Any, otherwise: Any) -> Any:
        return builder.select(
            builder.fcmp_ordered("<", _VECTOR(list(map(float, range(LANES)))), count), value, otherwise
        )

    return _LANES(count, value, otherwise), _on_vectors(emit)


@_primitive
def total(_: Any, value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        while half := x.type.count // 2:
            x = builder.fadd(*(_shuffled(builder, x, list(range(first, first + half))) for first in (0, half)))
        return builder.extract_element(x, ir.IntType(32)(0))

    return types.float64(value), _on_vectors(emit)


@_primitive
def _rounded(_: Any, value: Any) -> Any:
    return _LANES(value), _on_vectors(_llvm("rint"))


@_primitive
def _power_of_two(_: Any, exponent: Any) -> Any:
    """Adding 2^52 leaves the biased exponent in the low bits, and the shift puts it in its place."""

    def emit(builder: Any, x: Any) -> Any:
        integers = ir.VectorType(ir.IntType(64), LANES)
        bits = builder.bitcast(builder.fadd(x, _VECTOR([2.0**52 + 1023] * LANES)), integers)
        return builder.bitcast(builder.shl(bits, integers([52] * LANES)), _VECTOR)

    return _LANES(exponent), _on_vectors(emit)


@subroutine("contract")
def exp(x: Lanes) -> Lanes:
    """For |x| < 708."""
    power = _rounded(x * (1 / _LOG_2_HEAD))
    rest, series = (x - power * _LOG_2_HEAD) - power * _LOG_2_TAIL, filled(0.0)
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * _power_of_two(power)
