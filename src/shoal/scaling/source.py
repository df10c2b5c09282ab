"""Where a scaling method's distances come from, for the fitted points and for new ones."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.pool import parallel
from shoal.geometry.backings import make_space
from shoal.geometry.between import distances_between
from shoal.geometry.callables import threads_for
from shoal.geometry.checks import (
    as_numbers,
    as_queries,
    as_sparse_points,
    check_table_shape,
    densified,
    first_cell,
    is_sparse,
)
from shoal.geometry.formulas import EUCLIDEAN, Formula, distance_tile
from shoal.geometry.metric import Metric, MetricName, resolve_metric
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.geometry.symmetry import require_symmetric
from shoal.geometry.tree.space import TreeSpace
from shoal.metrics.runs import Tile
from shoal.scaling.given import GivenMatrix, Names, checked_names, describe_pair, refuse_unusable

_BLOCK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Source:
    """Like a `Space`, but a distance may be NaN, for unknown."""

    metric: Metric
    size: int
    tile: Tile
    space: Space | None = None
    names: Names = None

    @classmethod
    def of(cls, space: Space, names: Names = None) -> "Source":
        measure = space.quick_tile

        def tile(rows: Indexes, columns: Indexes) -> Floats:
            distances = measure(rows, columns)
            if not distances.max() < math.inf:
                if space.metric.name != "precomputed":
                    at, to = first_cell(~np.isfinite(distances))
                    raise ValueError(
                        f"The distance at {describe_pair(rows[at], columns[to], names)} is "
                        f"{distances[at, to]}: rescale the data or choose another metric"
                    )
                distances[np.isinf(distances)] = math.nan
            return distances

        return cls(space.metric, space.size, tile, space, names)

    def reference(self, rows: Indexes) -> Reference:
        if self.space is None:
            return Reference(self.metric, self.size, rows, None)
        return Reference.of(self.space, rows)


def read_source(
    X: Any,
    metric: MetricName | Metric,
    metric_params: Mapping[str, Any] | None,
    names: Names,
    check_columns: bool = True,
) -> Source:
    """Without `check_columns`, the cells of dense Euclidean points are the caller's to check."""
    metric = resolve_metric(metric, metric_params)
    is_condensed = type(X) is np.ndarray and X.ndim == 1 and X.dtype.kind == "f" and len(X) > 0
    if metric.name != "precomputed" or is_sparse(X) or (is_condensed and X.min() >= 0):
        if check_columns or metric != Metric() or is_sparse(X):
            space = make_space(X, metric, min_rows=2)
        else:
            check_table_shape((points := as_numbers(X)).shape, "X", 2)
            space = TreeSpace(points, metric, Formula(EUCLIDEAN, 1.0))
        require_symmetric(space)
        if metric.name != "precomputed" and space.data.shape == (space.size, space.size):
            from shoal.geometry.lookalike import warn_of_distances

            warn_of_distances(space.data)
        return Source.of(space, checked_names(names, space.size))
    given = GivenMatrix(X, names=names)
    diagonal = given.matrix.diagonal()
    if diagonal.min() > 0 and (diagonal >= np.fmax.reduce(given.matrix, axis=1)).all():
        raise ValueError(
            "The largest values of X are on its diagonal, so they are similarities. "
            "Convert them with shoal.similarities_to_distances"
        )
    return Source(metric, given.size, given.tile, None, given.names)


def each_block(
    visit: Callable[[Indexes], None], n_rows: int, height: int, metric: Metric, stage: str
) -> None:
    """Call `visit(rows)` on runs of rows that are the same at any thread count."""
    faults: dict[int, ValueError] = {}

    def task(first: int, last: int) -> None:
        for start in range(first * height, min(last * height, n_rows), height):
            # Whichever thread finds a fault first, the earliest one is reported.
            if start < min(list(faults), default=n_rows):
                try:
                    visit(np.arange(start, min(start + height, n_rows)))
                except ValueError as fault:
                    faults[start] = fault

    with threads_for(metric):
        parallel(task, -(-n_rows // height), stage=stage)
    if faults:
        raise faults[min(faults)]


def map_rows(
    function: Callable[[Indexes], Floats], shape: tuple[int, int], cost: int, metric: Metric
) -> Floats:
    """Stack `function(rows)` over all rows, where each row needs `cost` cells of scratch space."""
    result = np.empty(shape)

    def visit(rows: Indexes) -> None:
        result[rows[0] : rows[-1] + 1] = function(rows)

    each_block(visit, shape[0], max(16, _BLOCK_CELLS // cost), metric, "placing")
    return result


def new_distances(reference: Reference, X: Any) -> tuple[int, Callable[[Indexes], Floats]]:
    """The number of new points, and a function from a run of them to their distances to the
    reference rows."""
    if reference.points is None:
        return _given_distances(reference, X)
    metric, columns = reference.metric, np.arange(len(reference.rows))
    formula = metric.formula
    if formula is not None and isinstance(reference.points, np.ndarray) and not is_sparse(X):
        queries = metric.prepare(as_queries(X, reference.points.shape[1]))
        fitted = metric.prepare(frozen(reference.points))
        return len(queries), lambda rows: distance_tile(formula, queries, rows, fitted, columns)
    # One search of the whole, so that a faulty row is reported by its true number.
    count = len(reference.nearest(X, 1).rows)
    table = X.tocsr() if is_sparse(X) else getattr(X, "iloc", X)
    space = make_space(reference.points, metric)
    return count, lambda rows: distances_between(table[int(rows[0]) : int(rows[-1]) + 1], space)


def _given_distances(reference: Reference, X: Any) -> tuple[int, Callable[[Indexes], Floats]]:
    matrix = as_sparse_points(X) if is_sparse(X) else as_numbers(X)
    check_table_shape(matrix.shape, "X", 1)
    if matrix.shape[1] != reference.n_fitted:
        raise ValueError(
            f"X needs a column for each of the {reference.n_fitted} fitted points, with the new "
            f"points' distances to it, got {matrix.shape[1]}"
        )

    def lines(rows: Indexes) -> Floats:
        block: Any = matrix[rows]
        distances = np.array(densified(block), np.float64)
        if is_sparse(block):
            absent = np.ones(block.shape, bool)
            absent[block.tocoo().coords] = False
            distances[absent] = math.nan
        distances = distances[:, reference.rows]
        refuse_unusable(distances, rows, reference.rows, "X")
        return distances

    return matrix.shape[0], lines
