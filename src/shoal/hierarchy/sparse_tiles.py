"""Quick tiles of distances between sparse rows, from the columns that two rows share.

Stepping through two rows together takes a branch for each entry. Here a few rows are spread into
a dense block, which each other row's entries then meet in vectors. A distance found this way is a
difference of sums, so one that is small beside them is computed again by stepping.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import peek
from shoal.geometry.formulas import COSINE, EUCLIDEAN, HAMMING, JACCARD, MANHATTAN, Formula
from shoal.geometry.space import Space
from shoal.geometry.strips.sparse_rows import SparseSpace
from shoal.hierarchy.least import LANES

_METRICS = ("cosine", "euclidean", "hamming", "jaccard", "manhattan", "sqeuclidean")
# Above this share of the sums, their rounding is about 1e-13 of a distance.
_TRUSTED = 1e-3


class _Rows(NamedTuple):
    code: int
    width: int
    starts: Indexes
    columns: Indexes  # Numbered among those in use
    values: Floats
    sizes: Floats  # Each row's sum of squares, sum of sizes or count, as the metric needs


def with_quick_tiles(space: Space) -> Space:
    formula = space.metric.formula
    if formula and isinstance(space, SparseSpace) and space.metric.name in _METRICS:
        return _QuickSpace(space, formula)
    return space


class _QuickSpace(SparseSpace):
    def __init__(self, space: Space, formula: Formula) -> None:
        super().__init__(space.data, space.metric, formula)
        matrix, code = csr_array(space.data, dtype=np.float64, copy=True), formula.code
        matrix.eliminate_zeros()
        used, columns = np.unique(matrix.indices, return_inverse=True)
        values = np.ones(matrix.nnz) if code == JACCARD else matrix.data
        with np.errstate(over="ignore", under="ignore"):
            terms = np.abs(values) ** {MANHATTAN: 1, HAMMING: 0}.get(code, 2)
        starts = matrix.indptr.astype(np.intp)
        owners = np.arange(self.size).repeat(np.diff(starts))
        sizes = np.bincount(owners, terms, self.size).astype(np.float64)
        # Rows whose products could leave the range of float64 are never trusted.
        sizes[(np.diff(starts) > 0) & ((sizes < 1e-100) | (sizes > 1e100))] = math.nan
        self._quick = _Rows(code, matrix.shape[1], starts, columns, values, sizes)
        self._n_used, self._longest = len(used), int(np.diff(starts).max())

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile, lines = np.empty((len(rows), len(columns))), np.zeros(self._n_used, np.int32)
        block = np.empty((min(self._n_used, LANES * self._longest) + 3, LANES))
        _fill_tile(self._quick, frozen(rows), frozen(columns), lines, block, tile)
        for at in np.flatnonzero(np.isnan(tile.sum(axis=1))):
            doubtful = np.isnan(tile[at])
            tile[at, doubtful] = super().tile(rows[at : at + 1], columns[doubtful])[0]
        return tile


@kernel
def _fill_tile(
    data: _Rows, rows: Indexes, columns: Indexes, lines: Integers, block: Floats, tile: Floats
) -> None:
    """The block's lines: zeros, the rows' sizes, one result, and then the columns in use."""
    code, starts = data.code, data.starts
    for top in range(0, len(rows), LANES):
        band, n_lines = rows[top : top + LANES], 3
        block[:n_lines] = 0
        for lane, row in enumerate(band):
            block[1, lane] = data.sizes[row]
            for entry in range(starts[row], starts[row + 1]):
                if not lines[data.columns[entry]]:
                    lines[data.columns[entry]] = n_lines
                    block[n_lines] = 0
                    n_lines += 1
                block[lines[data.columns[entry]], lane] = data.values[entry]
        for to, other in enumerate(columns):
            shared = simd.full(0, block, LANES)
            for entry in range(starts[other], starts[other + 1]):
                own = simd.load(block, peek(lines, peek(data.columns, entry)) * LANES, LANES)
                value = peek(data.values, entry)
                if code == MANHATTAN:
                    shared += simd.absolute(own) + abs(value) - simd.absolute(own - value)
                elif code == HAMMING:
                    shared = simd.select(own != 0, shared + 1, shared)
                    shared = simd.select(own == value, shared + 1, shared)
                else:
                    shared = simd.multiply_add(own, value, shared)
            _finish(data, shared, data.sizes[other], block)
            for lane in range(len(band)):
                tile[top + lane, to] = block[2, lane]
        for row in band:
            for entry in range(starts[row], starts[row + 1]):
                lines[data.columns[entry]] = 0


@inline
def _finish(data: _Rows, shared: Any, size: float, block: Floats) -> None:
    """Write the distances to the block's third line, with NaN for those in doubt."""
    code, sizes = data.code, simd.load(block, LANES, LANES)
    both = sizes + size
    if code == COSINE:
        gaps = 1.0 - shared / simd.sqrt(sizes * size)
        gaps = simd.select(gaps >= _TRUSTED, gaps, math.nan)
    elif code == JACCARD:
        gaps = (both - 2 * shared) / simd.maximum(both - shared, 1.0)
    elif code == HAMMING:
        gaps = (both - shared) / data.width
    else:
        gaps = both - shared * (1.0 if code == MANHATTAN else 2.0)
        gaps = simd.select(gaps >= _TRUSTED * both, gaps, math.nan)
    simd.store(block, 2 * LANES, simd.sqrt(gaps) if code == EUCLIDEAN else gaps)
