"""Sparse rows: a row's cost is the center's cost at zero, corrected at each stored cell.

That difference cancels where a row lies close to a center far from zero, so there the cost is
summed again over all the columns.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import OCTET, TILE, gap_cost, gap_costs, grain, octet_at, padded
from shoal.centers.means.points import Assignment, Points
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, aligned_empty, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import count_bits, peek, scratch
from shoal.geometry.distinct_cells import has_distinct_cells

_CANCELED = 1e-4  # A cost below this share of the center's cost at zero has lost digits
_TIED = 1e-11
_SAFE = 1 + 1e-8
# With no more columns than this, summing again is cheap enough to settle every near tie.
_FEW_COLUMNS = 256
_WINDOW = 4096


class Stored(NamedTuple):
    starts: Any
    columns: Any
    values: Any


class _Table(NamedTuple):
    by_column: Any  # Column, center; padded to whole vectors
    at_zero: Any  # Each center's cost at a row of zeros; infinite in the padding
    moves: Any  # How far each center is from the one whose place it took
    absolute: bool
    is_plain: bool  # Squared costs, and no cell is missing


class SparsePoints(Points):
    def __init__(self, data: Any, weights: Floats | None, metric: str) -> None:
        """A row's cells may be in any order. Rows that repeat a column are copied and mended."""
        super().__init__(data, weights, metric)
        if not (self._survey() or has_distinct_cells(data)):
            self.data = data.copy()
            # SciPy trusts a flag that may be out of date.
            self.data.has_sorted_indices = self.data.has_canonical_format = False
            self.data.sum_duplicates()
            self._survey()
        self.per_row = len(self.stored.values) / self.n_rows + 4
        self.origin = np.zeros(self.n_columns)

    def _survey(self) -> bool:
        """Returns whether each row's columns ascend."""
        starts, columns = frozen(self.data.indptr, np.int64), frozen(self.data.indices, np.int32)
        self.stored = Stored(starts, columns, frozen(self.data.data))
        self.largest, self.has_missing, is_ordered = _survey(self.stored)
        return is_ordered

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
        summary = np.empty(len(centers)), np.empty(len(centers), np.intp)
        step = grain(self.n_columns / 4)
        parallel(_summarize, len(centers), centers, self.absolute, *summary, grain=step)
        arguments = (self.stored, centers, *summary, labels, self.absolute, costs)
        parallel(_own_costs, self.n_rows, *arguments, grain=grain(2 * self.per_row))
        return costs

    def all_costs(self, centers: Floats) -> Floats:
        _enter(centers, table := self.new_table(len(centers)))
        costs = np.empty((self.n_rows, len(table.at_zero)))
        step = grain(self.per_row * len(table.at_zero) / 8)
        parallel(_all_costs, self.n_rows, self.stored, table, centers, costs, grain=step)
        return np.ascontiguousarray(costs[:, : len(centers)])

    def trial_costs(self) -> Callable[[Indexes, Floats], None]:
        def write(rows: Indexes, costs: Floats) -> None:
            costs[:, : self.n_rows] = self.all_costs(self.as_centers(rows)).T

        return write

    def new_table(self, n_centers: int) -> _Table:
        lanes = padded(n_centers, OCTET)
        by_column = aligned_empty(self.n_columns * lanes, np.float64).reshape(-1, lanes)
        # The first moves are nonsense, but there is no lead yet for them to use up.
        is_plain = not (self.absolute or self.has_missing)
        return _Table(by_column, np.empty(lanes), np.empty(lanes), self.absolute, is_plain)


class _SparseAssignment(Assignment):
    """Skips a row until the centers' moves have used up its lead over the second nearest
    (Hamerly, 2010)."""

    def __init__(self, points: SparsePoints) -> None:
        super().__init__(points.n_rows)
        self._points, self._leads = points, np.zeros(points.n_rows)
        self._table: _Table | None = None

    def assign(self, centers: Floats) -> int:
        points = self._points
        self._table = table = self._table or points.new_table(len(centers))
        _enter(centers, table)

        def scan(start: int, stop: int) -> None:
            costs = aligned_empty(len(table.at_zero), np.float64)
            state = self.labels, self.previous, self.changed
            _assign(start, stop, points.stored, table, centers, costs, self._leads, *state)

        step = grain(TILE * points.per_row * len(table.at_zero) / 8)
        parallel(scan, len(self.changed), grain=step)
        return int(np.bitwise_count(self.changed.view(np.uint64)).sum())

    def force(self, rows: Indexes, clusters: Integers) -> None:
        super().force(rows, clusters)
        self._leads[rows] = 0

    def renumber(self, sources: Indexes, n_before: int) -> None:
        super().renumber(sources, n_before)
        self._table = None
        self._leads.fill(0)


