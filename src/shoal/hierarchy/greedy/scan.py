"""Finds many clusters' nearest centers in one pass over the index, where its boxes rule out little.

A search alone then waits on memory. Here the lanes hold the clusters that ask, and several centers
share each load. The values are those of `search`, and as there only a filter.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, aligned_empty
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import lowest_bit, peek, scratch, without_lowest
from shoal.geometry.tree.gauge import Gauge
from shoal.geometry.tree.layout import LANES, LEAF_SIZE, Batch, batch_at
from shoal.hierarchy.forest import Forest
from shoal.hierarchy.greedy.index import Index, place_of
from shoal.hierarchy.greedy.queue import Queue, renew
from shoal.hierarchy.greedy.search import value_within
from shoal.hierarchy.least import whole_vectors
from shoal.hierarchy.offsets import Offsets, center_distance

# The clusters that share a pass. Their coordinates stay in the cache.
_BATCH = 4 * LANES
_AT_ONCE, _AXES_AT_ONCE = 4, 64
_LISTED, _VALUES = LEAF_SIZE + _AT_ONCE, LEAF_SIZE * LANES


class _Askers(NamedTuple):
    clusters: Indexes  # In whole vectors, made up with lanes that reach nothing
    coordinates: Any  # For each vector, axis after axis
    lightness: Any
    reaches: Any
    partners: Indexes
    distances: Floats


def scan_work(index: Index, count: int) -> float:
    """The work for each cluster that asks, as `search.Found` counts it."""
    n_bytes: int = index.n_columns * index.tree.leaves.tiles.itemsize
    return (3 + n_bytes / 12) * count / LANES + 10 * (25 + index.n_columns)


def scan_for_partners(
    entries: Indexes, queue: Queue, index: Index, gauge: Gauge, forest: Forest, offsets: Offsets
) -> None:
    """Renew these entries of the queue, under a rule on centers."""
    dtype = index.tree.leaves.tiles.dtype

    def scan(first: int, last: int) -> None:
        for start in range(first * _BATCH, last * _BATCH, _BATCH):
            some = entries[start : start + _BATCH]
            size = whole_vectors(len(some))
            askers = _Askers(
                np.empty(size, np.intp),
                aligned_empty(size * index.n_columns, dtype),
                np.empty(size, dtype),
                np.empty(size, dtype),
                np.empty(size, np.intp),
                np.empty(size),
            )
            _scan(some, askers, queue, index, gauge, forest, offsets)

    parallel(scan, -(-len(entries) // _BATCH), stage="searching")


@kernel
def _scan(
    entries: Indexes,
    askers: _Askers,
    queue: Queue,
    index: Index,
    gauge: Gauge,
    forest: Forest,
    offsets: Offsets,
) -> None:
    leaves, lanes = index.tree.leaves, scratch(_LISTED, np.int64)
    values = scratch(_VALUES, leaves.tiles)
    _gather(entries, askers, queue, index)
    for number in range(len(leaves.table)):
        leaf, present, count = batch_at(leaves.table, number), peek(index.present, number), 0
        while present:
            lanes[count], count, present = lowest_bit(present), count + 1, without_lowest(present)
        for at in range(_AT_ONCE):
            lanes[count + at] = 0
        for first in range(0, len(askers.clusters), LANES):
            for axis in range(0, index.n_columns, _AXES_AT_ONCE):
                for at in range(0, count, _AT_ONCE):
                    _add_axes(askers.coordinates, first, index, leaf, axis, lanes, at, values)
            for at in range(count):
                position = leaf.start + peek(lanes, at)
                sums = simd.load(askers.lightness, first, LANES) + peek(index.lightness, position)
                bounds = simd.load(askers.reaches, first, LANES) * sums
                near = simd.load(values, at * LANES, LANES) <= bounds
                while near:
                    asker, near = first + lowest_bit(near), without_lowest(near)
                    other = peek(leaves.order, position) + 0
                    _try(askers, asker, other, index, gauge, forest, offsets)
    for at, entry in enumerate(entries):
        renew(queue, entry, askers.partners[at], askers.distances[at], forest.n_merges[0])


@inline
def _add_axes(
    own: Any, first: int, index: Index, leaf: Batch, low: int, lanes: Indexes, at: int, values: Any
) -> None:
    """Add the axes from `low` on to the values from a vector of askers to four listed centers."""
    tiles, to = index.tree.leaves.tiles, at * LANES
    a = b = c = d = simd.full(0, tiles, LANES)
    if low:
        a, b = simd.load(values, to, LANES), simd.load(values, to + LANES, LANES)
        c, d = simd.load(values, to + 2 * LANES, LANES), simd.load(values, to + 3 * LANES, LANES)
    for axis in range(low, min(low + _AXES_AT_ONCE, index.n_columns)):
        vector = simd.load(own, first * index.n_columns + axis * LANES, LANES)
        line = leaf.offset + axis * leaf.stride
        a = simd.add_square(a, vector - peek(tiles, line + peek(lanes, at)))
        b = simd.add_square(b, vector - peek(tiles, line + peek(lanes, at + 1)))
        c = simd.add_square(c, vector - peek(tiles, line + peek(lanes, at + 2)))
        d = simd.add_square(d, vector - peek(tiles, line + peek(lanes, at + 3)))
    simd.store(values, to, a)
    simd.store(values, to + LANES, b)
    simd.store(values, to + 2 * LANES, c)
    simd.store(values, to + 3 * LANES, d)


@inline
def _gather(entries: Indexes, askers: _Askers, queue: Queue, index: Index) -> None:
    leaves = index.tree.leaves
    for at in range(len(askers.clusters)):
        cluster = askers.clusters[at] = queue.clusters[entries[min(at, len(entries) - 1)]] + 0
        number, lane = place_of(index, cluster)
        leaf, to = batch_at(leaves.table, number), (at & -LANES) * index.n_columns + at % LANES
        for axis in range(index.n_columns):
            value = peek(leaves.tiles, leaf.offset + axis * leaf.stride + lane)
            askers.coordinates[to + axis * LANES] = value
        askers.lightness[at] = index.lightness[leaf.start + lane]
        askers.reaches[at] = math.inf if at < len(entries) else -1
        askers.partners[at], askers.distances[at] = -1, math.inf


@inline
def _try(
    askers: _Askers,
    at: int,
    other: int,
    index: Index,
    gauge: Gauge,
    forest: Forest,
    offsets: Offsets,
) -> None:
    cluster = askers.clusters[at]
    if other != cluster:
        gap = center_distance(forest, index.tree.leaves.rows, offsets, cluster, other)
        if gap < askers.distances[at]:
            askers.partners[at], askers.distances[at] = other, gap
            askers.reaches[at] = value_within(index, gauge, askers.lightness[at], gap)
