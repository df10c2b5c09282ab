"""Sparse rows: a row's cost is the center's cost at zero, corrected at each stored cell.

That difference cancels where a row lies close to a center far from zero, so there the cost is
summed again over all the columns.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import OCTET, TILE, gap_cost, gap_costs, grain, padded
from shoal.centers.means.points import Assignment, Points
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, aligned_empty, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek

_WIDE = 32
_CANCELED = 1e-4  # A cost below this share of the center's cost at zero has lost digits
_TIED = 1e-11
# With no more columns than this, summing again is cheap enough to settle every near tie.
_FEW_COLUMNS = 256


class Stored(NamedTuple):
    starts: Any
    columns: Any
    values: Any


class _Table(NamedTuple):
    by_column: Any  # Column, center; padded to whole vectors
    at_zero: Any  # Each center's cost at a row of zeros; infinite in the padding
    absolute: bool


class SparsePoints(Points):
    def __init__(self, data: Any, weights: Floats | None, metric: str) -> None:
        super().__init__(data, weights, metric)
        values = frozen(data.data)
        self.stored = Stored(frozen(data.indptr, np.int64), frozen(data.indices, np.int32), values)
        self.per_row = len(values) / self.n_rows + 4
        self.origin = np.zeros(self.n_columns)
        lowest, highest = values.min(initial=0), values.max(initial=0)
        self.has_missing = bool(np.isnan(lowest))
        if self.has_missing:
            lowest, highest = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
        self.largest = float(max(-lowest, highest))

    def variance(self) -> float:
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        moments = np.zeros((self.n_columns, 2))
        return _spread(self.stored, weights / weights.sum(), moments) / len(moments)

    def as_centers(self, rows: Indexes) -> Floats:
        centers = np.zeros((len(rows), self.n_columns))
        starts, columns, values = self.stored
        for center, row in zip(centers, rows, strict=True):
            span = slice(starts[row], starts[row + 1])
            center[columns[span]] = (
                np.nan_to_num(values[span]) if self.has_missing else values[span]
            )
        return centers

    def assignment(self, reach: Floats | None = None, *, once: bool = False) -> Assignment:
        return _SparseAssignment(self)

    def costs(self, centers: Floats, labels: Integers) -> Floats:
        costs = np.empty(self.n_rows)
        at_zero = (np.abs(centers) if self.absolute else np.square(centers)).sum(axis=1)
        summary = (at_zero, np.count_nonzero(centers, axis=1))
        arguments = (self.stored, centers, *summary, labels, self.absolute, costs)
        parallel(_own_costs, self.n_rows, *arguments, grain=grain(2 * self.per_row))
        return costs

    def all_costs(self, centers: Floats) -> Floats:
        table = self.table(centers)
        costs = np.empty((self.n_rows, len(table.at_zero)))
        step = grain(self.per_row * len(table.at_zero) / 8)
        parallel(_all_costs, self.n_rows, self.stored, table, centers, costs, grain=step)
        return np.ascontiguousarray(costs[:, : len(centers)])

    def trial_costs(self) -> Callable[[Indexes, Floats], None]:
        def write(rows: Indexes, costs: Floats) -> None:
            costs[:, : self.n_rows] = self.all_costs(self.as_centers(rows)).T

        return write

    def table(self, centers: Floats) -> _Table:
        lanes = padded(len(centers), OCTET)
        by_column = aligned_empty(self.n_columns * lanes, np.float64).reshape(-1, lanes)
        table = _Table(by_column, np.empty(lanes), self.absolute)
        parallel(_turn, lanes // OCTET, centers, table, grain=grain(OCTET * self.n_columns))
        return table


class _SparseAssignment(Assignment):
    def __init__(self, points: SparsePoints) -> None:
        super().__init__(points.n_rows)
        self._points = points

    def assign(self, centers: Floats) -> int:
        points, table = self._points, self._points.table(centers)

        def scan(start: int, stop: int) -> None:
            costs, state = np.empty(len(table.at_zero)), (self.labels, self.previous, self.changed)
            _assign(start, stop, points.stored, table, centers, costs, *state)

        step = grain(TILE * points.per_row * len(table.at_zero) / 8)
        parallel(scan, len(self.changed), grain=step)
        return int(np.bitwise_count(self.changed.view(np.uint64)).sum())


@kernel
def _spread(stored: Stored, shares: Floats, moments: Floats) -> float:
    """The sum of the columns' variances, with missing cells taken for zeros."""
    squares = 0.0
    for sweep in range(2):
        for row in range(len(shares)):
            for entry in range(stored.starts[row], stored.starts[row + 1]):
                value, column = peek(stored.values, entry), np.uint32(peek(stored.columns, entry))
                if value == value and sweep:
                    squares += shares[row] * (value - moments[column, 0]) ** 2
                elif value == value:
                    moments[column, 0] += shares[row] * value
                    moments[column, 1] += shares[row]
    for at in range(len(moments)):
        if moments[at, 1] < 1 - 1e-9:
            squares += (1 - moments[at, 1]) * moments[at, 0] ** 2
    return squares


