"""Weights that add up to the same bits in any order."""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Integers
from shoal.engine.kernel import kernel

# Three thirds must make one, though each third is rounded.
TOLERANCE = 1 - 2.0**-40


class Tally(NamedTuple):
    """Each row weighs `units * 2**power`. No units weigh each row 1."""

    units: Integers
    power: int

    @classmethod
    def of(cls, weights: Floats | None) -> "Tally":
        if weights is None:
            return cls(np.empty(0, np.int64), 0)
        largest = math.frexp(weights.max())[1]
        power = largest + math.frexp(np.ldexp(weights, -largest).sum())[1] - 61
        if power > 960:
            raise ValueError("The sum of sample_weight is too large for a float: scale it down")
        return cls(np.rint(np.ldexp(weights, -power)).astype(np.int64), power)

    def by_group(self, groups: Integers, n_groups: int) -> Floats:
        sums = np.zeros(n_groups, np.int64)
        _add(groups.astype(np.int32, copy=False), self.units, sums)
        return np.ldexp(sums.astype(np.float64), self.power)


def typical_weight(weights: Floats) -> float:
    """The weight of one independent draw, were these weights made of equal draws (Kish)."""
    largest = weights.max()
    if weights.min() == largest:
        return float(largest)
    shares = np.sort(weights) / largest
    return float(largest * (shares * shares).sum() / shares.sum())


@kernel
def _add(groups: Integers, units: Integers, sums: Integers) -> None:
    for row in range(len(groups)):
        sums[groups[row]] += units[row] if len(units) else 1
