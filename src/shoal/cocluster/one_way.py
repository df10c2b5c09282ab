"""Clusters of one axis alone, by the loop of k-means and k-medians.

Refinement will move most of the doubtful lines anyway, so the search here is a short one.
"""

from typing import Any

import numpy as np

from shoal.centers.means.breathing import breathe
from shoal.centers.means.forms import as_table, make_points
from shoal.centers.means.lloyd import Lloyd
from shoal.centers.means.refinement import refined
from shoal.centers.means.seeding import plus_plus_seeds
from shoal.cocluster.dense import sum_rows
from shoal.cocluster.lines import Partition
from shoal.cocluster.losses.base import Loss, ratio
from shoal.cocluster.losses.moves import by_costs
from shoal.engine.arrays import Floats, Indexes

# Up to this many points, the full search of `shoal.KMeans` takes no time to speak of.
_FEW_POINTS = 100
_ROUNDS, _BREATH_ROUNDS = 100, 4
# Lloyd's rounds on whole lines stop when fewer than this share of them move.
_SETTLED = 0.02


def cluster_table(
    table: Any, count: int, rng: np.random.Generator, weights: Floats | None, metric: str
) -> Indexes:
    """Labels for the rows of a table, which may be sparse and may have missing cells."""
    points = make_points(as_table(table, True), metric, weights, True)
    lloyd = Lloyd(points, points.as_centers(plus_plus_seeds(points, count, rng)))
    if points.n_rows <= _FEW_POINTS:
        return refined(lloyd, _ROUNDS, 0.0, rng).labels.astype(np.intp)
    return _breathe(lloyd, rng)


def regroup(
    table: Floats, weights: Floats | None, own: Partition, rng: np.random.Generator
) -> Indexes:
    """Labels for the rows of a table, after splitting some of their clusters and merging others."""
    masses = np.ones((len(table), 1)) if weights is None else weights[:, None]
    centers = ratio(sum_rows(table * masses, own), sum_rows(masses, own))
    points = make_points(as_table(table, False), "euclidean", weights, False)
    return _breathe(Lloyd(points, centers), rng)


def _breathe(lloyd: Lloyd, rng: np.random.Generator) -> Indexes:
    breathe(lloyd, 1, _BREATH_ROUNDS, 0.0, rng)
    lloyd.settle(_BREATH_ROUNDS, 0.0)
    return lloyd.solution().labels.astype(np.intp)


def polish(loss: Loss, axis: int, own: Partition) -> Partition:
    """Lloyd's rounds on the whole lines of a complete matrix, without a transposed copy."""
    lines = loss.matrix.lines(axis)
    for _ in range(_ROUNDS):
        sizes = own.sizes()
        centers = ratio(loss.sums(1 - axis, own), sizes)
        # Measured from one of the centers, so that no large squares cancel.
        origin = centers[:, sizes.argmax()].copy()
        centers -= origin[:, None]
        squares = np.einsum("ij,ij->j", centers, centers + 2 * origin[:, None])
        costs = np.where(sizes > 0, squares, np.inf) - 2 * lines.times(centers)
        labels = by_costs(costs, own.labels, 0.0).labels
        share_moved = np.mean(labels != own.labels)
        own = Partition(labels, own.n_clusters)
        if share_moved < _SETTLED:
            break
    return own
