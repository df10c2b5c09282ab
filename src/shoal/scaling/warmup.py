"""Small calls that between them reach every kernel of the scaling methods."""

import numpy as np

from shoal.scaling.classical import fit_classical_mds
from shoal.scaling.distance_check import check_distances
from shoal.scaling.mds import fit_mds


def exercise() -> None:
    points = np.random.default_rng(0).normal(size=(130, 3))
    fit_classical_mds(points, metric="manhattan")
    fit_classical_mds(np.eye(300) * np.arange(300) ** 4)
    fit_mds(points, n_init=2).transform(points)
    distances = np.abs(points[:, :1] - points[:, 0]) ** 0.5
    distances[0, 1] = distances[1, 0] = np.nan
    fit_mds(distances, metric="precomputed", loss="ordinal", n_init=2)
    check_distances(distances)
