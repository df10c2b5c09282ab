"""Merges mutual nearest neighbors in rounds, on any `Space`, until the rest fit in a matrix.

Under a reducible rule such a pair is in the tree whatever merges first, and a cluster keeps its
nearest neighbor until one of the two changes. Even then the old distance is a lower bound, so a
cluster that was far from all others need not look again yet. Lists of the rows' neighbors spare
most searches while the clusters are small.
"""

import math

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.callables import threads_for
from shoal.geometry.space import Space
from shoal.hierarchy.blocks import BAND, STRIP, Group, cluster_block
from shoal.hierarchy.budget import most_that_fit
from shoal.hierarchy.forest import Forest, count_clusters, merge
from shoal.hierarchy.listed import list_neighbors, settle
from shoal.hierarchy.methods import overflow_error
from shoal.metrics.runs import Tile, run_tiles

# Only the clusters with the lowest bounds are kept up to date: this many for each recent merge.
_WATCHED_PER_MERGE = 8
_FEWEST_WATCHED = 256
# The lists of neighbors suffice while a round merges one in this many of the clusters.
_POOR_YIELD = 100
# The searches that a merge may cost, counted in clusters of the mean size.
_SEARCHES_PER_MERGE = 12


def merge_in_rounds(forest: Forest, space: Space) -> None:
    """Stops early if merges cost too much, as when one cluster takes in the others in turn."""
    partners, bounds = np.full(space.size, -1), np.zeros(space.size)
    lists = list_neighbors(space, Group.of(forest, np.flatnonzero(forest.masses)))
    tile_among = run_tiles(space, space.quick_tile)
    merges, credit = space.size, float(space.size)
    while credit > 0 and (excess := count_clusters(forest) - most_that_fit(space.size)) > 0:
        clusters, cost = np.flatnonzero(forest.masses), 0
        across = Group.of(forest, clusters)
        if lists is not None:
            settle(forest.method, lists, clusters, across, partners, bounds)
        if lists is None or merges * _POOR_YIELD < len(clusters):
            watched = max(_FEWEST_WATCHED, _WATCHED_PER_MERGE * min(merges, excess))
            last = min(watched, len(clusters)) - 1
            limit = np.partition(bounds[clusters], last)[last]
            due = clusters[(bounds[clusters] <= limit) & (partners[clusters] < 0)]
            down = Group.of(forest, due)
            tile, cost = tile_among(np.append(down.members, across.members)), len(down.members)
            sides = due, down.by_position(), clusters, across.by_position(cost)
            with threads_for(space.metric):
                partners[due], bounds[due] = _nearest(tile, forest.method, *sides)
        if np.isinf(bounds).any():
            raise overflow_error()
        _merge_mutual(forest, partners, bounds, np.zeros(space.size, bool))
        report("merging", int(forest.n_merges[0]), space.size - 1)
        merges = len(clusters) - count_clusters(forest)
        earned = _SEARCHES_PER_MERGE * merges * len(across.members) / len(clusters)
        # A round's own overhead is about that of searching for a band.
        credit = min(credit + earned - max(cost, BAND), space.size)


def _nearest(
    tile: Tile, method: int, due: Indexes, down: Group, clusters: Indexes, across: Group
) -> tuple[Indexes, Floats]:
    partners, distances = np.full(len(due), -1), np.full(len(due), math.inf)
    bands = down.runs(BAND if len(down.members) > 4 * BAND else BAND // 4)
    strips = [
        (clusters[first:last], across.part(first, last)) for first, last in across.runs(STRIP)
    ]

    def search(start: int, stop: int) -> None:
        for first, last in bands[start:stop]:
            band, own = down.part(first, last), slice(first, last)
            for others, strip in strips:
                block = np.ascontiguousarray(cluster_block(tile, method, band, strip))
                _take_nearer(block, due[own], others, partners[own], distances[own])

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
