"""`Space` for sparse rows, and for sets under Jaccard's distance.

An inverted index takes a row through only the rows that share a column with it. That settles the
cosine, Jaccard and Hamming distances outright. For the others it gives bounds, and the
pairs that those leave open are recomputed by merging the two rows.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import inline, kernel
from shoal.geometry import heap
from shoal.geometry.checks import as_queries
from shoal.geometry.formulas import (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    HAMMING,
    JACCARD,
    MANHATTAN,
    MINKOWSKI,
    SQUARED_EUCLIDEAN,
    Formula,
    cosine_distance,
    jaccard_distance,
)
from shoal.geometry.heap import NO_RANKS, Heaps, new_heaps
from shoal.geometry.metric import Metric
from shoal.geometry.sparse import (
    Lists,
    SparseRows,
    lists_of,
    merged_distance,
    numbered_columns,
    sparse_rows_of,
)
from shoal.geometry.sparse_tiles import QuickTiles
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import EXACTLY, ROUGHLY, SIDES_ONLY, Source
from shoal.geometry.strips.space import StripSpace

# Covers the cancellation in a bound that is a difference of sums over up to a million entries.
_BOUND_ERROR = 2.0**-30
# Where the bounds are this close, the estimate itself is good to about 13 digits.
_ROUGH_ERROR = 2.0**-20
_UNKNOWN = -1.0


class _Need(NamedTuple):
    radius: float
    k: int
    limits: Floats
    no_ranks: Indexes


class SparseSpace(StripSpace):
    def __init__(self, data: Any, metric: Metric, formula: Formula) -> None:
        self.data, self.metric, self.size = data, metric, data.shape[0]
        self.formula, self.rows = formula, sparse_rows_of(data, formula)

    @cached_property
    def own(self) -> Source:  # type: ignore[override]
        return _Postings(self.formula, self.rows, self.rows)

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile = np.empty((len(rows), len(columns)))
        _merge_tile(self.formula, self.rows, frozen(rows), frozen(columns), tile)
        return tile

    def quick_tile(self, rows: Indexes, columns: Indexes) -> Floats:
        return self._quick_tiles(rows, columns)

    @cached_property
    def _quick_tiles(self) -> Callable[[Indexes, Indexes], Floats]:
        is_summed = self.formula.code not in (CHEBYSHEV, MINKOWSKI)
        return QuickTiles(self.formula, self.rows) if is_summed else self.tile

    def rows_of(self, queries: Any) -> SparseRows:
        return sparse_rows_of(as_queries(queries, self.data.shape[1]), self.formula)

    def source_for(self, queries: Any) -> Source:
        return _Postings(self.formula, self.rows_of(queries), self.rows)


class _Postings(Source):
    def __init__(self, formula: Formula, queries: SparseRows, points: SparseRows) -> None:
        self._formula, self._queries, self._points = formula, queries, points
        self.n_rows, self.row_entries = len(queries.sizes), len(points.sizes)
        self.has_estimates = formula.code not in (COSINE, HAMMING, JACCARD)
        starts, _, values = points.rows
        n_columns, (indexes, self._lists) = numbered_columns(points, queries)
        shape = (self.row_entries, n_columns)
        self._postings = lists_of(csr_array((values, indexes, starts), shape).tocsc())

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        return self._strip(rows, _Need(radius, k, np.empty(0), NO_RANKS))

    def strip_below(self, rows: Indexes, radius: float, limits: Floats) -> Strip:
        return self._strip(rows, _Need(radius, EXACTLY, limits, NO_RANKS))

    def _strip(self, rows: Indexes, need: _Need) -> Strip:
        tile, odd = np.zeros((len(rows), self.row_entries)), np.zeros(self.row_entries)
        sides = self._queries, self._points, self._postings, self._lists
        _fill_strip(self._formula, *sides, rows, need, new_heaps(1, max(1, need.k)), odd, tile)
        return dense_strip(tile)


@kernel
def _fill_strip(
    formula: Formula,
    queries: SparseRows,
    points: SparseRows,
    postings: Lists,
    lists: Integers,
    rows: Indexes,
    need: _Need,
    heaps: Heaps,
    odd: Floats,
    tile: Floats,
) -> None:
    code, sizes, n_columns = formula.code, points.sizes, points.n_columns
    for line, row in enumerate(rows):
        shared, size = tile[line], queries.sizes[row]
        _sum_shared(code, queries, row, postings, lists, shared, odd)
        if code == COSINE:
            for other in range(len(sizes)):
                shared[other] = cosine_distance(shared[other] + odd[other], size, sizes[other])
                odd[other] = 0.0
        elif code == JACCARD:
            for other in range(len(sizes)):
                shared[other] = jaccard_distance(shared[other], size + sizes[other] - shared[other])
        elif code == HAMMING:
            for other in range(len(sizes)):
                shared[other] = (size + sizes[other] - shared[other]) / n_columns
        else:
            _estimate(code, size, sizes, need, heaps, shared)
            # In a loop of its own, so that those before it run in vectors.
            for other in range(len(sizes)):
                if shared[other] == _UNKNOWN:
                    shared[other] = merged_distance(formula, queries, row, points, other)


@inline
def _estimate(
    code: int, size: float, sizes: Floats, need: _Need, heaps: Heaps, sums: Floats
) -> None:
    """Turn the shared sums into infinity, an estimate that will do, or _UNKNOWN.

    A total that overflowed is NaN, which fails each test and so stays unknown.
    """
    is_squared = code == EUCLIDEAN
    bound = need.radius * need.radius if is_squared else need.radius
    if need.k > 0:
        heap.clear(heaps, 0, bound)
        for other in range(len(sizes)):
            upper = _bounds(code, size, sizes[other], sums[other])[1]
            if upper < bound:
                heap.offer(heaps, 0, upper, other, need.no_ranks)
                bound = heap.worst(heaps, 0)
    for other in range(len(sizes)):
        lower, upper = _bounds(code, size, sizes[other], sums[other])
        sums[other] = math.inf if lower > bound else _UNKNOWN
        if need.k == SIDES_ONLY and upper <= bound and upper < math.inf:
            sums[other] = 0.0
        if need.k == ROUGHLY and upper - lower < _ROUGH_ERROR * lower:
            middle = 0.5 * (lower + upper)
            sums[other] = math.sqrt(middle) if is_squared else middle
        if len(need.limits):
            # A visited point's limit is NaN. Snapping may lower a distance by a hair.
            limit = need.limits[other] + 1e-15
            sums[other] = (
                sums[other] if lower <= (limit * limit if is_squared else limit) else math.inf
            )


@inline
def _sum_shared(
    code: int,
    queries: SparseRows,
    row: int,
    postings: Lists,
    lists: Integers,
    shared: Floats,
    odd: Floats,
) -> None:
    """For each point, sum over the columns that it shares with the row."""
    if code in (CHEBYSHEV, MINKOWSKI):
        return
    starts, columns, values = queries.rows
    for entry in range(starts[row], starts[row + 1]):
        column, value = columns[entry], values[entry]
        sums = odd if code == COSINE and column % 2 else shared
        # As in the dense cosine, an unpaired last column comes after the two sums are added.
        is_unpaired = code == COSINE and column == queries.n_columns - 1 and column % 2 == 0
        for at in range(postings.starts[lists[entry]], postings.starts[lists[entry] + 1]):
            other, theirs = np.uint32(postings.indexes[at]), postings.values[at]
            if is_unpaired:
                shared[other], odd[other] = shared[other] + odd[other], value * theirs
            elif code <= SQUARED_EUCLIDEAN or code == COSINE:
                sums[other] += value * theirs
            elif code == MANHATTAN:
                sums[other] += abs(value) + abs(theirs) - abs(value - theirs)
            else:
                sums[other] += 1 + (code == HAMMING and value == theirs)


@inline
def _bounds(code: int, size: float, other_size: float, shared: float) -> tuple[float, float]:
    """The least and the most that a distance can be, or its square if it is Euclidean."""
    if code in (CHEBYSHEV, MINKOWSKI):
        return abs(size - other_size) * (1 - _BOUND_ERROR), math.inf
    both = size + other_size
    total, error = (
        both - (shared if code == MANHATTAN else 2 * shared),
        _BOUND_ERROR * both + 1e-300,
    )
    return total - error if total > error else 0.0, total + error


@kernel
def _merge_tile(
    formula: Formula, side: SparseRows, rows: Indexes, columns: Indexes, tile: Floats
) -> None:
    for at, row in enumerate(rows):
        for to, column in enumerate(columns):
            tile[at, to] = (
                merged_distance(formula, side, row, side, column) if row != column else 0.0
            )
