"""Euclidean and cosine distances from matrix products, for dense rows of many columns.

A distance that is small beside the two lengths has lost its digits, and is asked of the space.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from shoal.centers.means.dense import typical_row
from shoal.centers.means.forms import unit_vectors
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.scalar import count_bits
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace
from shoal.metrics.blocks import BLOCK

# From this many columns on, products beat differences.
_MANY_COLUMNS = 24
# The share of the two squared lengths below which a squared distance is in doubt.
_CANCELLED, _CANCELLED_IF_ROUGH = 1e-4, 1e-2
# Squared lengths whose products are safe in float32.
_ROUGH_RANGE = 1e-20, 1e30


def products_for(space: Space) -> "Products | None":
    name = space.metric.name
    is_angle = name in ("cosine", "correlation")
    if not isinstance(space, TreeSpace) or space.rows.shape[1] < _MANY_COLUMNS:
        return None
    if not is_angle and name not in ("euclidean", "sqeuclidean"):
        return None
    vectors = unit_vectors(space.rows, "cosine") if is_angle else space.rows
    vectors = vectors - typical_row(vectors)
    if is_angle:
        vectors *= math.sqrt(0.5)
    return Products(space, vectors)


class Products:
    def __init__(self, space: Space, vectors: Floats) -> None:
        self._space, self._vectors = space, vectors
        self._squares = np.einsum("ij,ij->i", vectors, vectors)

    @cached_property
    def _narrow(self) -> Any:
        low, high = _ROUGH_RANGE
        is_safe = low < np.median(self._squares) and self._squares.max() < high
        return self._vectors.astype(np.float32) if is_safe else self._vectors

    def fill(self, rows: Indexes, columns: Indexes, tile: Floats, is_rough: bool) -> None:
        """The last column is repeated to fill the tile."""
        vectors, count = self._narrow if is_rough else self._vectors, len(columns)
        left, right = vectors[run_of(rows)], vectors[run_of(columns)].T
        if is_rough:
            tile[:, :count] = left @ right
        else:
            np.matmul(left, right, out=tile[:, :count])
        tile[:, count:] = tile[:, count - 1 : count]
        columns = columns.take(np.arange(tile.shape[1]), mode="clip")
        doubts, squares = np.zeros(len(tile), np.intp), self._squares
        take_root = self._space.metric.name == "euclidean"
        cancelled = _CANCELLED_IF_ROUGH if is_rough else _CANCELLED
        _finish(tile, rows, columns, squares[rows], squares[columns], take_root, cancelled, doubts)
        if doubts.sum() > tile.size // 16:
            tile[:] = self._space.tile(rows, columns)
            return
        for line in np.flatnonzero(doubts):
            doubtful = np.flatnonzero(tile[line] < 0)
            tile[line, doubtful] = self._space.tile(rows[line : line + 1], columns[doubtful])[0]


def run_of(indexes: Indexes) -> slice | Indexes:
    """A slice, if one picks the same. It spares NumPy a copy."""
    if len(indexes) and (indexes[1:] - indexes[:-1] == 1).all():
        return slice(indexes[0], indexes[-1] + 1)
    return indexes


@kernel
def _finish(
    tile: Floats,
    rows: Indexes,
    columns: Indexes,
    row_squares: Floats,
    column_squares: Floats,
    take_root: bool,
    cancelled: float,
    doubts: Indexes,
) -> None:
    """Turn products into distances. Those in doubt become -1, and are counted by line."""
    for line, row in enumerate(rows):
        for at in range(0, len(columns), BLOCK):
            cell = line * len(columns) + at
            lengths = simd.load(column_squares, at, BLOCK) + row_squares[line]
            squares = simd.multiply_add(simd.load(tile, cell, BLOCK), -2.0, lengths)
            distances = simd.sqrt(squares) if take_root else squares
            doubtful = squares < cancelled * lengths
            if doubtful:
                own = simd.load(columns, at, BLOCK) == row
                distances = simd.select(own, 0.0, simd.select(doubtful, -1.0, distances))
                doubts[line] += count_bits(doubtful & ~own)
            simd.store(tile, cell, distances)