@kernel
def _turn(start: int, stop: int, centers: Floats, table: _Table) -> None:
    n_centers, n_columns = centers.shape
    for first in range(start * OCTET, stop * OCTET, OCTET):
        total = simd.full(0, np.float64, OCTET)
        for column in range(n_columns):
            values = simd.full(0, np.float64, OCTET)
            for lane in range(OCTET):
                at = min(first + lane, n_centers - 1) * n_columns + column
                values = simd.select(1 << lane, peek(centers, at), values)
            simd.store(table.by_column, column * len(table.at_zero) + first, values)
            total += gap_costs(table.absolute, values)
        simd.store(table.at_zero, first, total)
        table.at_zero[max(first, n_centers) : first + OCTET] = np.inf


@inline
def _correct(stored: Stored, row: int, table: _Table, first: int, costs: Any, total: Any) -> None:
    """Write the row's costs at as many centers from `first` as `total`, which is 0, has lanes."""
    own = 0.0
    for entry in range(stored.starts[row], stored.starts[row + 1]):
        value = peek(stored.values, entry)
        at = peek(stored.columns, entry) * len(table.at_zero) + first
        center = simd.load(table.by_column, at, total)
        if table.absolute or value != value:
            total += gap_costs(table.absolute, center - value) - gap_costs(table.absolute, center)
        else:
            total += center * (-2 * value)
            own += value * value
    simd.store(costs, first, total + own + simd.load(table.at_zero, first, total))


@helper
def _rough_costs(stored: Stored, row: int, table: _Table, costs: Floats) -> None:
    wide_end = len(costs) // _WIDE * _WIDE
    for first in range(0, wide_end, _WIDE):
        _correct(stored, row, table, first, costs, simd.full(0, np.float64, _WIDE))
    for first in range(wide_end, len(costs), OCTET):
        _correct(stored, row, table, first, costs, simd.full(0, np.float64, OCTET))


@helper
def _exact_cost(absolute: bool, stored: Stored, row: int, center: Floats) -> float:
    total, entry = 0.0, stored.starts[row]
    for column in range(len(center)):
        value = 0.0
        if entry < stored.starts[row + 1] and stored.columns[entry] == column:
            value = stored.values[entry]
            entry += 1
        total += gap_cost(absolute, value - center[column])
    return total


@kernel
def _assign(
    start: int,
    stop: int,
    stored: Stored,
    table: _Table,
    centers: Floats,
    costs: Floats,
    labels: Integers,
    previous: Integers,
    changed: Integers,
) -> None:
    changed[start:stop] = 0
    for row in range(start * TILE, min(stop * TILE, len(stored.starts) - 1)):
        _rough_costs(stored, row, table, costs)
        label, best, second = 0, np.inf, np.inf
        for center in range(len(centers)):
            second = min(second, max(best, costs[center]))
            label = center if costs[center] < best else label
            best = min(best, costs[center])
        limit = best + _TIED * (abs(best) + table.at_zero[label])
        is_canceled = best < _CANCELED * table.at_zero[label]
        if second <= limit and (is_canceled or centers.shape[1] <= _FEW_COLUMNS):
            best = np.inf
            for center in range(len(centers)):
                if costs[center] <= limit:
                    cost = _exact_cost(table.absolute, stored, row, centers[center])
                    if cost < best:
                        label, best = center, cost
        if label != labels[row]:
            previous[row], labels[row] = labels[row], label
            changed[row // TILE] |= 1 << row % TILE


@kernel
def _all_costs(
    start: int, stop: int, stored: Stored, table: _Table, centers: Floats, costs: Floats
) -> None:
    for row in range(start, stop):
        _rough_costs(stored, row, table, costs[row])
        for center in range(len(centers)):
            if costs[row, center] < _CANCELED * table.at_zero[center]:
                costs[row, center] = _exact_cost(table.absolute, stored, row, centers[center])


@kernel
def _own_costs(
    start: int,
    stop: int,
    stored: Stored,
    centers: Floats,
    at_zero: Floats,
    nonzeros: Integers,
    labels: Integers,
    absolute: bool,
    costs: Floats,
) -> None:
    for row in range(start, stop):
        center, total = centers[labels[row]], 0.0
        rest, unmet = at_zero[labels[row]], nonzeros[labels[row]]
        for entry in range(stored.starts[row], stored.starts[row + 1]):
            coordinate = peek(center, peek(stored.columns, entry))
            total += gap_cost(absolute, peek(stored.values, entry) - coordinate)
            rest -= gap_cost(absolute, coordinate)
            unmet -= coordinate != 0
        if unmet:
            total += rest
            if total < _CANCELED * at_zero[labels[row]]:
                total = _exact_cost(absolute, stored, row, center)
        costs[row] = total
