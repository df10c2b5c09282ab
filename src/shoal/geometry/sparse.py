"""Exact distances between sparse rows, by stepping through two rows together.

Zeros add nothing to any of the sums, so the results have the same bits as the dense formulas.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.geometry.formulas import (
    CHEBYSHEV,
    COSINE,
    HAMMING,
    JACCARD,
    MINKOWSKI,
    Formula,
    cosine_distance,
    finish,
    fold,
    jaccard_distance,
    minkowski_unit,
)
from shoal.geometry.metric import refuse_directionless

_FEW_COLUMNS = 2**17
_GRAIN_ENTRIES = 2**18
# Rows of these lengths need no scaling for their cosines.
_LENGTHS = (1e-50, 1e50)


class Lists(NamedTuple):
    """Compressed rows, or compressed columns."""

    starts: Indexes
    indexes: Integers
    values: Floats


class SparseRows(NamedTuple):
    rows: Lists
    sizes: Floats  # Each row's length, number of entries or total, as the formula needs
    n_columns: int


def lists_of(matrix: Any) -> Lists:
    return Lists(
        frozen(matrix.indptr, np.intp), frozen(matrix.indices, np.int32), frozen(matrix.data, float)
    )


def sparse_rows_of(data: Any, formula: Formula) -> SparseRows:
    matrix = csr_array(data)
    if (matrix.data == 0).any():
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    rows = lists_of(matrix)
    side = _measured(formula.code, rows, matrix.shape[1])
    if formula.code != COSINE or _LENGTHS[0] < side.sizes.min() <= side.sizes.max() < _LENGTHS[1]:
        return side
    counts = np.diff(rows.starts)
    refuse_directionless(counts == 0, "cosine")
    # Scaling by a power of two changes no bit of a cosine, and keeps its products in range.
    exponents = np.frexp(np.maximum.reduceat(np.abs(rows.values), rows.starts[:-1]))[1]
    rows = rows._replace(values=frozen(np.ldexp(rows.values, -exponents.repeat(counts))))
    return _measured(COSINE, rows, matrix.shape[1])


def _measured(code: int, rows: Lists, n_columns: int) -> SparseRows:
    side = SparseRows(rows, np.empty(len(rows.starts) - 1), n_columns)
    grain = _GRAIN_ENTRIES * len(side.sizes) // (len(rows.values) + 1) + 1
    parallel(_measure_rows, len(side.sizes), code, side, grain=grain)
    return side


def numbered_columns(points: SparseRows, *others: SparseRows) -> tuple[int, list[Integers]]:
    """A number of columns that a table can hold, and each side's entries by those.

    Hashed features may have far more columns than entries. Then only those of `points` keep a
    number of their own, and all others share the last.
    """
    sides = [side.rows.indexes for side in (points, *others)]
    if points.n_columns <= _FEW_COLUMNS + sum(map(len, sides)):
        return points.n_columns, sides
    used = np.unique(sides[0])
    places = [np.searchsorted(used, side) for side in sides]
    return len(used) + 1, [
        frozen(np.where(np.append(used, -1)[at] == side, at, len(used)), np.int32)
        for at, side in zip(places, sides, strict=True)
    ]


@kernel
def _measure_rows(start: int, stop: int, code: int, side: SparseRows) -> None:
    starts, columns, values = side.rows
    for row in range(start, stop):
        size, sums = 0.0, (0.0, 0.0, 0.0)
        if code == COSINE:
            for entry in range(starts[row], starts[row + 1]):
                square = peek(values, entry) * peek(values, entry)
                sums = _with_product(sums, square, peek(columns, entry), side.n_columns)
            size = math.sqrt(sums[0] + sums[1] + sums[2])
        else:
            for entry in range(starts[row], starts[row + 1]):
                size = fold(_size_code(code), size, peek(values, entry))
        side.sizes[row] = size


@inline
def _with_product(sums: Any, product: float, column: int, n_columns: int) -> Any:
    """The sums run over the even columns, the odd ones, and an unpaired last one."""
    even, odd, unpaired = sums
    if column == n_columns - 1 and column % 2 == 0:
        return even, odd, product
    return even + product * (~column & 1), odd + product * (column & 1), unpaired


@inline
def _size_code(code: int) -> int:
    # Minkowski's distances are at least the largest gap.
    return HAMMING if code == JACCARD else CHEBYSHEV if code == MINKOWSKI else code


@inline
def _next_pair(left: Lists, at: int, right: Lists, to: int) -> Any:
    """Step through two rows together: the next column, both values and both new places.

    Multiplying by flags spares branches that cannot be predicted.
    """
    column, other_column = peek(left.indexes, at), peek(right.indexes, to)
    here, there = column <= other_column, other_column <= column
    value, other_value = peek(left.values, at) * here, peek(right.values, to) * there
    return column, value, other_value, at + here, to + there


@inline
def _with_gap(code: int, power: float, unit: float, total: float, gap: float) -> float:
    if code == MINKOWSKI:
        return total + math.pow(abs(gap) / unit, power)
    return total + 1 if code == JACCARD else fold(code, total, gap)


@helper
def _merged_total(
    code: int, power: float, unit: float, left: Lists, i: int, right: Lists, j: int
) -> float:
    """For Jaccard's distance, the number of columns that either row has."""
    at, end, to, stop = left.starts[i], left.starts[i + 1], right.starts[j], right.starts[j + 1]
    total = 0.0
    while at < end and to < stop:
        _, value, other_value, at, to = _next_pair(left, at, right, to)
        total = _with_gap(code, power, unit, total, value - other_value)
    for value in left.values[at:end] if at < end else right.values[to:stop]:
        total = _with_gap(code, power, unit, total, value)
    return total


@helper
def _merged_product(left: Lists, i: int, right: Lists, j: int, n_columns: int) -> float:
    at, end, to, stop = left.starts[i], left.starts[i + 1], right.starts[j], right.starts[j + 1]
    sums = (0.0, 0.0, 0.0)
    while at < end and to < stop:
        column, value, other_value, at, to = _next_pair(left, at, right, to)
        sums = _with_product(sums, value * other_value, column, n_columns)
    return sums[0] + sums[1] + sums[2]


@helper
def merged_distance(formula: Formula, left: SparseRows, i: int, right: SparseRows, j: int) -> float:
    code, power = formula.code, formula.constant
    if code == COSINE:
        product = _merged_product(left.rows, i, right.rows, j, left.n_columns)
        return cosine_distance(product, left.sizes[i], right.sizes[j])
    unit = 1.0
    if code == MINKOWSKI:
        largest = _merged_total(_size_code(code), power, unit, left.rows, i, right.rows, j)
        unit = minkowski_unit(power, largest)
    total = _merged_total(code, power, unit, left.rows, i, right.rows, j)
    if code == JACCARD:
        return jaccard_distance(left.sizes[i] + right.sizes[j] - total, total)
    if code == MINKOWSKI:
        return unit * math.pow(total, 1 / power)
    return finish(code, total, left.n_columns)
