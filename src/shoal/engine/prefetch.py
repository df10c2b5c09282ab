"""Asks for memory ahead of its use, in loops whose addresses the processor cannot foresee."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from shoal.engine.scalar import intrinsic


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading an element of a C-ordered array. An index outside it does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        # For reading, into every level of cache, as data.
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, types.int64), emit
