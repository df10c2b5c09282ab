"""The gap between each cluster and the rest."""

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.space import Space
from shoal.geometry.spanning import spanning_tree
from shoal.metrics.spaces import largest_zero, subspace


def gaps_to_others(
    space: Space, rows: Indexes, clusters: Indexes, cores: Floats | None = None
) -> Floats:
    """For each cluster, the least distance from one of its `rows` to one of another's; with
    `cores`, the least mutual reachability. A minimum spanning tree holds an edge of that weight."""
    # The tree joins copies through the first, which must be the one with the least core.
    order = np.argsort(rows if cores is None else cores, kind="stable")
    clusters, cores = clusters[order], None if cores is None else cores[order]
    if cores is not None or len(rows) < space.size:
        space = subspace(space, rows[order])
    sources, targets, weights = spanning_tree(space, cores)
    crossing = clusters[sources] != clusters[targets]
    gaps = np.full(clusters.max() + 1, np.inf)
    for ends in (sources, targets):
        np.minimum.at(gaps, clusters[ends[crossing]], weights[crossing])
    return np.where(gaps > largest_zero(space), gaps, 0.0)
