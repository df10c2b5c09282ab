"""`Space` for those of `cdist`'s other metrics that a box can bound: ratios, and the weighted,
standardized and Mahalanobis distances. The tree searches, and strips serve the rest."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers, Reals, frozen
from shoal.geometry import formulas
from shoal.geometry.checks import densified
from shoal.geometry.few_points import are_few
from shoal.geometry.formulas import Formula, distance_tile
from shoal.geometry.heap import Neighbors
from shoal.geometry.magnitude import largest_size
from shoal.geometry.metric import Metric
from shoal.geometry.strips.scipy_tiles import Measure, SciPySpace
from shoal.geometry.tree.linear import linear_map
from shoal.geometry.tree.space import TreeSpace
from shoal.geometry.visits import Visits

# By a metric's name and its parameters other than the power.
_CODES: dict[tuple[Any, ...], int] = {
    ("braycurtis",): formulas.BRAY_CURTIS,
    ("canberra",): formulas.CANBERRA,
    ("euclidean", "w"): formulas.WEIGHTED,
    ("mahalanobis", "VI"): formulas.MAHALANOBIS,
    ("manhattan", "w"): formulas.MINKOWSKI,
    ("minkowski", "w"): formulas.MINKOWSKI,
    ("seuclidean", "V"): formulas.STANDARDIZED,
}
# Beyond this, sums of squares could leave the range of float64.
_LARGEST_VALUE = 1e50
# Beyond this, boxes spare too few ratios to pay for Boruvka's several rounds.
_FEW_COLUMNS = 16


def boxed_formula(points: Reals, metric: Metric) -> Formula | None:
    """None where the tree cannot be trusted with the metric or the points."""
    parameters, n_columns = dict(metric.parameters), points.shape[1]
    power = parameters.pop("p") if metric.name == "minkowski" else 1.0
    code = _CODES.get((metric.name, *parameters))
    if code is None or largest_size(points) > _LARGEST_VALUE:
        return None
    if code >= formulas.CANBERRA:
        # Between two rows of zeros, Bray and Curtis's distance is undefined.
        is_defined = code == formulas.CANBERRA or points.any(axis=1).all()
        return Formula(code, power) if is_defined else None
    factors = np.asarray(parameters.popitem()[1], np.float64)
    if factors.shape != (n_columns,) * (2 if code == formulas.MAHALANOBIS else 1):
        return None
    formula = Formula(code, power, frozen(factors.ravel()))
    return linear_map(formula, n_columns) and formula


class BoxedSpace(SciPySpace):
    def __init__(self, points: Reals, metric: Metric, formula: Formula) -> None:
        self._tree = TreeSpace(points, metric, formula)
        self._is_ratio = formula.code >= formulas.CANBERRA
        super().__init__(points, metric)

    def measure_from(self, queries: Any) -> Measure:
        if not self._is_ratio:
            return super().measure_from(queries)
        formula, left, right = self._tree.formula, densified(queries), self.data
        return lambda rows, columns: distance_tile(formula, left, rows, right, columns)

    def quick_tile(self, rows: Indexes, columns: Indexes) -> Floats:
        return self._tree.quick_tile(rows, columns) if self._is_ratio else self.tile(rows, columns)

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
        if self._is_ratio and self.data.shape[1] > _FEW_COLUMNS and not are_few(self.data):
            return super().spanning_edges(cores)
        return self._tree.spanning_edges(cores)

    def reachability_order(self, cores: Floats, radius: float) -> Visits:
        return self._tree.reachability_order(cores, radius)

    def _kth_unweighted(self, k: int) -> Floats:
        return self._tree._kth_unweighted(k)
