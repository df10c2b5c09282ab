"""Greedy merging of dense points, in linear memory, with searches in a tree of the centers.

Searches are costly where the tree prunes badly, and grow so under the rules that compare every
member of two clusters. The rest of the work is then left to an algorithm that needs no tree.
"""

import math
import sys
from typing import Any

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.engine.kernel import helper, kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry import formulas
from shoal.geometry.tree.embedding import Embedding
from shoal.geometry.tree.gauge import Gauge
from shoal.geometry.tree.space import TreeSpace
from shoal.hierarchy.budget import most_that_fit, pairs_fit
from shoal.hierarchy.forest import Forest, count_clusters, merge
from shoal.hierarchy.greedy.index import Index, build_index, merge_centers, rebuilt
from shoal.hierarchy.greedy.queue import (
    Queue,
    arrange,
    current_partner,
    drop_absorbed,
    due_entries,
    mark_merged,
    new_queue,
    renew,
    renew_many,
    renew_top,
    top,
)
from shoal.hierarchy.greedy.scan import scan_for_partners, scan_work
from shoal.hierarchy.greedy.search import nearest
from shoal.hierarchy.methods import WARD, overflow_error
from shoal.hierarchy.offsets import Offsets, move_center, new_offsets

# An index repays its building from this many rows, and so many more for each column.
_FEWEST_ROWS, _ROWS_PER_COLUMN = 350, 40
# A smaller triangle stays in the cache, and is that much quicker to update.
_CACHED_ROWS = 2000
_MANY_COLUMNS = 64
_SEARCHES_PER_MERGE = 3
_PROBES = 32
# Pairs times columns. A smaller first scan is over too soon to compile anything more for.
_LEAST_SEEDED_WORK = 10**10
_SMALLEST_REBUILT = 256
# Rounds go on while they merge one in this many of the clusters, and threads have enough to share.
_POOR_YIELD = 100
_LEAST_ROUND_WORK = 500_000
# A round leaves merges this many times higher than its lowest, whose drift would blunt searches.
_ROUND_RANGE = 1e8
# The most work between two chances to stop.
_MOST_WORK = 5e7


