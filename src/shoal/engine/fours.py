"""Four running sums of vectors, so that none waits for its own last addition."""

from typing import Any

from shoal.engine import simd
from shoal.engine.kernel import inline


@inline
def add_scaled(sums: Any, group: Any, factor: Any) -> Any:
    return (
        simd.multiply_add(group[0], factor, sums[0]),
        simd.multiply_add(group[1], factor, sums[1]),
        simd.multiply_add(group[2], factor, sums[2]),
        simd.multiply_add(group[3], factor, sums[3]),
    )
