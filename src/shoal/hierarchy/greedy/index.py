"""A kd-tree of the clusters' centers that follows their merges.

A merged center stays in the leaf of its heavier part, whose boxes grow to hold it. The
coordinates are only a filter, so their rounding is tracked as a drift that searches allow for.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, Reals, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import first_bits
from shoal.geometry.formulas import Rows
from shoal.geometry.tree.build import build_tree
from shoal.geometry.tree.layout import LEAF, LEAF_SIZE, LEFT, PARENT, Tree, batch_at, field
from shoal.hierarchy.forest import Forest, share_of
from shoal.hierarchy.methods import WARD


class Index(NamedTuple):
    tree: Tree  # Its order holds clusters
    n_columns: int
    places: Integers  # For each cluster, its leaf * LEAF_SIZE + its lane
    present: Integers  # A set for each leaf
    # A squared gap over the sum of two clusters' lightnesses is the square of Ward's distance.
    # For the other rules, each is one half.
    lightness: Any  # At each position
    most_lightness: Any  # Under each node
    rounding: float  # The relative error of moving a center
    drifts: Floats  # For each cluster, and last the greatest so far


def build_index(
    forest: Forest, clusters: Indexes, centers: Reals, boxed: int, rows: Rows, drifts: Floats
) -> Index:
    tree = build_tree(frozen(centers), boxed, rows)
    tree.leaves.order[:] = clusters[tree.leaves.order]
    n_columns = centers.shape[1]
    index = Index(
        tree,
        n_columns,
        np.empty(len(forest.masses), np.int64),
        np.empty(len(tree.leaves.table), np.int64),
        np.ones(len(clusters) + LEAF_SIZE, centers.dtype),
        np.zeros(len(tree.nodes), centers.dtype),
        2.0**-23 if centers.dtype == np.float32 else 2.0**-50 * math.sqrt(n_columns),
        drifts,
    )
    _describe_nodes(index, forest)
    return index


def rebuilt(index: Index, forest: Forest) -> Index:
    """The same centers in full leaves and tight boxes."""
    leaves = index.tree.leaves
    clusters = np.flatnonzero(forest.masses)
    centers = np.empty((len(clusters), index.n_columns), leaves.tiles.dtype)
    _copy_centers(index, clusters, centers)
    boxed = index.tree.boxes.shape[1] // 2
    return build_index(forest, clusters, centers, boxed, leaves.rows, index.drifts)


@inline
def place_of(index: Index, cluster: int) -> tuple[int, int]:
    """The cluster's leaf and lane."""
    return index.places[cluster] // LEAF_SIZE, index.places[cluster] % LEAF_SIZE


@inline
def merge_centers(index: Index, forest: Forest, kept: int, absorbed: int) -> None:
    """Call this before `merge`."""
    nodes, boxes, leaves = index.tree
    is_heavier = forest.masses[kept] >= forest.masses[absorbed]
    heavy, light = (kept, absorbed) if is_heavier else (absorbed, kept)
    (leaf, lane), (light_leaf, light_lane) = place_of(index, heavy), place_of(index, light)
    batch, light_batch = batch_at(leaves.table, leaf), batch_at(leaves.table, light_leaf)
    share, boxed, squares = share_of(forest, light, heavy), boxes.shape[1] // 2, 0.0
    for axis in range(index.n_columns):
        at = batch.offset + axis * batch.stride + lane
        old = np.float64(leaves.tiles[at])
        pull = np.float64(leaves.tiles[light_batch.offset + axis * light_batch.stride + light_lane])
        squares += max(old * old, pull * pull)
        leaves.tiles[at] = old + share * (pull - old)
        value, node = leaves.tiles[at], batch.home
        while axis < boxed and (value < boxes[node, axis] or value > boxes[node, boxed + axis]):
            boxes[node, axis] = min(value, boxes[node, axis])
            boxes[node, boxed + axis] = max(value, boxes[node, boxed + axis])
            node = field(nodes, node, PARENT)
    drifts = index.drifts
    inherited = (1 - share) * drifts[heavy] + share * drifts[light]
    drifts[kept] = inherited + index.rounding * math.sqrt(squares)
    drifts[-1] = max(drifts[-1], drifts[kept])
    index.present[light_leaf] &= ~(1 << light_lane)
    index.places[kept], leaves.order[batch.start + lane] = index.places[heavy], kept
    mass = forest.masses[kept] + forest.masses[absorbed]
    index.lightness[batch.start + lane] = _lightness(forest, mass)


@inline
def _lightness(forest: Forest, mass: float) -> float:
    return 0.5 / mass if forest.method == WARD else 0.5


@kernel
def _describe_nodes(index: Index, forest: Forest) -> None:
    nodes, _, leaves = index.tree
    most = index.most_lightness
    for node in range(len(nodes) - 1, -1, -1):
        left = field(nodes, node, LEFT)
        if left:
            most[node] = max(most[left], most[left + 1])
            continue
        leaf = field(nodes, node, LEAF)
        batch = batch_at(leaves.table, leaf)
        index.present[leaf] = first_bits(batch.size)
        for lane in range(batch.size):
            cluster = leaves.order[batch.start + lane]
            index.places[cluster] = leaf * LEAF_SIZE + lane
            index.lightness[batch.start + lane] = _lightness(forest, forest.masses[cluster])
            most[node] = max(most[node], index.lightness[batch.start + lane])


@kernel
def _copy_centers(index: Index, clusters: Indexes, centers: Reals) -> None:
    leaves = index.tree.leaves
    for at, cluster in enumerate(clusters):
        leaf, lane = place_of(index, cluster)
        batch = batch_at(leaves.table, leaf)
        for axis in range(index.n_columns):
            centers[at, axis] = leaves.tiles[batch.offset + axis * batch.stride + lane]
