"""Finds the least entry in a run of distances."""

import math

from shoal.engine import simd
from shoal.engine.arrays import Floats
from shoal.engine.kernel import helper
from shoal.engine.scalar import lowest_bit

LANES = 32


def whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


@helper
def least(values: Floats, base: int, floors: Floats, start: int, stop: int) -> tuple[int, float]:
    """The first column from `start` with the least `values[base + column]`, and that value.

    A floor of infinity hides its column, and the result is column -1 if all are hidden or infinite.
    Whole vectors are read, so the floors must hide the columns just past `stop`.
    """
    # Each lane keeps its own least, since a branch would often be mispredicted.
    held, firsts = simd.full(math.inf, values, LANES), simd.full(0, values, LANES)
    for column in range(start, stop, LANES):
        vector = simd.load(values, base + column, LANES)
        vector = simd.maximum(vector, simd.load(floors, column, LANES))
        firsts, held = simd.select(vector < held, column, firsts), simd.minimum(vector, held)
    best = simd.smallest(held)
    firsts = simd.select(held == best, firsts, math.inf)
    first = simd.smallest(firsts)
    return int(first) + lowest_bit(firsts == first) if best < math.inf else -1, best