def _enter(centers: Floats, table: _Table) -> None:
    step = grain(OCTET * centers.shape[1])
    parallel(_turn, len(table.at_zero) // OCTET, centers, table, grain=step)


@kernel
def _survey(stored: Stored) -> tuple[float, bool, bool]:
    """The largest size of a value, whether one is NaN, and whether each row's columns ascend."""
    starts, columns, values = stored
    size, largest, present, descents = starts[-1], simd.full(0, values, OCTET), 255, 0
    for entry in range(0, size, OCTET):
        cells = octet_at(values, entry, size - entry)
        largest = simd.maximum(simd.absolute(cells), largest)
        present &= cells == cells
    for entry in range(1, size):
        descents += peek(columns, entry - 1) >= peek(columns, entry)
    for row in range(len(starts) - 1):
        if 0 < starts[row] < starts[row + 1]:
            descents -= columns[starts[row] - 1] >= columns[starts[row]]
    return simd.largest(largest), present != 255, descents == 0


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
        total = moves = simd.full(0, np.float64, OCTET)
        for column in range(n_columns):
            values = simd.full(0, np.float64, OCTET)
            for lane in range(OCTET):
                at = min(first + lane, n_centers - 1) * n_columns + column
                values = simd.select(1 << lane, peek(centers, at), values)
            at = column * len(table.at_zero) + first
            moves += gap_costs(table.absolute, values - simd.load(table.by_column, at, OCTET))
            simd.store(table.by_column, at, values)
            total += gap_costs(table.absolute, values)
        simd.store(table.at_zero, first, total)
        simd.store(table.moves, first, (moves if table.absolute else simd.sqrt(moves)) * _SAFE)
        table.at_zero[max(first, n_centers) : first + OCTET] = np.inf


@inline
def _multiply(stored: Stored, row: int, table: _Table, first: int, costs: Any, octets: int) -> None:
    """Write the row's squared costs at one to four octets of centers, in one pass over it."""
    lanes, own, other = len(costs), 0.0, 0.0
    one = two = three = four = simd.full(0, np.float64, OCTET)
    for entry in range(stored.starts[row], stored.starts[row + 1]):
        value, at = peek(stored.values, entry), peek(stored.columns, entry) * lanes + first
        # Two sums take turns, so that an addition need not wait for the last.
        own, other = other, own + value * value
        one = simd.multiply_add(simd.load(table.by_column, at, OCTET), value, one)
        if octets == 1:
            one, two = two, one
        if octets > 1:
            two = simd.multiply_add(simd.load(table.by_column, at + 8, OCTET), value, two)
        if octets > 2:
            three = simd.multiply_add(simd.load(table.by_column, at + 16, OCTET), value, three)
        if octets > 3:
            four = simd.multiply_add(simd.load(table.by_column, at + 24, OCTET), value, four)
    if octets == 1:
        one += two
    for at in range(first, first + octets * OCTET, OCTET):
        simd.store(costs, at, own + other - 2 * one + simd.load(table.at_zero, at, OCTET))
        one, two, three = two, three, four


@inline
def _rough_costs(stored: Stored, row: int, table: _Table, costs: Floats) -> None:
    if table.is_plain:
        for first in range(0, len(costs), 4 * OCTET):
            # Constant counts give each case a loop without branches.
            if first + OCTET == len(costs):
                _multiply(stored, row, table, first, costs, 1)
            elif first + 2 * OCTET == len(costs):
                _multiply(stored, row, table, first, costs, 2)
            elif first + 3 * OCTET == len(costs):
                _multiply(stored, row, table, first, costs, 3)
            else:
                _multiply(stored, row, table, first, costs, 4)
        return
    for first in range(0, len(costs), OCTET):
        total = simd.full(0, np.float64, OCTET)
        for entry in range(stored.starts[row], stored.starts[row + 1]):
            at = peek(stored.columns, entry) * len(costs) + first
            center = simd.load(table.by_column, at, OCTET)
            gaps = center - peek(stored.values, entry)
            total += gap_costs(table.absolute, gaps) - gap_costs(table.absolute, center)
        simd.store(costs, first, total + simd.load(table.at_zero, first, OCTET))


@helper
def _exact_cost(absolute: bool, stored: Stored, row: int, center: Floats) -> float:
    total, cells = 0.0, scratch(_WINDOW, np.float64)
    for first in range(0, len(center), _WINDOW):
        part = center[first : first + _WINDOW]
        cells[: len(part)] = 0
        for entry in range(stored.starts[row], stored.starts[row + 1]):
            if 0 <= stored.columns[entry] - first < _WINDOW:
                cells[stored.columns[entry] - first] = stored.values[entry]
        for at, coordinate in enumerate(part):
            total += gap_cost(absolute, cells[at] - coordinate)
    return total


@kernel
def _assign(
    start: int,
    stop: int,
    stored: Stored,
    table: _Table,
    centers: Floats,
    costs: Floats,
    leads: Floats,
    labels: Integers,
    previous: Integers,
    changed: Integers,
) -> None:
    changed[start:stop] = 0
    longest = largest = 0.0
    for center in range(len(centers)):
        longest, largest = max(longest, table.moves[center]), max(largest, table.at_zero[center])
    for row in range(start * TILE, min(stop * TILE, len(leads))):
        leads[row] -= longest + table.moves[labels[row]]
        if leads[row] > 0:
            continue
        _rough_costs(stored, row, table, costs)
        label, best, second = 0, np.inf, np.inf
        for center in range(len(centers)):
            second = min(second, max(best, costs[center]))
            label = center if costs[center] < best else label
            best = min(best, costs[center])
        error = _TIED * (abs(best) + largest)
        near, far = best + error, max(0.0, second - error) / _SAFE
        leads[row] = far - near if table.absolute else math.sqrt(far) - math.sqrt(near)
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
def _summarize(
    start: int, stop: int, centers: Floats, absolute: bool, at_zero: Floats, nonzeros: Indexes
) -> None:
    n_columns = centers.shape[1]
    for center in range(start, stop):
        total, count = simd.full(0, np.float64, OCTET), 0
        for column in range(0, n_columns, OCTET):
            cells = octet_at(centers, center * n_columns + column, n_columns - column)
            total, count = total + gap_costs(absolute, cells), count + count_bits(cells != 0)
        at_zero[center], nonzeros[center] = simd.total(total), count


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
