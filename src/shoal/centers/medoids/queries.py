"""Points at known medoids: their nearest ones, and their distances to all.

Dense rows under the usual metrics go through k-means' kernels. Those round otherwise than `cdist`,
as do the quick tiles of sparse rows, so a row whose answer that could change is measured again by
the formula.
"""

import math
from typing import Any

import numpy as np

from shoal.centers.means.cells import ABSOLUTE, SQUARED
from shoal.centers.means.dense import unit_rows
from shoal.centers.means.forms import distances
from shoal.centers.means.panels import write_costs
from shoal.centers.means.queries import require_distances
from shoal.centers.means.streaming import stream_rows
from shoal.centers.medoids.sparse_queries import sparse_queries
from shoal.engine.arrays import Floats, Indexes, Reals, frozen
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.geometry.backings import make_space
from shoal.geometry.between import distances_between
from shoal.geometry.checks import as_numbers, is_sparse
from shoal.geometry.formulas import Rows, as_rows, distance
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.geometry.strips.sparse_rows import SparseSpace
from shoal.geometry.tree.space import TreeSpace

_CODES: dict[Any, int] = {
    "correlation": SQUARED,
    "cosine": SQUARED,
    "euclidean": SQUARED,
    "manhattan": ABSOLUTE,
    "sqeuclidean": SQUARED,
}
# The formula's rounding of a cosine is absolute. It shows in distances below the first of these,
# and may decide a label below the second.
_SMALL_COSINE, _TINY_COSINE = 1e-3, 1e-6
_ANGLES = ("correlation", "cosine")
_TILE_CELLS, _BLOCK_CELLS = 2**16, 2**22
# From here on, labeling a fit's own rows is slow enough to be worth compiling k-means' kernels.
_STREAMED_COLUMNS = 128


def nearest_medoids(medoids: Reference, X: Any) -> tuple[Indexes, Floats]:
    """Each point's cluster, the lowest on a tie, and its distance there."""
    if (given := _given_distances(medoids, X)) is not None:
        return _least(given)
    if (sparse := sparse_queries(medoids, X)) is not None:
        found = _settled(medoids, sparse.table, *sparse.nearest())
    else:
        found = _streamed(medoids, X)
    if found:
        return found
    neighbors = medoids.nearest(X, 1)
    rows, least = neighbors.rows[:, 0], neighbors.distances[:, 0]
    if rows.min() < 0:
        raise ValueError(f"Row {rows.argmin()} of X has no finite distance to any medoid")
    return np.searchsorted(medoids.rows, rows), least


def own_nearest_medoids(medoids: Reference, space: Space) -> tuple[Indexes, Floats]:
    """The same for the points of the medoids' own space, each at distance 0 from itself."""
    columns = medoids.rows
    found = nearest_medoids(medoids, space.data) if isinstance(space, SparseSpace) else None
    if isinstance(space, TreeSpace) and space.rows.shape[1] >= _STREAMED_COLUMNS:
        found = _streamed(medoids, space.data)
    if found:
        (labels, least), own = found, np.arange(len(columns))
        labels[columns] = np.where(least[columns] > 0, own, np.minimum(own, labels[columns]))
        least[columns] = 0
        return labels, least
    if (given := _given_distances(medoids, space.data)) is not None:
        given[columns, np.arange(len(columns))] = 0
        return _least(given)
    labels, least = np.empty(space.size, np.intp), np.empty(space.size)
    height, is_formula = _TILE_CELLS // len(columns) + 64, isinstance(space, TreeSpace)

    def label(first: int, last: int) -> None:
        for top in range(first, last, height):
            rows = np.arange(top, min(last, top + height))
            # Formulas are symmetric, and fastest with the many points as columns.
            tile = space.tile(columns, rows).T if is_formula else space.tile(rows, columns)
            labels[rows], least[rows] = _least(tile)

    grain = height // (space.data.shape[1] // 32 + 1) + 64 if is_formula else 4 * height
    parallel(label, space.size, grain=grain, stage="labeling")
    return labels, least


def medoid_distances(medoids: Reference, X: Any) -> Floats:
    # Input that is no table gets its own message later.
    if shape := (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ()):
        require_distances(shape[0], len(medoids.rows))
    if medoids.points is None:
        given = _given_distances(medoids, X)
        return _searched_distances(medoids, X) if given is None else given
    if (inner := _inner_rows(medoids, X)) is not None:
        name, (table, rows, centers) = medoids.metric.name, inner
        found = np.empty((len(rows), len(centers)))
        if write_costs(rows, centers, _CODES[name], name == "euclidean", found):
            if name in _ANGLES:
                found /= 2
                cells = np.flatnonzero(found < _SMALL_COSINE)
                found.ravel()[cells] = _exact_pairs(medoids, table, *np.divmod(cells, len(centers)))
            return found
    if (sparse := sparse_queries(medoids, X)) is not None:
        found, in_doubt = sparse.distances()
        if len(doubtful := np.flatnonzero(in_doubt)):
            found[doubtful] = _exact(medoids, sparse.table[doubtful])
        return found
    return _exact(medoids, X)


