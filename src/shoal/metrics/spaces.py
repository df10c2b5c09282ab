"""The spaces that measures work on."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.engine.memory import require_memory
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
    is_full = np.count_nonzero(rows != given.indices) == space.size * (space.size - 1)
    if not is_full and not _omits_only_copies(given):
        raise ValueError(
            "This measure needs the distance of every pair, but the sparse matrix leaves some "
            "out. If those are zeros, pass X.toarray()"
        )
    require_memory(8 * space.size**2, f"The matrix of {space.size:,} rows", "measure a sample")
    return make_space(given.toarray(), "precomputed")


def _omits_only_copies(graph: Any) -> bool:
    """Whether each absent entry lies between two equal rows, as it does when a full matrix of
    distances is made sparse: copies of a point are at distance zero, and zeros are dropped."""
    graph = graph.copy()
    graph.eliminate_zeros()
    lines = [
        (graph.indices[start:stop].tobytes(), graph.data[start:stop].tobytes())
        for start, stop in pairwise(graph.indptr)
    ]
    copies = Counter(lines)
    n_absent = len(lines) - np.diff(graph.indptr)
    return np.array_equal(n_absent, [copies[line] for line in lines])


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
