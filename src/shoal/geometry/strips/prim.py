"""Prim's order over strips, which reads each row of the distances once.

Under mutual reachability its edges are a minimum spanning tree. Under reachability from one end
alone it is the order of OPTICS. A visited point's key is NaN, which no comparison selects. The
keys lie in blocks with their minima, so that a step in a sparse graph need not scan them all.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import Source
from shoal.geometry.visits import Visits, new_visits, snapped

_LANES = 32
_ENTRIES_BETWEEN_REPORTS = 2**24
# A matrix this small is computed whole, on all threads, to spare a call for each row.
_WHOLE_ROWS = 2048


class _Frontier(NamedTuple):
    keys: Floats
    block_minima: Floats
    block_bits: int
    cores: Floats
    is_mutual: bool
    radius: float


def prim_visits(source: Source, cores: Floats, is_mutual: bool, radius: float) -> Visits:
    size = len(cores)
    block_bits = max(5, (size.bit_length() + 1) // 2)
    n_blocks = (size >> block_bits) + 1
    frontier = _Frontier(
        np.full(n_blocks << block_bits, math.nan),
        np.full(n_blocks + _LANES, math.nan),
        block_bits,
        np.concatenate([cores, np.zeros(_LANES)]),
        is_mutual,
        radius,
    )
    frontier.keys[:size] = frontier.block_minima[: ((size - 1) >> block_bits) + 1] = math.inf
    visits, whole = new_visits(size), source.whole()
    if whole is None and size <= _WHOLE_ROWS and not source.has_estimates:
        whole = dense_strip(source.matrix(radius))
    stride = 1 if whole is None else _ENTRIES_BETWEEN_REPORTS // source.row_entries + 1
    visits.order[0], limits = 0, frontier.keys[:size]
    for step in range(0, size, stride):
        report("ordering", step, size)
        strip = whole or source.strip_below(frozen(visits.order[step : step + 1]), radius, limits)
        _visit(step, min(size, step + stride), strip, whole is not None, frontier, visits)
    report("ordering", size, size)
    return visits


@kernel
def _visit(
    first: int, last: int, strip: Strip, is_whole: bool, frontier: _Frontier, visits: Visits
) -> None:
    """A whole strip without rows stands for condensed distances."""
    keys, cores, distances = frontier.keys, frontier.cores, strip.distances
    size, gathered = len(visits.order), scratch(_LANES, np.float64)
    for step in range(first, last):
        row = visits.order[step]
        visits.weights[row], keys[row] = keys[row], math.nan
        block = row >> frontier.block_bits
        start, stop = block << frontier.block_bits, (block + 1) << frontier.block_bits
        at = _first_least(keys, start, stop)
        frontier.block_minima[block] = keys[at] if at >= 0 else math.nan
        line, is_condensed = row if is_whole else 0, not len(strip.starts)
        base = row * (2 * size - row - 3) // 2 - 1 if is_condensed else strip.starts[line]
        if len(strip.columns) or not (is_condensed or strip.stops[line] > base):
            for entry in range(base, strip.stops[line]):
                _relax(frontier, visits, row, strip.columns[entry], distances[entry])
        else:
            for column in range(0, size, _LANES):
                floor = simd.full(cores[row], keys, _LANES)
                if frontier.is_mutual:
                    floor = simd.maximum(floor, simd.load(cores, column, _LANES))
                held = simd.load(keys, column, _LANES)
                # Snapping may lower a weight by a hair.
                lanes = floor * (1 - 2.0**-50) < held if not frontier.is_mutual else floor < held
                if not lanes:
                    continue
                if column + _LANES <= size and (column > row or not is_condensed):
                    simd.store(gathered, 0, simd.load(distances, base + column, _LANES))
                else:
                    wanted = lanes & first_bits(size - column)
                    while wanted:
                        lane, wanted = lowest_bit(wanted), without_lowest(wanted)
                        other, entry = column + lane, base + column + lane
                        if is_condensed and other < row:
                            entry = (other * (2 * size - other - 3) >> 1) + row - 1
                        gathered[np.uint64(lane)] = peek(distances, entry)
                lanes &= simd.load(gathered, 0, _LANES) * (1 - 2.0**-50) < held
                while lanes:
                    lane, lanes = lowest_bit(lanes), without_lowest(lanes)
                    _relax(frontier, visits, row, column + lane, peek(gathered, lane))
        if step + 1 < size:
            block = _first_least(frontier.block_minima, 0, len(keys) >> frontier.block_bits)
            start, stop = block << frontier.block_bits, (block + 1) << frontier.block_bits
            visits.order[step + 1] = _first_least(keys, start, stop)


@inline
def _relax(frontier: _Frontier, visits: Visits, row: int, column: int, distance: float) -> None:
    weight = max(distance, peek(frontier.cores, row))
    weight = max(weight, peek(frontier.cores, column)) if frontier.is_mutual else snapped(weight)
    if weight < peek(frontier.keys, column) and distance <= frontier.radius:
        at, block = np.uint64(column), np.uint64(column >> frontier.block_bits)
        frontier.keys[at], visits.sources[at] = weight, row
        frontier.block_minima[block] = min(frontier.block_minima[block], weight)


@inline
def _first_least(values: Floats, start: int, stop: int) -> int:
    """Where the least value that is not NaN first stands, or -1."""
    least = simd.full(math.inf, values, _LANES)
    for at in range(start, stop, _LANES):
        least = simd.minimum(simd.load(values, at, _LANES), least)
    value = simd.smallest(least)
    for at in range(start, stop, _LANES):
        equal = simd.load(values, at, _LANES) == value
        if equal:
            return int(at + lowest_bit(equal))
    return -1
