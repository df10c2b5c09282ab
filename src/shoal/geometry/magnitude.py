"""How large the values of an array are, to keep squares and products within the range of floats."""

import math
from typing import Any

import numpy as np

from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel

# From this many values on, one pass on all threads is worth a kernel.
_MANY_VALUES = 2**18
_BITS: dict[Any, Any] = {np.dtype(np.float32): np.int32, np.dtype(np.float64): np.int64}


def largest_size(values: Any) -> float:
    """The largest absolute value, or NaN if there is one."""
    bits = _BITS.get(values.dtype)
    if values.size < _MANY_VALUES or bits is None or not values.flags.c_contiguous:
        return max(float(values.max(initial=0)), -float(values.min(initial=0)))
    words, found = values.reshape(-1).view(bits), []
    words.flags.writeable = False
    without_sign = bits(np.iinfo(bits).max)

    def task(first: int, last: int) -> None:
        found.append(_largest_word(words[first:last], without_sign))

    parallel(task, len(words), grain=2 * _MANY_VALUES)
    return float(bits(max(found)).view(values.dtype))


@kernel
def _largest_word(words: Any, without_sign: Any) -> Any:
    """Sizes sort as their bits do, with NaN above infinity."""
    largest = words.dtype.type(0)
    for at in range(len(words)):
        largest = max(largest, words.dtype.type(words[at] & without_sign))
    return largest


def scale_of(values: Any) -> float:
    """The power of two that brings the largest size near 1. It changes no bit of a ratio."""
    return math.ldexp(1.0, max(-1023, min(1000, -math.frexp(largest_size(values))[1])))