def merge_points(forest: Forest, space: TreeSpace) -> None:
    """Merge to the end, or for as long as that is cheaper than what would come next."""
    count, n_columns = count_clusters(forest), space.rows.shape[1]
    if count == 1 or not _may_pay(forest, space):
        return
    index, gauge = _first_index(forest, space)
    offsets = new_offsets(space.size, n_columns if forest.method >= WARD else 0)
    state = gauge, forest, offsets
    queue = new_queue(space.size, index.tree.leaves.order)
    probes = np.arange(0, count, count // _PROBES + 1)
    work = _find_partners(0, len(probes), probes, queue, index, *state) / len(probes)
    scans = forest.method >= WARD and scan_work(index, count) < work
    # Only Ward's rule lets the later searches share a scan too.
    shared_work = scan_work(index, count) if scans and forest.method == WARD else work
    if shared_work * _SEARCHES_PER_MERGE > _other_cost(forest, n_columns):
        return

    def renew_up_to(limit: float) -> None:
        due = due_entries(queue, limit)
        if scans:
            scan_for_partners(due, queue, index, *state)
        else:
            task, grain = (due, queue, index, *state), int(100_000 / work) + 1
            parallel(_find_partners, len(due), *task, grain=grain, stage="searching")

    if scans and count * count * n_columns > _LEAST_SEEDED_WORK:
        _seed(queue, forest, space)
    renew_up_to(0.0)
    is_yielding = forest.method == WARD
    while is_yielding and count > 1 and count * work > _LEAST_ROUND_WORK:
        limit = min(_ROUND_RANGE * float(queue.distances[:count].min()), sys.float_info.max)
        _merge_mutual(limit, queue, index, forest, offsets)
        is_yielding = count - count_clusters(forest) > count // _POOR_YIELD
        count = count_clusters(forest)
        report("merging", space.size - count, space.size - 1)
        drop_absorbed(queue)
        if _SMALLEST_REBUILT < count <= len(index.tree.leaves.order) // 2:
            index = rebuilt(index, forest)
        # Distances only grow, so the clusters that were far from all others can look later.
        sample = np.sort(queue.distances[: count : count // 256 + 1])
        renew_up_to(float(sample[len(sample) // 3]))
    arrange(queue)
    while count > 1:
        indexed = len(index.tree.leaves.order)
        if _SMALLEST_REBUILT < count <= indexed // 2:
            index, indexed = rebuilt(index, forest), count
            drop_absorbed(queue)
            arrange(queue)
        goal = indexed // 2 if _SMALLEST_REBUILT < indexed // 2 < count else 1
        cost = math.inf if forest.method >= WARD else _other_cost(forest, n_columns)
        allowance = min(_MOST_WORK, cost * (count // 16 + 64))
        work = _search(probes[:0], space.size - goal, allowance, queue, index, *state)
        if work < 0:
            raise overflow_error()
        merges, count = count - count_clusters(forest), count_clusters(forest)
        report("merging", space.size - count, space.size - 1)
        if work > cost * (merges + 1):
            return


def _seed(queue: Queue, forest: Forest, space: TreeSpace) -> None:
    """Two single rows are as far apart as in the space, which has quicker ways than a scan."""
    rows = queue.clusters.astype(np.intp)
    found = space.nearest(2, rows=rows, members=forest.masses > 0)
    partners, distances = found.rows[:, 1], found.distances[:, 1]
    are_single = (forest.masses[rows] == 1) & (forest.masses[partners] == 1)
    entries = np.flatnonzero(are_single & (distances > 0) & (distances < math.inf))
    renew_many(queue, entries, partners[entries], distances[entries], int(forest.n_merges[0]))


def _may_pay(forest: Forest, space: TreeSpace) -> bool:
    # The mean of two rows is no nearer to others by Hamming's measure.
    if space.formula.code == formulas.HAMMING:
        return False
    count, n_columns = count_clusters(forest), space.rows.shape[1]
    if pairs_fit(count, space.size):
        return bool(count > _FEWEST_ROWS + _ROWS_PER_COLUMN * n_columns)
    # Probes would tell the same, but only after compiling and building the tree.
    return forest.method >= WARD or n_columns < _MANY_COLUMNS or not _prunes_little(space)


def _prunes_little(space: TreeSpace) -> bool:
    """Whether the space would estimate every pair to spare even half a walk of its own tree."""
    from shoal.geometry.screen.wide_space import WideSpace

    return isinstance(space, WideSpace) and bool(space.screen_for(math.inf, walks=0.5))


def _other_cost(forest: Forest, n_columns: int) -> float:
    """The work that one more merge would spare the algorithms that come next."""
    count, size = count_clusters(forest), len(forest.masses)
    pair_cost = 0.4 + n_columns / 30
    if pairs_fit(count, size):
        # The members of all clusters are measured against each other however many are merged.
        update = min(1.3, (count / _CACHED_ROWS) ** 1.5)
        return 100 + count * (2 * update + pair_cost / 2 if forest.method >= WARD else 3 * update)
    if forest.method >= WARD:
        return math.inf
    # Rounds start with a pass over all pairs, and then repeat more of it the larger the clusters.
    thinned, excess = 1 - count / size, max(1.0, count - most_that_fit(size))
    return size * size * pair_cost * (thinned / excess + (1.5 + 6 * thinned) / count)


def _first_index(forest: Forest, space: TreeSpace) -> tuple[Index, Gauge]:
    embedding = Embedding(space.rows, space.formula)
    clusters, centers = np.flatnonzero(forest.masses), embedding.coordinates
    if len(clusters) < space.size:
        centers = centers[clusters]
    rows, drifts = formulas.as_rows(space.rows), np.zeros(space.size + 1)
    return build_index(forest, clusters, centers, embedding.boxed, rows, drifts), embedding.gauge


def _find_partners(start: int, stop: int, entries: Indexes, *state: Any) -> float:
    """Renew some entries of the queue, and return the work."""
    return _search(entries[start:stop], 0, 0.0, *state)


@kernel
def _merge_mutual(
    limit: float, queue: Queue, index: Index, forest: Forest, offsets: Offsets
) -> None:
    """Under a reducible rule these pairs can merge at once, and threads can share the searches."""
    for at in range(queue.length[0]):
        cluster, height = queue.clusters[at] + 0, queue.distances[at]
        partner = current_partner(queue, cluster)
        if partner >= 0 and height <= limit and current_partner(queue, partner) == cluster:
            _merge_pair(queue, index, forest, offsets, cluster, partner, height)


@helper
def _merge_pair(
    queue: Queue,
    index: Index,
    forest: Forest,
    offsets: Offsets,
    kept: int,
    absorbed: int,
    height: float,
) -> None:
    merge_centers(index, forest, kept, absorbed)
    move_center(forest, index.tree.leaves.rows, offsets, kept, absorbed)
    merge(forest, kept, absorbed, height)
    mark_merged(queue, kept, absorbed, forest.n_merges[0])


@kernel
def _search(
    entries: Indexes,
    n_merges: int,
    allowance: float,
    queue: Queue,
    index: Index,
    gauge: Gauge,
    forest: Forest,
    offsets: Offsets,
) -> float:
    """Renew the entries, or else merge the closest pairs up to `n_merges` in all and within the
    allowance. Return the work, or -1 on overflow. As one kernel, the search is compiled once."""
    work, done = 0.0, 0
    while done < len(entries) or (forest.n_merges[0] < n_merges and work < allowance):
        if len(entries):
            cluster = queue.clusters[entries[done]] + 0
        else:
            cluster, partner, height = top(queue)
            if height == math.inf:
                return -1.0
            if partner >= 0:
                _merge_pair(queue, index, forest, offsets, cluster, partner, height)
        found = nearest(index, gauge, forest, offsets, cluster)
        if len(entries):
            renew(queue, entries[done], found.partner, found.distance, forest.n_merges[0])
        else:
            renew_top(queue, found.partner, found.distance, forest.n_merges[0])
        work, done = work + found.work, done + 1
    return work
