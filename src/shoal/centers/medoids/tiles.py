"""Distances from points to candidates, a tile at a time, by the fastest route for the space.

They steer the search only, and may differ from `cdist`'s in the twelfth digit. Rough
ones, which only rank candidates, may differ in the fifth.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple, TypeAlias

import numpy as np

from shoal.centers.medoids.products import products_for, run_of
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, aligned_empty
from shoal.engine.blas import serial_blas
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import scratch
from shoal.engine.threads import threads
from shoal.geometry.checks import is_sparse
from shoal.geometry.space import Space
from shoal.metrics.blocks import BLOCK, BLOCK_PAIRS, Blocks, blocks_of, fill_square

# `fill(top, left, tile)` writes the tile whose corner is at those multiples of BLOCK.
Fill: TypeAlias = Callable[[int, int, Floats], None]

_TILE_CELLS, _LARGE_TILE_CELLS = 2**16, 2**18
_STRIP = 4 * BLOCK


class Grid(NamedTuple):
    """Some points against some candidates, the last of which is repeated to fill a block."""

    fill: Fill
    width: int
    tile_cells: int


class Tiles:
    """For the given rows of a space, which callers know by their positions."""

    def __init__(self, space: Space, rows: Indexes) -> None:
        self._space, self._rows = space, rows
        self._products = products_for(space)

    def subset(self, points: Indexes) -> "Tiles":
        narrowed = copy(self)
        narrowed._rows = self._rows[points]
        return narrowed

    @contextmanager
    def in_use(self) -> Iterator[None]:
        # Users' functions need not be safe on threads.
        with threads(1 if callable(self._space.metric.name) else None), serial_blas():
            yield

    def grid(self, points: Indexes, candidates: Indexes, is_rough: bool = False) -> Grid:
        space, rows, n_columns = self._space, self._rows[points], len(candidates)
        columns = self._rows[candidates.take(np.arange(padded(n_columns)), mode="clip")]
        if products := self._products:

            def fill(top: int, left: int, tile: Floats) -> None:
                some, others = rows[top : top + len(tile)], columns[left : left + tile.shape[1]]
                products.fill(some, others, tile, is_rough)

            return Grid(fill, len(columns), _LARGE_TILE_CELLS)
        if blocks := blocks_of(space, np.concatenate([columns, rows])):
            return Grid(
                lambda top, left, tile: _fill_squares(blocks, len(columns) + top, left, tile),
                len(columns),
                _TILE_CELLS,
            )
        return Grid(_by_lookup(space, rows, columns[:n_columns]), len(columns), _LARGE_TILE_CELLS)

    def block(self, points: Indexes, candidates: Indexes) -> Floats:
        """The whole of a grid."""
        fill, width, tile_cells = self.grid(points, candidates)
        block, height = empty_tile(len(points), width), padded(tile_cells // width + 1)

        def task(first: int, last: int) -> None:
            for top in range(first * height, last * height, height):
                fill(top, 0, block[top : top + height])

        parallel(task, -(-len(points) // height), grain=1 + (height * width < 2**17))
        return block

    def square(self, points: Indexes) -> Floats:
        """The block of some points against themselves."""
        if self._products is None:
            return self.block(points, points)
        # Products are costly and symmetric, so each strip also fills its mirror image.
        (fill, width, _), n = self.grid(points, points), len(points)
        block = empty_tile(width, width)

        def task(first: int, last: int) -> None:
            for top in range(first * _STRIP, last * _STRIP, _STRIP):
                strip = empty_tile(min(_STRIP, n - top), width - top)
                fill(top, top, strip)
                block[top:, top : top + len(strip)] = strip.T
                block[top : top + len(strip), top:] = strip

        block[:, n:] = 0
        parallel(task, -(-n // _STRIP))
        return block[:n]


def padded(count: int) -> int:
    return -(-count // BLOCK) * BLOCK


def empty_tile(height: int, width: int) -> Floats:
    return aligned_empty(height * width, np.float64).reshape(height, width)


def _by_lookup(space: Space, rows: Indexes, columns: Indexes) -> Fill:
    matrix = space.data
    is_matrix = space.metric.name == "precomputed" and not is_sparse(matrix) and matrix.ndim == 2
    places = np.full(space.size, -1)
    places[columns] = np.arange(len(columns))

    def fill(top: int, left: int, tile: Floats) -> None:
        some, others = rows[top : top + len(tile)], columns[left : left + tile.shape[1]]
        tile[:, len(others) :] = 0
        lines, across = run_of(some), run_of(others)
        if not is_matrix or not (isinstance(lines, slice) or isinstance(across, slice)):
            tile[:, : len(others)] = space.tile(some, others)
            return
        tile[:, : len(others)] = matrix[lines, across]
        # The diagonal of given distances is ignored.
        own = places[some] - left
        inside = np.flatnonzero((own >= 0) & (own < len(others)))
        tile[inside, own[inside]] = 0

    return fill


@kernel
def _fill_squares(blocks: Blocks, top: int, left: int, tile: Floats) -> None:
    (height, width), square = tile.shape, scratch(BLOCK_PAIRS, np.float64)
    for down in range(0, height, BLOCK):
        for across in range(0, width, BLOCK):
            fill_square(blocks, top + down, left + across, square)
            for line in range(min(BLOCK, height - down)):
                distances = simd.load(square, line * BLOCK, BLOCK) * blocks.unit
                simd.store(tile, (down + line) * width + across, distances)
