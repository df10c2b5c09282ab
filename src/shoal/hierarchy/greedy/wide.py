"""Centroid and median linkage of many wide rows, where a tree of the centers rules out little.

A merged cluster searches all the others. So a row that has not merged yet need only watch the
others that have not, which a list of its neighbors does for most of its life.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.geometry.screen.wide_space import WideSpace
from shoal.geometry.tree.space import TreeSpace
from shoal.hierarchy.forest import Forest, count_clusters
from shoal.hierarchy.greedy.coarse import Coarse, coarse_centers, errors_among, merge_pair, nearest
from shoal.hierarchy.greedy.queue import Queue, has_merged, mark_merged, new_queue, renew_top, top

_NEIGHBORS = 8
_CODES = (np.int8, 1.0), (np.int16, 0.5)
_PROBES = 64
# If a search must measure more of the centers than this, the tree's float32 is the quicker filter.
_MEASURED_SHARE = 1 / 8
_CODES_BETWEEN_REPORTS = 2**31


class _Lists(NamedTuple):
    lines: Indexes  # For each cluster
    rows: Indexes
    distances: Floats


def merge_wide(forest: Forest, space: TreeSpace) -> None:
    """Finish the tree, or else do nothing if this way does not suit the points."""
    members = forest.masses > 0
    coarse = _sharp_enough(forest, space, members) if isinstance(space, WideSpace) else None
    if coarse is None:
        return
    found = space.nearest(_NEIGHBORS, rows=coarse.clusters, members=members)
    lists, queue = _Lists(coarse.places.copy(), *found), new_queue(space.size, coarse.clusters)
    while count_clusters(forest) > 1:
        _merge_closest(
            _CODES_BETWEEN_REPORTS // coarse.codes.size + 1, coarse, lists, queue, forest
        )
        report("merging", int(forest.n_merges[0]), space.size - 1)


def _sharp_enough(forest: Forest, space: WideSpace, members: Flags) -> Coarse | None:
    """Groups that lie far apart need finer codes, which are slower and so must spare more."""
    for code_type, walks in _CODES:
        # There is a screen only where no square overflows and the space's own tree prunes badly.
        if space.screen_for(math.inf, walks=walks):
            coarse = coarse_centers(forest, space.rows, code_type)
            if _measured_share(coarse, space, members) <= _MEASURED_SHARE:
                return coarse
    return None


def _measured_share(coarse: Coarse, space: TreeSpace, members: Flags) -> float:
    places = np.arange(0, len(coarse.clusters), len(coarse.clusters) // _PROBES + 1)
    rows = coarse.clusters[places]
    least = space.nearest(2, rows=rows, members=members).distances[:, 1:]
    # `space.tile` would take seconds to compile.
    points = space.rows[rows].astype(np.float64)
    squares = np.array([np.square(points - point).sum(axis=1) for point in points])
    return float(np.mean(squares - errors_among(coarse, places) <= least**2))


@kernel
def _merge_closest(
    searches: int, coarse: Coarse, lists: _Lists, queue: Queue, forest: Forest
) -> None:
    while searches and forest.n_merges[0] < len(forest.heights):
        cluster, partner, height = top(queue)
        if partner >= 0:
            merge_pair(coarse, forest, cluster, partner, height)
            mark_merged(queue, cluster, partner, forest.n_merges[0])
        partner, gap = _listed(lists, queue, cluster)
        if partner < 0 and gap <= height:
            partner, gap = nearest(coarse, forest, cluster)
            searches -= 1
        renew_top(queue, partner, gap, forest.n_merges[0])


@inline
def _listed(lists: _Lists, queue: Queue, cluster: int) -> tuple[int, float]:
    """The cluster's partner and their distance, or else -1 and a lower bound."""
    if has_merged(queue, cluster):
        return -1, 0.0
    line = lists.lines[cluster]
    for at, row in enumerate(lists.rows[line]):
        if row != cluster and not has_merged(queue, row):
            return row, lists.distances[line, at]
    return -1, lists.distances[line, -1]
