"""Dense rows: their survey and their exact costs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.centers.means.cells import (
    OCTET,
    fetch_cell,
    flat_cell,
    gap_cost,
    gap_costs,
    grain,
    octet,
    octet_at,
    padded,
    streamed_octet,
    weight_of,
)
from shoal.centers.means.panels import write_costs
from shoal.centers.means.points import Points
from shoal.centers.means.tiled import TiledAssignment
from shoal.centers.means.tiles import costs_at_rows
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, Reals, frozen
from shoal.engine.kernel import kernel
from shoal.engine.partial import store_lanes
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, peek
from shoal.geometry.formulas import Rows, as_rows, width

_SURVEY_BLOCKS = 64
_ORIGIN_SAMPLE = 15
_NARROW = 3
_SQUARES, _LARGEST, _MISSING = range(-3, 0)  # These follow the column sums in a block's survey


class DensePoints(Points):
    def __init__(self, data: Any, weights: Floats | None, metric: str) -> None:
        super().__init__(frozen(data), weights, metric)
        self.cells = as_rows(self.data)
        self.origin = typical_row(data)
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
        parallel(own_costs, self.n_rows, *arguments, grain=grain(2 + self.n_columns / 4))
        return costs

    def all_costs(self, centers: Floats) -> Floats:
        costs = np.empty((self.n_rows, len(centers)))
        write_costs(self.data, centers, self.code, False, costs)
        return costs

    def trial_costs(self) -> Callable[[Indexes, Floats], None]:
        tiles = self.assignment(once=True).tiles
        step = grain(4 * self.n_columns + 100) * 2

        def write(rows: Indexes, costs: Floats) -> None:
            def measure(start: int, stop: int) -> None:
                narrow = np.empty((len(rows), self.n_columns), np.float32)
                costs_at_rows(start, stop, tiles, rows, narrow, costs)

            parallel(measure, len(tiles.cells), grain=step)

        return write


def typical_row(rows: Reals) -> Floats:
    """The medians of a few rows, with zero where that is no number."""
    sample = np.sort(rows[:: len(rows) // _ORIGIN_SAMPLE + 1], axis=0)
    middle: Floats = sample[len(sample) // 2].astype(np.float64)
    middle[~np.isfinite(middle)] = 0
    return middle


def unit_rows(rows: Reals, centered: bool = False) -> Floats | None:
    """The rows, if `centered` less their own means, scaled to length 1. None if a squared length
    is no number, out of range, or mostly the rounding of the mean."""
    units, outcomes = np.empty(rows.shape), []

    def scale(start: int, stop: int) -> None:
        outcomes.append(_scale_rows(start, stop, as_rows(rows), centered, units))

    parallel(scale, len(rows), grain=grain(8 + rows.shape[1] / 2))
    return frozen(units) if all(outcomes) else None


@kernel
def _scale_rows(start: int, stop: int, data: Rows, centered: bool, units: Floats) -> bool:
    n_columns = width(data)
    for row in range(start, stop):
        sums = squares = simd.full(0, np.float64, OCTET)
        for column in range(0, n_columns * centered, OCTET):
            sums += octet(data, row, column)
        mean = simd.total(sums) / n_columns if centered else 0.0
        for column in range(0, n_columns, OCTET):
            cells = simd.select(first_bits(n_columns - column), octet(data, row, column) - mean, 0)
            squares += cells * cells
        length = math.sqrt(simd.total(squares))
        if not 1e-120 + 1e-6 * n_columns * abs(mean) < length < 1e120:
            return False
        for column in range(0, n_columns, OCTET):
            cells = (octet(data, row, column) - mean) / length
            store_lanes(units, row * n_columns + column, first_bits(n_columns - column), cells)
    return True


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
        for first in range(block * size, end, OCTET):
            for column in range(0, width(data), OCTET):
                shift = octet_at(origin, column, width(data) - column)
                sums = simd.load(line, column, OCTET)
                for row in range(first, min(first + OCTET, end)):
                    fetch_cell(data, row + OCTET, column)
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
def own_costs(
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
        if n_columns <= _NARROW:
            at, cost = peek(labels, row) * n_columns, 0.0
            for column in range(n_columns):
                cost += gap_cost(
                    absolute, flat_cell(data, row * n_columns + column) - peek(centers, at + column)
                )
            costs[np.uint64(row)] = cost
            continue
        total = simd.full(0, np.float64, OCTET)
        for column in range(0, n_columns, OCTET):
            center = octet_at(centers, labels[row] * n_columns + column, n_columns - column)
            total += gap_costs(absolute, streamed_octet(data, row, column) - center)
        costs[row] = simd.total(total)
