"""Loads and stores of fewer elements than a vector has lanes, for the ends of rows."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from shoal.engine.scalar import element_pointer, intrinsic


@intrinsic
def load_lanes(typing_context: Any, array: Any, index: Any, mask: Any, otherwise: Any) -> Any:
    """As `simd.load` in the lanes of the bit set, which must include the first, and `otherwise`
    in the rest. Only those lanes need lie inside the array."""
    if array.layout != "C" or array.dtype != otherwise.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = element_pointer(context, builder, array, args[0], args[1])
        bits = builder.trunc(args[2], ir.IntType(otherwise.lanes))
        operands = (
            builder.bitcast(pointer, args[3].type.as_pointer()),
            ir.IntType(32)(1),
            builder.bitcast(bits, ir.VectorType(ir.IntType(1), otherwise.lanes)),
            args[3],
        )
        shape = ir.FunctionType(args[3].type, [operand.type for operand in operands])
        name = f"llvm.masked.load.{otherwise.suffix}.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), operands)

    return otherwise(array, types.int64, types.int64, otherwise), emit


@intrinsic
def store_lanes(typing_context: Any, array: Any, index: Any, mask: Any, vector: Any) -> Any:
    """As `simd.store` in the lanes of the bit set, which must include the first."""
    if array.layout != "C" or array.dtype != vector.dtype or not array.mutable:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = element_pointer(context, builder, array, args[0], args[1])
        flags = ir.VectorType(ir.IntType(1), vector.lanes)
        lanes = builder.bitcast(builder.trunc(args[2], ir.IntType(vector.lanes)), flags)
        target, alignment = builder.bitcast(first, args[3].type.as_pointer()), ir.IntType(32)(1)
        shape = ir.FunctionType(ir.VoidType(), [args[3].type, target.type, alignment.type, flags])
        name = f"llvm.masked.store.{vector.suffix}.p0"
        store = cgutils.get_or_insert_function(builder.module, shape, name)
        builder.call(store, (args[3], target, alignment, lanes))

    return types.void(array, types.int64, types.int64, vector), emit
