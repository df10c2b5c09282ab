"""Distances between whole blocks of dense points, for the measures that need every pair.

No decision hangs on one pair here, so sums are fused and may differ from `cdist`'s in the last
bits. They still come from differences in float64, so an offset costs no precision.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, aligned_empty, frozen
from shoal.engine.halves import HAS_WIDE_REGISTERS
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.geometry.formulas import (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    GREAT_CIRCLE,
    HAMMING,
    MANHATTAN,
    MINKOWSKI,
    SQUARED_EUCLIDEAN,
    Rows,
    as_rows,
    cell,
    fold_lanes,
    minkowski_unit,
)
from shoal.geometry.magnitude import scale_of
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace

BLOCK = 32
BLOCK_PAIRS = BLOCK * BLOCK
# Four points' sums for this many lanes fill the registers.
_LANES = BLOCK if HAS_WIDE_REGISTERS else BLOCK // 2
# Of two blocks, in the first cache.
_CACHED_COLUMNS = 48


class Blocks(NamedTuple):
    """Points in blocks of 32, each stored column after column, scaled to keep squares in range."""

    code: int
    power: float
    n_columns: int
    cells: Floats
    unit: float  # What a computed distance of 1 stands for


def blocks_of(space: Space, order: Indexes) -> Blocks | None:
    """The rows in the given order, or None unless the space is one of dense points."""
    return packer_of(space)(order) if isinstance(space, TreeSpace) else None


def packer_of(space: TreeSpace) -> Callable[[Indexes], Blocks]:
    """`blocks_of`, for any number of orders."""
    code, power = space.formula.code, space.formula.constant
    points, unit = space.rows, 1 / space.rows.shape[1] if code == HAMMING else 1.0
    if code == COSINE:
        code, points, unit = SQUARED_EUCLIDEAN, unit_rows(points), 0.5
    elif code == GREAT_CIRCLE:
        latitude, longitude, radius = points.T
        axes = radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)
        points, unit = np.column_stack(axes), 2 * power
    scale = 1.0 if code in (HAMMING, GREAT_CIRCLE) else scale_of(points)
    n_columns = points.shape[1]
    unit = unit / scale / (scale if code == SQUARED_EUCLIDEAN else 1.0)

    def pack(order: Indexes) -> Blocks:
        count = -(-len(order) // BLOCK)
        cells = aligned_empty(count * BLOCK * n_columns, np.float64)
        blocks = Blocks(code, float(power), n_columns, cells, unit)
        task = as_rows(frozen(points)), frozen(order), scale, blocks
        parallel(_pack, count, *task, grain=4096 // n_columns + 1)
        return blocks

    return pack


def unit_rows(points: Any) -> Floats:
    """Rows of length 1, whose squared gaps are twice the cosine distances."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points, dtype=np.float64))
    return np.asarray(points / lengths[:, None])


@inline
def offset_of(blocks: Blocks, position: int) -> int:
    """Where a point's first column lies in `cells`. The others follow at steps of BLOCK."""
    return (position & -BLOCK) * blocks.n_columns + (position & (BLOCK - 1))


@kernel
def _pack(first: int, last: int, rows: Rows, order: Indexes, scale: float, blocks: Blocks) -> None:
    for position in range(first * BLOCK, last * BLOCK):
        row, at = order[min(position, len(order) - 1)], offset_of(blocks, position)
        for column in range(blocks.n_columns):
            blocks.cells[at + column * BLOCK] = cell(rows, row, column) * scale


@helper
def fill_square(blocks: Blocks, first: int, other_first: int, square: Floats) -> None:
    """The distances between the blocks at two positions: a line for each point of the first."""
    if SQUARED_EUCLIDEAN < blocks.code < GREAT_CIRCLE:
        for line in range(BLOCK):
            fill_line(blocks, first + line, other_first, square, line * BLOCK)
        return
    own, other, length = offset_of(blocks, first), offset_of(blocks, other_first), blocks.n_columns
    for done in range(0, length, _CACHED_COLUMNS):
        count, at = min(_CACHED_COLUMNS, length - done), done * BLOCK
        takes_root = done + count == length and blocks.code != SQUARED_EUCLIDEAN
        _add_columns(blocks.cells, own + at, other + at, count, done > 0, takes_root, square)
    if blocks.code == GREAT_CIRCLE:
        _chords_to_arcs(square, 0, BLOCK_PAIRS)


@inline
def _add_columns(
    cells: Floats, own: int, other: int, count: int, goes_on: bool, takes_root: bool, square: Floats
) -> None:
    # Four points share each load, which keeps the arithmetic busy when the columns are many.
    for part in range(0, BLOCK, _LANES):
        for line in range(0, BLOCK, 4):
            to = line * BLOCK + part
            a = b = c = d = simd.full(0, cells, _LANES)
            if goes_on:
                a, b = simd.load(square, to, a), simd.load(square, to + BLOCK, a)
                c, d = simd.load(square, to + 2 * BLOCK, a), simd.load(square, to + 3 * BLOCK, a)
            for step in range(0, count * BLOCK, BLOCK):
                values, at = simd.load(cells, other + part + step, _LANES), own + line + step
                a = _add_square(a, values - peek(cells, at))
                b = _add_square(b, values - peek(cells, at + 1))
                c = _add_square(c, values - peek(cells, at + 2))
                d = _add_square(d, values - peek(cells, at + 3))
            if takes_root:
                a, b, c, d = simd.sqrt(a), simd.sqrt(b), simd.sqrt(c), simd.sqrt(d)
            simd.store(square, to, a)
            simd.store(square, to + BLOCK, b)
            simd.store(square, to + 2 * BLOCK, c)
            simd.store(square, to + 3 * BLOCK, d)


@helper
def fill_line(blocks: Blocks, position: int, first: int, line: Floats, start: int) -> None:
    """Write the distances from one point to the block at `first`, from `line[start]` on."""
    code, cells = blocks.code, blocks.cells
    own, other = offset_of(blocks, position), offset_of(blocks, first)
    total = simd.full(0, cells, BLOCK)
    fold = CHEBYSHEV if code == MINKOWSKI else code
    for step in range(0, blocks.n_columns * BLOCK, BLOCK):
        gap = simd.load(cells, other + step, BLOCK) - peek(cells, own + step)
        is_folded = MANHATTAN <= fold <= HAMMING
        total = fold_lanes(fold, total, gap) if is_folded else _add_square(total, gap)
    simd.store(line, start, simd.sqrt(total) if code in (EUCLIDEAN, GREAT_CIRCLE) else total)
    if code == GREAT_CIRCLE:
        _chords_to_arcs(line, start, start + BLOCK)
    elif code == MINKOWSKI:
        for lane in range(BLOCK):
            unit, powers = minkowski_unit(blocks.power, line[start + lane]), 0.0
            for step in range(0, blocks.n_columns * BLOCK, BLOCK):
                size = abs(peek(cells, other + lane + step) - peek(cells, own + step))
                powers += _raised(size / unit, blocks.power)
            line[start + lane] = unit * math.pow(powers, 1 / blocks.power)


@inline
def _raised(size: float, power: float) -> float:
    # The usual powers, by multiplying, take a small part of the time.
    if power == 3:
        return size * size * size
    return (size * size) * (size * size) if power == 4 else math.pow(size, power)


@inline
def _add_square(total: Any, gap: Any) -> Any:
    return simd.multiply_add(gap, gap, total)


@helper
def _chords_to_arcs(values: Floats, start: int, stop: int) -> None:
    for at in range(start, stop):
        values[at] = math.asin(min(1.0, 0.5 * values[at]))
