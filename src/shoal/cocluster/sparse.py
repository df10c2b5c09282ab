"""Sparse lines: the rows of a CSR matrix. Cells that are not stored are zeros."""

from functools import cached_property
from typing import Any

import numpy as np

from shoal.centers.means.cells import grain
from shoal.cocluster.lines import Cells, Lines, Partition, value_at
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals, aligned_empty, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.geometry.formulas import as_rows

_LANES, _WIDE = 16, 32


class SparseLines(Lines):
    is_sparse = True

    def __init__(self, table: Any) -> None:
        self._table = table
        self.n_lines, self.length = table.shape
        self._mean_cells = table.nnz / self.n_lines + 8

    @property
    def table(self) -> Any:
        return self._table

    @cached_property
    def cells(self) -> Cells:
        table = self._table
        return Cells(
            frozen(table.indptr, np.intp),
            frozen(table.indices, np.int32),
            as_rows(frozen(table.data)[None]),
        )

    def sums(self, across: Partition) -> Floats:
        sums = np.zeros((self.n_lines, across.n_clusters))
        share = grain(self._mean_cells)
        parallel(_add_cells, self.n_lines, self.cells, across.labels, sums, grain=share)
        return sums

    def fingerprint(self, line: int) -> bytes:
        starts, places, values = self._table.indptr, self._table.indices, self._table.data
        stored = slice(starts[line], starts[line + 1])
        counts = values[stored] != 0
        return bytes(places[stored][counts].tobytes() + values[stored][counts].tobytes())

    def times(self, block: Reals) -> Reals:
        count = block.shape[1]
        width = -(-count // _LANES) * _LANES
        # A row of the block is fetched for every cell, so it must not straddle cache lines.
        padded = aligned_empty(self.length * width, block.dtype).reshape(-1, width)
        padded[:, :count], padded[:, count:] = block, 0
        products = np.empty((self.n_lines, width), block.dtype)
        share = grain(self._mean_cells * width / _LANES)
        parallel(_multiply, self.n_lines, self.cells, padded, products, grain=share)
        return products[:, :count]


@kernel
def _add_cells(start: int, stop: int, cells: Cells, labels: Indexes, sums: Floats) -> None:
    for line in range(start, stop):
        for at in range(cells.starts[line], cells.starts[line + 1]):
            cluster, value = peek(labels, peek(cells.places, at)), value_at(cells, at)
            if cluster >= 0 and value == value:
                sums[np.uintp(line), np.uintp(cluster)] += value


@kernel
def _multiply(start: int, stop: int, cells: Cells, block: Reals, products: Reals) -> None:
    width = block.shape[1]
    pairs_end = width - width % _WIDE
    for line in range(start, stop):
        for first in range(0, pairs_end, _WIDE):
            _multiply_lanes(cells, line, block, first, simd.full(0, block, _WIDE), products)
        if pairs_end < width:
            _multiply_lanes(cells, line, block, pairs_end, simd.full(0, block, _LANES), products)


@inline
def _multiply_lanes(
    cells: Cells, line: int, block: Reals, first: int, total: Any, products: Reals
) -> None:
    width = block.shape[1]
    for at in range(cells.starts[line], cells.starts[line + 1]):
        row = simd.load(block, peek(cells.places, at) * width + first, total)
        total = simd.multiply_add(row, value_at(cells, at), total)
    simd.store(products, line * width + first, total)
