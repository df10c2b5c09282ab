"""Greedy merging along the edges of a graph, by scikit-learn's rules.

Rules on centers measure any two adjacent clusters in full. The others see only the edges: where
both parts of a merge touch a third cluster their lengths combine, and otherwise the one stands.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.progress import report
from shoal.geometry.checks import densified
from shoal.geometry.formulas import Rows, as_rows
from shoal.geometry.space import Space
from shoal.hierarchy.connectivity import Graph
from shoal.hierarchy.forest import (
    Forest,
    count_clusters,
    merge,
    share_of,
)
from shoal.hierarchy.greedy.queue import (
    Queue,
    arrange,
    mark_merged,
    new_queue,
    renew,
    renew_top,
    top,
)
from shoal.hierarchy.methods import COMPLETE, WARD, overflow_error
from shoal.hierarchy.offsets import Offsets, center_distance, move_center, new_offsets

_EDGES_BETWEEN_REPORTS = 2**21


class _Lists(NamedTuple):
    """Each cluster's linked list of edge ends. Edge e has the ends 2e and 2e + 1."""

    owners: Indexes  # The cluster at each end, or -1 once its edge is dropped
    following: Indexes
    heads: Indexes
    lengths: Floats
    seen: Indexes  # During a merge, the edge to each neighbor, and otherwise -1
    rows: Rows
    offsets: Offsets


def merge_along(forest: Forest, space: Space, graph: Graph) -> None:
    size = space.size
    points = frozen(densified(space.data) if forest.method >= WARD else np.empty((size, 0)))
    lists = _Lists(
        graph.ends.flatten(),
        np.empty(graph.ends.size, np.intp),
        np.full(size, -1),
        graph.lengths.copy(),
        np.full(size, -1),
        as_rows(points),
        new_offsets(*points.shape),
    )
    queue = new_queue(size, np.arange(size))
    _start(lists, queue)
    arrange(queue)
    while count_clusters(forest) > 1:
        if not _merge_closest(lists, queue, forest):
            raise overflow_error()
        report("merging", int(forest.n_merges[0]), size - 1)


@kernel
def _start(lists: _Lists, queue: Queue) -> None:
    for end, owner in enumerate(lists.owners):
        lists.following[end], lists.heads[owner] = lists.heads[owner], end
    for cluster in range(len(lists.heads)):
        partner, length, _ = _nearest(lists, cluster)
        renew(queue, cluster, partner, length, 0)


@kernel
def _merge_closest(lists: _Lists, queue: Queue, forest: Forest) -> bool:
    """Merge for a while, and say whether the distances were finite."""
    work = 0
    while forest.n_merges[0] < len(forest.heights) and work < _EDGES_BETWEEN_REPORTS:
        cluster, partner, height = top(queue)
        if height == math.inf:
            return False
        if partner >= 0:
            _merge_lists(lists, forest, cluster, partner, height)
            mark_merged(queue, cluster, partner, forest.n_merges[0])
        partner, height, n_edges = _nearest(lists, cluster)
        renew_top(queue, partner, height, forest.n_merges[0])
        work += 1 + n_edges * (1 + lists.offsets.values.shape[1] // 16)
    return True


@helper
def _nearest(lists: _Lists, cluster: int) -> tuple[int, float, int]:
    partner, best, n_edges, end = -1, math.inf, 0, lists.heads[cluster]
    while end >= 0:
        if lists.owners[end] >= 0 and lists.lengths[end // 2] < best:
            partner, best = lists.owners[end ^ 1], lists.lengths[end // 2]
        end = lists.following[end]
        n_edges += 1
    return partner, best, n_edges


@inline
def _merge_lists(lists: _Lists, forest: Forest, kept: int, absorbed: int, height: float) -> None:
    owners, following, heads, lengths, seen, rows, offsets = lists
    head, share = -1, share_of(forest, absorbed, kept)
    for part in (kept, absorbed):
        rest = heads[part]
        while rest >= 0:
            end, rest = rest, following[rest]
            neighbor, edge = owners[end ^ 1], end // 2
            if neighbor < 0:
                continue
            is_inner = (neighbor == kept) | (neighbor == absorbed)
            if not is_inner and seen[neighbor] < 0:
                seen[neighbor], owners[end], following[end], head = edge, kept, head, end
                continue
            owners[end] = owners[end ^ 1] = -1
            if not is_inner:
                twin = seen[neighbor]
                mean = (1 - share) * lengths[twin] + share * lengths[edge]
                is_complete = forest.method == COMPLETE
                lengths[twin] = max(lengths[twin], lengths[edge]) if is_complete else mean
    move_center(forest, rows, offsets, kept, absorbed)
    merge(forest, kept, absorbed, height)
    heads[kept] = end = head
    while end >= 0:
        neighbor = owners[end ^ 1]
        seen[neighbor] = -1
        if forest.method >= WARD:
            lengths[end // 2] = center_distance(forest, rows, offsets, kept, neighbor)
        end = following[end]
