"""DBSCAN's three steps on a `Space`: find the core points, connect them, attach the borders."""

import numpy as np

from shoal.density.distinct import distinct_rows
from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.geometry.space import Space
from shoal.geometry.weights import Quota


def core_distances(space: Space, quota: Quota, name: str = "min_samples") -> Floats:
    """The least eps at which each row is a core point."""
    if quota.weights is None and quota.enough > space.size:
        raise ValueError(f"{name} is {quota.enough}, but X has only {space.size} sample(s)")
    if quota.weights is not None and quota.enough > quota.weights.sum():
        raise ValueError(f"{name} exceeds the total of sample_weight")
    return space.kth_distances(quota)


def label_points(space: Space, eps: float, quota: Quota) -> tuple[Indexes, Flags]:
    """Each row's cluster, and whether it is a core point."""
    if (distinct := distinct_rows(space, eps, quota)) is not None:
        labels, is_core = label_points(distinct.space, eps, distinct.quota)
        return labels[distinct.numbers], is_core[distinct.numbers]
    counts = space.count_within(eps, quota.weights, quota.enough if quota.only_grows else None)
    is_core = counts >= quota.enough
    # A point that counted only itself is noise, with no further search.
    may_be_border = ~is_core if quota.weights is not None else ~is_core & (counts > 1)
    del counts
    labels = space.components(eps, is_core)
    attach_borders(space, eps, labels, is_core, np.flatnonzero(may_be_border))
    return labels, is_core


def attach_borders(
    space: Space, eps: float, labels: Indexes, is_core: Flags, rows: Indexes
) -> None:
    """Give each of the rows the label of its nearest core point within eps, the lower on a tie."""
    if len(rows):
        nearest = space.nearest(1, rows=rows, members=is_core, radius=eps, ranks=labels).rows[:, 0]
        labels[rows] = np.where(nearest < 0, -1, labels[nearest])
