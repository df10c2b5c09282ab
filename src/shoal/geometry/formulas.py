"""Exact distances between rows, rounded as `scipy.spatial.distance.cdist` rounds them.

That means float64, columns in order, no fused multiply-add and the root last. The sums of the
cosine, standardized and Mahalanobis distances run over even and odd columns apart, as SciPy's do.
Places use the haversine formula.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals, frozen
from shoal.engine.kernel import helper, inline, kernel

# Those up to HAMMING fold the gaps in the columns, and so can be computed many pairs at a time.
EUCLIDEAN, SQUARED_EUCLIDEAN, MANHATTAN, CHEBYSHEV, HAMMING = range(5)
MINKOWSKI, COSINE, JACCARD, GREAT_CIRCLE = range(5, 9)
# These are Euclidean after a linear map.
WEIGHTED, STANDARDIZED, MAHALANOBIS = range(9, 12)
# These divide gaps by sizes, and can also be computed many pairs at a time.
CANBERRA, BRAY_CURTIS = range(12, 14)

_LANES = 32
_NO_WIDE_ROWS = frozen(np.empty((0, 0)))
_NO_NARROW_ROWS = frozen(np.empty((0, 0), np.float32))


class Formula(NamedTuple):
    code: int
    constant: float  # Minkowski's power, or the sphere's radius
    factors: Floats = frozen(np.empty(0))  # Weights, variances, or a flat inverse covariance


class Rows(NamedTuple):
    """Rows in one of two arrays, so that float32 needs neither a copy nor its own compilation."""

    wide: Any
    narrow: Any


def is_columnwise(code: int) -> bool:
    """Whether vectors of pairs, taken a column at a time, give the formula's very bits."""
    return code <= HAMMING or code >= CANBERRA


def as_rows(points: Reals) -> Rows:
    if points.dtype == np.float32:
        return Rows(_NO_WIDE_ROWS, points)
    return Rows(points, _NO_NARROW_ROWS)


@inline
def cell(rows: Rows, row: int, column: int) -> Any:
    if len(rows.wide):
        return rows.wide[row, column]
    return np.float64(rows.narrow[row, column])


@inline
def width(rows: Rows) -> int:
    return int(rows.wide.shape[1] + rows.narrow.shape[1])


@inline
def fold(code: int, total: float, gap: float) -> float:
    """Take one more column's gap into a total."""
    if code <= SQUARED_EUCLIDEAN:
        return total + gap * gap
    if code == MANHATTAN:
        return total + abs(gap)
    return max(total, abs(gap)) if code == CHEBYSHEV else total + (gap != 0)


@inline
def fold_lanes(code: int, total: Any, gap: Any) -> Any:
    """`fold` for vectors."""
    if code <= SQUARED_EUCLIDEAN:
        return simd.add_square(total, gap)
    if code == MANHATTAN:
        return total + simd.absolute(gap)
    if code == CHEBYSHEV:
        return simd.maximum(total, simd.absolute(gap))
    return simd.select(gap != 0, total + 1, total)


@inline
def fold_ratio(code: int, sums: Any, gap: Any, size: Any) -> Any:
    """Take one more column into a pair of vectors, whose quotient is the distance."""
    if code == CANBERRA:
        return sums[0] + gap / simd.select(size == 0, 1, size), sums[1]
    return sums[0] + gap, sums[1] + size


@inline
def fold_ratio_to(code: int, sums: Any, values: Any, own: float) -> Any:
    """`fold_ratio` between a vector of points and one point."""
    size = simd.absolute(values) + abs(own) if code == CANBERRA else simd.absolute(values + own)
    return fold_ratio(code, sums, simd.absolute(values - own), size)


@inline
def start_ratio(code: int, total: Any) -> Any:
    return total, simd.select(0, total, 1.0 if code == CANBERRA else 0.0)


@inline
def finish(code: int, total: float, n_columns: int) -> float:
    """The distance that a folded total stands for."""
    if code == EUCLIDEAN:
        return math.sqrt(total)
    return total / n_columns if code == HAMMING else total


