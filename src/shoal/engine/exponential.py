"""The exponential of a vector of float64, which LLVM would compute lane by lane."""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from shoal.engine import simd
from shoal.engine.kernel import inline
from shoal.engine.scalar import intrinsic

_ROUNDER = 1.5 * 2**52 + 1023
_LN2_HEAD = float(np.float32(math.log(2)))
_LN2_TAIL = -1.904654299957768e-09
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@inline
def exp(power: Any) -> Any:
    """To within two units in the last place, for powers from -708 to 0."""
    # The sum rounds to a whole number, whose low bits are the biased exponent of the result.
    rounded = simd.multiply_add(power, 1 / math.log(2), _ROUNDER)
    halvings = _ROUNDER - rounded
    rest = simd.multiply_add(halvings, _LN2_TAIL, simd.multiply_add(halvings, _LN2_HEAD, power))
    series = rest * _TAYLOR[0] + _TAYLOR[1]
    for term in range(2, len(_TAYLOR)):
        series = simd.multiply_add(series, rest, _TAYLOR[term])
    return series * _low_bits_as_exponent(rounded)


@intrinsic
def _low_bits_as_exponent(typing_context: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), vector.lanes)
        shifted = builder.shl(builder.bitcast(args[0], words), words([52] * vector.lanes))
        return builder.bitcast(shifted, args[0].type)

    return vector(vector), emit
