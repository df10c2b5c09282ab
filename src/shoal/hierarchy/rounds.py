"""Merges mutual nearest neighbors in rounds, on any `Space`, until the rest fit in a matrix.

Under a reducible rule such a pair is in the tree whatever merges first, and a cluster keeps its
nearest neighbor until one of the two changes. Even then the old distance is a lower bound, so a
cluster that was far from all others need not look again yet.
"""

import math

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.callables import threads_for
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace
from shoal.hierarchy.blocks import BAND, STRIP, Group, cluster_block
from shoal.hierarchy.budget import pairs_fit
from shoal.hierarchy.forest import Forest, count_clusters, merge
from shoal.hierarchy.methods import overflow_error
from shoal.metrics.runs import padded_tiles

# Only the clusters with the lowest bounds are kept up to date: this many for each recent merge.
_WATCHED_PER_MERGE = 8
_FEWEST_WATCHED = 256
# The searches that a merge may cost, counted in clusters of the mean size.
_SEARCHES_PER_MERGE = 12


def merge_in_rounds(forest: Forest, space: Space) -> None:
    """Stops early if merges cost too much, as when one cluster takes in the others in turn."""
    partners, bounds = np.full(space.size, -1), np.zeros(space.size)
    watched, credit = space.size, 1.5 * space.size
    while credit > 0 and not pairs_fit(count := count_clusters(forest), space.size):
        clusters = np.flatnonzero(forest.masses)
        limit = np.partition(bounds[clusters], min(watched, count) - 1)[min(watched, count) - 1]
        due = clusters[(bounds[clusters] <= limit) & (partners[clusters] < 0)]
        down, across = Group.of(forest, due), Group.of(forest, clusters)
        partners[due], bounds[due] = _nearest(forest, space, due, down, clusters, across)
        if np.isinf(bounds).any():
            raise overflow_error()
        _merge_mutual(forest, partners, bounds, np.zeros(space.size, bool))
        report("merging", int(forest.n_merges[0]), space.size - 1)
        merges = count - count_clusters(forest)
        watched = max(_FEWEST_WATCHED, _WATCHED_PER_MERGE * merges)
        # A round's own overhead is about that of searching for a band.
        cost = max(len(down.members), BAND)
        earned = _SEARCHES_PER_MERGE * merges * len(across.members) / count
        credit = min(credit + earned - cost, space.size)


def _nearest(
    forest: Forest, space: Space, due: Indexes, down: Group, clusters: Indexes, across: Group
) -> tuple[Indexes, Floats]:
    if isinstance(space, TreeSpace) and len(across.members) == len(clusters) == len(due):
        found = space.nearest(2, rows=due, members=forest.masses > 0)
        picks = np.arange(len(due)), (found.rows[:, 0] == due).astype(np.intp)
        return found.rows[picks], found.distances[picks]
    partners, distances = np.full(len(due), -1), np.full(len(due), math.inf)
    tile = padded_tiles(space)
    bands = down.runs(BAND if len(down.members) > 4 * BAND else BAND // 4)
    strips = [
        (clusters[first:last], across.part(first, last)) for first, last in across.runs(STRIP)
    ]

    def search(start: int, stop: int) -> None:
        for first, last in bands[start:stop]:
            band, own = down.part(first, last), slice(first, last)
            for others, strip in strips:
                block = np.ascontiguousarray(cluster_block(tile, forest.method, band, strip))
                _take_nearer(block, due[own], others, partners[own], distances[own])

    with threads_for(space.metric):
        parallel(search, len(bands), stage="finding neighbors")
    return partners, distances


@kernel
def _take_nearer(
    block: Floats, own: Indexes, others: Indexes, partners: Indexes, distances: Floats
) -> None:
    for at, line in enumerate(block):
        best, n_nearer = distances[at], 0
        # Counting takes vectors, and most lines have nothing nearer.
        for to in range(len(line)):
            n_nearer += line[to] < best
        for to in range(len(line) if n_nearer else 0):
            if line[to] < best and others[to] != own[at]:
                best, partners[at] = line[to], others[to]
        distances[at] = best


@kernel
def _merge_mutual(forest: Forest, partners: Indexes, bounds: Floats, changed: Flags) -> None:
    for cluster, partner in enumerate(partners):
        if partner < 0 or changed[cluster] or changed[partner]:
            continue
        # On a tie, the partner may have named another.
        if partners[partner] == cluster or bounds[cluster] <= bounds[partner]:
            merge(forest, cluster, partner, bounds[cluster])
            changed[cluster] = changed[partner] = True
    for cluster, partner in enumerate(partners):
        if changed[cluster] or (partner >= 0 and changed[partner]):
            partners[cluster] = -1
