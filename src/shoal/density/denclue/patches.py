"""The density in crowded parts of up to three dimensions, as a polynomial for each cell.

A Gaussian is a product of one factor for each axis, and between two cells of a bandwidth each
factor is interpolated at Chebyshev nodes. So a cell's points act only through their moments, and
the cost of a density no longer depends on how many points lie near. A kernel errs by under 1e-6 of
its peak. A line is a plane whose points all have a second coordinate of zero.

Moments and coefficients are in sheets, one for each power of z, so a plane has a single one. A
sheet holds a vector over the powers of y for each power of x.

After Greengard and Strain (1991), "The fast Gauss transform", which uses Taylor series.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from shoal.density.grid.cells import Cells, cells_at, find_cell, occupied_cells
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, aligned_empty, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek, scratch

CUTOFF = 6
_SPAN = 2 * CUTOFF + 1
_TERMS = 8
_SHEET = _TERMS * _TERMS
_CUBE = _TERMS * _SHEET
# The strides of `_add_product` that turn moments into powers along each axis.
_ALONG_X, _ALONG_Y, _ALONG_Z = (1, _TERMS), (_TERMS, _TERMS), (1, _SHEET)
# Partial sums are kept for this many cells along x, and in space along y too.
_KEPT_X, _KEPT_Y = 32, 16
# By the number of axes: the points for which a cell's moments are kept, rather than summed anew
# for each use, and those that pay for the memory of one more patch.
_CROWDED, _POINTS_PER_PATCH = {2: 6, 3: 12}, {2: 4, 3: 12}
_SPARE_PATCHES = 2**14
# Climbs also cross the cells around those with so many points. The first that fits is used.
_BUSY = (2, 4, 8, 16, 32, 64)
# Farther out, floats cannot tell all the cells around one apart.
_FARTHEST = 2.0**50


class Patches(NamedTuple):
    cells: Cells
    coefficients: Floats
    size: int  # Of one cell's coefficients


class _Sources(NamedTuple):
    cells: Cells
    starts: Indexes  # Where each cell's points begin
    offsets: Floats  # From the cell's center
    weights: Floats
    stored: Indexes  # Where a crowded cell's moments begin, else -1
    moments: Floats
    size: int
    transfers: Floats


class _Kept(NamedTuple):
    """Partial sums that neighboring patches share: strips, and after those stacks."""

    sums: Floats
    places: Floats  # For each, its cell's index, and whether any point adds to it


def fit_patches(points: Floats, weights: Floats) -> Patches:
    if points.shape[1] > 3:
        return Patches(cells_at(np.empty((0, 3))), np.empty(0), _CUBE)
    if points.shape[1] == 1:
        points = frozen(np.column_stack([points, np.zeros(len(points))]))
    d, size = points.shape[1], _TERMS ** points.shape[1]
    cells, homes = occupied_cells(points, np.zeros(d), 1.0)
    counts = np.bincount(homes)
    is_near = np.abs(cells.indexes).max(axis=1) < _FARTHEST
    is_crowded = is_near & (counts >= _CROWDED[d])
    targets = _worth_a_patch(cells.indexes[is_near], counts[is_near])

    sources = _Sources(
        cells,
        np.append(0, counts.cumsum()),
        np.empty(points.shape),
        np.empty(len(points)),
        np.where(is_crowded, size * (is_crowded.cumsum() - 1), -1),
        aligned_empty(size * int(is_crowded.sum()), np.float64),
        size,
        _transfers(),
    )
    _gather(points, weights, homes, sources.starts.copy(), sources)
    parallel(_store_moments, len(counts), sources, grain=512)
    patches = Patches(targets, aligned_empty(size * len(targets.indexes), np.float64), size)
    # Row by row, and in space in slabs that are narrow enough for their stacks to be kept.
    slabs = targets.indexes[:, 0] // (_KEPT_X - 2 * CUTOFF)
    order = np.lexsort((*targets.indexes.T, slabs) if d == 3 else targets.indexes.T)
    n_kept = _KEPT_X * (1 + _KEPT_Y * (d == 3))

    def expand(start: int, stop: int) -> None:
        kept = _Kept(aligned_empty(n_kept * size, np.float64), np.full((n_kept, 4), np.inf))
        _expand(order[start:stop], sources, kept, patches)

    parallel(expand, len(order), grain=256, stage="estimating the density")
    return patches


def _worth_a_patch(indexes: Floats, counts: Indexes) -> Cells:
    d = indexes.shape[1]
    for busy in _BUSY:
        targets = cells_at(indexes[counts >= busy])
        for step in np.eye(d):
            targets = cells_at(np.concatenate([targets.indexes + k * step for k in (-1, 0, 1)]))
        if len(targets.indexes) <= counts.sum() // _POINTS_PER_PATCH[d] + _SPARE_PATCHES:
            break
    return targets


@inline
def patch_at(patches: Patches, x: float, y: float, z: float) -> int:
    return _cell_at(patches.cells, np.floor(x), np.floor(y), np.floor(z))


@inline
def patch_value(
    patches: Patches, patch: int, x: float, y: float, z: float
) -> tuple[float, tuple[float, float, float]]:
    """The density and its three slopes."""
    u, v, w = x - np.floor(x) - 0.5, y - np.floor(y) - 0.5, z - np.floor(z) - 0.5
    zero = values = along_x = along_z = simd.full(0.0, np.float64, _TERMS)
    for end in range((patch + 1) * patches.size, patch * patches.size, -_SHEET):
        sheet, slopes = simd.load(patches.coefficients, end - _TERMS, _TERMS), zero
        for line in range(2, _TERMS + 1):
            slopes = simd.multiply_add(slopes, u, sheet)
            row = simd.load(patches.coefficients, end - line * _TERMS, _TERMS)
            sheet = simd.multiply_add(sheet, u, row)
        along_x = simd.multiply_add(along_x, w, slopes)
        along_z = simd.multiply_add(along_z, w, values)
        values = simd.multiply_add(values, w, sheet)
    powers, derivatives = _powers(v)
    return simd.total(values * powers), (
        simd.total(along_x * powers),
        simd.total(values * derivatives),
        simd.total(along_z * powers),
    )


@inline
def _cell_at(cells: Cells, x: float, y: float, z: float) -> int:
    index = scratch(3, np.float64)
    index[0], index[1], index[2] = x, y, z
    return find_cell(cells, index)


@inline
def _powers(v: float) -> tuple[Any, Any]:
    """The powers of v from 0 to 7, and their derivatives. Each mask is a bit of the exponent."""
    one, square = simd.full(1.0, np.float64, _TERMS), v * v
    fourth = square * square
    powers = simd.select(0xAA, v, one) * simd.select(0xCC, square, one)
    lowered = simd.select(0x54, v, one) * simd.select(0x98, square, one)
    zero = simd.full(0.0, np.float64, _TERMS)
    exponents = simd.select(0xAA, 1, zero) + simd.select(0xCC, 2, zero) + simd.select(0xF0, 4, zero)
    return (
        powers * simd.select(0xF0, fourth, one),
        lowered * simd.select(0xE0, fourth, one) * exponents,
    )


@cache
def _transfers() -> Floats:
    """For each gap k between cells, T with exp(-(k + s - t)² / 2) ≈ Σ s^a T[a, b] t^b."""
    nodes = 0.5 * np.cos(np.pi * (np.arange(_TERMS) + 0.5) / _TERMS)
    inverse = np.linalg.inv(np.vander(nodes, increasing=True))
    gaps = np.arange(-CUTOFF, CUTOFF + 1)[:, None, None] + nodes[:, None] - nodes
    transfers: Floats = (inverse @ np.exp(-0.5 * gaps**2) @ inverse.T).ravel()
    return transfers


@kernel
def _gather(
    points: Floats, weights: Floats, homes: Any, places: Indexes, sources: _Sources
) -> None:
    for row in range(len(points)):
        at = places[homes[row]]
        places[homes[row]] += 1
        sources.weights[at] = weights[row]
        for axis in range(points.shape[1]):
            sources.offsets[at, axis] = points[row, axis] - np.floor(points[row, axis]) - 0.5


@inline
def _clear(values: Floats, start: int, size: int) -> None:
    for at in range(start, start + size, _SHEET):
        simd.store(values, at, simd.full(0.0, np.float64, _SHEET))


@helper
def _sum_moments(sources: _Sources, cell: int, moments: Floats, start: int) -> None:
    _clear(moments, start, sources.size)
    d = sources.offsets.shape[1]
    for point in range(peek(sources.starts, cell), peek(sources.starts, cell + 1)):
        x, z = peek(sources.offsets, d * point), peek(sources.offsets, d * point + d - 1)
        first = _powers(peek(sources.offsets, d * point + 1))[0] * peek(sources.weights, point)
        for sheet in range(start, start + sources.size, _SHEET):
            row, first = first, first * z
            for power in range(_TERMS):
                at = sheet + power * _TERMS
                simd.store(moments, at, simd.load(moments, at, _TERMS) + row)
                row = row * x


@kernel
def _store_moments(start: int, stop: int, sources: _Sources) -> None:
    for cell in range(start, stop):
        if sources.stored[cell] >= 0:
            _sum_moments(sources, cell, sources.moments, sources.stored[cell])


@inline
def _moments(sources: _Sources, x: float, y: float, z: float, spare: Floats) -> tuple[Floats, int]:
    """An array, and where the cell's moments begin in it: -1 if it has no points."""
    cell = _cell_at(sources.cells, x, y, z)
    at = peek(sources.stored, cell) if cell >= 0 else -1
    if cell < 0 or at >= 0:
        return sources.moments, at
    _sum_moments(sources, cell, spare, cell * 0)
    return spare, 0


