"""The sketch of dense rows: 16-bit integers, whose products are exact and twice as fast as float32.

Rows are centered, and each has its own unit, chosen so that no block of columns overflows a sum.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, Reals, aligned_empty
from shoal.engine.halves import HAS_WIDE_REGISTERS, add_products
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.geometry.abreast import fill_cosine, fill_euclidean
from shoal.geometry.formulas import (
    COSINE,
    EUCLIDEAN,
    Formula,
    Rows,
    as_rows,
    cell,
    row_length,
    width,
)
from shoal.geometry.screen.band import LARGEST_SIZE, band_of
from shoal.geometry.screen.layout import PANEL, Screen

_BLOCK_WORDS = 64
_BLOCK_LENGTH = 32_700
# Four columns' sums for this many lanes fill the registers.
_LANES = PANEL if HAS_WIDE_REGISTERS else 16
_STEP = 16
_ROUNDER = 1.5 * 2.0**52
_LEAST_UNIT = 1e-25
_CENTER_ROWS = 63


class _Side(NamedTuple):
    words: Integers  # Two columns in each
    units: Reals
    sizes: Reals
    rows: Rows
    lengths: Floats  # As the cosine's formula finds them


class Products(NamedTuple):
    formula: Formula
    left: _Side
    right: _Side
    panel: Integers  # A vector for each word
    lanes: Reals  # A vector of units, and one of sizes


class _Frame(NamedTuple):
    formula: Formula
    center: Floats
    scale: float


def screen_of_points(rows: Reals, formula: Formula) -> Screen | None:
    """None if the rows span more than float32 can."""
    sample = rows[:: len(rows) // _CENTER_ROWS + 1].astype(np.float64)
    if formula.code == COSINE:
        sample /= np.sqrt(np.einsum("ij,ij->i", sample, sample))[:, None]
    extent = float(sample.max()) - float(sample.min())
    if not 1e-100 < extent < 1e100:
        return None
    center = np.zeros(-(-rows.shape[1] // _STEP) * _STEP)
    center[: rows.shape[1]] = sample.sum(axis=0) / len(sample)
    frame = _Frame(formula, center, 1 / extent)
    side = _side_of(rows, frame)
    return side and _ProductScreen(frame, side, side)


class _ProductScreen(Screen):
    def __init__(self, frame: _Frame, left: tuple[_Side, float], right: tuple[_Side, float]):
        self._frame, self._left, self._right = frame, left, right
        code, n_columns, scale = frame.formula.code, len(frame.center), frame.scale
        self.nanoseconds = 10 + 0.3 * n_columns
        error = (3 * n_columns / _BLOCK_WORDS + 16) * 2.0**-24
        floor = (n_columns + 16) * 2.0**-48 * scale**2 if code == COSINE else 0.0
        scale = scale if code == EUCLIDEAN else scale**2 * (2 if code == COSINE else 1)
        blur = max(left[1], right[1])
        self.band = band_of(scale, code != EUCLIDEAN, left[0].sizes, blur, error, floor)

    def new_sketch(self) -> Products:
        panel = aligned_empty(len(self._frame.center) // 2 * PANEL, np.int32)
        lanes = np.empty(2 * PANEL, np.float32)
        return Products(self._frame.formula, self._left[0], self._right[0], panel, lanes)

    def for_queries(self, queries: Reals) -> Screen | None:
        side = _side_of(queries, self._frame)
        return side and _ProductScreen(self._frame, side, self._right)


def _side_of(rows: Reals, frame: _Frame) -> tuple[_Side, float] | None:
    """The side, and the largest share of its length by which rounding moved a row."""
    n, n_columns = len(rows), len(frame.center)
    halves, blurs = np.empty((n, n_columns), np.int16), np.empty(n)
    units, sizes = np.empty((2, n), np.float32)
    side = _Side(halves.view(np.int32), units, sizes, as_rows(rows), np.ones(n))

    def task(first: int, last: int) -> None:
        _round_rows(first, last, frame, side, np.zeros(n_columns), halves, blurs)

    parallel(task, n, grain=2**17 // n_columns + 1, stage="indexing")
    return (side, float(blurs.max())) if sizes.max() < LARGEST_SIZE else None


@kernel
def _round_rows(
    first: int, last: int, frame: _Frame, side: _Side, line: Floats, halves: Integers, blurs: Floats
) -> None:
    zero = simd.full(0, line, _STEP)
    for row in range(first, last):
        if frame.formula.code == COSINE:
            side.lengths[row] = row_length(side.rows, row)
        factor, longest = 1 / side.lengths[row], 0.0
        for column in range(width(side.rows)):
            value = cell(side.rows, row, column) * factor
            line[column] = (value - frame.center[column]) * frame.scale
        for block in range(0, len(line), 2 * _BLOCK_WORDS):
            squares = zero
            for at in range(block, min(block + 2 * _BLOCK_WORDS, len(line)), _STEP):
                squares = simd.add_square(squares, simd.load(line, at, _STEP))
            longest = max(longest, simd.total(squares))
        if not longest < LARGEST_SIZE:
            side.sizes[row] = math.inf
            continue
        side.units[row] = max(math.sqrt(longest) / _BLOCK_LENGTH, _LEAST_UNIT)
        unit, squares, errors = np.float64(side.units[row]), zero, zero
        for at in range(0, len(line), _STEP):
            values = simd.load(line, at, _STEP) * (1 / unit)
            rounded = values + _ROUNDER - _ROUNDER
            simd.store(halves, row * len(line) + at, simd.convert(rounded, halves))
            squares = simd.add_square(squares, rounded)
            errors = simd.add_square(errors, values - rounded)
        side.sizes[row] = simd.total(squares) * unit * unit
        # The band's least floor covers a row too short for its unit.
        is_resolved = unit > 2 * _LEAST_UNIT
        blurs[row] = math.sqrt(simd.total(errors) / simd.total(squares)) if is_resolved else 0.0


@helper
def load_panel(sketch: Products, rows: Indexes, first: int, count: int) -> None:
    words = sketch.left.words
    for lane in range(PANEL):
        row = rows[first + min(lane, count - 1)]
        for word in range(words.shape[1]):
            sketch.panel[np.uint64(word * PANEL + lane)] = peek(words, row * words.shape[1] + word)
        sketch.lanes[lane] = -2 * sketch.left.units[row]
        sketch.lanes[PANEL + lane] = sketch.left.sizes[row]


@helper
def estimate(sketch: Products, columns: Indexes, first: int, count: int, tile: Reals) -> None:
    words, n_words = sketch.right.words, (width(sketch.right.rows) + 1) // 2
    stride, last = words.shape[1], first + count - 1
    for block in range(0, n_words, _BLOCK_WORDS):
        for at in range(first, last + 1, 4):
            i, j = peek(columns, at), peek(columns, min(at + 1, last))
            m, n = peek(columns, min(at + 2, last)), peek(columns, min(at + 3, last))
            for part in range(0, PANEL, _LANES):
                a = b = c = d = simd.full(0, words, _LANES)
                for word in range(block, min(block + _BLOCK_WORDS, n_words)):
                    own = simd.load(sketch.panel, word * PANEL + part, _LANES)
                    a = add_products(a, own, peek(words, i * stride + word))
                    b = add_products(b, own, peek(words, j * stride + word))
                    c = add_products(c, own, peek(words, m * stride + word))
                    d = add_products(d, own, peek(words, n * stride + word))
                to = (at - first) * PANEL + part
                _take(sketch, a, i, part, block, tile, to)
                _take(sketch, b, j, part, block, tile, to + PANEL)
                _take(sketch, c, m, part, block, tile, to + 2 * PANEL)
                _take(sketch, d, n, part, block, tile, to + 3 * PANEL)


@inline
def _take(
    sketch: Products, sums: Any, column: int, part: int, block: int, tile: Reals, to: int
) -> None:
    if block:
        total = simd.load(tile, to, _LANES)
    else:
        total = simd.load(sketch.lanes, PANEL + part, _LANES) + peek(sketch.right.sizes, column)
    products = simd.convert(sums, tile) * simd.load(sketch.lanes, part, _LANES)
    simd.store(tile, to, simd.multiply_add(products, peek(sketch.right.units, column), total))


@helper
def measure(sketch: Products, row: int, others: Integers, count: int, distances: Floats) -> None:
    left, right = sketch.left, sketch.right
    if sketch.formula.code == COSINE:
        length = left.lengths[row]
        fill_cosine(left.rows, row, length, right.rows, right.lengths, others, count, distances)
    else:
        fill_euclidean(sketch.formula.code, left.rows, row, right.rows, others, count, distances)
