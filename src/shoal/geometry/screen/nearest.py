"""Finds each row's k nearest columns.

The columns are dealt into groups, each of which keeps its least estimate. The k-th least of those
bounds the k-th neighbor, and is found for a whole panel without a branch. Estimates within the
bound go to a log, hardly longer than k in the end, and only that is measured.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, Reals, aligned_empty
from shoal.engine.desks import per_thread
from shoal.engine.kernel import helper, kernel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.geometry import heap
from shoal.geometry.heap import Heaps, Neighbors, new_heaps, new_neighbors
from shoal.geometry.screen.band import Band, chord_of, longest_chord, outer
from shoal.geometry.screen.layout import PANEL, Screen, allowance
from shoal.geometry.screen.sketch import estimate, load_panel, measure

_GROUPS_PER_NEIGHBOR = 6
_STRIP_COLUMNS = 1024


class Search(NamedTuple):
    rows: Indexes
    columns: Indexes
    are_own: bool
    radius: float
    ranks: Indexes


class _Desk(NamedTuple):
    """One thread's working memory."""

    strip: Reals  # Some tiles
    least: Reals  # A vector for each group
    least_bits: Integers  # The same memory. Floats that are not negative sort as their bits do.
    bounds: Reals
    lengths: Integers  # Of each lane's log
    log: Reals
    logged: Integers
    distances: Floats
    heaps: Heaps


def nearest(screen: Screen, search: Search, k: int, last_only: bool) -> Neighbors | None:
    n_rows, n_columns = len(search.rows), len(search.columns)
    found = new_neighbors(n_rows, 1 if last_only else k)
    n_groups = -(-min(_GROUPS_PER_NEIGHBOR * k, n_columns + 1) // PANEL) * PANEL
    log_size = 3 * min(k, n_columns) + PANEL

    @per_thread
    def desk() -> _Desk:
        least = aligned_empty(n_groups * PANEL, np.float32)
        return _Desk(
            aligned_empty(max(n_groups, _STRIP_COLUMNS) * PANEL, np.float32),
            least,
            least.view(np.int32),
            np.empty(PANEL, np.float32),
            np.empty(PANEL, np.int64),
            np.empty((PANEL, log_size), np.float32),
            np.empty((PANEL, log_size), np.int32),
            np.empty(log_size),
            new_heaps(PANEL, k),
        )

    def task(first: int, last: int, sketch: Any, band: Band, failed: Integers) -> None:
        _search(first, last, sketch, band, failed, search, allowance(n_columns, k), desk(), found)

    return found if screen.each_panel(task, n_rows, n_columns, "finding neighbors") else None


@kernel
def _search(
    first: int,
    last: int,
    sketch: Any,
    band: Band,
    failed: Integers,
    search: Search,
    allowed: int,
    desk: _Desk,
    found: Neighbors,
) -> None:
    rows, columns, strip = search.rows, search.columns, desk.strip
    strip_columns, n_groups = len(strip) // PANEL, len(desk.least) // PANEL
    for top in range(first * PANEL, last * PANEL, PANEL):
        count = min(PANEL, len(rows) - top)
        load_panel(sketch, rows, top, count)
        desk.least[:], desk.bounds[:], desk.lengths[:] = math.inf, -math.inf, 0
        for lane in range(count):
            heap.clear(desk.heaps, lane, search.radius)
            desk.bounds[lane] = outer(band, rows[top + lane], chord_of(band, search.radius))
        spent = due = 0
        for start in range(0, len(columns), strip_columns):
            stop = min(start + strip_columns, len(columns))
            for at in range(start, stop, PANEL):
                size, tile = min(PANEL, stop - at), strip[(at - start) * PANEL :]
                estimate(sketch, columns, at, size, tile)
                group = at % n_groups * PANEL
                for to in range(0, size * PANEL, PANEL):
                    values = simd.maximum(simd.load(tile, to, PANEL), 0)
                    values = simd.minimum(values, simd.load(desk.least, group + to, PANEL))
                    simd.store(desk.least, group + to, values)
            if stop >= due:
                _tighten(band, rows[top : top + count], desk)
                due = min(2 * stop, len(columns))
            for at in range(start, stop):
                values = simd.load(strip, (at - start) * PANEL, PANEL)
                near = (values <= simd.load(desk.bounds, 0, PANEL)) & first_bits(count)
                while near:
                    lane, near = lowest_bit(near), without_lowest(near)
                    value = peek(strip, (at - start) * PANEL + lane)
                    length = peek(desk.lengths, lane)
                    place = np.uint64(lane), np.uint64(length)
                    desk.log[place], desk.logged[place] = value, peek(columns, at)
                    desk.lengths[place[0]] = length + 1
                    if length + 1 == desk.log.shape[1]:
                        spent += _settle(sketch, band, search, desk, top, lane, 2 * length // 3)
            if spent > allowed:
                failed[0] = 1
                return
        for lane in range(count):
            _settle(sketch, band, search, desk, top, lane, np.int64(0))
            heap.drain(desk.heaps, lane, found, top + lane)


@helper
def _tighten(band: Band, rows: Indexes, desk: _Desk) -> None:
    """Bound each lane by its k-th least group, whose bits are found from the highest down."""
    bits, zero = desk.least_bits, simd.full(0, desk.least_bits, PANEL)
    kth, kth_bits = zero, scratch(PANEL, bits)
    for bit in range(30, 7, -1):
        trial, below = kth + (1 << bit), zero
        for at in range(0, len(bits), PANEL):
            below = simd.select(simd.load(bits, at, PANEL) < trial, below + 1, below)
        kth = simd.select(below < desk.heaps.k, trial, kth)
    simd.store(kth_bits, 0, kth + 255)
    for lane, row in enumerate(rows):
        value = float(np.int32(kth_bits[lane]).view(np.float32))
        # With fewer than k groups filled, the bits are those of NaN.
        if value < math.inf:
            bound = outer(band, row, longest_chord(band, row, value))
            desk.bounds[lane] = min(desk.bounds[lane], bound)


@helper
def _settle(
    sketch: Any, band: Band, search: Search, desk: _Desk, top: int, lane: int, least_to_measure: Any
) -> int:
    """Thin a lane's log and, if that is not enough, measure it. Return how many were measured."""
    log, logged, row, kept = desk.log[lane], desk.logged[lane], search.rows[top + lane], 0
    for entry in range(desk.lengths[lane]):
        log[kept], logged[kept] = log[entry], logged[entry]
        kept += log[entry] <= desk.bounds[lane]
    desk.lengths[lane] = kept
    if kept < least_to_measure:
        return 0
    measure(sketch, row, logged, kept, desk.distances)
    for entry in range(kept):
        is_self = search.are_own and logged[entry] == row
        distance = 0.0 if is_self else desk.distances[entry]
        heap.offer(desk.heaps, lane, distance, logged[entry], search.ranks)
    bound = outer(band, row, chord_of(band, heap.worst(desk.heaps, lane)))
    desk.bounds[lane], desk.lengths[lane] = min(desk.bounds[lane], bound), 0
    return kept
