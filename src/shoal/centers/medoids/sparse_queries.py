"""Sparse rows at sparse medoids, by quick tiles. Rows that those leave in doubt are marked."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.centers.means.cells import grain
from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_sparse_points, is_sparse
from shoal.geometry.distinct_cells import has_distinct_cells
from shoal.geometry.formulas import CHEBYSHEV, HAMMING, JACCARD, MINKOWSKI
from shoal.geometry.reference import Reference
from shoal.geometry.sparse import sparse_rows_of
from shoal.geometry.sparse_tiles import QuickTiles
from shoal.geometry.strips.sparse_rows import SparseSpace

# Quick tiles cannot tell distances apart that differ by less than this share.
_TIED = 1e-9
_TILE_CELLS, _FEWEST_TILE_ROWS = 2**16, 1000


def sparse_queries(medoids: Reference, X: Any) -> "SparseQueries | None":
    """None unless quick tiles apply."""
    if not (is_sparse(X) and is_sparse(medoids.points)) or X.shape[1:] != medoids.points.shape[1:]:
        return None
    space = make_space(medoids.points, medoids.metric)
    if isinstance(space, SparseSpace) and space.formula.code not in (CHEBYSHEV, MINKOWSKI):
        return SparseQueries(space, X)
    return None


class SparseQueries:
    def __init__(self, space: SparseSpace, X: Any) -> None:
        self.table = as_sparse_points(X, may_stay=has_distinct_cells)
        queries, are_sorted = (
            sparse_rows_of(self.table, space.formula),
            bool(self.table.has_canonical_format),
        )
        self._tiles = QuickTiles(space.formula, space.rows, queries, are_sorted=are_sorted)
        self._size, self._medoids = X.shape[0], np.arange(space.size)
        # Counts have no rounding.
        self._tied = 0.0 if space.formula.code in (HAMMING, JACCARD) else _TIED

    def nearest(self) -> tuple[Indexes, Floats]:
        """Labels and distances. A label in doubt is -1."""
        labels, least = np.empty(self._size, np.intp), np.empty(self._size)
        self._each_tile(lambda part, tile: _mark_least(tile, self._tied, labels[part], least[part]))
        return labels, least

    def distances(self) -> tuple[Floats, Flags]:
        """All of them, and whether each row is in doubt."""
        found, in_doubt = np.empty((self._size, len(self._medoids))), np.empty(self._size, bool)

        def store(part: slice, tile: Floats) -> None:
            found[part], in_doubt[part] = tile.T, np.isnan(tile.max(axis=0))

        self._each_tile(store)
        return found, in_doubt

    def _each_tile(self, visit: Callable[[slice, Floats], None]) -> None:
        """A tile has a line for each medoid, and a column for each row of the slice."""
        height = max(_TILE_CELLS // len(self._medoids), _FEWEST_TILE_ROWS)

        def task(first: int, last: int) -> None:
            for top in range(first, last, height):
                rows = np.arange(top, end := min(last, top + height))
                visit(slice(top, end), self._tiles(self._medoids, rows))

        row_cost = (self.table.nnz / self._size + 32) * (len(self._medoids) // 32 + 1)
        parallel(task, self._size, grain=grain(row_cost), stage="measuring")


@kernel
def _mark_least(tile: Floats, tied: float, labels: Indexes, least: Floats) -> None:
    for row in range(len(labels)):
        label, best, second, in_doubt = 0, math.inf, math.inf, False
        for medoid in range(len(tile)):
            distance = tile[medoid, row]
            in_doubt |= math.isnan(distance)
            second = min(second, max(best, distance))
            label = medoid if distance < best else label
            best = min(best, distance)
        labels[row], least[row] = -1 if in_doubt or second - best < tied * best else label, best
