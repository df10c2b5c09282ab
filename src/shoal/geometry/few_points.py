"""The minimum spanning tree of a few dense points, by Prim's algorithm without an index.

The points still outside the tree stay packed at the front of each column, so every step is one
short run of vectors. Keys past them are NaN, which no comparison selects.
"""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Integers, Reals, aligned_empty
from shoal.engine.kernel import kernel
from shoal.engine.scalar import lowest_bit, peek, without_lowest
from shoal.geometry.formulas import (
    CANBERRA,
    EUCLIDEAN,
    SQUARED_EUCLIDEAN,
    fold_lanes,
    fold_ratio_to,
    start_ratio,
    unfinish,
)

# Beyond these, an index and threads are faster. The second also bounds the wait for Ctrl-C.
_MOST_ROWS = 2048
_MOST_CELLS = 2**20
_LANES = 32


def are_few(points: Reals) -> bool:
    return len(points) <= _MOST_ROWS and points.size <= _MOST_CELLS


def edges_among_few(code: int, points: Reals, cores: Floats) -> tuple[Integers, Integers]:
    """The pairs of rows that span the points, for a formula that is columnwise."""
    size, n_columns = points.shape
    # An odd number of cache lines, so that the columns do not compete for one cache set.
    stride = (size + _LANES) // _LANES * _LANES + 8
    table = aligned_empty((n_columns + 4) * stride, np.float64).reshape(-1, stride)
    table[:n_columns, :size], table[:, size:] = points.T, math.nan
    edges = np.empty((2, size - 1), np.int32)
    _span(code, table, cores, np.empty(n_columns), edges)
    return edges[0], edges[1]


@kernel
def _span(code: int, table: Floats, cores: Floats, point: Floats, edges: Integers) -> None:
    """Below the points' columns, the table holds their floors, keys, sources and rows."""
    n_columns, stride = len(point), table.shape[1]
    floors, keys, sources, rows = table[-4], table[-3], table[-2], table[-1]
    for row in range(len(cores)):
        floors[row], keys[row] = unfinish(code, cores[row], n_columns), math.inf
        sources[row], rows[row] = 0, row
    place = 0
    for left in range(len(cores) - 1, 0, -1):
        floor, row = floors[place], rows[place]
        for column in range(n_columns):
            point[column] = table[column, place]
        for line in range(len(table)):
            table[line, place] = table[line, left]
        keys[left] = math.nan
        least = simd.full(math.inf, table, _LANES)
        for at in range(0, left, _LANES):
            total = simd.full(0, table, _LANES)
            # A constant code takes the choice of formula out of the usual loop.
            for column in range(n_columns if code <= SQUARED_EUCLIDEAN else 0):
                gap = simd.load(table, column * stride + at, _LANES) - peek(point, column)
                total = fold_lanes(EUCLIDEAN, total, gap)
            for column in range(n_columns if SQUARED_EUCLIDEAN < code < CANBERRA else 0):
                gap = simd.load(table, column * stride + at, _LANES) - peek(point, column)
                total = fold_lanes(code, total, gap)
            if code >= CANBERRA:
                sums = start_ratio(code, total)
                for column in range(n_columns):
                    values = simd.load(table, column * stride + at, _LANES)
                    sums = fold_ratio_to(code, sums, values, peek(point, column))
                total = sums[0] / sums[1]
            total = simd.maximum(simd.maximum(total, floor), simd.load(floors, at, _LANES))
            held = simd.load(keys, at, _LANES)
            simd.store(sources, at, simd.select(total < held, row, simd.load(sources, at, _LANES)))
            held = simd.minimum(total, held)
            simd.store(keys, at, held)
            least = simd.minimum(held, least)
        # As in SciPy, a tie goes to the lowest row, and the edges stay in the order found.
        key, first_row = simd.smallest(least), math.inf
        for at in range(0, left, _LANES):
            tied = simd.load(keys, at, _LANES) == key
            while tied:
                other, tied = at + lowest_bit(tied), without_lowest(tied)
                if peek(rows, other) < first_row:
                    place, first_row = other, peek(rows, other)
        edges[0, -left], edges[1, -left] = sources[place], rows[place]
