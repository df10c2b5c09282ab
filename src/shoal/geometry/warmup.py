"""Small inputs that between them reach every backing, for compiling kernels ahead of use."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from shoal.geometry.backings import make_space


def sample_inputs() -> Iterator[tuple[Any, str, Any]]:
    """Triples of data, a metric and new points."""
    rng = np.random.default_rng(0)
    few_columns, many_columns = rng.normal(size=(400, 2)), rng.normal(size=(400, 20))
    with_pile = np.vstack([few_columns, np.full((1000, 2), 9.0)])
    yield with_pile, "euclidean", few_columns
    yield many_columns, "euclidean", many_columns
    sparse = csr_array(np.where(many_columns > 1, many_columns, 0))
    yield sparse, "euclidean", sparse
    yield few_columns, "gower", few_columns
    distances = pdist(few_columns)
    yield distances, "precomputed", squareform(distances)


def exercise() -> None:
    some = np.arange(40)
    for X, metric, _ in sample_inputs():
        space = make_space(X, metric)
        space.nearest(3)
        space.tile(some, some)
