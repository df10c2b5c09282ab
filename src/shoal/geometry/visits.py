"""Prim's order: visit next the point with the lightest edge from those already visited."""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import inline, kernel


class Visits(NamedTuple):
    """Ties go to the lowest row, and for the source to the earliest visit."""

    order: Indexes
    weights: Floats  # For each row, the edge that it was reached by, or infinity
    sources: Indexes  # For each row, that edge's other end, or -1


def new_visits(size: int) -> Visits:
    return Visits(np.empty(size, np.intp), np.empty(size), np.full(size, -1, np.intp))


@inline
def snapped(distance: float) -> float:
    """Round to 15 decimals as scikit-learn's OPTICS does, which decides its order among distances
    that differ by rounding alone. Tiny distances are kept, since it would erase them."""
    return float(np.rint(distance * 1e15) / 1e15) if 1e-6 < distance < 1e290 else distance


@kernel
def snap(distances: Floats) -> None:
    for at in range(len(distances)):
        distances[at] = snapped(distances[at])
