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
from shoal.engine.arrays import Floats, Indexes, aligned_empty, frozen
from shoal.engine.blas import serial_blas
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import scratch
from shoal.geometry.callables import threads_for
from shoal.geometry.checks import is_sparse
from shoal.geometry.formulas import Rows, as_rows, cell
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace
from shoal.metrics.blocks import BLOCK, BLOCK_PAIRS, Blocks, blocks_of, fill_square

# `fill(top, left, tile)` writes the tile whose corner is at those multiples of BLOCK.
Fill: TypeAlias = Callable[[int, int, Floats], None]

_TILE_CELLS, _LARGE_TILE_CELLS = 2**16, 2**18
_STRIP = 4 * BLOCK
_COSTLY_COLUMNS = 128
_CLASHING_WIDTH = 256


class Grid(NamedTuple):
    """Some points against some candidates, with spare columns up to whole blocks."""

    fill: Fill
    width: int
    tile_cells: int


class Tiles:
    """For the given rows of a space, which callers know by their positions."""

    def __init__(self, space: Space, rows: Indexes) -> None:
        self._space, self._rows = space, rows
        self._products = products_for(space)
        # Whether a distance takes much longer to compute than to read from memory.
        is_formula = isinstance(space, TreeSpace)
        self.are_costly = space.metric.name != "precomputed" and (
            not is_formula or space.data.shape[1] >= _COSTLY_COLUMNS
        )

    def subset(self, points: Indexes) -> "Tiles":
        narrowed = copy(self)
        narrowed._rows = self._rows[points]
        return narrowed

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with threads_for(self._space.metric), serial_blas():
            yield

    def grid(self, points: Indexes, candidates: Indexes, is_rough: bool = False) -> Grid:
        space, rows, columns = self._space, self._rows[points], self._rows[candidates]
        width = padded(len(columns))
        # Lines a power of two apart would put a whole column in a few sets of the cache.
        width += BLOCK * (width % _CLASHING_WIDTH == 0)
        if products := self._products:

            def fill(top: int, left: int, tile: Floats) -> None:
                some, others = rows[top : top + len(tile)], columns[left : left + tile.shape[1]]
                products.fill(some, others, tile, is_rough)

            return Grid(fill, width, _LARGE_TILE_CELLS)
        order = np.concatenate([columns.take(np.arange(width), mode="clip"), rows])
        if blocks := blocks_of(space, order):
            return Grid(
                lambda top, left, tile: _fill_squares(blocks, width + top, left, tile),
                width,
                _TILE_CELLS,
            )
        return Grid(_by_lookup(space, rows, columns), width, _LARGE_TILE_CELLS)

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
    look_up = _lookup_for(space, rows)
    places = np.full(space.size, -1)
    places[columns] = np.arange(len(columns))

    def fill(top: int, left: int, tile: Floats) -> None:
        lines, others = slice(top, top + len(tile)), columns[left : left + tile.shape[1]]
        tile[:, len(others) :] = 0
        look_up(lines, others, tile)
        # The diagonal of given distances is ignored, and a cosine's is not quite zero.
        own = places[rows[lines]] - left
        inside = np.flatnonzero((own >= 0) & (own < len(others)))
        tile[inside, own[inside]] = 0

    return fill


def _lookup_for(space: Space, rows: Indexes) -> Callable[[slice, Indexes, Floats], None]:
    """A function that writes the distances from a run of the rows into a tile's first columns."""
    matrix = space.data
    is_matrix = space.metric.name == "precomputed" and not is_sparse(matrix) and matrix.ndim == 2
    is_plain = is_matrix and matrix.flags.c_contiguous and matrix.dtype in (np.float32, np.float64)

    def look_up(lines: slice, columns: Indexes, tile: Floats) -> None:
        down, across = run_of(rows[lines]), run_of(columns)
        if is_plain and not isinstance(across, slice):
            _gather(as_rows(frozen(matrix)), rows[lines], columns, tile)
        elif is_matrix and (isinstance(down, slice) or isinstance(across, slice)):
            tile[:, : len(columns)] = matrix[down, across]
        else:
            tile[:, : len(columns)] = space.quick_tile(rows[lines], columns)

    return look_up


@kernel
def _gather(matrix: Rows, rows: Indexes, columns: Indexes, tile: Floats) -> None:
    for line, row in enumerate(rows):
        for at, column in enumerate(columns):
            tile[line, at] = cell(matrix, row, column)


@kernel
def _fill_squares(blocks: Blocks, top: int, left: int, tile: Floats) -> None:
    (height, width), square = tile.shape, scratch(BLOCK_PAIRS, np.float64)
    for down in range(0, height, BLOCK):
        for across in range(0, width, BLOCK):
            fill_square(blocks, top + down, left + across, square)
            for line in range(min(BLOCK, height - down)):
                distances = simd.load(square, line * BLOCK, BLOCK) * blocks.unit
                simd.store(tile, (down + line) * width + across, distances)