@inline
def unfinish(code: int, distance: float, n_columns: int) -> float:
    """A total that stands for the distance."""
    if code == EUCLIDEAN:
        return distance * distance
    return distance * n_columns if code == HAMMING else distance


@inline
def cosine_distance(product: float, length: float, other_length: float) -> float:
    return 1.0 - min(1.0, max(-1.0, product / (length * other_length)))


@inline
def jaccard_distance(shared: float, either: float) -> float:
    return (either - shared) / either if either else 0.0


@inline
def distance(formula: Formula, left: Rows, i: int, right: Rows, j: int) -> float:
    # A call with all these arrays costs several times what a few columns do.
    if formula.code <= HAMMING:
        return finish(formula.code, _folded(formula.code, left, i, right, j), width(left))
    return _other_distance(formula, left, i, right, j)


@helper
def _other_distance(formula: Formula, left: Rows, i: int, right: Rows, j: int) -> float:
    code = formula.code
    if code == COSINE:
        length, other_length = row_length(left, i), row_length(right, j)
        return cosine_distance(_product(left, i, right, j), length, other_length)
    if code == GREAT_CIRCLE:
        north = math.sin(0.5 * (cell(left, i, 0) - cell(right, j, 0)))
        east = math.sin(0.5 * (cell(left, i, 1) - cell(right, j, 1)))
        share = north * north + cell(left, i, 2) * cell(right, j, 2) * east * east
        return 2 * math.asin(math.sqrt(min(1.0, max(0.0, share)))) * formula.constant
    if code == MINKOWSKI:
        return _minkowski(formula.constant, formula.factors, left, i, right, j)
    if code >= CANBERRA:
        return _ratio(code, left, i, right, j)
    if code >= WEIGHTED:
        return _scaled(code, formula.factors, left, i, right, j)
    shared = either = 0
    for column in range(width(left)):
        here, there = cell(left, i, column) != 0, cell(right, j, column) != 0
        shared += here & there
        either += here | there
    return jaccard_distance(shared, either)


@inline
def _folded(code: int, left: Rows, i: int, right: Rows, j: int) -> float:
    total = 0.0
    for column in range(width(left)):
        total = fold(code, total, cell(left, i, column) - cell(right, j, column))
    return total


@helper
def _product(left: Rows, i: int, right: Rows, j: int) -> float:
    n_columns, sums = width(left), (0.0, 0.0)
    for column in range(n_columns):
        sums = _in_turns(sums, cell(left, i, column) * cell(right, j, column), column, n_columns)
    return sums[0] + sums[1]


@inline
def row_length(rows: Rows, i: int) -> float:
    return math.sqrt(_product(rows, i, rows, i))


@inline
def _minkowski(power: float, weights: Floats, left: Rows, i: int, right: Rows, j: int) -> float:
    unit = minkowski_unit(power, _folded(CHEBYSHEV, left, i, right, j))
    total = 0.0
    for column in range(width(left)):
        gap = abs(cell(left, i, column) - cell(right, j, column)) / unit
        term = gap if power == 1 else math.pow(gap, power)
        total += term * weights[column] if len(weights) else term
    return unit * math.pow(total, 1 / power)


@inline
def _ratio(code: int, left: Rows, i: int, right: Rows, j: int) -> float:
    sums = start_ratio(code, simd.full(0, left.wide, 1))
    for column in range(width(left)):
        value = simd.full(cell(left, i, column), left.wide, 1)
        sums = fold_ratio_to(code, sums, value, cell(right, j, column))
    return float(simd.total(sums[0] / sums[1]))


@helper
def _scaled(code: int, factors: Floats, left: Rows, i: int, right: Rows, j: int) -> float:
    n_columns, sums = width(left), (0.0, 0.0)
    for column in range(n_columns):
        gap = cell(left, i, column) - cell(right, j, column)
        if code == WEIGHTED:
            sums = sums[0] + gap * gap * factors[column], 0.0
            continue
        term, inner = gap * gap / factors[column], (0.0, 0.0)
        if code == MAHALANOBIS:
            for other in range(n_columns):
                factor = factors[column * n_columns + other]
                product = (cell(left, i, other) - cell(right, j, other)) * factor
                inner = _in_turns(inner, product, other, n_columns)
            term = gap * (inner[0] + inner[1])
        sums = _in_turns(sums, term, column, n_columns)
    return math.sqrt(sums[0] + sums[1])


