"""NaN and infinity, which scikit-learn's HDBSCAN works around rather than refuses."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.geometry.checks import as_numbers, is_finite, is_sparse
from shoal.geometry.metric import Metric
from shoal.geometry.traces import are_traces

INFINITE, MISSING = -2, -3

_Outcome = TypeVar("_Outcome")


def set_aside(X: Any, metric: Metric) -> tuple[Any, Indexes | None]:
    """X with a usable row in place of each row that holds one, and their labels with 0 for the
    others."""
    if metric.name in ("gower", "precomputed"):
        return X, None
    points = X.tocsr() if is_sparse(X) else as_numbers(X)
    if points.ndim != 2 or is_finite(as_numbers(points.data) if is_sparse(X) else points):
        return points, None
    labels = np.zeros(points.shape[0], np.intp)
    labels[_rows_with(np.isinf, points)] = INFINITE
    labels[_rows_with(np.isnan, points)] = MISSING
    return points[np.where(labels < 0, labels.argmax(), np.arange(len(labels)))], labels


def without_infinite_edges(read: Callable[[Any], _Outcome], X: Any, metric: Metric) -> _Outcome:
    """`read(X)`, where a matrix of given distances that holds infinity is the graph of the rest."""
    # Looking for infinity first would cost every matrix one more pass.
    try:
        return read(X)
    except ValueError:
        if metric.name != "precomputed" or is_sparse(X):
            raise
        distances = as_numbers(X)
        if distances.ndim != 2 or (is_edge := distances != np.inf).all():
            raise
    from scipy.sparse import csr_array

    edges = distances[is_edge]
    edges[are_traces(edges, np.fmax.reduce(edges, initial=0))] = 0
    return read(csr_array((edges, is_edge.nonzero()), distances.shape))


def _rows_with(test: np.ufunc, points: Any) -> Any:
    if is_sparse(points):
        return points.tocoo().row[test(points.data)]
    return test(points).any(axis=1)
