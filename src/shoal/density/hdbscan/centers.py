"""A center for each cluster, with rows weighed by their membership."""

from typing import Any

import numpy as np

from shoal.density.hdbscan.fit import HDBSCANResult
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.pool import parallel
from shoal.geometry.backings import make_space
from shoal.geometry.checks import densified
from shoal.geometry.metric import Metric
from shoal.geometry.sphere import places_of, unit_vectors

_TILE_ENTRIES = 2**18


def centroids(result: HDBSCANResult) -> Floats:
    points = result.reference.points
    means = np.empty((result.n_clusters, points.shape[1]))
    for label, (rows, strengths) in enumerate(_clusters(result)):
        if result.reference.metric.name in ("geographic", "haversine"):
            means[label] = _mean_place(points[rows], strengths, result.reference.metric.name)
        else:
            means[label] = (points[rows] * strengths[:, None]).sum(axis=0) / strengths.sum()
    return means


def medoids(result: HDBSCANResult) -> Floats:
    points, metric = result.reference.points, result.reference.metric
    rows = [rows[_medoid(points[rows], metric, strengths)] for rows, strengths in _clusters(result)]
    return np.array(densified(points[np.array(rows, np.intp)]), np.float64)


def _mean_place(places: Floats, strengths: Floats, metric: object) -> Floats:
    """On the sphere, since a mean of longitudes is wrong across the date line."""
    unit = np.pi / 180 if metric == "geographic" else 1.0
    mean: Floats = places_of(strengths[None] @ unit_vectors(places * unit))[0] / unit
    return mean


def _clusters(result: HDBSCANResult) -> list[tuple[Indexes, Floats]]:
    """Each cluster's places in the reference, and their strengths."""
    fitted, weights = result.reference.rows, result.tree.row_weights
    strengths = (result.probabilities * (1 if weights is None else weights))[fitted]
    order = np.argsort(result.labels[fitted], kind="stable")
    starts = np.searchsorted(result.labels[fitted][order], np.arange(result.n_clusters))
    return [(rows, strengths[rows]) for rows in np.split(order, starts)[1:]]


def _medoid(points: Any, metric: Metric, strengths: Floats) -> int:
    space, rows = make_space(points, metric), np.arange(len(strengths))
    costs, height = np.empty(len(rows)), _TILE_ENTRIES // len(rows) + 8

    def add_up(first: int, last: int) -> None:
        for start in range(first * height, last * height, height):
            tile = space.tile(rows[start : start + height], rows)
            costs[start : start + height] = np.einsum("ij,j->i", tile, strengths)

    parallel(add_up, -(-len(rows) // height), stage="finding medoids")
    return int(costs.argmin())
