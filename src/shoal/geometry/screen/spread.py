"""The sketch of sparse rows: their entries in float32, with the panel spread into a block."""

from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, Reals
from shoal.engine.kernel import helper
from shoal.engine.scalar import peek
from shoal.geometry.formulas import COSINE, EUCLIDEAN, JACCARD, MANHATTAN, Formula
from shoal.geometry.screen.band import LARGEST_SIZE, band_of
from shoal.geometry.screen.layout import PANEL, Screen
from shoal.geometry.sparse import Lists, SparseRows, merged_distance
from shoal.geometry.sparse_block import Block, gaps_from, new_block, shared_sums, spread_rows

# A panel looks its lines up in a table with an entry for every column.
_MOST_COLUMNS = 2**24


class _Side(NamedTuple):
    exact: SparseRows
    rounded: Lists
    sizes: Reals


class Spread(NamedTuple):
    formula: Formula
    left: _Side
    right: _Side
    block: Block
    sizes: Reals  # Of the panel's rows


def screen_of_sparse(points: SparseRows, formula: Formula) -> Screen | None:
    largest = float(np.abs(points.rows.values).max(initial=0))
    if points.n_columns > _MOST_COLUMNS or not 1e-100 < largest < 1e100:
        return None
    side = _side_of(points, formula.code, 1 / largest)
    return side and _SpreadScreen(formula, 1 / largest, side, side)


class _SpreadScreen(Screen):
    def __init__(self, formula: Formula, scale: float, left: _Side, right: _Side) -> None:
        self._formula, self._scale, self._left, self._right = formula, scale, left, right
        self.nanoseconds = 10 + len(right.rounded.values) / len(right.sizes)
        code, counts = formula.code, np.diff(left.rounded.starts)
        self._n_lines = min(int(np.sort(counts)[-PANEL:].sum()), left.exact.n_columns) + 1
        if code == JACCARD:
            self.band = band_of(1.0, True, np.ones(len(counts)), 0.0, 2.0**-22)
        else:
            scale = 2.0 if code == COSINE else scale if code in (EUCLIDEAN, MANHATTAN) else scale**2
            # A sum rounds once for each column that two rows share.
            error = (np.minimum(counts, 2**19) + 16) * 2.0**-24
            self.band = band_of(scale, code != EUCLIDEAN, left.sizes, 0.0, error)

    def new_sketch(self) -> Spread:
        block = new_block(self._left.exact.n_columns, self._n_lines, PANEL, np.float32)
        return Spread(self._formula, self._left, self._right, block, np.empty(PANEL, np.float32))

    def for_queries(self, queries: SparseRows) -> Screen | None:
        side = _side_of(queries, self._formula.code, self._scale)
        return side and _SpreadScreen(self._formula, self._scale, side, self._right)


def _side_of(points: SparseRows, code: int, scale: float) -> _Side | None:
    rows, counts = points.rows, np.diff(points.rows.starts)
    with np.errstate(over="ignore", under="ignore"):
        if code == JACCARD:
            values, sizes = np.ones(len(rows.values)), points.sizes
        elif code == COSINE:
            values, sizes = rows.values / points.sizes.repeat(counts), np.ones(len(counts))
        else:
            values = rows.values * scale
            sizes = points.sizes * (scale if code == MANHATTAN else scale**2)
        rounded = rows._replace(values=values.astype(np.float32))
    is_usable = sizes.max() < LARGEST_SIZE and counts.max() <= 2**19
    return _Side(points, rounded, sizes.astype(np.float32)) if is_usable else None


@helper
def load_panel(sketch: Spread, rows: Indexes, first: int, count: int) -> None:
    spread_rows(sketch.block, sketch.left.rounded, rows, first, count)
    for lane in range(PANEL):
        sketch.sizes[lane] = sketch.left.sizes[rows[first + min(lane, count - 1)]]


@helper
def estimate(sketch: Spread, columns: Indexes, first: int, count: int, tile: Reals) -> None:
    code, block, right = sketch.formula.code, sketch.block, sketch.right
    zero = simd.full(0, tile, PANEL)
    for at in range(count):
        column = peek(columns, first + at)
        # A constant code takes the choice of formula out of the loop.
        if code == MANHATTAN:
            shared = shared_sums(MANHATTAN, block, right.rounded, column, zero)
        else:
            shared = shared_sums(EUCLIDEAN, block, right.rounded, column, zero)
        both = simd.load(sketch.sizes, 0, PANEL) + peek(right.sizes, column)
        simd.store(tile, at * PANEL, gaps_from(code, both, shared))


@helper
def measure(sketch: Spread, row: int, others: Integers, count: int, distances: Floats) -> None:
    left, right = sketch.left.exact, sketch.right.exact
    for at in range(count):
        distances[at] = merged_distance(sketch.formula, left, row, right, others[at])
