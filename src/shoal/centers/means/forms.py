"""How each metric's rows, centers and costs map to those of the loop.

Cosine and geographic rows become unit vectors, whose squared gaps grow with the angle.
"""

from typing import Any

import numpy as np

from shoal.centers.means.dense import DensePoints
from shoal.centers.means.points import SPHERICAL, Points
from shoal.centers.means.sparse import SparsePoints
from shoal.engine.arrays import Floats, Integers
from shoal.engine.memory import require_memory
from shoal.geometry import sphere
from shoal.geometry.checks import (
    as_numbers,
    as_points,
    as_sparse_points,
    as_weights,
    check_table_shape,
    densified,
    is_sparse,
)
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


def make_points(table: Any, metric: str, weights: Floats | None, allow_missing: bool) -> Points:
    if is_sparse(table):
        require_centers(1, table.shape[1])
    if metric in SPHERICAL:
        table = unit_vectors(table, metric)
    kind = SparsePoints if is_sparse(table) else DensePoints
    points = kind(table, weights, metric)
    if (points.has_missing and not allow_missing) or points.largest == np.inf:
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


def prepare_queries(
    X: Any, centers: Any, metric: str, sample_weight: Any, allow_missing: bool
) -> tuple[Points, Floats]:
    """New rows and known centers, as the loop takes them."""
    table, inner = as_table(X, allow_missing), inner_centers(centers, metric, "centers")
    if table.shape[1] != (n_columns := np.shape(centers)[1]):
        raise ValueError(f"X has {table.shape[1]} columns, but the centers have {n_columns}")
    weights = as_weights(sample_weight, table.shape[0])
    return make_points(table, metric, weights, allow_missing), inner


def unit_vectors(table: Any, metric: str) -> Any:
    if metric == "geographic":
        return sphere.unit_vectors(Metric(metric).prepare(as_points(densified(table))))
    if not is_sparse(table):
        rows = Metric(metric).prepare(as_points(table))
        return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))[:, None]
    rows = as_sparse_points(table).copy()
    sizes, largest = np.diff(rows.indptr), abs(rows).max(axis=1).toarray().ravel()
    refuse_directionless(largest == 0, metric)
    rows.data /= largest.repeat(sizes)
    rows.data /= np.sqrt(np.add.reduceat(rows.data**2, rows.indptr[:-1])).repeat(sizes)
    return rows


def inner_centers(centers: Any, metric: str, name: str) -> Floats:
    """Users' centers as the loop takes them."""
    checked = as_points(densified(centers), name)
    if np.abs(checked).max() > np.float64(_GAPS[1]):
        raise ValueError(f"{name} holds values whose squares are outside the range of float64")
    return np.array(unit_vectors(checked, metric) if metric in SPHERICAL else checked, np.float64)


def outer_centers(centers: Floats, metric: str) -> Floats:
    return np.degrees(sphere.places_of(centers)) if metric == "geographic" else centers


def distances(costs: Floats, metric: str) -> Floats:
    """The metric's distances for the loop's costs, which may be overwritten."""
    if metric == "geographic":
        km: Floats = 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(1, np.sqrt(costs) / 2))
        return km
    if metric == "euclidean":
        np.sqrt(costs, out=costs)
    return costs / 2 if metric == "cosine" else costs


def inertia(points: Points, centers: Floats, labels: Integers) -> float:
    costs, metric = points.costs(centers, labels), points.metric
    if metric in SPHERICAL:
        costs = distances(costs, metric) ** (2 if metric == "geographic" else 1)
    return float(points.weighted(costs).sum())
