"""`Space` for `cdist`'s other metrics: its further names, weights and callables."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.checks import as_queries, densified, first_cell, is_sparse
from shoal.geometry.metric import ON_SETS, Metric, metric_names, refuse_directionless
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import Source
from shoal.geometry.strips.space import StripSpace

# From some queries and some of the space's points to their distances.
Measure: TypeAlias = Callable[[Indexes, Indexes], Floats]

_BLOCK_CELLS = 2**20
# A Python callable is about this much slower for each pair, so its strips are that much lower.
_CALLABLE_COST = 64


class SciPySpace(StripSpace):
    def __init__(self, data: Any, metric: Metric) -> None:
        self.data, self.size, self.metric = data, data.shape[0], metric
        self.own = self._tiles = _Tiles(self, data, own=True)

    def measure_from(self, queries: Any) -> Measure:
        """Subclasses give the same bits by quicker means."""
        return partial(_cdist_tile, self.metric, queries, self.data)

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        return self._tiles.tile(rows, columns)

    def source_for(self, queries: Any) -> Source:
        return _Tiles(self, as_queries(queries, self.data.shape[1]), own=False)


class _Tiles(Source):
    spans_by_tiles = True

    def __init__(self, space: SciPySpace, queries: Any, own: bool) -> None:
        self._measure, self._size, self._own = space.measure_from(queries), space.size, own
        metric = self.metric = space.metric
        self.n_rows = queries.shape[0]
        self.row_entries = max(space.data.shape) * (_CALLABLE_COST if callable(metric.name) else 1)
        if metric.name in ("correlation", "cosine"):
            low, high = (_flat(extreme(axis=1)) for extreme in (queries.min, queries.max))
            is_constant = (low == high) & ((low == 0) | (metric.name == "correlation"))
            refuse_directionless(is_constant, metric.name)

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        return dense_strip(self.tile(rows, np.arange(self._size)))

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile = self._measure(rows, columns)
        if self._own:
            tile[rows[:, None] == columns] = 0
        if tile.size and not tile.min() >= 0:
            at, to = first_cell(~(tile >= 0))
            raise ValueError(
                f"The metric gives {tile[at, to]:g} between rows {rows[at]} and {columns[to]}, "
                "which is no distance: drop those rows or choose another metric"
            )
        return tile


def _cdist_tile(metric: Metric, queries: Any, points: Any, rows: Indexes, columns: Indexes) -> Any:
    tile = np.empty((len(rows), len(columns)))
    step = _BLOCK_CELLS // points.shape[1] + 1
    for start in range(0, len(columns), step):
        part = slice(start, start + step)
        tile[:, part] = _cdist(metric, queries[rows], points[columns[part]])
    return tile


def _cdist(metric: Metric, left: Any, right: Any) -> Any:
    from scipy.spatial.distance import cdist

    name, parameters = metric.name, metric.parameters
    left, right = (np.asarray(densified(side), np.float64) for side in (left, right))
    if callable(name):
        return cdist(left, right, name, **parameters)
    if name in ON_SETS:
        left, right = left != 0, right != 0
    try:
        with np.errstate(invalid="ignore", divide="ignore"):
            return cdist(left, right, name.replace("manhattan", "cityblock"), **parameters)
    except TypeError as error:
        raise ValueError(f"The {name} metric cannot take {dict(parameters)}") from error
    except ValueError as error:
        if "Unknown" not in str(error):
            raise
        raise ValueError(
            f"Unknown metric {name!r}: use one of {', '.join(metric_names())}, another name "
            "that SciPy's cdist knows, or a callable"
        ) from None


def _flat(column: Any) -> Any:
    return column.toarray().ravel() if is_sparse(column) else column


def with_scales(metric: Metric, data: Any) -> Metric:
    """Fix the scales that `cdist` would otherwise estimate anew from each tile."""
    name = metric.name if isinstance(metric.name, str) else ""
    key = "V" if name in ("seuclidean", "se", "s") else "VI" if name.startswith("mah") else ""
    if not key or key in metric.parameters:
        return metric
    if key == "VI" and "V" in metric.parameters:
        # scikit-learn also takes the covariance itself.
        return replace(metric, parameters={key: np.linalg.inv(metric.parameters["V"])})
    points = np.asarray(densified(data), np.float64)
    if len(points) < 2 or (np.ptp(points, axis=0) == 0).any():
        raise ValueError(
            f"The {name} metric cannot scale a constant column: drop it, or give {key}"
        )
    if key == "V":
        return replace(metric, parameters={**metric.parameters, key: points.var(axis=0, ddof=1)})
    from shoal.engine.blas import serial_blas

    with serial_blas():
        covariance = np.atleast_2d(np.cov(points.T))
        if np.linalg.matrix_rank(np.atleast_2d(np.corrcoef(points.T))) < len(covariance):
            raise ValueError(f"The {name} metric needs independent columns: drop some, or give VI")
        return replace(metric, parameters={**metric.parameters, key: np.linalg.inv(covariance).T})
