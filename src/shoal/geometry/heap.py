"""The k best neighbors so far.

Neighbors are ordered by distance and then by key, which packs the rank above the row, so the
result does not depend on the order of arrival. Each heap is a run of two arrays, whose first entry
is the one to beat. A few neighbors are kept in order, from the worst. Many are collected as they
come, and cut back to k whenever they fill their room.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import helper, inline
from shoal.engine.scalar import peek, scratch

_VACANT = 2**63 - 1
_MOST_IN_ORDER = 32
_SHORT_RUN = 12
NO_RANKS = np.empty(0, np.intp)
NO_RANKS.flags.writeable = False


class Neighbors(NamedTuple):
    """One line for each query, nearest first. A vacancy is row -1 at infinite distance."""

    rows: Indexes
    distances: Floats


class Heaps(NamedTuple):
    k: int
    room: int  # The entries of each. It exceeds k if they are collected.
    distances: Floats
    keys: Integers
    counts: Integers  # Of those collected


def new_heaps(count: int, k: int) -> Heaps:
    room = k if k <= _MOST_IN_ORDER else 1 + k + k // 2
    keys, counts = np.empty(count * room, np.int64), np.empty(count, np.int64)
    return Heaps(k, room, np.empty(count * room), keys, counts)


def new_neighbors(count: int, k: int) -> Neighbors:
    return Neighbors(np.empty((count, k), np.intp), np.empty((count, k)))


@inline
def clear(heaps: Heaps, heap: int, radius: float) -> None:
    top, heaps.counts[heap] = heap * heaps.room, 0
    for at in range(top, top + (heaps.k if heaps.k == heaps.room else 1)):
        _put(heaps, at, radius, _VACANT)


@inline
def worst(heaps: Heaps, heap: int) -> float:
    """A distance that the k-th neighbor does not exceed."""
    return peek(heaps.distances, heap * heaps.room)  # type: ignore[no-any-return]


@inline
def offer(heaps: Heaps, heap: int, distance: float, row: int, ranks: Indexes) -> None:
    at, key = heap * heaps.room, (peek(ranks, row) << 32 if len(ranks) else 0) + row
    if not _precedes(distance, key, heaps, at):
        return
    end = at + heaps.room - 1
    if heaps.k == heaps.room:
        while at < end and _precedes(distance, key, heaps, at + 1):
            _put(heaps, at, peek(heaps.distances, at + 1), peek(heaps.keys, at + 1))
            at += 1
        _put(heaps, at, distance, key)
        return
    count = peek(heaps.counts, heap) + 1
    _put(heaps, at + count, distance, key)
    if at + count == end:
        count = heaps.k
        _sort_part(heaps, at + 1, end + 1, at + count, at + count + 1)
        _put(heaps, at, peek(heaps.distances, at + count), peek(heaps.keys, at + count))
    heaps.counts[np.uint64(heap)] = count


@inline
def drain(heaps: Heaps, heap: int, found: Neighbors, line: int) -> None:
    """Move the heap's last neighbors, as many as fit, to a line of `found`."""
    top, k, width = heap * heaps.room, heaps.k, found.rows.shape[1]
    count = k if k == heaps.room else heaps.counts[heap]
    if k < heaps.room:
        _sort_part(heaps, top + 1, top + 1 + count, top + 1 + k - width, top + 1 + k)
    for place in range(k - width, k):
        at = top + (k - 1 - place if k == heaps.room else 1 + place)
        vacant, to = place >= count or peek(heaps.keys, at) == _VACANT, np.uint64(place - k + width)
        found.rows[line, to] = -1 if vacant else peek(heaps.keys, at) & 0xFFFFFFFF
        found.distances[line, to] = math.inf if vacant else peek(heaps.distances, at)


@inline
def _precedes(distance: float, key: int, heaps: Heaps, at: int) -> Any:
    other = peek(heaps.distances, at)
    return (distance < other) | ((distance == other) & (key < peek(heaps.keys, at)))


@inline
def _put(heaps: Heaps, at: int, distance: float, key: int) -> None:
    heaps.distances[np.uint64(at)], heaps.keys[np.uint64(at)] = distance, key


@inline
def _swap(heaps: Heaps, one: int, other: int) -> None:
    distance, key = peek(heaps.distances, one), peek(heaps.keys, one)
    _put(heaps, one, peek(heaps.distances, other), peek(heaps.keys, other))
    _put(heaps, other, distance, key)


@helper
def _sort_part(heaps: Heaps, start: int, stop: int, first: int, last: int) -> None:
    """Quicksort, only so far that the places from `first` to `last` hold what they should."""
    distances, keys = heaps.distances, heaps.keys
    runs, top, draw = scratch(128, np.int64), 2, 0.5
    runs[0], runs[1] = start, stop
    while top:
        top -= 2
        start, stop = runs[top], runs[top + 1]
        while stop - start > _SHORT_RUN and start < last and first < stop:
            # Steps of the golden ratio fall in with no order in the rows.
            draw += 0.6180339887498949
            draw -= int(draw)
            _swap(heaps, start + int(draw * (stop - start)), stop - 1)
            distance, key, middle = peek(distances, stop - 1), peek(keys, stop - 1), start
            for at in range(start, stop):
                # Always swapping spares a branch that cannot be predicted.
                is_low = not _precedes(distance, key, heaps, at)
                _swap(heaps, at, middle)
                middle += is_low
            # The pivot is now last among the low. The longer side waits, which bounds the stack.
            if middle - start > stop - middle:
                runs[top], runs[top + 1], start = start, middle - 1, middle
            else:
                runs[top], runs[top + 1], stop = middle, stop, middle - 1
            top += 2
        for at in range(start + 1, stop if start < last and first < stop else 0):
            distance, key, hole = peek(distances, at), peek(keys, at), at
            while hole > start and _precedes(distance, key, heaps, hole - 1):
                _put(heaps, hole, peek(distances, hole - 1), peek(keys, hole - 1))
                hole -= 1
            _put(heaps, hole, distance, key)
