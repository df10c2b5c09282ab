"""Rows with NaN or infinity, which scikit-learn's HDBSCAN labels rather than refuses."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.geometry.checks import as_numbers, is_finite, is_sparse
from shoal.geometry.metric import Metric

INFINITE, MISSING = -2, -3


def set_aside(X: Any, metric: Metric) -> tuple[Any, Indexes | None]:
    """X with a usable row in place of each such row, and their labels with 0 for the others."""
    if metric.name in ("gower", "precomputed") or is_sparse(X):
        return X, None
    points = as_numbers(X)
    if points.ndim != 2 or is_finite(points):
        return points, None
    labels = np.where(
        np.isnan(points).any(axis=1), MISSING, INFINITE * np.isinf(points).any(axis=1)
    )
    return np.where(labels[:, None] < 0, points[labels.argmax()], points), labels
