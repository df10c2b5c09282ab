"""Exact products of integers of one or two bytes, in sums of 32 bits."""

from typing import Any

from llvmlite import ir

from shoal.engine.scalar import intrinsic

_WORD = ir.IntType(32)


@intrinsic
def add_byte_products(typing_context: Any, total: Any, left: Any, right: Any) -> Any:
    """Add to each lane two neighboring products of vectors with twice as many lanes.

    LLVM finds the same instruction in this as in `halves.add_products`.
    """
    count = 2 * total.lanes

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        products = builder.mul(
            *(builder.sext(arg, ir.VectorType(_WORD, count)) for arg in args[1:])
        )
        picks = (args[0].type(list(range(first, count, 2))) for first in (0, 1))
        even, odd = (builder.shuffle_vector(products, products, pick) for pick in picks)
        return builder.add(args[0], builder.add(even, odd))

    return total(total, left, right), emit
