"""One value for each pair of points, stored diagonal by diagonal.

Diagonal s holds the pairs (i, i + s). Both ends of such a run of pairs are runs of points, so a
kernel reads and moves them with plain vector instructions, and hardly any two pairs in a vector
share a point. Each diagonal is padded to whole vectors with NaN, which also marks unknown pairs.

Kernels take coordinates as `lanes`: one padded row for each dimension.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals, aligned_empty
from shoal.engine.kernel import inline, kernel
from shoal.engine.memory import require_memory
from shoal.geometry.magnitude import scale_of
from shoal.metrics.runs import run_tiles
from shoal.scaling.source import Source, each_block

LANES = 16
_TILE_ROWS = 128
_BAND_PAIRS = 2**18
_MOST_BANDS = 64


@dataclass(frozen=True, eq=False)
class Pairs:
    """`values[starts[s] + i] * unit` belongs to the pair (i, i + s). No value exceeds 1, so that
    squares stay in range. The unit is a power of two, which changes no digit."""

    values: Floats
    starts: Indexes
    unit: float
    is_complete: bool

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def bands(self) -> Indexes:
        """The bounds of runs of diagonals with equally many pairs. Each is a thread's task with
        its own subtotal, so they depend on the size alone."""
        count = min(len(self.values) // _BAND_PAIRS + 1, _MOST_BANDS)
        return np.searchsorted(self.starts, np.linspace(0, len(self.values), count + 1)).clip(1)

    def square(self) -> Floats:
        size = self.size
        square = np.zeros((size, size))
        cells = square.reshape(-1)
        for shift, start in enumerate(self.starts[1:-1].tolist(), 1):
            diagonal = self.values[start : start + size - shift]
            cells[shift : (size - shift) * size : size + 1] = diagonal
            cells[shift * size :: size + 1] = diagonal
        return square


def require_room(size: int, bytes_per_pair: int) -> None:
    require_memory(
        bytes_per_pair * size * (size - 1) // 2,
        f"Scaling {size:,} points by all their pairs",
        "take a sample, or use classical scaling with landmarks",
    )


def gather_pairs(source: Source, among: Indexes | None = None) -> Pairs:
    """The pairs of some rows, or else of all."""
    among = np.arange(source.size) if among is None else among
    size, measure = len(among), run_tiles(source.space, source.tile)(among)
    lengths = -(np.arange(1 - size, 0) // LANES) * LANES
    starts = np.concatenate([[0, 0], lengths.cumsum()])
    values = aligned_empty(starts[-1], np.float64)
    extremes = []

    def visit(rows: Indexes) -> None:
        tile = np.ascontiguousarray(measure(rows, np.arange(rows[0], size)))
        largest = tile.max()
        extremes.append((np.fmax.reduce(tile, None) if np.isnan(largest) else largest, largest))
        _fold_in(tile, rows[0], starts, values)

    each_block(visit, size, _TILE_ROWS, source.metric, "measuring")
    largest_known, largest = np.max(extremes, axis=0)
    scale = scale_of(largest_known)
    _finish(values, starts, scale)
    return Pairs(values, starts, 1 / scale, not np.isnan(largest))


def empty_lanes(shape: tuple[int, ...], size: int, dtype: DTypeLike = np.float64) -> Any:
    """Zeros, with a last axis that has room for `size` points and a vector past them."""
    shape = (*shape, (size // LANES + 2) * LANES)
    lanes = aligned_empty(math.prod(shape), dtype).reshape(shape)
    lanes.fill(0)
    return lanes


def as_lanes(points: Reals, dtype: DTypeLike = np.float64) -> Any:
    lanes = empty_lanes(points.shape[1:], len(points), dtype)
    lanes[:, : len(points)] = points.T
    return lanes


@inline
def gap_along(lanes: Reals, axis: int, point: int, shift: int) -> Any:
    at = axis * lanes.shape[1] + point
    return simd.load(lanes, at, LANES) - simd.load(lanes, at + shift, LANES)


@inline
def lengths_at(lanes: Reals, n_axes: int, point: int, shift: int) -> Any:
    """The lengths of a vector of pairs. They are never quite zero, and so can divide."""
    squares = simd.full(1e-34, lanes, LANES)
    for axis in range(n_axes):
        gap = gap_along(lanes, axis, point, shift)
        squares = simd.multiply_add(gap, gap, squares)
    return simd.sqrt(squares)


@inline
def add_to(array: Reals, at: int, amounts: Any) -> None:
    simd.store(array, at, simd.load(array, at, LANES) + amounts)


@kernel
def _fold_in(tile: Floats, first: int, starts: Indexes, values: Floats) -> None:
    height, width = tile.shape
    for top in range(0, height, LANES):
        for shift in range(1, width - top):
            for row in range(top, min(top + LANES, height, width - shift)):
                values[starts[shift] + first + row] = tile[row, row + shift]


@kernel
def _finish(values: Floats, starts: Indexes, factor: float) -> None:
    size = len(starts) - 1
    for shift in range(1, size):
        for at in range(starts[shift] + size - shift, starts[shift + 1]):
            values[at] = math.nan
        for at in range(starts[shift], starts[shift + 1], LANES):
            simd.store(values, at, simd.load(values, at, LANES) * factor)
