"""Arithmetic on 32-bit words that each hold two 16-bit integers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features

from shoal.engine.scalar import intrinsic

# AVX-512 has room for four times as many sums as AVX2 or NEON.
HAS_WIDE_REGISTERS = "+avx512bw" in get_host_cpu_features()
_HALF, _WORD = ir.IntType(16), ir.IntType(32)


@intrinsic
def add_products(typing_context: Any, total: Any, words: Any, word: Any) -> Any:
    """Add to each lane the products of its two halves with those of one word.

    x86 has one instruction for this, which does twice the work of a float32 multiply-add. LLVM
    finds it from the plain form written here.
    """
    lanes = total.lanes

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def picked(vector: Any, places: Any) -> Any:
            return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, lanes)(places))

        first = builder.insert_element(args[1].type(ir.Undefined), args[2], _WORD(0))
        left, right = (
            builder.sext(
                builder.bitcast(vector, ir.VectorType(_HALF, 2 * lanes)),
                ir.VectorType(_WORD, 2 * lanes),
            )
            for vector in (args[1], picked(first, None))
        )
        products = builder.mul(left, right)
        low, high = (picked(products, list(range(half, 2 * lanes, 2))) for half in (0, 1))
        return builder.add(args[0], builder.add(low, high))

    return total(total, total, types.int32), emit
