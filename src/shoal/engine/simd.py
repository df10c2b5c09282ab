"""Vectors of numbers for kernels, with a constant number of lanes: a power of two up to 64.

They compile to LLVM's generic vectors, which it cuts to the machine's own width (AVX2, AVX-512,
NEON), so no width is assumed. Each lane rounds as the scalar operation would.

`+ - * /` work between two vectors, or a vector and a scalar. A comparison gives a bit set (see
`shoal.engine.scalar`). Pass vectors only to `@inline` functions.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from shoal.engine.scalar import element_pointer, intrinsic

_LANE_INDEX = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        self.suffix = f"v{lanes}{'f' if self.is_float else 'i'}{dtype.bitwidth}"
        super().__init__(f"vector({dtype}, {lanes})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


register_model(_Vector)(_VectorModel)


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    """The value as a vector, repeated in each lane if it is a scalar."""
    if isinstance(kind, _Vector):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(empty, scalar, _LANE_INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_LANE_INDEX, vector.lanes)(None))


def _common(*kinds: Any) -> _Vector | None:
    """The one vector type among operands that are otherwise scalars."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number)}
    vector = vectors.pop() if len(vectors) == 1 else None
    return vector if isinstance(vector, _Vector) else None


def _lanewise(emit: Any) -> Any:
    """Code generation that spreads scalars and then calls emit(builder, vector, *operands)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _common(*signature.args)
        assert vector is not None
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, vector, *(_spread(context, builder, *pair, vector) for pair in pairs))

    return generate


def _call(builder: Any, name: str, vector: _Vector, *args: Any) -> Any:
    shape = ir.FunctionType(args[0].type, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{vector.suffix}")
    return builder.call(function, args)


def _compare(builder: Any, vector: _Vector, symbol: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if vector.is_float else builder.icmp_signed)(symbol, left, right)


def _define_operator(operation: Any, emit: Any, result: Any = None) -> None:
    def typer(left: Any, right: Any) -> Any:
        vector = _common(left, right)
        return vector and (result or vector)

    type_callable(operation)(lambda context: typer)
    for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(operation, *operands)(_lanewise(emit))


def _define_arithmetic(name: str, on_floats: str, on_integers: str) -> None:
    def emit(builder: Any, vector: _Vector, left: Any, right: Any) -> Any:
        return getattr(builder, on_floats if vector.is_float else on_integers)(left, right)

    _define_operator(getattr(operator, name), emit)
    _define_operator(getattr(operator, f"i{name}"), emit)


def _define_comparison(name: str, symbol: str) -> None:
    def emit(builder: Any, vector: _Vector, left: Any, right: Any) -> Any:
        lanes = _compare(builder, vector, symbol, left, right)
        return builder.zext(builder.bitcast(lanes, ir.IntType(vector.lanes)), ir.IntType(64))

    _define_operator(getattr(operator, name), emit, types.int64)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", "sdiv")
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define_comparison(_name, _symbol)


@intrinsic
def load(typing_context: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Consecutive elements of a C-ordered array, from a flat index. All must lie inside it.

    `lanes` is a constant, or a vector to take the number from.
    """
    count = lanes.lanes if isinstance(lanes, _Vector) else getattr(lanes, "literal_value", None)
    if count is None or array.layout != "C":
        return None
    vector = _Vector(array.dtype, count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, array, args[0], args[1], vector.lanes)
        whole = builder.bitcast(pointer, context.get_value_type(vector).as_pointer())
        return builder.load(whole, align=1)

    return vector(array, types.int64, lanes), emit


@intrinsic
def store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes to a C-ordered array, from a flat index."""
    if array.layout != "C" or array.dtype != vector.dtype or not array.mutable:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = element_pointer(context, builder, array, args[0], args[1], vector.lanes)
        builder.store(args[2], builder.bitcast(pointer, args[2].type.as_pointer()), align=1)

    return types.void(array, types.int64, vector), emit


@intrinsic
def full(typing_context: Any, value: Any, like: Any, lanes: Any) -> Any:
    """One value in every lane. `like` is a scalar type, or an array or vector to take it from."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _Vector(like.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(context, builder, args[0], value, vector)

    return vector(value, like, lanes), emit


@intrinsic
def convert(typing_context: Any, vector: Any, like: Any) -> Any:
    """The lanes in another type, given as for `full`. Floats become integers by truncation."""
    target = _Vector(like.dtype, vector.lanes)
    wider = target.dtype.bitwidth > vector.dtype.bitwidth
    instruction = {
        (True, True): "fpext" if wider else "fptrunc",
        (False, False): "sext" if wider else "trunc",
        (True, False): "fptosi",
        (False, True): "sitofp",
    }[vector.is_float, target.is_float]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(target))

    return target(vector, like), emit


@intrinsic
def select(typing_context: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes of the bit set, `otherwise` in the rest. One may be a scalar."""
    vector = _common(chosen, otherwise)
    if vector is None:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.trunc(args[0], ir.IntType(vector.lanes))
        return builder.select(
            builder.bitcast(bits, ir.VectorType(ir.IntType(1), vector.lanes)),
            _spread(context, builder, args[1], chosen, vector),
            _spread(context, builder, args[2], otherwise, vector),
        )

    return vector(types.int64, chosen, otherwise), emit


def _pick(symbol: str) -> Any:
    # A comparison and a choice is one instruction; minnum's care for NaN would take three.
    return lambda builder, vector, left, right: builder.select(
        _compare(builder, vector, symbol, left, right), left, right
    )


def _unary(name: str) -> Any:
    def typed(typing_context: Any, vector: Any) -> Any:
        return vector(vector), lambda _, builder, __, args: _call(builder, name, vector, *args)

    return intrinsic(typed)


def _binary(emit: Any) -> Any:
    def typed(typing_context: Any, left: Any, right: Any) -> Any:
        vector = _common(left, right)
        return vector and (vector(left, right), _lanewise(emit))

    return intrinsic(typed)


def _reduction(combine: Any) -> Any:
    """Fold the upper half onto the lower until one lane is left: one order on every machine."""

    def typed(typing_context: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, width = args[0], vector.lanes
            while width := width // 2:
                picks = ir.VectorType(_LANE_INDEX, width)
                low, high = (
                    builder.shuffle_vector(value, value, picks(list(range(first, first + width))))
                    for first in (0, width)
                )
                value = combine(builder, vector, low, high)
            return builder.extract_element(value, _LANE_INDEX(0))

        return vector.dtype(vector), emit

    return intrinsic(typed)


absolute = _unary("fabs")
sqrt = _unary("sqrt")
minimum = _binary(_pick("<"))
maximum = _binary(_pick(">"))
smallest = _reduction(_pick("<"))
largest = _reduction(_pick(">"))
total = _reduction(
    lambda builder, vector, low, high: (builder.fadd if vector.is_float else builder.add)(low, high)
)


@intrinsic
def multiply_add(typing_context: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, fused where the machine can. Not for values that must equal
    `cdist`'s, which rounds twice."""
    vector = _common(left, right, addend)
    emit = _lanewise(lambda builder, vector, *args: _call(builder, "fmuladd", vector, *args))
    return vector and (vector(left, right, addend), emit)


@intrinsic
def add_square(typing_context: Any, total: Any, gap: Any) -> Any:
    """`total + gap * gap`: rounded as by `cdist` in float64, but fused in float32, whose values
    are only ever estimates."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if total.dtype == types.float32:
            return _call(builder, "fmuladd", total, args[1], args[1], args[0])
        return builder.fadd(args[0], builder.fmul(args[1], args[1]))

    return total(total, total), emit
