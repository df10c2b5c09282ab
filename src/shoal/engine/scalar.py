"""Machine operations that Numba lacks: bit sets, atomics and stack arrays. For kernels only.

A bit set is an int64 whose bit i stands for lane or row i. Use these functions rather than
`mask - 1`, whose overflow at bit 63 is undefined.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.np.arrayobj import populate_array

_WORD = ir.IntType(64)


def intrinsic(define: Callable[..., Any]) -> Any:
    """A function for kernels, from one that returns its signature and its code generator."""
    return numba_intrinsic(prefer_literal=True)(define)


def element_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: int = 1
) -> Any:
    """The address of `count` elements from a flat index, checked under NUMBA_BOUNDSCHECK."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        last = builder.add(index, _WORD(count - 1))
        outside = builder.or_(
            builder.icmp_signed("<", index, _WORD(0)),
            builder.icmp_signed(">=", last, fields.nitems),
        )
        with builder.if_then(outside, likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.gep(fields.data, [index], inbounds=True)


def _bit_operation(emit: Any) -> Any:
    def typed(typing_context: Any, value: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, args: emit(builder, args[0])

    return intrinsic(typed)


def _emit_first_bits(builder: Any, count: Any) -> Any:
    low = builder.not_(builder.shl(_WORD(-1), builder.and_(count, _WORD(63))))
    return builder.select(builder.icmp_signed(">=", count, _WORD(64)), _WORD(-1), low)


count_bits = _bit_operation(lambda builder, mask: builder.ctpop(mask))
lowest_bit = _bit_operation(lambda builder, mask: builder.cttz(mask, cgutils.false_bit))
without_lowest = _bit_operation(
    lambda builder, mask: builder.and_(mask, builder.sub(mask, _WORD(1)))
)
# The set of the first `count` bits, for count >= 0; all 64 if it is larger.
first_bits = _bit_operation(_emit_first_bits)


@intrinsic
def peek(typing_context: Any, array: Any, index: Any) -> Any:
    """An element of a C-ordered array by flat index, without the cost of negative indexes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(element_pointer(context, builder, array, args[0], args[1]))

    return (array.dtype(array, types.int64), emit) if array.layout == "C" else None


@intrinsic
def read_shared(typing_context: Any, array: Any, index: Any) -> Any:
    """`array[index]`, for an integer that other threads may be changing."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, array, args[0], args[1])
        return builder.load_atomic(pointer, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, types.int64), emit


@intrinsic
def write_shared(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, for an integer that other threads may be reading."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = element_pointer(context, builder, array, args[0], args[1])
        builder.store_atomic(args[2], pointer, "release", array.dtype.bitwidth // 8)

    return types.void(array, types.int64, array.dtype), emit


@intrinsic
def replace_shared(typing_context: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Set `array[index]` to `new` if it still holds `old`, and say whether it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, array, args[0], args[1])
        return builder.extract_value(builder.cmpxchg(pointer, *args[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, types.int64, array.dtype, array.dtype), emit


@intrinsic
def add_shared(typing_context: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to the integer `array[index]` in one step, and return what it held before."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, array, args[0], args[1])
        return builder.atomic_rmw("add", pointer, args[2], "acq_rel")

    return array.dtype(array, types.int64, array.dtype), emit


@intrinsic
def scratch(typing_context: Any, size: Any, like: Any) -> Any:
    """An uninitialized flat array on the stack, of a constant size, that lives until the calling
    function returns. `like` is a scalar type such as `np.int64`, or an array to take it from."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    array_type = types.Array(like.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_data_type(like.dtype)
        data = cgutils.alloca_once(builder, element, size=size.literal_value)
        data.align = 64
        item = _WORD(context.get_abi_sizeof(element))
        array = context.make_array(array_type)(context, builder)
        populate_array(array, data, [_WORD(size.literal_value)], [item], item, meminfo=None)
        return array._getvalue()

    return array_type(size, like), emit
