"""The spaces that measures work on."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.geometry.backings import make_space
from shoal.geometry.checks import is_sparse
from shoal.geometry.metric import MetricName
from shoal.geometry.space import Space
from shoal.geometry.symmetry import require_symmetric


def complete_space(X: Any, metric: MetricName, parameters: dict[str, Any]) -> Space:
    """A space in which every pair has a distance."""
    space = make_space(X, metric, parameters)
    given = space.data
    if space.metric.name != "precomputed" or given.ndim == 1:
        return space
    diagonal = np.abs(given.diagonal())
    if diagonal.max() > (100 * np.finfo(given.dtype).eps if given.dtype.kind == "f" else 0):
        raise ValueError(
            f"The precomputed distances have a non-zero diagonal, at row {diagonal.argmax()}: "
            "turn similarities into distances, or use np.fill_diagonal(X, 0)"
        )
    if not is_sparse(given):
        return space
    rows = np.arange(space.size).repeat(np.diff(given.indptr))
    if np.count_nonzero(rows != given.indices) < space.size * (space.size - 1):
        raise ValueError(
            "This measure needs the distance of every pair, but the sparse matrix leaves some "
            "out. If those are zeros, pass X.toarray()"
        )
    return make_space(given.toarray(), "precomputed")


def symmetric_space(X: Any, metric: MetricName, parameters: dict[str, Any]) -> Space:
    space = complete_space(X, metric, parameters)
    require_symmetric(space)
    return space


def subspace(space: Space, rows: Indexes) -> Space:
    is_given = space.metric.name == "precomputed"
    return make_space(space.tile(rows, rows) if is_given else space.data[rows], space.metric)


def largest_zero(space: Space) -> float:
    """The most that copies lie apart. The cosine's formula leaves a rounding error between them."""
    is_angle = space.metric.name in ("cosine", "correlation")
    return float((space.data.shape[1] + 4) * np.finfo(float).eps) if is_angle else 0.0
