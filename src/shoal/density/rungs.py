"""DBSCAN's labels for some rows at one radius after another."""

from collections.abc import Callable

import numpy as np

from shoal.density.labels import attach_borders
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.space import Space
from shoal.geometry.spanning import spanning_tree
from shoal.geometry.union_find import connect, number_by_first_row
from shoal.geometry.weights import Quota

Rungs = Callable[[float], Indexes]

# Beyond this, the lists of neighbors would take more memory than the searches that they spare.
_MOST_LISTED = 256


def choose_rungs(space: Space, quota: Quota, cores: Floats, rows: Indexes) -> Rungs:
    """`cores` are the least radii at which the points are core points."""
    if quota.weights is None and quota.enough <= _MOST_LISTED and space.looks_at_every_pair:
        return rungs_from_tree(space, quota.enough, cores, rows)
    return rungs_by_search(space, cores, rows)


def rungs_by_search(space: Space, cores: Floats, rows: Indexes) -> Rungs:
    def labels_at(eps: float) -> Indexes:
        is_core = cores <= eps
        labels = space.components(eps, is_core)
        attach_borders(space, eps, labels, is_core, rows[~is_core[rows]])
        return labels[rows]

    return labels_at


def rungs_from_tree(space: Space, min_samples: int, cores: Floats, rows: Indexes) -> Rungs:
    """Two searches serve every radius. The clusters are cuts of one spanning tree, and a point
    that is no core has all its neighbors among its `min_samples` nearest."""
    edges, near = spanning_tree(space, cores), space.nearest(min_samples, rows=rows)

    def labels_at(eps: float) -> Indexes:
        count, is_core = np.searchsorted(edges.weights, eps, side="right"), cores <= eps
        groups = connect(space.size, edges.sources[:count], edges.targets[:count])
        labels = number_by_first_row(np.where(is_core, groups, np.int32(-1)))
        gaps = np.where(is_core[near.rows] & (near.distances <= eps), near.distances, np.inf)
        least = gaps.min(axis=1, keepdims=True)
        nearest = np.where(gaps == least, labels[near.rows], space.size).min(axis=1)
        return np.where(is_core[rows], labels[rows], np.where(least[:, 0] < np.inf, nearest, -1))

    return labels_at
