"""Quick tiles of distances between sparse rows, from the columns that two rows share.

A distance found this way is a difference of sums, so one that is small beside them is measured
again. The others are good to about 13 digits.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.desks import per_thread
from shoal.engine.kernel import kernel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.geometry.formulas import (
    COSINE,
    EUCLIDEAN,
    HAMMING,
    JACCARD,
    MANHATTAN,
    Formula,
)
from shoal.geometry.sparse import Lists, SparseRows, merged_distance, numbered_columns
from shoal.geometry.sparse_block import Block, gaps_from, new_block, shared_sums, spread_rows

_LANES = 32
# Above this share of the sums, their rounding is about 1e-13 of a distance.
_TRUSTED = 1e-3


class _Side(NamedTuple):
    exact: SparseRows
    lists: Lists
    sizes: Floats


def _side_of(code: int, rows: SparseRows, columns: Integers) -> _Side:
    (starts, _, values), sizes = rows.rows, rows.sizes
    values = frozen(values != 0 if code == JACCARD else values, float)
    # Rows whose products could leave the range of float64 are never trusted.
    is_extreme = (np.diff(starts) > 0) & ((sizes < 1e-100) | (sizes > 1e100))
    return _Side(rows, Lists(starts, columns, values), np.where(is_extreme, math.nan, sizes))


class QuickTiles:
    """For any formula but Chebyshev's and Minkowski's. A tile's columns are among the `queries`,
    or else among the rows themselves. Unless the queries `are_sorted` by column, a distance that
    needs measuring again is left as NaN."""

    def __init__(
        self, formula: Formula, rows: SparseRows, *queries: SparseRows, are_sorted: bool = True
    ) -> None:
        n_columns, numbers = numbered_columns(rows, *queries)
        sides = [
            _side_of(formula.code, *each) for each in zip((rows, *queries), numbers, strict=True)
        ]
        n_lines = min(n_columns, _LANES * int(np.diff(rows.rows.starts).max())) + 1
        self._job = formula, sides[0], sides[-1], not queries, are_sorted
        self._block = per_thread(lambda: new_block(n_columns, n_lines, _LANES, float))

    def __call__(self, rows: Indexes, columns: Indexes) -> Floats:
        tile = np.empty((len(rows), len(columns)))
        _fill_tile(*self._job, self._block(), frozen(rows, np.intp), frozen(columns, np.intp), tile)
        return tile


@kernel
def _fill_tile(
    formula: Formula,
    left: _Side,
    right: _Side,
    are_same: bool,
    are_sorted: bool,
    block: Block,
    rows: Indexes,
    columns: Indexes,
    tile: Floats,
) -> None:
    code, lanes = formula.code, scratch(_LANES, tile)
    zero = simd.full(0, tile, _LANES)
    for top in range(0, len(rows), _LANES):
        count = min(_LANES, len(rows) - top)
        spread_rows(block, left.lists, rows, top, count)
        for lane in range(_LANES):
            lanes[lane] = left.sizes[rows[top + min(lane, count - 1)]]
        own = simd.load(lanes, 0, _LANES)
        for to, other in enumerate(columns):
            # A constant code takes the choice of formula out of the loop.
            if code in (MANHATTAN, HAMMING):
                shared = shared_sums(code, block, right.lists, other, zero)
            else:
                shared = shared_sums(EUCLIDEAN, block, right.lists, other, zero)
            both = own + right.sizes[other]
            gaps = gaps_from(code, both, shared)
            if code == COSINE:
                gaps = 1.0 - shared / (own * right.sizes[other])
                gaps = simd.select(gaps >= _TRUSTED, gaps, math.nan)
            elif code == HAMMING:
                gaps = gaps / left.exact.n_columns
            elif code != JACCARD:
                gaps = simd.select(gaps >= _TRUSTED * both, gaps, math.nan)
            simd.store(lanes, 0, simd.sqrt(gaps) if code == EUCLIDEAN else gaps)
            for lane in range(count):
                tile[np.uint64(top + lane), to] = peek(lanes, lane)
            unsure = first_bits(count * are_sorted) & ~(gaps == gaps)
            while unsure:
                at, unsure = top + lowest_bit(unsure), without_lowest(unsure)
                tile[at, to] = 0.0
                if not are_same or rows[at] != other:
                    tile[at, to] = merged_distance(
                        formula, left.exact, rows[at], right.exact, other
                    )