@inline
def _in_turns(sums: Any, term: Any, column: int, n_columns: int) -> Any:
    """Even and odd columns have a sum each, and an unpaired last one comes after both."""
    if column == n_columns - 1 and column % 2 == 0:
        return sums[0] + sums[1], term
    return sums[1], sums[0] + term


@inline
def minkowski_unit(power: float, largest_gap: float) -> float:
    """What to divide the gaps by: 1, unless their powers would leave the range of float64."""
    if 0 < largest_gap < math.inf and abs(power * math.log2(largest_gap)) > 900:
        return largest_gap
    return 1.0


def distance_tile(
    formula: Formula, left: Reals, rows: Indexes, right: Reals, columns: Indexes
) -> Floats:
    """The distances from `left[rows]` to `right[columns]`, on the calling thread."""
    tile = np.empty((len(rows), len(columns)))
    block = np.zeros(left.shape[1] * _LANES)
    _fill_tile(formula, as_rows(left), frozen(rows), as_rows(right), frozen(columns), block, tile)
    return tile


@kernel
def _fill_tile(
    formula: Formula,
    left: Rows,
    rows: Indexes,
    right: Rows,
    columns: Indexes,
    block: Floats,
    tile: Floats,
) -> None:
    code, n_columns = formula.code, width(left)
    # Turning a block of rows sideways pays only if several rows then use it.
    in_lanes = (code <= HAMMING or code == COSINE or code >= CANBERRA) and len(rows) > 1
    vector_end = len(columns) // _LANES * _LANES if in_lanes else 0
    for first in range(0, vector_end, _LANES):
        for lane in range(_LANES):
            for column in range(n_columns):
                block[column * _LANES + lane] = cell(right, columns[first + lane], column)
        if code == COSINE:
            _fill_cosines(left, rows, block, tile, first)
            continue
        for at in range(len(rows)):
            total = simd.full(0, block, _LANES)
            if code >= CANBERRA:
                sums = start_ratio(code, total)
                for column in range(n_columns):
                    values = simd.load(block, column * _LANES, _LANES)
                    sums = fold_ratio_to(code, sums, values, cell(left, rows[at], column))
                total = sums[0] / sums[1]
            else:
                for column in range(n_columns):
                    gap = simd.load(block, column * _LANES, _LANES) - cell(left, rows[at], column)
                    total = fold_lanes(code, total, gap)
            if code == EUCLIDEAN:
                total = simd.sqrt(total)
            elif code == HAMMING:
                total = total / n_columns
            simd.store(tile, at * len(columns) + first, total)
    for at in range(len(rows)):
        for to in range(vector_end, len(columns)):
            tile[at, to] = distance(formula, left, rows[at], right, columns[to])


@inline
def _fill_cosines(left: Rows, rows: Indexes, block: Floats, tile: Floats, first: int) -> None:
    n_columns = width(left)
    zero = lengths = simd.full(0, block, _LANES)
    # The round at -1 multiplies the block by itself, for its lengths.
    for at in range(-1, len(rows)):
        sums, own_squares = (zero, zero), (0.0, 0.0)
        for column in range(n_columns):
            values, own = simd.load(block, column * _LANES, _LANES), cell(left, rows[at], column)
            sums = _in_turns(sums, values * values if at < 0 else values * own, column, n_columns)
            own_squares = _in_turns(own_squares, own * own, column, n_columns)
        if at < 0:
            lengths = simd.sqrt(sums[0] + sums[1])
        else:
            cosines = (sums[0] + sums[1]) / (lengths * math.sqrt(own_squares[0] + own_squares[1]))
            distances = 1.0 - simd.minimum(simd.maximum(cosines, -1.0), 1.0)
            simd.store(tile, at * tile.shape[1] + first, distances)
