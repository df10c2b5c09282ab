"""Quick tiles of distances between sparse rows, from the columns that two rows share.

A distance found this way is a difference of sums, so one that is small beside them is measured
again. The others are good to about 13 digits.
"""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.desks import per_thread
from shoal.engine.kernel import kernel
from shoal.engine.scalar import scratch
from shoal.geometry.formulas import (
    COSINE,
    EUCLIDEAN,
    HAMMING,
    JACCARD,
    Formula,
)
from shoal.geometry.sparse import Lists, SparseRows, merged_distance, numbered_columns
from shoal.geometry.sparse_block import Block, gaps_from, new_block, shared_sums, spread_rows

_LANES = 32
# Above this share of the sums, their rounding is about 1e-13 of a distance.
_TRUSTED = 1e-3


class QuickTiles:
    """For any formula but Chebyshev's and Minkowski's."""

    def __init__(self, formula: Formula, rows: SparseRows) -> None:
        (starts, columns, values), sizes = rows.rows, rows.sizes
        n_columns, (columns,) = numbered_columns(rows)
        values = frozen(values != 0 if formula.code == JACCARD else values, float)
        counts = np.diff(starts)
        # Rows whose products could leave the range of float64 are never trusted.
        sizes = np.where((counts > 0) & ((sizes < 1e-100) | (sizes > 1e100)), math.nan, sizes)
        n_lines = min(n_columns, _LANES * int(counts.max())) + 1
        self._job = formula, rows, Lists(starts, columns, values), sizes
        self._block = per_thread(lambda: new_block(n_columns, n_lines, _LANES, float))

    def __call__(self, rows: Indexes, columns: Indexes) -> Floats:
        tile = np.empty((len(rows), len(columns)))
        _fill_tile(*self._job, self._block(), frozen(rows, np.intp), frozen(columns, np.intp), tile)
        return tile


@kernel
def _fill_tile(
    formula: Formula,
    exact: SparseRows,
    lists: Lists,
    sizes: Floats,
    block: Block,
    rows: Indexes,
    columns: Indexes,
    tile: Floats,
) -> None:
    code, lanes = formula.code, scratch(_LANES, tile)
    for top in range(0, len(rows), _LANES):
        count = min(_LANES, len(rows) - top)
        spread_rows(block, lists, rows, top, count)
        for lane in range(_LANES):
            lanes[lane] = sizes[rows[top + min(lane, count - 1)]]
        own = simd.load(lanes, 0, _LANES)
        for to, other in enumerate(columns):
            shared = shared_sums(code, block, lists, other, simd.full(0, tile, _LANES))
            both = own + sizes[other]
            gaps = gaps_from(code, both, shared)
            if code == COSINE:
                gaps = 1.0 - shared / (own * sizes[other])
                gaps = simd.select(gaps >= _TRUSTED, gaps, math.nan)
            elif code == HAMMING:
                gaps = gaps / exact.n_columns
            elif code != JACCARD:
                gaps = simd.select(gaps >= _TRUSTED * both, gaps, math.nan)
            simd.store(lanes, 0, simd.sqrt(gaps) if code == EUCLIDEAN else gaps)
            for lane in range(count):
                row, gap = rows[top + lane], lanes[lane]
                if math.isnan(gap):
                    gap = (
                        merged_distance(formula, exact, row, exact, other) if row != other else 0.0
                    )
                tile[top + lane, to] = gap
