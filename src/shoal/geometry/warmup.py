"""Small inputs that between them reach every backing, for compiling kernels ahead of use."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_points
from shoal.geometry.formulas import EUCLIDEAN, Formula
from shoal.geometry.metric import Metric
from shoal.geometry.screen.wide_space import ROWS_WORTH_A_TREE
from shoal.geometry.spanning import spanning_tree
from shoal.geometry.strips.sparse_rows import SparseSpace
from shoal.geometry.tree.space import TreeSpace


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
    rng, some = np.random.default_rng(0), np.arange(40)
    # Only many wide rows are probed.
    many = rng.normal(size=(2 * ROWS_WORTH_A_TREE, 20))
    make_space(many).nearest(3, rows=some)
    wide = many[:400]
    for dtype in np.float32, np.float64:
        as_points(np.zeros((2**20, 1), dtype))
    spaces = [make_space(X, metric) for X, metric, _ in sample_inputs()]
    # These take over where a screen does not suit.
    euclidean = Metric("euclidean"), Formula(EUCLIDEAN, 1.0)
    spaces += [
        TreeSpace(as_points(many[:2500]), *euclidean),
        SparseSpace(csr_array(wide), *euclidean),
    ]
    spaces[-2].nearest(1, queries=wide)
    make_space(wide > 0, "yule").tile(some, some)
    # A graph whose columns are out of order.
    make_space(csr_array(([1.0, 2.0], [1, 0], [0, 2, 2])), "precomputed")
    for space in [*spaces, make_space(many[:, :2])]:
        everyone = np.ones(space.size, bool)
        space.tile(some, some)
        space.quick_tile(some, some)
        space.components(0.02, everyone)
        space.count_within(0.01)
        space.components(0.01, everyone)
        space.nearest(1, rows=some)
        spanning_tree(space, space.nearest(3).distances[:, -1])
