"""New rows at known centers: their nearest ones, their distances and their cost.

Dense rows are checked on the same pass that measures them. Only if that meets a missing or
extreme cell are they surveyed, as for a fit.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.centers.means import forms
from shoal.centers.means.cells import ABSOLUTE, SQUARED
from shoal.centers.means.dense import own_costs
from shoal.centers.means.panels import write_costs
from shoal.centers.means.points import Points
from shoal.centers.means.streaming import stream_rows
from shoal.engine.arrays import Floats, Integers, Reals, frozen
from shoal.engine.memory import require_memory
from shoal.geometry.checks import as_weights
from shoal.geometry.formulas import as_rows
from shoal.geometry.magnitude import largest_size

# So few rows would leave a tile nearly empty, which matters with so many cells in the centers.
_FEW_ROWS, _MANY_CELLS = 6, 8192
_TIED = 1 + 1e-9


def require_distances(n_rows: int, n_centers: int) -> None:
    job = f"Measuring {n_rows:,} rows against {n_centers:,} centers"
    require_memory(8 * n_rows * n_centers, job, "use predict, or blocks of rows")


class Queries:
    def __init__(self, X: Any, centers: Any, metric: str, allow_missing: bool = False) -> None:
        table = forms.as_raw_table(X, allow_missing)
        self.centers = forms.inner_centers(centers, metric, "centers")
        if table.shape[1] != (n_columns := np.shape(centers)[1]):
            raise ValueError(f"X has {table.shape[1]} columns, but the centers have {n_columns}")
        self._rows, self._metric = forms.inner_rows(table, metric), metric
        self._allow_missing, self._is_dense = allow_missing, isinstance(self._rows, np.ndarray)
        self._code = ABSOLUTE if metric == "manhattan" else SQUARED

    def points(self, sample_weight: ArrayLike | None = None) -> Points:
        weights = as_weights(sample_weight, self._rows.shape[0])
        return forms.checked_points(self._rows, self._metric, weights, self._allow_missing)

    def labels(self) -> Integers:
        return self._nearest(np.empty(0))

    def inertia(self, sample_weight: ArrayLike | None) -> float:
        self._nearest(costs := np.empty(self._rows.shape[0]))
        return forms.inertia(costs, as_weights(sample_weight, len(costs)), self._metric)

    def distances(self, in_float32: bool) -> Reals:
        n, k, metric = self._rows.shape[0], len(self.centers), self._metric
        require_distances(n, k)
        dtype, take_root = np.float32 if in_float32 else np.float64, metric == "euclidean"
        found: Any = np.empty((n * self._is_dense, k), dtype if take_root else np.float64)
        if not (len(found) and write_costs(self._rows, self.centers, self._code, take_root, found)):
            found, take_root = self.points().all_costs(self.centers), False
        return np.asarray(found if take_root else forms.distances(found, metric), dtype)

    def _nearest(self, costs: Floats) -> Integers:
        """Unless `costs` is empty, it gets each row's cost."""
        labels = None
        if self._is_dense and len(self._rows) <= _FEW_ROWS and self.centers.size >= _MANY_CELLS:
            labels = self._nearest_to_few(costs)
        if self._is_dense and labels is None:
            labels = stream_rows(self._rows, self.centers, self._code, costs)
        if labels is None:
            points = self.points()
            assignment = points.assignment(self.centers, once=True)
            assignment.assign(self.centers)
            labels = assignment.row_labels()
            if len(costs):
                costs[:] = points.costs(self.centers, labels)
        return labels

    def _nearest_to_few(self, costs: Floats) -> Integers | None:
        """Each row takes the place of a center. None for an extreme cell or a near tie."""
        rows, k = self._rows.astype(np.float64), len(self.centers)
        if not forms.is_in_range(largest_size(rows)):
            return None
        found, centers = np.empty((len(rows), k)), as_rows(frozen(self.centers))
        for row, line in enumerate(found):
            own_costs(0, k, centers, rows, np.full(k, row, np.int32), self._code == ABSOLUTE, line)
        least = found.min(axis=1)
        if np.count_nonzero(found <= _TIED * least[:, None]) > len(rows):
            return None
        costs[:] = least[: len(costs)]
        return np.asarray(found.argmin(axis=1), np.int32)
