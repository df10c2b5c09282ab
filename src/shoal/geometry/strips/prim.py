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
from shoal.engine.partial import load_lanes
from shoal.engine.progress import report
from shoal.engine.scalar import first_bits, lowest_bit, peek, without_lowest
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
        whole = dense_strip(source.matrix(size, radius))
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
    keys, cores, distances = frontier.keys, frontier.cores, strip.distances
    size = len(visits.order)
    for step in range(first, last):
        row = visits.order[step]
        visits.weights[row], keys[row] = keys[row], math.nan
        block = row >> frontier.block_bits
        start, stop = block << frontier.block_bits, (block + 1) << frontier.block_bits
        at = first_least(keys, start, stop)
        frontier.block_minima[block] = keys[at] if at >= 0 else math.nan
        line = row if is_whole else 0
        base = strip.starts[line]
        if len(strip.columns) or strip.stops[line] == base:
            for entry in range(base, strip.stops[line]):
                _relax(frontier, visits, row, strip.columns[entry], distances[entry])
        else:
            floor = simd.full(cores[row], keys, _LANES)
            for column in range(0, size, _LANES):
                values = load_lanes(distances, base + column, first_bits(size - column), floor)
                values = simd.maximum(values, floor)
                if frontier.is_mutual:
                    values = simd.maximum(values, simd.load(cores, column, _LANES))
                else:
                    # Snapping may lower a weight by a hair.
                    values = values * (1 - 2.0**-50)
                lanes = values < simd.load(keys, column, _LANES)
                while lanes:
                    other, lanes = column + lowest_bit(lanes), without_lowest(lanes)
                    _relax(frontier, visits, row, other, peek(distances, base + other))
        if step + 1 < size:
            block = first_least(frontier.block_minima, 0, len(keys) >> frontier.block_bits)
            start, stop = block << frontier.block_bits, (block + 1) << frontier.block_bits
            visits.order[step + 1] = first_least(keys, start, stop)


@inline
def _relax(frontier: _Frontier, visits: Visits, row: int, column: int, distance: float) -> None:
    weight = max(distance, peek(frontier.cores, row))
    weight = max(weight, peek(frontier.cores, column)) if frontier.is_mutual else snapped(weight)
    if weight < peek(frontier.keys, column) and distance <= frontier.radius:
        at, block = np.uint64(column), np.uint64(column >> frontier.block_bits)
        frontier.keys[at], visits.sources[at] = weight, row
        frontier.block_minima[block] = min(frontier.block_minima[block], weight)


@inline
def first_least(values: Floats, start: int, stop: int) -> int:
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
