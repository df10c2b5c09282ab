"""`Space` for sparse rows, and for sets under Jaccard's distance.

An inverted index takes a row through only the rows that share a column with it. That settles the
cosine, Jaccard and Hamming distances outright. For the others it gives bounds, and the
pairs that those leave open are recomputed by merging the two rows. Zeros add nothing to any of
the sums, so the results have the same bits as the dense formulas.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import helper, inline, kernel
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
    finish,
    fold,
    jaccard_distance,
    minkowski_unit,
)
from shoal.geometry.heap import NO_RANKS, Heaps, new_heaps
from shoal.geometry.metric import Metric, refuse_directionless
from shoal.geometry.strips.scan import Strip, dense_strip
from shoal.geometry.strips.source import EXACTLY, ROUGHLY, SIDES_ONLY, Source
from shoal.geometry.strips.space import StripSpace

# Covers the cancellation in a bound that is a difference of sums over up to a million entries.
_BOUND_ERROR = 2.0**-30
# Where the bounds are this close, the estimate itself is good to about 13 digits.
_ROUGH_ERROR = 2.0**-20
_UNKNOWN = -1.0


class _Lists(NamedTuple):
    """Compressed rows, or compressed columns."""

    starts: Indexes
    indexes: Integers
    values: Floats


class _Side(NamedTuple):
    rows: _Lists
    sizes: Floats  # Each row's length, number of entries or total, as the formula needs
    n_columns: int


class _Need(NamedTuple):
    radius: float
    k: int
    limits: Floats
    no_ranks: Indexes


class SparseSpace(StripSpace):
    def __init__(self, data: Any, metric: Metric, formula: Formula) -> None:
        self.data, self.metric, self.size = data, metric, data.shape[0]
        self._formula = formula
        self._points = _side_of(data, formula)
        self.own = self._source(self._points)

    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        tile = np.empty((len(rows), len(columns)))
        _merge_tile(self._formula, self._points, frozen(rows), frozen(columns), tile)
        return tile

    def _source_for(self, queries: Any) -> Source:
        return self._source(_side_of(as_queries(queries, self.data.shape[1]), self._formula))

    def _source(self, queries: _Side) -> Source:
        return _Postings(self._formula, queries, self._points)


def _lists_of(matrix: Any) -> _Lists:
    return _Lists(
        frozen(matrix.indptr, np.intp), frozen(matrix.indices, np.int32), frozen(matrix.data, float)
    )


def _side_of(data: Any, formula: Formula) -> _Side:
    matrix = csr_array(data)
    if not matrix.data.all():
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    rows = _lists_of(matrix)
    if formula.code == COSINE:
        counts = np.diff(rows.starts)
        refuse_directionless(counts == 0, "cosine")
        # Scaling by a power of two changes no bit of a cosine, and keeps its products in range.
        exponents = np.frexp(np.maximum.reduceat(np.abs(rows.values), rows.starts[:-1]))[1]
        rows = rows._replace(values=frozen(np.ldexp(rows.values, -exponents.repeat(counts))))
    side = _Side(rows, np.empty(matrix.shape[0]), matrix.shape[1])
    _measure_rows(formula.code, side)
    return side


class _Postings(Source):
    def __init__(self, formula: Formula, queries: _Side, points: _Side) -> None:
        self._formula, self._queries, self._points = formula, queries, points
        self.n_rows, self.row_entries = len(queries.sizes), len(points.sizes)
        self.has_estimates = formula.code not in (COSINE, HAMMING, JACCARD)
        starts, indexes, values = points.rows
        # Hashed features may have far more columns than entries, so only used ones get a list.
        used, indexes = np.unique(indexes, return_inverse=True)
        shape = (self.row_entries, len(used) + 1)
        self._postings = _lists_of(csr_array((values, indexes, starts), shape).tocsc())
        lists = np.searchsorted(used, queries.rows.indexes)
        self._lists = np.where(np.append(used, -1)[lists] == queries.rows.indexes, lists, len(used))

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
def _measure_rows(code: int, side: _Side) -> None:
    starts, _, values = side.rows
    for row in range(len(side.sizes)):
        size = 0.0
        if code == COSINE:
            size = math.sqrt(_merged_product(side, row, side, row))
        else:
            for entry in range(starts[row], starts[row + 1]):
                size = fold(_size_code(code), size, values[entry])
        side.sizes[row] = size


@inline
def _size_code(code: int) -> int:
    # Minkowski's distances are at least the largest gap.
    return HAMMING if code == JACCARD else CHEBYSHEV if code == MINKOWSKI else code


@kernel
def _fill_strip(
    formula: Formula,
    queries: _Side,
    points: _Side,
    postings: _Lists,
    lists: Indexes,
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
                    shared[other] = _merged(formula, queries, row, points, other)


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
    queries: _Side,
    row: int,
    postings: _Lists,
    lists: Indexes,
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


@inline
def _next_pair(left: _Side, at: int, end: int, right: _Side, to: int, stop: int) -> Any:
    """Step through two rows together: the next column, both values and both new places."""
    column = left.rows.indexes[at] if at < end else left.n_columns
    other_column = right.rows.indexes[to] if to < stop else left.n_columns
    here, there = column <= other_column, other_column <= column
    value = left.rows.values[at] if here else 0.0
    other_value = right.rows.values[to] if there else 0.0
    return min(column, other_column), value, other_value, at + here, to + there


@helper
def _merged_total(
    code: int, power: float, unit: float, left: _Side, i: int, right: _Side, j: int
) -> float:
    at, end = left.rows.starts[i], left.rows.starts[i + 1]
    to, stop = right.rows.starts[j], right.rows.starts[j + 1]
    total = 0.0
    while at < end or to < stop:
        _, value, other_value, at, to = _next_pair(left, at, end, right, to, stop)
        if code == MINKOWSKI:
            total += math.pow(abs(value - other_value) / unit, power)
        elif code == JACCARD:
            total += value != 0 and other_value != 0
        else:
            total = fold(code, total, value - other_value)
    return total


@helper
def _merged_product(left: _Side, i: int, right: _Side, j: int) -> float:
    at, end = left.rows.starts[i], left.rows.starts[i + 1]
    to, stop = right.rows.starts[j], right.rows.starts[j + 1]
    even = odd = unpaired = 0.0
    while at < end and to < stop:
        column, value, other_value, at, to = _next_pair(left, at, end, right, to, stop)
        if column % 2:
            odd += value * other_value
        elif column < left.n_columns - 1:
            even += value * other_value
        else:
            unpaired = value * other_value
    return even + odd + unpaired


@inline
def _merged(formula: Formula, left: _Side, i: int, right: _Side, j: int) -> float:
    code, power = formula
    if code == COSINE:
        return cosine_distance(_merged_product(left, i, right, j), left.sizes[i], right.sizes[j])
    unit = 1.0
    if code == MINKOWSKI:
        unit = minkowski_unit(
            power, _merged_total(_size_code(code), power, unit, left, i, right, j)
        )
    total = _merged_total(code, power, unit, left, i, right, j)
    if code == JACCARD:
        return jaccard_distance(total, left.sizes[i] + right.sizes[j] - total)
    return (
        unit * math.pow(total, 1 / power)
        if code == MINKOWSKI
        else finish(code, total, left.n_columns)
    )


@kernel
def _merge_tile(
    formula: Formula, side: _Side, rows: Indexes, columns: Indexes, tile: Floats
) -> None:
    for at, row in enumerate(rows):
        for to, column in enumerate(columns):
            tile[at, to] = _merged(formula, side, row, side, column) if row != column else 0.0
