"""Kernels that answer queries from a strip, whatever made it."""

from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Indexes, Integers, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import lowest_bit, without_lowest
from shoal.geometry import heap
from shoal.geometry.heap import Heaps, Neighbors
from shoal.geometry.union_find import join

_LANES = 32
_ALL_COLUMNS = frozen(np.empty(0, np.int32))


class Strip(NamedTuple):
    """Some rows of the distance matrix. Each is a range of entries; the diagonal is ignored."""

    starts: Indexes
    stops: Indexes
    columns: Integers  # Empty if each range holds every column in order
    distances: Floats


def dense_strip(matrix: Floats, lines: Indexes | None = None) -> Strip:
    starts = (np.arange(len(matrix)) if lines is None else lines) * matrix.shape[1]
    return sparse_strip(starts, starts + matrix.shape[1], _ALL_COLUMNS, matrix)


def sparse_strip(starts: Integers, stops: Integers, columns: Integers, distances: Floats) -> Strip:
    return Strip(
        frozen(starts, np.intp),
        frozen(stops, np.intp),
        frozen(columns, np.int32),
        frozen(distances, np.float64).reshape(-1),
    )


@inline
def _within(strip: Strip, at: int, stop: int, radius: float) -> int:
    """Which of the next vector of entries lie within the radius."""
    near = 0
    if at + _LANES <= stop:
        near = simd.load(strip.distances, at, _LANES) <= radius
    else:
        for lane in range(stop - at):
            near |= (strip.distances[at + lane] <= radius) << lane
    return near


@inline
def _column(strip: Strip, line: int, entry: int) -> int:
    return int(strip.columns[entry] if len(strip.columns) else entry - strip.starts[line])


@kernel
def count_strip(
    strip: Strip, rows: Indexes, radius: float, weights: Integers, enough: int, counts: Integers
) -> None:
    for line, row in enumerate(rows):
        total, at = weights[row], strip.starts[line]
        while at < strip.stops[line] and total < enough:
            near = _within(strip, at, strip.stops[line], radius)
            while near:
                column, near = _column(strip, line, at + lowest_bit(near)), without_lowest(near)
                total += weights[column] if column != row else 0
            at += _LANES
        counts[row] = total


@kernel
def link_strip(strip: Strip, rows: Indexes, radius: float, parents: Integers) -> None:
    """Points with a negative parent are no members."""
    for line, row in enumerate(rows):
        for at in range(strip.starts[line], strip.stops[line], _LANES):
            near = _within(strip, at, strip.stops[line], radius)
            while near:
                column, near = _column(strip, line, at + lowest_bit(near)), without_lowest(near)
                if parents[column] >= 0 and parents[column] != parents[row]:
                    join(parents, row, column)


@kernel
def search_strip(
    strip: Strip,
    own_rows: Indexes,
    members: Flags,
    radius: float,
    ranks: Indexes,
    heaps: Heaps,
    found: Neighbors,
) -> None:
    """`own_rows` holds each line's own column, or -1 for a new point."""
    for line, row in enumerate(own_rows):
        heap.clear(heaps, 0, radius)
        if row >= 0 and members[row]:
            heap.offer(heaps, 0, 0.0, row, ranks)
        for at in range(strip.starts[line], strip.stops[line], _LANES):
            near = _within(strip, at, strip.stops[line], heap.worst(heaps, 0))
            while near:
                entry, near = at + lowest_bit(near), without_lowest(near)
                column = _column(strip, line, entry)
                if column != row and members[column]:
                    heap.offer(heaps, 0, strip.distances[entry], column, ranks)
        heap.drain(heaps, 0, found, line)
