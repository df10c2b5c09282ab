"""Gives the rows in a pile of copies a k-distance that is not zero."""

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.geometry.checks import is_sparse
from shoal.geometry.heap import Neighbors
from shoal.geometry.space import Space
from shoal.geometry.strips.scan import Strip
from shoal.geometry.strips.space import StripSpace
from shoal.metrics.spaces import largest_zero

_BATCH_ENTRIES = 2**21


def positive_k_distances(space: Space, found: Neighbors) -> Floats:
    """Each line's last distance or, if that is zero, the distance to the nearest distinct row."""
    k_distances, zero = found.distances[:, -1].copy(), largest_zero(space)
    piled = np.flatnonzero(k_distances <= zero)
    if not len(piled):
        return k_distances
    if isinstance(space, StripSpace) and space.metric.formula is None:
        gaps = _gaps_by_scan(space, piled, zero)
    else:
        gaps = _gaps_by_pile(space, piled, found.rows[piled].min(axis=1), zero)
    k_distances[piled] = np.where(gaps < np.inf, gaps, 0.0)
    return k_distances


def _gaps_by_pile(space: Space, piled: Indexes, leaders: Indexes, zero: float) -> Floats:
    """Searching from and among one row of each pile keeps the cost from growing with its square."""
    members = np.ones(space.size, bool)
    members[piled], members[leaders] = False, True
    gaps, waiting, k = np.full(space.size, np.inf), np.unique(leaders), 2
    while len(waiting):
        unmet = []
        for rows in np.array_split(waiting, -(-len(waiting) * k // max(k, _BATCH_ENTRIES))):
            distances = space.nearest(k, rows=rows, members=members).distances
            gaps[rows] = np.where(distances > zero, distances, np.inf).min(axis=1)
            unmet.append(rows[distances[:, -1] <= zero])
        waiting, k = np.concatenate(unmet), min(8 * k, space.size + 1)
    return gaps[leaders]


def _gaps_by_scan(space: StripSpace, piled: Indexes, zero: float) -> Floats:
    """Under other distances, two rows that are no way apart may still differ toward a third."""
    gaps = np.full(len(piled), np.inf)

    def visit(strip: Strip, rows: Indexes, part: slice) -> None:
        _least_above(strip, rows, zero, gaps[part])

    space.own.each_strip(piled, np.inf, visit, "finding neighbors")
    if is_sparse(space.data) and space.metric.name == "precomputed":
        # A graph may list nothing but copies for a pile. Its shortest edge then stands in.
        edges = space.data.data
        gaps[gaps == np.inf] = edges[edges > 0].min(initial=np.inf)
    return gaps


@kernel
def _least_above(strip: Strip, rows: Indexes, zero: float, gaps: Floats) -> None:
    for line, row in enumerate(rows):
        for entry in range(strip.starts[line], strip.stops[line]):
            column = strip.columns[entry] if len(strip.columns) else entry - strip.starts[line]
            if column != row and zero < strip.distances[entry] < gaps[line]:
                gaps[line] = strip.distances[entry]
