"""Quick tiles of distances between sparse rows, from the columns that two rows share.

A distance found this way is a difference of sums, so one that is small beside them is measured
again. The others are good to about 13 digits, as an average of exact ones would be.
"""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import kernel
from shoal.engine.scalar import scratch
from shoal.geometry.formulas import (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    HAMMING,
    JACCARD,
    MINKOWSKI,
    Formula,
)
from shoal.geometry.screen.block import Block, gaps_from, new_block, shared_sums, spread_rows
from shoal.geometry.space import Space
from shoal.geometry.sparse import Lists, SparseRows, merged_distance
from shoal.geometry.strips.sparse_rows import SparseSpace
from shoal.hierarchy.least import LANES

# Above this share of the sums, their rounding is about 1e-13 of a distance.
_TRUSTED = 1e-3


def with_quick_tiles(space: Space) -> Space:
    if isinstance(space, SparseSpace) and space.formula.code not in (CHEBYSHEV, MINKOWSKI):
        return _QuickSpace(space)
    return space


class _QuickSpace(SparseSpace):
    def __init__(self, space: SparseSpace) -> None:
        super().__init__(space.data, space.metric, space.formula)
        (starts, columns, values), sizes = self.rows.rows, self.rows.sizes
        # Hashed features may have far more columns than entries.
        used, columns = np.unique(columns, return_inverse=True)
        counts, code = np.diff(starts), self.formula.code
        self._lists = Lists(
            starts, columns, frozen(values != 0 if code == JACCARD else values, float)
        )
        # Rows whose products could leave the range of float64 are never trusted.
        self._sizes = np.where((counts > 0) & ((sizes < 1e-100) | (sizes > 1e100)), math.nan, sizes)
        self._shape = len(used), min(len(used), LANES * int(counts.max())) + 1

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile, block = np.empty((len(rows), len(columns))), new_block(*self._shape, LANES, float)
        job = self.formula, self.rows, self._lists, self._sizes, block
        _fill_tile(*job, frozen(rows), frozen(columns), tile)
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
    code, lanes = formula.code, scratch(LANES, tile)
    for top in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - top)
        spread_rows(block, lists, rows, top, count)
        for lane in range(LANES):
            lanes[lane] = sizes[rows[top + min(lane, count - 1)]]
        own = simd.load(lanes, 0, LANES)
        for to, other in enumerate(columns):
            shared = shared_sums(code, block, lists, other, simd.full(0, tile, LANES))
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
