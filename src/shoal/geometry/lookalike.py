"""The warning for points that look like a matrix of distances. They are never read as one."""

import warnings
from typing import Any

import numpy as np

from shoal.geometry.checks import is_sparse


def warn_of_distances(points: Any) -> None:
    if is_sparse(points) or points.shape[0] != points.shape[1]:
        return
    is_hollow = np.allclose(points.diagonal(), 0) and points.min() >= 0
    if is_hollow and all(np.allclose(row, points[:, at]) for at, row in enumerate(points)):
        from scipy.cluster.hierarchy import ClusterWarning

        warnings.warn(
            "The input looks like a matrix of distances, but is read as points, one to a row. "
            'For distances, pass metric="precomputed" or the condensed form',
            ClusterWarning,
            stacklevel=4,
        )
