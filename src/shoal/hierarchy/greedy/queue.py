"""The clusters in a heap, by the distance to the nearest other when each last looked.

Of any two clusters, the one that looked later has seen the other as it is now. So if the top
cluster's partner has not changed since, they are the closest pair of all, under any rule.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import helper, inline, kernel

# The columns of `Queue.states`. Times are counts of merges.
_PARTNER, _LOOKED, _CHANGED = range(3)
_ABSORBED = 2**31 - 1
_BRANCHES = 4


class Queue(NamedTuple):
    distances: Floats
    clusters: Integers
    length: Integers  # One number
    states: Integers  # For each cluster


def new_queue(size: int, clusters: Integers) -> Queue:
    """Give each entry a partner with `renew`, and then call `arrange`."""
    count = len(clusters)
    states = np.zeros((size, 4), np.int32)
    states[:, _PARTNER] = -1
    return Queue(np.zeros(count), clusters.astype(np.int32), np.array([count], np.int64), states)


@kernel
def drop_absorbed(queue: Queue) -> None:
    """This keeps the order of the entries, but not the heap."""
    count = 0
    for at in range(queue.length[0]):
        queue.distances[count], queue.clusters[count] = queue.distances[at], queue.clusters[at]
        count += queue.states[queue.clusters[at], _CHANGED] != _ABSORBED
    queue.length[0] = count


def due_entries(queue: Queue, limit: float) -> Indexes:
    """Those up to a distance that must look again."""
    entries = np.empty(queue.length[0], np.intp)
    return entries[: _list_due(queue, limit, entries)]


@kernel
def _list_due(queue: Queue, limit: float, entries: Indexes) -> int:
    count = 0
    for at in range(len(entries)):
        entries[count] = at
        count += queue.distances[at] <= limit and current_partner(queue, queue.clusters[at] + 0) < 0
    return count


@kernel
def arrange(queue: Queue) -> None:
    for at in range((queue.length[0] - 2) // _BRANCHES, -1, -1):
        _sift_down(queue, at, queue.distances[at], queue.clusters[at])


@inline
def top(queue: Queue) -> tuple[int, int, float]:
    """The first cluster, its partner or -1 if it must look again, and their distance."""
    states = queue.states
    while states[queue.clusters[0], _CHANGED] == _ABSORBED:
        last = queue.length[0] = queue.length[0] - 1
        _sift_down(queue, np.int64(0), queue.distances[last], queue.clusters[last])
    cluster = queue.clusters[0] + 0
    return cluster, current_partner(queue, cluster), queue.distances[0]


@inline
def current_partner(queue: Queue, cluster: int) -> Any:
    """The cluster's partner, or -1 if either has changed since it looked."""
    states = queue.states
    partner = states[cluster, _PARTNER]
    changed = max(states[partner, _CHANGED], states[cluster, _CHANGED])
    return partner if changed <= states[cluster, _LOOKED] else -1


@inline
def has_merged(queue: Queue, cluster: int) -> Any:
    return queue.states[cluster, _CHANGED] > 0


@inline
def mark_merged(queue: Queue, kept: int, absorbed: int, time: int) -> None:
    queue.states[kept, _CHANGED], queue.states[absorbed, _CHANGED] = time, _ABSORBED


@inline
def renew(queue: Queue, at: int, partner: int, distance: float, time: int) -> None:
    cluster, queue.distances[at] = queue.clusters[at], distance
    queue.states[cluster, _PARTNER], queue.states[cluster, _LOOKED] = partner, time


def renew_many(
    queue: Queue, entries: Indexes, partners: Indexes, distances: Floats, time: int
) -> None:
    clusters, queue.distances[entries] = queue.clusters[entries], distances
    queue.states[clusters, _PARTNER], queue.states[clusters, _LOOKED] = partners, time


@inline
def renew_top(queue: Queue, partner: int, distance: float, time: int) -> None:
    renew(queue, 0, partner, distance, time)
    _sift_down(queue, np.int64(0), distance, queue.clusters[0])


@helper
def _sift_down(queue: Queue, hole: Any, distance: float, cluster: int) -> None:
    distances, clusters, length = queue.distances, queue.clusters, queue.length[0]
    while _BRANCHES * hole + 1 < length:
        child = first = _BRANCHES * hole + 1
        lowest = distances[np.uint64(first)]
        for step in range(1, _BRANCHES):
            sibling = min(first + step, length - 1)
            value = distances[np.uint64(sibling)]
            child = sibling if value < lowest else child
            lowest = min(lowest, value)
        if lowest >= distance:
            break
        distances[np.uint64(hole)], clusters[np.uint64(hole)] = lowest, clusters[np.uint64(child)]
        hole = child
    distances[hole], clusters[hole] = distance, cluster
