"""Sample weights as integers, so that their sums are exact in any order."""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Integers

# Three thirds must make one, though each third is rounded down.
_TOLERANCE = 2.0**-40


class Quota(NamedTuple):
    """A sum of `weights` of at least `enough` meets the quota. None weighs each row 1."""

    weights: Integers | None
    enough: int

    @property
    def only_grows(self) -> bool:
        """Whether a sum that has met the quota stays there, so that counting may stop."""
        return self.weights is None or bool(self.weights.min() >= 0)


def quota_of(min_weight: int, weights: Floats | None = None) -> Quota:
    if weights is None:
        return Quota(None, min(min_weight, 2**62))
    # No weight need exceed what meets the quota alone; a huge one would cost the rest their bits.
    weights = np.minimum(weights, min_weight - weights[weights < 0].sum())
    shift = 61 - math.frexp(max(np.abs(weights).sum(), min_weight))[1]
    enough = math.ceil(math.ldexp(min_weight * (1 - _TOLERANCE), shift))
    return Quota(np.rint(np.ldexp(weights, shift)).astype(np.int64), enough)
