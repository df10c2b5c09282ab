"""The k best neighbors so far, as a heap with the worst on top.

A heap is k consecutive entries of two arrays. Neighbors are ordered by distance and then by key,
which packs the rank above the row, so the result does not depend on the order of arrival.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline

_VACANT = 2**63 - 1
NO_RANKS = np.empty(0, np.intp)
NO_RANKS.flags.writeable = False


class Neighbors(NamedTuple):
    """One line for each query, nearest first. A vacancy is row -1 at infinite distance."""

    rows: Indexes
    distances: Floats


class Heaps(NamedTuple):
    k: int
    distances: Floats
    keys: Integers


def new_heaps(count: int, k: int) -> Heaps:
    return Heaps(k, np.empty(count * k), np.empty(count * k, np.int64))


def new_neighbors(count: int, k: int) -> Neighbors:
    return Neighbors(np.empty((count, k), np.intp), np.empty((count, k)))


@inline
def clear(heaps: Heaps, heap: int, radius: float) -> None:
    for at in range(heap * heaps.k, (heap + 1) * heaps.k):
        heaps.distances[at] = radius
        heaps.keys[at] = _VACANT


@inline
def worst(heaps: Heaps, heap: int) -> float:
    return heaps.distances[heap * heaps.k]  # type: ignore[no-any-return]


@inline
def offer(heaps: Heaps, heap: int, distance: float, row: int, ranks: Indexes) -> None:
    top = heap * heaps.k
    if distance <= heaps.distances[top]:
        key = (ranks[row] << 32 if len(ranks) else 0) + row
        if _before(distance, key, heaps.distances[top], heaps.keys[top]):
            _sift_down(heaps, top, heaps.k, distance, key)


@inline
def drain(heaps: Heaps, heap: int, found: Neighbors, line: int) -> None:
    """Move the heap's last neighbors, as many as fit, to a line of `found`."""
    top, width = heap * heaps.k, found.rows.shape[1]
    for taken in range(width):
        vacant = heaps.keys[top] == _VACANT
        found.rows[line, width - 1 - taken] = -1 if vacant else heaps.keys[top] & 0xFFFFFFFF
        found.distances[line, width - 1 - taken] = math.inf if vacant else heaps.distances[top]
        size = heaps.k - 1 - taken
        _sift_down(heaps, top, size, heaps.distances[top + size], heaps.keys[top + size])


@inline
def _before(distance: float, key: int, other_distance: float, other_key: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (key < other_key))


@inline
def _sift_down(heaps: Heaps, top: int, size: int, distance: float, key: int) -> None:
    distances, keys = heaps.distances, heaps.keys
    hole, child = top, top + 1
    while child < top + size:
        if child + 1 < top + size:
            child += _before(distances[child], keys[child], distances[child + 1], keys[child + 1])
        if not _before(distance, key, distances[child], keys[child]):
            break
        distances[hole], keys[hole] = distances[child], keys[child]
        hole, child = child, 2 * child - top + 1
    distances[hole], keys[hole] = distance, key