def _least(distances: Floats) -> tuple[Indexes, Floats]:
    labels = distances.argmin(axis=1)
    return labels, distances[np.arange(len(labels)), labels]


def _exact(medoids: Reference, X: Any) -> Floats:
    return distances_between(X, make_space(medoids.points, medoids.metric))


def _exact_pairs(medoids: Reference, table: Reals, rows: Indexes, clusters: Indexes) -> Floats:
    """For dense rows."""
    metric, found = medoids.metric, np.empty(len(rows))
    height = _TILE_CELLS // table.shape[1] + 1

    def measure(first: int, last: int) -> None:
        centers = as_rows(metric.prepare(frozen(medoids.points)))
        for top in range(first, last, height):
            part = slice(top, min(last, top + height))
            some = as_rows(metric.prepare(frozen(table.take(rows[part], axis=0))))
            _measure_pairs(metric.formula, some, centers, clusters[part], found[part])

    if len(rows):
        parallel(measure, len(rows), grain=height)
    return found


@kernel
def _measure_pairs(
    formula: Any, rows: Rows, centers: Rows, clusters: Indexes, found: Floats
) -> None:
    for row, cluster in enumerate(clusters):
        found[row] = distance(formula, rows, row, centers, cluster)


def _given_distances(medoids: Reference, X: Any) -> Floats | None:
    """The medoids' columns of a plain matrix, if they are distances. No other column matters."""
    is_plain = type(X) is np.ndarray and X.dtype.kind in "iuf" and X.size
    if medoids.points is not None or not is_plain or X.shape[1:] != (medoids.n_fitted,):
        return None
    given: Floats = X[:, medoids.rows].astype(np.float64, copy=False)
    return given if given.min() >= 0 and given.max() < math.inf else None


def _searched_distances(medoids: Reference, X: Any) -> Floats:
    """For given distances of any form. Those that a graph leaves out are infinite."""
    found = medoids.nearest(X, len(medoids.rows))
    given = np.full(found.rows.shape, math.inf)
    lines, ranks = np.nonzero(found.rows >= 0)
    clusters = np.searchsorted(medoids.rows, found.rows[lines, ranks])
    given[lines, clusters] = found.distances[lines, ranks]
    return given


def _inner_rows(medoids: Reference, X: Any) -> tuple[Reals, Reals, Floats] | None:
    """The rows as given, and the rows and medoids for k-means' kernels, if those apply."""
    metric, points = medoids.metric, medoids.points
    if metric.formula is None or metric.name not in _CODES or is_sparse(X) or is_sparse(points):
        return None
    table = as_numbers(X)
    if not table.size or table.shape[1:] != points.shape[1:]:
        return None
    if metric.name not in _ANGLES:
        return table, table, np.array(points, np.float64, order="C")
    rows, centers = (
        unit_rows(each, metric.name == "correlation") for each in (table, frozen(points))
    )
    return None if rows is None or centers is None else (table, rows, centers.copy())


def _streamed(medoids: Reference, X: Any) -> tuple[Indexes, Floats] | None:
    if (inner := _inner_rows(medoids, X)) is None:
        return None
    name, (table, rows, centers) = str(medoids.metric.name), inner
    costs = np.empty(len(rows))
    if (found := stream_rows(rows, centers, _CODES[name], costs, marks_ties=True)) is None:
        return None
    labels, least = found.astype(np.intp), distances(costs, "cosine" if name in _ANGLES else name)
    if name in _ANGLES:
        labels[least < _TINY_COSINE] = -1
        close = np.flatnonzero((least < _SMALL_COSINE) & (labels >= 0))
        least[close] = _exact_pairs(medoids, table, close, labels[close])
    return _settled(medoids, table, labels, least)


def _settled(
    medoids: Reference, table: Any, labels: Indexes, least: Floats
) -> tuple[Indexes, Floats] | None:
    """Measure the rows labeled -1 again. None if a row has no finite distance."""
    doubtful = np.flatnonzero(labels < 0)
    height = _BLOCK_CELLS // max(len(medoids.rows), 1 if is_sparse(table) else table.shape[1]) + 1
    for top in range(0, len(doubtful), height):
        some = doubtful[top : top + height]
        labels[some], least[some] = _least(_exact(medoids, table[some]))
    return (labels, least) if least.max() < math.inf else None
