"""Exact distances from one row to several, rounded as by `formulas`.

A sum in column order waits on each addition, so four run side by side.
"""

import math
from typing import Any

from shoal.engine.arrays import Floats
from shoal.engine.kernel import inline
from shoal.geometry.formulas import EUCLIDEAN, Rows, cell, cosine_distance, width


@inline
def fill_euclidean(
    code: int, left: Rows, row: int, right: Rows, others: Any, count: int, distances: Floats
) -> None:
    """Or their squares, by the code."""
    for first in range(0, count, 4):
        i, j, m, n = _four(others, first, count)
        a = b = c = d = 0.0
        for column in range(width(left)):
            own = cell(left, row, column)
            a, b = a + (own - cell(right, i, column)) ** 2, b + (own - cell(right, j, column)) ** 2
            c, d = c + (own - cell(right, m, column)) ** 2, d + (own - cell(right, n, column)) ** 2
        for at in range(first, min(first + 4, count)):
            total = (a, b, c, d)[at - first]
            distances[at] = math.sqrt(total) if code == EUCLIDEAN else total


@inline
def fill_cosine(
    left: Rows,
    row: int,
    length: float,
    right: Rows,
    lengths: Floats,
    others: Any,
    count: int,
    distances: Floats,
) -> None:
    last, zeros = width(left) - 1, (0.0, 0.0, 0.0, 0.0)
    for first in range(0, count, 4):
        four, even, odd = _four(others, first, count), zeros, zeros
        for column in range(0, last, 2):
            even = _add_products(even, cell(left, row, column), right, four, column)
            odd = _add_products(odd, cell(left, row, column + 1), right, four, column + 1)
        sums = even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]
        if last % 2 == 0:
            sums = _add_products(sums, cell(left, row, last), right, four, last)
        for at in range(first, min(first + 4, count)):
            distances[at] = cosine_distance(sums[at - first], length, lengths[four[at - first]])


@inline
def _four(others: Any, first: int, count: int) -> tuple[int, int, int, int]:
    """The last is repeated if need be."""
    last = count - 1
    return (
        int(others[first]),
        int(others[min(first + 1, last)]),
        int(others[min(first + 2, last)]),
        int(others[min(first + 3, last)]),
    )


@inline
def _add_products(sums: Any, own: float, right: Rows, four: Any, column: int) -> Any:
    return (
        sums[0] + own * cell(right, four[0], column),
        sums[1] + own * cell(right, four[1], column),
        sums[2] + own * cell(right, four[2], column),
        sums[3] + own * cell(right, four[3], column),
    )
