"""The cost of a gap, and reads of dense rows, for the kernels of this package.

A row's cost at a center sums the squared or absolute gaps over the cells that are not NaN.
"""

from typing import Any

import numpy as np

from shoal.engine import simd
from shoal.engine.kernel import inline
from shoal.engine.partial import load_lanes
from shoal.engine.prefetch import prefetch
from shoal.engine.scalar import first_bits, peek
from shoal.geometry.formulas import Rows, width

TILE = 64  # Rows that are assigned together: one bit set
OCTET = 8
_AHEAD = 512  # Cells
# The codes of the costs. Only the first takes no missing cells.
SQUARED, SQUARED_WITH_MISSING, ABSOLUTE = range(3)


def padded(count: int, lanes: int) -> int:
    return -(-count // lanes) * lanes


def grain(cells_per_unit: float) -> int:
    """The units that are too little work to share, at about a nanosecond for each cell."""
    return int(2e5 / max(cells_per_unit, 1)) + 1


@inline
def gap_cost(absolute: bool, gap: float) -> float:
    cost = abs(gap) if absolute else gap * gap
    return cost if cost > 0 else 0.0


@inline
def gap_costs(absolute: bool, gaps: Any) -> Any:
    # `maximum` gives its second operand for NaN.
    return simd.maximum(simd.absolute(gaps) if absolute else gaps * gaps, 0)


@inline
def weight_of(weights: Any, row: int) -> Any:
    """An empty array weighs each row 1."""
    return peek(weights, row) if len(weights) else 1.0


@inline
def octet_at(array: Any, index: int, count: int) -> Any:
    """Up to eight elements from a flat index, and zeros after the first `count`."""
    if count >= OCTET:
        return simd.load(array, index, OCTET)
    return load_lanes(array, index, first_bits(count), simd.full(0, array, OCTET))


@inline
def octet(rows: Rows, row: int, column: int) -> Any:
    """Eight cells of a row in float64, with zeros past its end."""
    index, count = row * width(rows) + column, width(rows) - column
    if len(rows.wide):
        return octet_at(rows.wide, index, count)
    return simd.convert(octet_at(rows.narrow, index, count), np.float64)


@inline
def flat_cell(rows: Rows, index: int) -> Any:
    return peek(rows.wide, index) if len(rows.wide) else np.float64(peek(rows.narrow, index))


@inline
def fetch_cell(rows: Rows, row: int, column: int) -> None:
    """Start reading a cell that will be needed soon."""
    if len(rows.wide):
        prefetch(rows.wide, row * width(rows) + column)
    else:
        prefetch(rows.narrow, row * width(rows) + column)


@inline
def streamed_octet(rows: Rows, row: int, column: int) -> Any:
    """`octet`, for a loop that goes through the cells in order."""
    fetch_cell(rows, row, column + _AHEAD)
    return octet(rows, row, column)


@inline
def fetch_row(rows: Rows, row: int) -> None:
    fetch_cell(rows, row, 0 * row)
    fetch_cell(rows, row, width(rows) - 1)
