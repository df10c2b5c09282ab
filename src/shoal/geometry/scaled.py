"""`Space` for the metrics that are Euclidean after a linear map: weighted, standardized and
Mahalanobis's. The tree searches the mapped points, and `cdist` serves the rest."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Integers, frozen
from shoal.geometry.checks import is_sparse
from shoal.geometry.formulas import MAHALANOBIS, STANDARDIZED, WEIGHTED, Formula
from shoal.geometry.heap import Neighbors
from shoal.geometry.space import Space
from shoal.geometry.strips.scipy_tiles import SciPySpace
from shoal.geometry.tree.linear import linear_map
from shoal.geometry.tree.space import TreeSpace
from shoal.geometry.visits import Visits

_FORMULAS: dict[tuple[str, ...], int] = {
    ("euclidean", "w"): WEIGHTED,
    ("seuclidean", "V"): STANDARDIZED,
    ("mahalanobis", "VI"): MAHALANOBIS,
}
# Beyond this, sums of squares could leave the range of float64.
_LARGEST_VALUE = 1e50


def with_tree_if_scaled(space: SciPySpace) -> Space:
    name, parameters, n_columns = space.metric.name, space.metric.parameters, space.data.shape[1]
    code = _FORMULAS.get((name, *parameters)) if isinstance(name, str) else None
    if code is None or is_sparse(space.data) or float(np.abs(space.data).max()) > _LARGEST_VALUE:
        return space
    factors = np.asarray(next(iter(parameters.values())), np.float64)
    if factors.shape != (n_columns,) * (2 if code == MAHALANOBIS else 1):
        return space
    formula = Formula(code, 1.0, frozen(factors.ravel()))
    return space if linear_map(formula, n_columns) is None else _ScaledSpace(space, formula)


class _ScaledSpace(SciPySpace):
    def __init__(self, space: SciPySpace, formula: Formula) -> None:
        super().__init__(space.data, space.metric)
        self._tree = TreeSpace(space.data, space.metric, formula)

    @property
    def looks_at_every_pair(self) -> bool:
        return False

    def count_within(
        self, radius: float, weights: Integers | None = None, enough: int | None = None
    ) -> Integers:
        return self._tree.count_within(radius, weights, enough)

    def components(self, radius: float, members: Flags) -> Any:
        return self._tree.components(radius, members)

    def nearest(self, k: int, **limits: Any) -> Neighbors:
        return self._tree.nearest(k, **limits)

    def spanning_edges(self, cores: Floats) -> tuple[Integers, Integers, Floats]:
        return self._tree.spanning_edges(cores)

    def reachability_order(self, cores: Floats, radius: float) -> Visits:
        return self._tree.reachability_order(cores, radius)
