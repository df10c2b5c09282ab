"""The lines by which to name each cluster."""

import numpy as np

from shoal.cocluster.lines import Partition
from shoal.cocluster.matrix import Matrix


def leading_members(matrix: Matrix, axis: int, clusters: Partition, count: int) -> list[list[int]]:
    """Up to `count` lines of each cluster, those of largest sum first."""
    order = np.argsort(-np.abs(matrix.lines(axis).totals()), kind="stable")
    members, starts = Partition(clusters.labels[order], clusters.n_clusters).members()
    return [order[run[:count]].tolist() for run in np.split(members, starts)[1:-1]]
