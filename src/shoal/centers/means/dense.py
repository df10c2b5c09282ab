"""Dense rows: their survey and their exact costs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.centers.means.cells import (
    OCTET,
    TILE,
    gap_costs,
    grain,
    octet,
    octet_at,
    padded,
    weight_of,
)
from shoal.centers.means.points import Points
from shoal.centers.means.tiled import TiledAssignment, code_of
from shoal.centers.means.tiles import ABSOLUTE, SQUARED, costs_at_rows
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, aligned_empty, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import scratch
from shoal.geometry.formulas import Rows, as_rows, cell, width

_LANES = 32
_SURVEY_BLOCKS = 64
_ORIGIN_SAMPLE = 15
_SQUARES, _LARGEST, _MISSING = range(-3, 0)  # These follow the column sums in a block's survey


class DensePoints(Points):
    def __init__(self, data: Any, weights: Floats | None, metric: str) -> None:
        super().__init__(frozen(data), weights, metric)
        self.cells = as_rows(self.data)
        sample = np.sort(data[:: self.n_rows // _ORIGIN_SAMPLE + 1], axis=0)
        self.origin = sample[len(sample) // 2].astype(np.float64)
        self.origin[~np.isfinite(self.origin)] = 0

        size = max(1024, self.n_rows // _SURVEY_BLOCKS + 1)
        blocks = np.zeros((-(-self.n_rows // size), padded(self.n_columns, OCTET) + 3))
        arguments = (self.cells, self.kernel_weights, self.origin, size, self.n_rows, blocks)
        parallel(_survey, len(blocks), *arguments, grain=grain(size * (self.n_columns + 4) / 4))
        self.largest = float(blocks[:, _LARGEST].max())
        with np.errstate(all="ignore"):
            means = blocks.sum(axis=0) / (self.n_rows if weights is None else weights.sum())
            spread = means[_SQUARES] - np.square(means[:_SQUARES]).sum()
        self.has_missing = bool(means[_MISSING])
        self._variance = max(0.0, float(spread)) / self.n_columns

    def variance(self) -> float:
        return self._variance

    def as_centers(self, rows: Indexes) -> Floats:
        centers: Floats = self.data[rows].astype(np.float64)
        return np.where(np.isnan(centers), self.origin, centers) if self.has_missing else centers

    def assignment(self, reach: Floats | None = None, *, once: bool = False) -> TiledAssignment:
        return TiledAssignment(self, reach, once)

    def costs(self, centers: Floats, labels: Integers) -> Floats:
        costs = np.empty(self.n_rows)
        arguments = (self.cells, centers, labels, self.absolute, costs)
        parallel(_own_costs, self.n_rows, *arguments, grain=grain(2 + self.n_columns / 4))
        return costs

    def all_costs(self, centers: Floats) -> Floats:
        costs = np.empty((self.n_rows, len(centers)))
        lanes = padded(len(centers), _LANES)
        by_column = aligned_empty(self.n_columns * lanes, np.float64).reshape(-1, lanes)
        by_column[:, : len(centers)], by_column[:, len(centers) :] = centers.T, 0
        arguments = (self.cells, by_column, code_of(self), costs)
        parallel(_all_costs, self.n_rows, *arguments, grain=grain(8 + by_column.size / 16))
        return costs

    def trial_costs(self) -> Callable[[Indexes, Floats], None]:
        tiles = self.assignment(once=True).tiles
        narrow = tiles.cells.transpose(0, 2, 1).copy().reshape(-1, self.n_columns)
        if self.has_missing:
            np.nan_to_num(narrow, copy=False)
        step = grain(4 * self.n_columns + 100) * 2

        def write(rows: Indexes, costs: Floats) -> None:
            parallel(costs_at_rows, len(tiles.cells), tiles, rows, narrow, costs, grain=step)

        return write


@kernel
def _survey(
    start: int,
    stop: int,
    data: Rows,
    weights: Floats,
    origin: Floats,
    size: int,
    n_rows: int,
    blocks: Floats,
) -> None:
    for block in range(start, stop):
        line, end, missing = blocks[block], min(n_rows, (block + 1) * size), 0
        squares = largest = simd.full(0, np.float64, OCTET)
        for first in range(block * size, end, TILE):
            for column in range(0, width(data), OCTET):
                shift = octet_at(origin, column, width(data) - column)
                sums = simd.load(line, column, OCTET)
                for row in range(first, min(first + TILE, end)):
                    gaps = octet(data, row, column) - shift
                    present = gaps == gaps
                    missing |= present ^ 255
                    gaps = simd.select(present, gaps, 0)
                    weighted = gaps * weight_of(weights, row)
                    sums, squares = sums + weighted, squares + weighted * gaps
                    largest = simd.maximum(largest, simd.absolute(gaps))
                simd.store(line, column, sums)
        line[_SQUARES], line[_LARGEST] = simd.total(squares), simd.largest(largest)
        line[_MISSING] = missing


@kernel
def _own_costs(
    start: int,
    stop: int,
    data: Rows,
    centers: Floats,
    labels: Integers,
    absolute: bool,
    costs: Floats,
) -> None:
    n_columns = width(data)
    for row in range(start, stop):
        total = simd.full(0, np.float64, OCTET)
        for column in range(0, n_columns, OCTET):
            center = octet_at(centers, labels[row] * n_columns + column, n_columns - column)
            total += gap_costs(absolute, octet(data, row, column) - center)
        costs[row] = simd.total(total)


@inline
def _pair_costs(data: Rows, row: int, other: int, by_column: Floats, first: int, code: int) -> Any:
    """Two rows' costs at a vector of centers."""
    costs = other_costs = simd.full(0, np.float64, _LANES)
    for column in range(width(data)):
        centers = simd.load(by_column, column * by_column.shape[1] + first, _LANES)
        gaps, other_gaps = centers - cell(data, row, column), centers - cell(data, other, column)
        if code == SQUARED:
            costs = simd.multiply_add(gaps, gaps, costs)
            other_costs = simd.multiply_add(other_gaps, other_gaps, other_costs)
        else:
            costs += gap_costs(code == ABSOLUTE, gaps)
            other_costs += gap_costs(code == ABSOLUTE, other_gaps)
    return costs, other_costs


@kernel
def _all_costs(
    start: int, stop: int, data: Rows, by_column: Floats, code: int, costs: Floats
) -> None:
    n_centers, tail = costs.shape[1], scratch(_LANES, np.float64)
    for block in range(start, stop, TILE):
        for first in range(0, n_centers, _LANES):
            for row in range(block, min(block + TILE, stop), 2):
                other = min(row + 1, stop - 1)
                if code == SQUARED:
                    pair = _pair_costs(data, row, other, by_column, first, SQUARED)
                else:
                    pair = _pair_costs(data, row, other, by_column, first, code)
                _put(costs, row, first, pair[0], tail)
                _put(costs, other, first, pair[1], tail)


@inline
def _put(costs: Floats, row: int, first: int, values: Any, tail: Floats) -> None:
    if first + _LANES <= costs.shape[1]:
        simd.store(costs, row * costs.shape[1] + first, values)
    else:
        simd.store(tail, 0, values)
        line = costs[row, first:]
        for lane in range(len(line)):
            line[lane] = tail[lane]
