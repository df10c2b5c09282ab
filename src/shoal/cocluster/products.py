"""Products of a dense matrix's rows, or of its columns, with a block of vectors.

BLAS would need float32 cells widened first, and spends a narrow product's time on packing them.
Here each piece of the matrix is widened in the first cache, and every sum runs in order.
"""

from typing import Any

import numpy as np

from shoal.centers.means.cells import OCTET, fetch_cell, grain, octet, padded
from shoal.engine import simd
from shoal.engine.arrays import Floats, Reals, aligned_empty
from shoal.engine.blas import serial_blas
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek, scratch
from shoal.geometry.formulas import Rows, as_rows, width

# The height and width of a piece, for lines that are rows and for those that are columns.
_PIECES, _PIECE_CELLS = ((OCTET, 256), (16, 128)), 2048
# A wider product is bound by arithmetic. Its bands are fixed, since BLAS rounds by the shape.
_WIDEST_BLOCK, _BAND = 256, 128


def multiply(values: Reals, are_columns: bool, block: Reals) -> Reals:
    """In the type of the block."""
    n_lines, (length, count) = values.shape[are_columns], block.shape
    if count > _WIDEST_BLOCK:
        return _by_blas(values.T if are_columns else values, np.ascontiguousarray(block))
    span, group = padded(count, OCTET), _PIECES[are_columns][are_columns]
    factors = aligned_empty(length * span, np.float64).reshape(-1, span)
    factors[:, :count], factors[:, count:] = block, 0
    products = aligned_empty(padded(n_lines, OCTET) * span, np.float64).reshape(-1, span)
    arguments = (as_rows(values), are_columns, factors, products)
    parallel(_multiply, -(-n_lines // group), *arguments, grain=grain(group * factors.size / 32))
    return products[:n_lines, :count].astype(block.dtype, copy=False)


def _by_blas(lines: Reals, block: Reals) -> Reals:
    products = np.empty((len(lines), block.shape[1]), block.dtype)

    def multiply_bands(start: int, stop: int) -> None:
        for first in range(start * _BAND, stop * _BAND, _BAND):
            band = lines[first : first + _BAND].astype(block.dtype, copy=False)
            products[first : first + _BAND] = band @ block

    with serial_blas():
        parallel(multiply_bands, -(-len(lines) // _BAND), grain=grain(_BAND * block.size / 16))
    return products


@kernel
def _multiply(
    start: int, stop: int, values: Rows, are_columns: bool, factors: Floats, products: Floats
) -> None:
    n_rows, n_columns = len(values.wide) + len(values.narrow), width(values)
    (height, breadth), piece = _PIECES[int(are_columns)], scratch(_PIECE_CELLS, np.float64)
    if are_columns:
        down, across = (0, n_rows), (start * breadth, min(stop * breadth, n_columns))
    else:
        down, across = (start * height, min(stop * height, n_rows)), (0, n_columns)
    for top in range(down[0], down[1], height):
        for left in range(across[0], across[1], breadth):
            n_down, n_across = min(height, n_rows - top), min(breadth, n_columns - left)
            is_last = left + breadth >= across[1]
            for line in range(height):
                row = min(top + line, n_rows - 1)
                next_row = min(row + height, n_rows - 1) if is_last else row
                ahead = across[0] if is_last else left + breadth
                for at in range(0, n_across, OCTET):
                    fetch_cell(values, next_row, min(ahead + at, n_columns - 1))
                    simd.store(piece, line * breadth + at, octet(values, row, left + at))
            if are_columns:
                for at in range(0, n_across, OCTET):
                    _add_eight(
                        piece[at:], 1, _PIECES[1][1], n_down, factors, top, products, left + at
                    )
            else:
                _add_eight(piece, _PIECES[0][1], 1, n_across, factors, left, products, top)


@inline
def _add_eight(
    piece: Floats,
    apart: int,
    stride: int,
    n_steps: int,
    factors: Floats,
    first_step: int,
    products: Floats,
    first_line: int,
) -> None:
    """Carry eight lines' sums on by some steps. The lines' cells start `apart` in the piece."""
    span = factors.shape[1]
    for lane in range(0, span, OCTET):
        at = first_line * span + lane
        upper = _load_four(products, at, span, first_step)
        lower = _load_four(products, at + 4 * span, span, first_step)
        for step in range(n_steps):
            factor = simd.load(factors, (first_step + step) * span + lane, OCTET)
            upper = _add_four(upper, factor, piece, step * stride, apart)
            lower = _add_four(lower, factor, piece, step * stride + 4 * apart, apart)
        for line in range(4):
            simd.store(products, at + line * span, upper[line])
            simd.store(products, at + (line + 4) * span, lower[line])


@inline
def _load_four(products: Floats, at: int, span: int, is_begun: int) -> Any:
    if not is_begun:
        zero = simd.full(0, products, OCTET)
        return zero, zero, zero, zero
    a, b = simd.load(products, at, OCTET), simd.load(products, at + span, OCTET)
    return (
        a,
        b,
        simd.load(products, at + 2 * span, OCTET),
        simd.load(products, at + 3 * span, OCTET),
    )


@inline
def _add_four(sums: Any, factor: Any, piece: Floats, at: int, apart: int) -> Any:
    return (
        simd.multiply_add(factor, peek(piece, at), sums[0]),
        simd.multiply_add(factor, peek(piece, at + apart), sums[1]),
        simd.multiply_add(factor, peek(piece, at + 2 * apart), sums[2]),
        simd.multiply_add(factor, peek(piece, at + 3 * apart), sums[3]),
    )
