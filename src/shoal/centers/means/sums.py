"""Means from running sums, which only the rows that change cluster touch.

Each sum carries its rounding error beside it, so a huge row leaves no trace when it moves on.
Threads share the work by cluster, and each cluster takes its rows in one fixed order.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import (
    OCTET,
    TILE,
    fetch_cell,
    fetch_row,
    grain,
    octet,
    octet_at,
    padded,
)
from shoal.centers.means.points import Assignment, Points
from shoal.centers.means.sparse import SparsePoints, Stored
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, aligned_empty
from shoal.engine.kernel import inline, kernel
from shoal.engine.partial import store_lanes
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.engine.threads import thread_count
from shoal.geometry.formulas import Rows, as_rows

# The parts of a cluster's totals: the sums, their rounding errors, and any missing cells' weight.
_SUM, _ERROR, _ABSENT = range(3)
# The entries of a cluster's record, after its weight and that weight's error.
_ROWS, _TOUCHED = 2, 3
# Rows that move lie scattered in memory, so they are queued and fetched ahead.
_QUEUE, _AHEAD = 4096, 48


class _Moves(NamedTuple):
    rows: Any
    labels: Any
    previous: Any
    changed: Any
    weights: Any


class Means:
    """Fits each center as the weighted mean of its rows, scaled to length 1 on the sphere."""

    def __init__(self, points: Points, n_clusters: int) -> None:
        self._points = points
        self._allocate(n_clusters)
        self._totals[:] = self._records[:] = 0
        self._mover: Any
        if isinstance(points, SparsePoints):
            self._mover, self._row_cells = (_move_sparse, points.stored), 4 * points.per_row
        else:
            self._mover = (_move_dense, as_rows(points.data))
            self._row_cells = 8 + points.n_columns / 2

    def _allocate(self, n_clusters: int) -> None:
        # Threads write to the records, so each has a cache line of its own.
        span = padded(self._points.n_columns, OCTET)
        cells = aligned_empty(n_clusters * (OCTET + (2 + self._points.has_missing) * span), float)
        self._records = cells[: n_clusters * OCTET].reshape(n_clusters, OCTET)
        self._totals = cells[n_clusters * OCTET :].reshape(n_clusters, -1, span)

    def follow(self, assignment: Assignment, n_moved: int) -> None:
        """Take in the rows that the assignment's last step moved."""
        task, data = self._mover
        state = (assignment.rows, assignment.labels, assignment.previous, assignment.changed)
        arguments = (data, _Moves(*state, self._points.kernel_weights), self._totals, self._records)
        n_clusters = len(self._totals)
        if n_moved < grain(self._row_cells):
            task(0, n_clusters, *arguments)
        else:
            # Each part reads all the labels, so there are no more parts than threads.
            parts = min(thread_count(), n_clusters)
            edges = [n_clusters * part // parts for part in range(parts + 1)]
            parallel(lambda start, stop: task(edges[start], edges[stop], *arguments), parts)

    def renumber(self, sources: Indexes) -> None:
        totals, records = self._totals, self._records
        self._allocate(len(sources))
        _carry_over(sources, totals, records, self._totals, self._records)

    def masses(self) -> Floats:
        """Each cluster's weight: exactly 0 if it has no row that counts."""
        return self._records[:, 0]

    def sums(self) -> Floats:
        sums: Floats = self._totals[:, :_ABSENT, : self._points.n_columns].sum(axis=1)
        return sums

    def refit(self, centers: Floats) -> float:
        """Move the centers in place, and return the sum of their squared moves."""
        return _take_means(self._totals, self._records, self._points.on_sphere, centers)


@kernel
def _carry_over(
    sources: Indexes, totals: Floats, records: Floats, new_totals: Floats, new_records: Floats
) -> None:
    size = totals[0].size
    for cluster, source in enumerate(sources):
        for at in range(0, size, OCTET):
            old = simd.load(totals, max(source, 0) * size + at, OCTET)
            simd.store(new_totals, cluster * size + at, simd.select(255 * (source >= 0), old, 0))
        for at in range(OCTET):
            new_records[cluster, at] = records[source, at] if source >= 0 else 0
        # The caller may also have moved the center off its mean.
        new_records[cluster, _TOUCHED] = new_records[cluster, _ROWS]


@inline
def _two_sum(total: Any, term: Any) -> Any:
    """The rounded sum, and exactly what rounding lost (Knuth)."""
    rounded = total + term
    taken = rounded - total
    return rounded, (total - (rounded - taken)) + (term - taken)


@inline
def _queue(moves: _Moves, tile: int, first: int, end: int, queue: Integers) -> tuple[int, int]:
    """List, from this tile on, a batch of the rows that leave or join these clusters.

    Each takes two entries: the row, and the cluster, inverted if it leaves. Returns the next tile
    and the number of entries.
    """
    size = 0
    while tile < len(moves.changed) and size <= len(queue) - 4 * TILE:
        changed = peek(moves.changed, tile)
        for flip in range(-1, 1 if changed else -1):
            labels = moves.previous if flip else moves.labels
            clusters = simd.load(labels, tile * TILE, TILE)
            lanes = changed & (clusters >= first) & (clusters < end)
            while lanes:
                place, lanes = tile * TILE + lowest_bit(lanes), without_lowest(lanes)
                queue[size], queue[size + 1] = peek(moves.rows, place), peek(labels, place) ^ flip
                size += 2
        tile += 1
    return tile, size


@inline
def _take(moves: _Moves, queue: Integers, at: int, records: Floats) -> tuple[int, int, float]:
    """A queued row, its cluster and its signed weight, which goes on the cluster's record."""
    row, code = peek(queue, at), peek(queue, at + 1)
    cluster, sign = code ^ (code >> 63), 1 | (code >> 63)
    record, weight = records[np.uint64(cluster)], np.float64(sign)
    record[_TOUCHED] = 1
    if len(moves.weights):
        weight *= peek(moves.weights, row)
        record[_SUM], lost = _two_sum(record[_SUM], weight)
        record[_ERROR] += lost
        record[_ROWS] += sign * (weight != 0)
    else:
        record[_SUM] = record[_ROWS] = record[_SUM] + weight
    return row, cluster, weight


@inline
def _wipe_empty(totals: Floats, records: Floats, first: int, end: int) -> None:
    for cluster in range(first, end):
        if records[cluster, _TOUCHED] and not records[cluster, _ROWS]:
            totals[cluster] = 0
            records[cluster] = 0


@kernel
def _move_dense(
    first: int, end: int, data: Rows, moves: _Moves, totals: Floats, records: Floats
) -> None:
    (_, parts, span), queue, tile = totals.shape, scratch(_QUEUE, np.int64), 0
    while tile < len(moves.changed):
        tile, size = _queue(moves, tile, first, end, queue)
        for entry in range(0, size, 2):
            fetch_row(data, peek(queue, min(entry + _AHEAD, size - 2)))
            row, cluster, weight = _take(moves, queue, entry, records)
            at, column, following = cluster * parts * span, 0, peek(queue, min(entry + 2, size - 2))
            while column < span:
                fetch_cell(data, following, column)
                terms = octet(data, row, column) * weight
                if parts > _ABSENT:
                    absent = simd.load(totals, at + _ABSENT * span, OCTET)
                    absent = simd.select(terms == terms, absent, absent + weight)
                    simd.store(totals, at + _ABSENT * span, absent)
                    terms = simd.select(terms == terms, terms, 0)
                errors = simd.load(totals, at + span, OCTET)
                total, lost = _two_sum(simd.load(totals, at, OCTET), terms)
                simd.store(totals, at, total)
                simd.store(totals, at + span, errors + lost)
                at, column = at + OCTET, column + OCTET
    _wipe_empty(totals, records, first, end)


@kernel
def _move_sparse(
    first: int, end: int, data: Stored, moves: _Moves, totals: Floats, records: Floats
) -> None:
    queue, tile = scratch(_QUEUE, np.int64), 0
    while tile < len(moves.changed):
        tile, size = _queue(moves, tile, first, end, queue)
        for at in range(0, size, 2):
            row, cluster, weight = _take(moves, queue, at, records)
            own = totals[cluster]
            for entry in range(data.starts[row], data.starts[row + 1]):
                column, value = np.uint32(peek(data.columns, entry)), peek(data.values, entry)
                if value != value:
                    own[_ABSENT, column] += weight
                else:
                    own[_SUM, column], lost = _two_sum(own[_SUM, column], value * weight)
                    own[_ERROR, column] += lost
    _wipe_empty(totals, records, first, end)


@inline
def _mean_octet(totals: Floats, cluster: int, column: int, mass: float, old: Any) -> Any:
    """Eight of a cluster's means. A column without a cell keeps its `old` value."""
    _, parts, span = totals.shape
    at, masses = cluster * parts * span + column, simd.full(mass, totals, OCTET)
    if parts > _ABSENT:
        masses -= simd.load(totals, at + _ABSENT * span, OCTET)
    total, shares = simd.load(totals, at, OCTET), 1 / masses
    means = total * shares
    # One correction, so that the mean of equal rows is that row.
    rest = simd.multiply_add(0 - means, masses, total) + simd.load(totals, at + span, OCTET)
    return simd.select(masses > 1e-12 * mass, means + rest * shares, old)


@kernel
def _take_means(totals: Floats, records: Floats, on_sphere: bool, centers: Floats) -> float:
    n_columns, shift = centers.shape[1], simd.full(0, np.float64, OCTET)
    for cluster in range(len(centers)):
        if not records[cluster, _TOUCHED]:
            continue
        records[cluster, _TOUCHED] = 0
        mass, length, center = (
            records[cluster, _SUM] + records[cluster, _ERROR],
            1.0,
            centers[cluster],
        )
        if on_sphere:
            squares = simd.full(0, np.float64, OCTET)
            for column in range(0, n_columns, OCTET):
                means = _mean_octet(totals, cluster, column, mass, 0.0)
                squares += means * means
            length = math.sqrt(simd.total(squares))
            # Opposite rows have no mean direction, and a row of length 1 should stay as it is.
            if length < 1e-12:
                continue
            length = 1.0 if abs(length - 1) < 1e-15 else length
        for column in range(0, n_columns, OCTET):
            old = octet_at(centers, cluster * n_columns + column, n_columns - column)
            means = _mean_octet(totals, cluster, column, mass, old) * (1 / length)
            shift += (means - old) * (means - old)
            store_lanes(center, column, first_bits(n_columns - column), means)
    return float(simd.total(shift))
