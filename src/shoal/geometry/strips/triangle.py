"""Boruvka's spanning tree for distances that lie in memory.

Each round reads the upper triangle once, in order and in vectors. A few such passes beat Prim's
single one, which jumps between rows and cannot be shared among threads.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, aligned_empty
from shoal.engine.kernel import inline, kernel
from shoal.engine.partial import load_lanes
from shoal.engine.pool import parallel
from shoal.engine.prefetch import prefetch
from shoal.engine.scalar import first_bits, lowest_bit
from shoal.geometry.union_find import find_roots, join

_LANES = 16
_CACHED_COLUMNS = 1024
_BAND_ENTRIES = 2**20
_MOST_BANDS = 32


class Triangle(NamedTuple):
    """The distance between i and a later j is `distances[offsets[i] + j]`."""

    distances: Floats
    offsets: Indexes


class _Round(NamedTuple):
    components: Integers
    cores: Floats
    bands: Indexes  # The first row of each band, and the end
    # For each band, each point's lightest outward edge among those in the band's rows:
    weights: Floats
    targets: Integers


def condensed_offsets(size: int) -> Indexes:
    rows = np.arange(size)
    return rows * (2 * size - rows - 3) // 2 - 1


def nearest_others(triangle: Triangle) -> tuple[Indexes, Floats]:
    """Each point's nearest other point, and its distance."""
    size = len(triangle.offsets)
    state = _new_round(np.zeros(size))
    parallel(_scan_bands, len(state.weights), triangle, state)
    bands, points = np.nanargmin(state.weights[:, :size].clip(max=1e300), axis=0), np.arange(size)
    return state.targets[bands, points].astype(np.intp), state.weights[bands, points]


def _new_round(cores: Floats) -> _Round:
    size = len(cores)
    # Bands of equal area. They are fixed, so that ties fall alike at any thread count.
    n_bands = min(_MOST_BANDS, size * size // _BAND_ENTRIES + 1)
    width = (size + 2 * _LANES) & -_LANES
    state = _Round(
        aligned_empty(width, np.int32),
        aligned_empty(width, np.float64),
        (size * (1 - np.sqrt(np.linspace(1, 0, n_bands + 1)))).astype(np.intp),
        aligned_empty(n_bands * width, np.float64).reshape(n_bands, width),
        aligned_empty(n_bands * width, np.int32).reshape(n_bands, width),
    )
    state.components[:], state.cores[:size], state.cores[size:] = np.arange(width), cores, 0
    return state


def triangle_edges(triangle: Triangle, cores: Floats) -> tuple[Integers, Integers, Floats]:
    size, state = len(cores), _new_round(cores)
    ends, weights, count = np.empty((2, size - 1), np.int32), np.empty(size - 1), 0
    choices = np.empty(size), np.empty((size, 2), np.int32)
    while count < size - 1:
        parallel(_scan_bands, len(state.weights), triangle, state, stage="spanning")
        count = _merge(state, *choices, ends, weights, count)
        find_roots(state.components)
    return ends[0], ends[1], weights


@kernel
def _scan_bands(first: int, last: int, triangle: Triangle, state: _Round) -> None:
    size = len(triangle.offsets)
    for band in range(first, last):
        # NaN fails every comparison, so that even an infinite weight takes its place.
        state.weights[band] = math.nan
        for left in range(state.bands[band] & -_LANES, size, _CACHED_COLUMNS):
            right = min(size, left + _CACHED_COLUMNS)
            for row in range(state.bands[band], min(right - 1, state.bands[band + 1])):
                _scan_row(triangle, state, band, row, max(left, row + 1), right)


@inline
def _scan_row(
    triangle: Triangle, state: _Round, band: int, row: int, column: int, end: int
) -> None:
    components, cores, distances = state.components, state.cores, triangle.distances
    weights, targets = state.weights[band], state.targets[band]
    own, core, base = components[row], cores[row], triangle.offsets[row]
    least, target, next_base = weights[row], targets[row], triangle.offsets[row + 1]
    nothing = simd.full(math.inf, cores, _LANES)
    while column < end:
        # After a short first step, the vectors are aligned.
        step = min(end, (column + _LANES) & -_LANES) - column
        prefetch(distances, next_base + column)
        prefetch(distances, next_base + column + _LANES // 2)
        if step == _LANES:
            values = simd.load(distances, base + column, _LANES)
        else:
            values = load_lanes(distances, base + column, first_bits(step), nothing)
        outward = first_bits(step) & (simd.load(components, column, _LANES) != own)
        values = simd.maximum(simd.maximum(values, core), simd.load(cores, column, _LANES))
        held = simd.load(weights, column, _LANES)
        lighter = outward & ~(values >= held)
        simd.store(weights, column, simd.select(lighter, values, held))
        simd.store(targets, column, simd.select(lighter, row, simd.load(targets, column, _LANES)))
        lighter = outward & ~(values >= least)
        if lighter:
            least = simd.smallest(simd.select(lighter, values, nothing))
            target = column + lowest_bit(lighter & (values == least))
        column += step
    weights[row], targets[row] = least, target


@kernel
def _merge(
    state: _Round, least: Floats, pairs: Integers, ends: Integers, weights: Floats, count: int
) -> int:
    least[:] = math.nan
    for band in range(len(state.weights)):
        for point in range(state.bands[band], len(least)):
            own, weight = state.components[point], state.weights[band, point]
            if weight >= 0 and not weight >= least[own]:
                least[own], pairs[own, 0], pairs[own, 1] = weight, point, state.targets[band, point]
    for own in range(len(least)):
        # Equal edges can close a cycle, and any one of them may be left out.
        if least[own] >= 0 and join(state.components, pairs[own, 0], pairs[own, 1]):
            ends[0, count], ends[1, count], weights[count] = (
                pairs[own, 0],
                pairs[own, 1],
                least[own],
            )
            count += 1
    return count