@inline
def _add_product(
    total: Floats, to: int, left: Floats, at: int, right: Floats, of: int, strides: tuple[int, int]
) -> None:
    """Add a product of two matrices. The first stride is between the lines of the left one, a
    sheet, and is 1 to transpose it. The second is between the lines of the others."""
    down, step = strides
    across = _TERMS + 1 - down
    for line in range(_TERMS):
        row = simd.load(total, to + line * step, _TERMS)
        for term in range(_TERMS):
            factor = peek(left, at + line * down + term * across)
            row = simd.multiply_add(simd.load(right, of + term * step, _TERMS), factor, row)
        simd.store(total, to + line * step, row)


@inline
def _claim(kept: _Kept, slot: int, size: int, x: float, y: float, z: float) -> bool:
    """Empty the slot for this cell's sum and say so, unless it holds that sum already."""
    places = kept.places
    if places[slot, 0] == x and places[slot, 1] == y and places[slot, 2] == z:
        return False
    places[slot, 0], places[slot, 1], places[slot, 2], places[slot, 3] = x, y, z, 0.0
    _clear(kept.sums, slot * size, size)
    return True


@helper
def _stack(sources: _Sources, kept: _Kept, x: float, y: float, z: float) -> int:
    """Where the effect on level z of the cells above and below begins, or -1 if there is none.
    It is in moments of x and y, and powers of z."""
    slot = _KEPT_X * (1 + int(y) % _KEPT_Y) + int(x) % _KEPT_X
    spare = scratch(_CUBE, np.float64)
    for gap in range(_SPAN if _claim(kept, slot, sources.size, x, y, z) else 0):
        moments, at = _moments(sources, x, y, z + (gap - CUTOFF), spare)
        for line in range(0, _SHEET if at >= 0 else 0, _TERMS):
            kept.places[slot, 3], to, transfer = 1.0, slot * _CUBE + line, gap * _SHEET
            _add_product(kept.sums, to, sources.transfers, transfer, moments, at + line, _ALONG_Z)
    return slot * _CUBE if kept.places[slot, 3] else -1


