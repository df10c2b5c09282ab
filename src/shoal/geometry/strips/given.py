"""`Space` for distances that the user gives: square, condensed, or a sparse graph.

The diagonal is ignored. In a graph a stored zero is distance zero and an absent entry is no edge.
A dense matrix of any number type or layout is read where it lies.
"""

import math
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, frozen
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.geometry.checks import (
    as_numbers,
    as_sparse_points,
    check_table_shape,
    describe_cell,
    first_cell,
    is_sparse,
    stored_cell,
)
from shoal.geometry.distinct_cells import has_distinct_cells
from shoal.geometry.heap import Neighbors
from shoal.geometry.metric import Metric
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import GraphSource, Source
from shoal.geometry.strips.space import StripSpace
from shoal.geometry.strips.triangle import Triangle, condensed_offsets

_CHECKED_CELLS = 2**17


class GivenSpace(StripSpace):
    def __init__(self, X: Any, min_rows: int = 1) -> None:
        self.metric, self.data = Metric("precomputed"), _as_distances(X)
        shape = self.data.shape
        if len(shape) == 1 and shape[0]:
            self.size = _points_in_condensed(shape[0])
            self.own = _Condensed(self.data, self.size)
        else:
            check_table_shape(shape, "X", min_rows)
            self.size, self.own = shape[0], _source_of(self.data, is_square=True)
            if shape[0] != shape[1]:
                raise ValueError(f"Precomputed distances must be square, got shape {shape}")

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        if isinstance(self.own, _Condensed):
            return self.own.tile(rows, columns)
        if is_sparse(self.data):
            stored = self.data[rows][:, columns].tocoo()
            tile = np.full(stored.shape, math.inf)
            tile[stored.coords] = stored.data
        else:
            tile = np.ascontiguousarray(self.data[np.ix_(rows, columns)], np.float64)
        tile[rows[:, None] == columns] = 0
        return tile

    def source_for(self, queries: Any) -> Source:
        return _query_source(queries, self.size)


def nearest_given(
    X: Any, k: int, members: Flags, radius: float, ranks: Indexes | None
) -> Neighbors:
    """`Space.nearest` for new points, from their distances alone."""
    source = _query_source(X, len(members))
    return source.nearest(k, np.arange(source.n_rows), False, members, radius, ranks)


def _query_source(X: Any, size: int) -> Source:
    distances = _as_distances(X)
    check_table_shape(distances.shape, "X", 1)
    if distances.shape[1] != size:
        raise ValueError(
            f"X must hold each new point's distances to the {size} fitted ones, "
            f"got {distances.shape[1]} columns"
        )
    return _source_of(distances, is_square=False)


def _as_distances(X: Any) -> Any:
    if is_sparse(X):
        # Graphs of neighbors come sorted by distance, which is the best order to search them in.
        return as_sparse_points(X, may_stay=has_distinct_cells)
    is_plain = isinstance(X, np.ndarray) and not np.ma.isMaskedArray(X) and X.dtype.kind in "biuf"
    return np.asarray(X) if is_plain and X.ndim == 2 else as_numbers(X)


def _source_of(matrix: Any, is_square: bool) -> Source:
    if not is_sparse(matrix):
        return _Matrix(matrix, is_square)
    for entry in np.flatnonzero(matrix.data < 0):
        row, column = stored_cell(matrix, int(entry))
        if row != column or not is_square:
            raise _no_distance(matrix.data[entry], (row, column))
    return GraphSource(matrix.indptr[:-1], matrix.indptr[1:], matrix.indices, matrix.data)


def _are_distances(values: Any) -> bool:
    return bool(values.min() >= 0 and values.max() < math.inf)


def _no_distance(value: float, cell: tuple[int, ...]) -> ValueError:
    what = "NaN" if math.isnan(value) else "infinity" if math.isinf(value) else f"{value:g}"
    lead = "Negative values in data: " if value < 0 else ""
    return ValueError(
        f"{lead}X holds {what} at {describe_cell(cell)}, but distances must be finite and not "
        "negative. To leave pairs out, pass a sparse matrix"
    )


def _points_in_condensed(length: int) -> int:
    size = (1 + math.isqrt(1 + 8 * length)) // 2
    if size * (size - 1) // 2 != length:
        raise ValueError(f"Condensed distances have a length of n(n-1)/2, got {length}")
    return size


class _Matrix(Source):
    is_costly = False

    def __init__(self, matrix: Any, is_square: bool) -> None:
        self._matrix, (self.n_rows, self.row_entries) = matrix, matrix.shape
        flags = matrix.flags
        self._is_ready = matrix.dtype == np.float64 and flags.c_contiguous and flags.aligned
        height = _CHECKED_CELLS // self.row_entries + 1
        faults = []

        def check(first: int, last: int) -> None:
            for start in range(first * height, min(last * height, self.n_rows), height):
                block = matrix[start : start + height]
                if not _are_distances(block):
                    wrong = ~(block >= 0) | (block == math.inf)
                    if is_square:
                        np.fill_diagonal(wrong[:, start:], False)
                    if wrong.any():
                        row, column = first_cell(wrong)
                        faults.append((start + row, column))
                        return

        parallel(check, -(-self.n_rows // height), grain=2, stage="checking")
        if faults:
            raise _no_distance(matrix[min(faults)], min(faults))

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        return (
            dense_strip(self._matrix, rows) if self._is_ready else dense_strip(self._matrix[rows])
        )

    def whole(self) -> Strip | None:
        return dense_strip(self._matrix) if self._is_ready else None

    def triangle(self) -> Triangle | None:
        offsets = np.arange(self.n_rows) * self.n_rows
        return Triangle(frozen(self._matrix).reshape(-1), offsets) if self._is_ready else None


class _Condensed(Source):
    is_costly = False

    def __init__(self, distances: Any, size: int) -> None:
        self._distances = frozen(distances, np.float64)
        self.n_rows = self.row_entries = size
        if not _are_distances(distances):
            entry = int((~(distances >= 0) | (distances == math.inf)).argmax())
            row_ends = np.arange(size - 1, 0, -1).cumsum()
            row = int(np.searchsorted(row_ends, entry, side="right"))
            raise _no_distance(distances[entry], (row, size - int(row_ends[row]) + entry))

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile = np.empty((len(rows), len(columns)))
        _unfold(self._distances, self.n_rows, frozen(rows), frozen(columns), tile)
        return tile

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        return dense_strip(self.tile(rows, np.arange(self.n_rows)))

    def triangle(self) -> Triangle:
        return Triangle(self._distances, condensed_offsets(self.n_rows))


@kernel
def _unfold(distances: Floats, size: int, rows: Indexes, columns: Indexes, tile: Floats) -> None:
    for at, row in enumerate(rows):
        for to, column in enumerate(columns):
            low, high = min(row, column), max(row, column)
            entry = low * (2 * size - low - 3) // 2 + high - 1
            tile[at, to] = distances[entry] if low < high else 0.0
