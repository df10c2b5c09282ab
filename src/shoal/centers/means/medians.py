"""Coordinate medians, from columns that are sorted once.

One sweep up a column finds every cluster's median, whatever its weights, zeros and missing cells.
Where half the weight lies on each side of a gap, the median is the middle of that gap.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import grain, weight_of
from shoal.centers.means.points import Assignment, Points
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.geometry.checks import is_sparse

# Sums of weights that agree to this share are equal: three thirds must make one.
_TOLERANCE = 1e-12


class Columns(NamedTuple):
    """Each column's stored cells, ascending with NaN last."""

    starts: Any
    rows: Any
    values: Any


def _sorted_columns(points: Points) -> Columns:
    n_rows, n_columns = points.n_rows, points.n_columns
    if is_sparse(points.data):
        cells = points.data.tocoo()
        order = np.argsort(cells.data)
        # A stable sort of 16-bit numbers takes linear time.
        keys = cells.col[order].astype(np.min_scalar_type(n_columns))
        order = order[np.argsort(keys, kind="stable")]
        starts = np.append(0, np.bincount(cells.col, minlength=n_columns).cumsum())
        return Columns(starts, cells.row[order].astype(np.int32), cells.data[order])
    rows, values = np.empty((n_columns, n_rows), np.int32), np.empty((n_columns, n_rows))

    def sort(start: int, stop: int) -> None:
        block = np.ascontiguousarray(points.data[:, start:stop].T)
        # NaN would turn NumPy from its vector sort.
        keys = np.nan_to_num(block, nan=np.inf) if points.has_missing else block
        rows[start:stop] = order = keys.argsort(axis=1)
        values[start:stop] = np.take_along_axis(block, order, axis=1)

    parallel(sort, n_columns, grain=grain(20 * n_rows))
    return Columns(np.arange(n_columns + 1) * n_rows, rows.ravel(), values.ravel())


class Medians:
    """Fits each center as the weighted median of its rows, column by column."""

    def __init__(self, points: Points, n_clusters: int) -> None:
        points.sorted_columns = points.sorted_columns or _sorted_columns(points)
        self._points, self._columns = points, points.sorted_columns
        self._masses = np.zeros(n_clusters)
        self._is_stale = True

    def follow(self, assignment: Assignment, n_moved: int) -> None:
        if n_moved or self._is_stale:
            self._labels, self._is_stale = assignment.row_labels(), False
            masses = np.bincount(self._labels, self._points.weights, len(self._masses))
            self._masses = masses.astype(np.float64)

    def renumber(self, sources: Indexes) -> None:
        self._masses, self._is_stale = np.zeros(len(sources)), True

    def masses(self) -> Floats:
        return self._masses

    def refit(self, centers: Floats) -> float:
        before, points = centers.copy(), self._points
        arguments = (self._columns, self._labels, points.kernel_weights, self._masses, centers)

        def sweep(start: int, stop: int) -> None:
            _take_medians(start, stop, np.empty((4, len(centers))), *arguments)

        cells = len(self._columns.rows) / points.n_columns + 3 * len(centers)
        parallel(sweep, points.n_columns, grain=grain(cells))
        return float(np.square(centers - before).sum())


@inline
def _count(cluster: Any, weight: float, value: Any, state: Floats, center: Any) -> None:
    """Take a weight off the half that the cluster has yet to pass."""
    state[0, cluster] -= weight
    if state[0, cluster] <= state[1, cluster]:
        state[2, cluster] = min(state[2, cluster], value)
        if state[0, cluster] < -state[1, cluster]:
            center[cluster], state[0, cluster] = (state[2, cluster] + value) / 2, np.inf


@kernel
def _take_medians(
    start: int,
    stop: int,
    state: Floats,
    columns: Columns,
    labels: Integers,
    weights: Floats,
    masses: Floats,
    centers: Floats,
) -> None:
    """`state` holds, by cluster: the weight left to the middle, its tolerance, the lower median,
    and the weight of the zeros that are not stored."""
    for column in range(start, stop):
        first, end = columns.starts[column], columns.starts[column + 1]
        has_zeros, center = end - first < len(labels), centers[:, column]
        for cluster in range(len(masses)):
            state[0, cluster] = state[3, cluster] = masses[cluster]
        for entry in range(first, end if has_zeros else first):
            row = peek(columns.rows, entry)
            state[3, np.uint32(peek(labels, row))] -= weight_of(weights, row)
        while end > first and np.isnan(columns.values[end - 1]):
            end -= 1
            state[0, labels[columns.rows[end]]] -= weight_of(weights, columns.rows[end])
        for cluster in range(len(masses)):
            state[1, cluster], state[2, cluster] = _TOLERANCE * masses[cluster], np.inf
            is_seen = state[0, cluster] > 4 * state[1, cluster]
            state[0, cluster] = state[0, cluster] / 2 if is_seen else np.inf
        for entry in range(first, end + 1):
            if has_zeros and (entry == end or peek(columns.values, entry) >= 0):
                has_zeros = False
                for cluster in range(len(masses)):
                    _count(cluster, state[3, cluster], 0.0, state, center)
            if entry < end:
                row, value = peek(columns.rows, entry), peek(columns.values, entry)
                _count(np.uint32(peek(labels, row)), weight_of(weights, row), value, state, center)
