"""Builds the tree of the clusters of at least the minimum size, from the spanning tree's edges.

It works upward by level, a mutual-reachability distance. All the edges of one level count
together, so the tree does not depend on the order of the rows, and a cluster may split in more
than two.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.prefetch import prefetch
from shoal.geometry.spanning import Edges
from shoal.geometry.union_find import find
from shoal.geometry.weights import Quota

# The columns of the state of a component, which is kept at its root.
_CLUSTER, _LAST_LOOSE = range(2)
# Sorted edges touch rows at random, so their memory is asked for this many edges early.
_AHEAD = 16


class ClusterTree(NamedTuple):
    """Cluster 0 is the root, and a parent comes before its children."""

    parents: Indexes
    tops: Floats  # The level at which a cluster merges into its parent; infinite for the root
    bottoms: Floats  # The level below which it splits or dissolves
    sizes: Floats
    # For each row: the last cluster that it belongs to, the level where it leaves, its weight.
    row_clusters: Indexes
    row_levels: Floats
    row_weights: Floats | None

    def as_records(self) -> NDArray[np.void]:
        """One record for each cluster but the root, and then one for each row.

        Clusters are numbered from the number of rows on, and lambda is 1 / level.
        """
        n, n_below = len(self.row_levels), len(self.parents) - 1
        sizes = np.intp if self.row_weights is None else np.float64
        fields = [
            ("parent", np.intp),
            ("child", np.intp),
            ("lambda_val", float),
            ("child_size", sizes),
        ]
        records = np.empty(n_below + n, fields)
        records["parent"] = n + np.concatenate([self.parents[1:], self.row_clusters])
        records["child"] = np.concatenate([n + 1 + np.arange(n_below), np.arange(n)])
        records["lambda_val"] = densities(np.concatenate([self.tops[1:], self.row_levels]))
        records["child_size"][:n_below] = self.sizes[1:]
        records["child_size"][n_below:] = 1 if self.row_weights is None else self.row_weights
        return records


def densities(levels: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / levels


def condense(edges: Edges, size: int, quota: Quota, weights: Floats | None) -> ClusterTree:
    """The edges must connect all rows. An edge from a row to itself is where its copies meet."""
    masses = np.ones(size, np.int64) if quota.weights is None else quota.weights.copy()
    parents, bottoms = np.empty(2 * size, np.intp), np.empty(2 * size)
    row_clusters, row_levels = np.empty(size, np.intp), np.empty(size)
    roots, rings = np.arange(size, dtype=np.int32), np.arange(size, dtype=np.int32)
    states = np.stack([np.full(size, -1, np.int32), rings], axis=1)
    count = _grow(
        edges,
        quota.enough,
        roots,
        rings,
        states,
        masses,
        parents,
        bottoms,
        row_clusters,
        row_levels,
    )
    parents, bottoms = parents[:count], bottoms[:count]
    # Several merges at one level leave clusters of no extent, which have no rows.
    is_real = np.append(bottoms[:-1] < bottoms[parents[:-1]], True)
    numbers = is_real[::-1].cumsum()[::-1] - 1
    _skip_unreal(parents, is_real, numbers)
    parents, bottoms = numbers[parents[is_real][::-1]], bottoms[is_real][::-1]
    row_clusters = numbers[row_clusters]
    tops = bottoms[parents]
    tops[0] = math.inf
    sizes = np.bincount(row_clusters, weights, len(parents)).astype(np.float64)
    _add_descendants(parents, sizes)
    return ClusterTree(parents, tops, bottoms.copy(), sizes, row_clusters, row_levels, weights)


@kernel
def _grow(
    edges: Edges,
    enough: int,
    roots: Integers,
    rings: Integers,
    states: Integers,
    masses: Integers,
    parents: Indexes,
    bottoms: Floats,
    row_clusters: Indexes,
    row_levels: Floats,
) -> int:
    """A component's loose rows, which no cluster has taken yet, form a ring."""
    count = first = 0
    while first < len(edges.weights):
        level, last, first_fresh = edges.weights[first], first, count
        while last < len(edges.weights) and edges.weights[last] == level:
            ahead = min(last + _AHEAD, len(edges.weights) - 1)
            for row in (edges.sources[ahead], edges.targets[ahead]):
                prefetch(roots, row)
                prefetch(rings, row)
                prefetch(states, 2 * row)
                prefetch(masses, row)
                prefetch(row_clusters, row)
                prefetch(row_levels, row)
            ahead = min(last + _AHEAD // 2, len(edges.weights) - 1)
            for row in (roots[edges.sources[ahead]], roots[edges.targets[ahead]]):
                prefetch(roots, row)
                prefetch(states, 2 * row)
                prefetch(masses, row)
            root, other = find(roots, edges.sources[last]), find(roots, edges.targets[last])
            last += 1
            if root == other:
                continue
            if masses[root] < masses[other]:
                root, other = other, root
            roots[other] = root
            masses[root] += masses[other]
            _splice(rings, states, root, other)
            older = min(states[root, _CLUSTER], states[other, _CLUSTER])
            newer = max(states[root, _CLUSTER], states[other, _CLUSTER])
            if older >= 0 and newer < first_fresh:
                parents[newer], parents[count], bottoms[count] = count, count, level
                newer, count = count, count + 1
            if older >= 0:
                parents[older] = newer
            states[root, _CLUSTER] = newer
        for edge in range(first, last):
            root = find(roots, edges.sources[edge])
            # The root is a cluster however small it is.
            if states[root, _CLUSTER] < 0 and (
                masses[root] >= enough or last == len(edges.weights)
            ):
                states[root, _CLUSTER], parents[count], bottoms[count] = count, count, level
                count += 1
            end = states[root, _LAST_LOOSE]
            if states[root, _CLUSTER] >= 0 and end >= 0:
                row, states[root, _LAST_LOOSE] = end, -1
                while True:
                    row_clusters[row], row_levels[row] = states[root, _CLUSTER], level
                    row = rings[row]
                    if row == end:
                        break
        first = last
    return count


@inline
def _splice(rings: Integers, states: Integers, root: int, other: int) -> None:
    one, two = states[root, _LAST_LOOSE], states[other, _LAST_LOOSE]
    if min(one, two) >= 0:
        rings[one], rings[two] = rings[two], rings[one]
    states[root, _LAST_LOOSE] = max(one, two)


@kernel
def _skip_unreal(parents: Indexes, is_real: NDArray[np.bool_], numbers: Indexes) -> None:
    for cluster in range(len(parents) - 1, -1, -1):
        if not is_real[cluster]:
            numbers[cluster] = numbers[parents[cluster]]


@kernel
def _add_descendants(parents: Indexes, sizes: Floats) -> None:
    for cluster in range(len(parents) - 1, 0, -1):
        sizes[parents[cluster]] += sizes[cluster]
