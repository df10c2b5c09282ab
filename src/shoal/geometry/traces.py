"""Given distances that rounding has left just below zero.

`1 - similarity` does that between copies of a point. The methods whose namesakes in scikit-learn
take such a matrix read those cells as zero.
"""

from typing import Any

import numpy as np

from shoal.engine.arrays import Flags
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_numbers, is_sparse
from shoal.geometry.metric import Metric
from shoal.geometry.space import Space

# The error of a similarity near 1 that was summed in float32.
_TRACE = 1e-5


def are_traces(values: Any, largest: float) -> Flags:
    """Which values are rounded zeros, among distances of up to `largest`."""
    return np.asarray((values < 0) & (values >= -_TRACE * min(largest, 1)))


def space_without_traces(X: Any, metric: Metric) -> Space:
    """The space of two or more points, with any such cells of a dense matrix set to zero."""
    # Looking for them first would cost every matrix one more pass.
    try:
        return make_space(X, metric, min_rows=2)
    except ValueError:
        if metric.name != "precomputed" or is_sparse(X):
            raise
        distances = as_numbers(X)
        traces = are_traces(distances, np.fmax.reduce(distances, axis=None, initial=0))
        if not traces.any():
            raise
    return make_space(np.where(traces, 0, distances), metric, min_rows=2)
