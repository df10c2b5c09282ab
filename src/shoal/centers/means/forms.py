"""How each metric's rows, centers and costs map to those of the loop.

Cosine and geographic rows become unit vectors, whose squared gaps grow with the angle.
"""

from typing import Any

import numpy as np

from shoal.centers.means.dense import DensePoints, unit_rows
from shoal.centers.means.points import SPHERICAL, Points
from shoal.centers.means.sparse import SparsePoints
from shoal.engine.arrays import Floats, frozen
from shoal.engine.memory import require_memory
from shoal.geometry import sphere
from shoal.geometry.checks import (
    as_numbers,
    as_points,
    as_sparse_points,
    check_finite,
    check_table_shape,
    densified,
    is_sparse,
)
from shoal.geometry.magnitude import largest_size
from shoal.geometry.metric import EARTH_RADIUS_KM, Metric, refuse_directionless

# Outside this range, squares and their sums leave float64.
_GAPS = (1e-140, 1e140)


def as_table(X: Any, allow_missing: bool, name: str = "X") -> Any:
    """Dense or CSR rows. Dense cells are left for `make_points` to check on its one pass."""
    if not is_sparse(X):
        table = as_numbers(X, name)
        check_table_shape(table.shape, name, 1)
        return table
    if not allow_missing:
        return as_sparse_points(X, name)
    table = X.tocsr().astype(np.float64)
    table.sum_duplicates()
    values, table.data = table.data, np.where(np.isnan(table.data), 0, table.data)
    table = as_sparse_points(table, name)
    table.data = values
    return table


def as_raw_table(X: Any, allow_missing: bool) -> Any:
    """As `as_table`, but CSR rows too are left for `make_points` to check, and are not sorted."""
    if is_sparse(X) and X.format == "csr" and X.dtype.kind in "biuf":
        check_table_shape(X.shape, "X", 1)
        if X.dtype == np.float64:
            return X
        return type(X)((X.data.astype(np.float64), X.indices, X.indptr), X.shape)
    return as_table(X, allow_missing)


def is_in_range(spread: float) -> bool:
    """Whether values that spread so far are sure to pass `checked_points`."""
    return 2 * _GAPS[0] < spread < _GAPS[1]


def make_points(table: Any, metric: str, weights: Floats | None, allow_missing: bool) -> Points:
    return checked_points(inner_rows(table, metric), metric, weights, allow_missing)


def inner_rows(table: Any, metric: str) -> Any:
    """Users' rows as the loop takes them."""
    if is_sparse(table):
        require_centers(1, table.shape[1])
    return unit_vectors(table, metric) if metric in SPHERICAL else table


def checked_points(table: Any, metric: str, weights: Floats | None, allow_missing: bool) -> Points:
    kind = SparsePoints if is_sparse(table) else DensePoints
    points = kind(table, weights, metric)
    if (points.has_missing and not allow_missing) or points.largest == np.inf:
        if is_sparse(table):
            as_table(points.data, allow_missing)
        as_points(np.where(np.isnan(table), 0, table) if allow_missing else table)
    if points.largest > _GAPS[1] or (0 < points.largest < _GAPS[0] and metric not in SPHERICAL):
        raise ValueError(
            f"X spreads over about {points.largest:.0e}, whose square is outside the range of "
            "float64: rescale it"
        )
    return points


def require_centers(count: int, n_columns: int) -> None:
    """Centers are dense even where the rows are not, and come with sums and spare copies."""
    job = f"Fitting centers of {n_columns:,} columns"
    require_memory(64 * (count + 2) * n_columns, job, "use fewer clusters or columns")


def unit_vectors(table: Any, metric: str) -> Any:
    if metric == "geographic":
        return frozen(sphere.unit_vectors(Metric(metric).prepare(as_points(densified(table)))))
    if not is_sparse(table):
        units = unit_rows(table := as_numbers(table))
        return unit_rows(Metric(metric).prepare(as_points(table))) if units is None else units
    rows = as_sparse_points(table).copy()
    sizes, largest = np.diff(rows.indptr), abs(rows).max(axis=1).toarray().ravel()
    refuse_directionless(largest == 0, metric)
    rows.data /= largest.repeat(sizes)
    rows.data /= np.sqrt(np.add.reduceat(rows.data**2, rows.indptr[:-1])).repeat(sizes)
    return rows


def inner_centers(centers: Any, metric: str, name: str) -> Floats:
    """Users' centers as the loop takes them. They may be the same array."""
    inner = centers
    if not (type(inner) is np.ndarray and inner.dtype == np.float64 and inner.flags.carray):
        inner = as_numbers(densified(centers), name).astype(np.float64)
    check_table_shape(inner.shape, name, 1)
    if not largest_size(inner) <= _GAPS[1]:
        check_finite(inner, name)
        raise ValueError(f"{name} holds values whose squares are outside the range of float64")
    return np.array(unit_vectors(inner, metric)) if metric in SPHERICAL else inner


def outer_centers(centers: Floats, metric: str) -> Floats:
    return np.degrees(sphere.places_of(centers)) if metric == "geographic" else centers


def distances(costs: Floats, metric: str) -> Floats:
    """The metric's distances for the loop's costs, which may be overwritten."""
    if metric == "geographic":
        costs = 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(1, np.sqrt(costs) / 2))
    elif metric == "euclidean":
        np.sqrt(costs, out=costs)
    elif metric == "cosine":
        costs /= 2
    return costs


def inertia(costs: Floats, weights: Floats | None, metric: str) -> float:
    """From each row's cost in the loop, which may be overwritten."""
    if metric in SPHERICAL:
        costs = distances(costs, metric) ** (2 if metric == "geographic" else 1)
    return float((costs if weights is None else costs * weights).sum())