@inline
def _strip(sources: _Sources, kept: _Kept, x: float, y: float, z: float) -> int:
    """Likewise for the effect on row y of all the cells at x, in moments of x only."""
    slot, size, spare = int(x) % _KEPT_X, sources.size, scratch(_SHEET, np.float64)
    for gap in range(_SPAN if _claim(kept, slot, size, x, y, z) else 0):
        if size == _SHEET:
            moments, at = _moments(sources, x, y + (gap - CUTOFF), z, spare)
        else:
            moments, at = kept.sums, _stack(sources, kept, x, y + (gap - CUTOFF), z)
        for sheet in range(0, size if at >= 0 else 0, _SHEET):
            kept.places[slot, 3], to, transfer = 1.0, slot * size + sheet, gap * _SHEET
            _add_product(kept.sums, to, moments, at + sheet, sources.transfers, transfer, _ALONG_Y)
    return slot * size if kept.places[slot, 3] else -1


@kernel
def _expand(chosen: Indexes, sources: _Sources, kept: _Kept, patches: Patches) -> None:
    size, total = patches.size, patches.coefficients
    for patch in chosen:
        index = patches.cells.indexes[patch]
        _clear(total, patch * size, size)
        for gap in range(_SPAN):
            at = _strip(sources, kept, index[0] + (gap - CUTOFF), index[1], index[-1])
            for sheet in range(0, size if at >= 0 else 0, _SHEET):
                to, transfer = patch * size + sheet, gap * _SHEET
                _add_product(
                    total, to, sources.transfers, transfer, kept.sums, at + sheet, _ALONG_X
                )
