"""The density in crowded parts of the plane, as one polynomial for each square of a bandwidth.

A Gaussian is a product of one factor for each axis, and between two squares each factor is
interpolated at Chebyshev nodes. So a square's points act only through their moments, and the cost
of a density no longer depends on how many points lie near. A kernel errs by under 1e-6 of its
peak. A line is a plane whose points all have a second coordinate of zero.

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
_TERMS = 8
_AREA = _TERMS * _TERMS
_KEPT = 32
_KEPT_AREA, _KEPT_PLACES = _KEPT * _AREA, 2 * _KEPT
# Points for which a square's moments are kept, rather than summed anew for each use.
_CROWDED = 6
# Climbs also cross the squares around those with so many points. The first that fits is used.
_BUSY = (2, 4, 8, 16, 32, 64)
_POINTS_PER_PATCH, _SPARE_PATCHES = 4, 2**14
# Farther out, floats cannot tell all the squares around one apart.
_FARTHEST = 2.0**50


class Patches(NamedTuple):
    squares: Cells
    coefficients: Floats  # For each square and power of x, a vector over the powers of y


class _Sources(NamedTuple):
    squares: Cells
    starts: Indexes  # Where each square's points begin
    offsets: Floats  # From the square's center
    weights: Floats
    stored: Indexes  # Where a crowded square's moments begin, else -1
    moments: Floats


def fit_patches(points: Floats, weights: Floats) -> Patches:
    if points.shape[1] > 2:
        return Patches(cells_at(np.empty((0, 2))), np.empty(0))
    plane = np.zeros((len(points), 2))
    plane[:, : points.shape[1]] = points
    plane = frozen(plane)
    squares, homes = occupied_cells(plane, np.zeros(2), 1.0)
    counts = np.bincount(homes)
    is_near = np.abs(squares.indexes).max(axis=1) < _FARTHEST
    is_crowded = is_near & (counts >= _CROWDED)
    targets = _worth_a_patch(squares.indexes[is_near], counts[is_near])

    sources = _Sources(
        squares,
        np.append(0, counts.cumsum()),
        np.empty(plane.shape),
        np.empty(len(plane)),
        np.where(is_crowded, _AREA * (is_crowded.cumsum() - 1), -1),
        aligned_empty(_AREA * int(is_crowded.sum()), np.float64),
    )
    _gather(plane, weights, homes, sources.starts.copy(), sources)
    parallel(_store_moments, len(counts), sources, grain=512)
    patches = Patches(targets, aligned_empty(_AREA * len(targets.indexes), np.float64))
    task = np.argsort(targets.indexes[:, 1], kind="stable"), sources, _transfers(), patches
    parallel(_expand, len(targets.indexes), *task, grain=128, stage="estimating the density")
    return patches


def _worth_a_patch(squares: Floats, counts: Indexes) -> Cells:
    around = np.mgrid[-1:2, -1:2].reshape(2, -1).T
    for busy in _BUSY:
        fringe = (squares[counts >= busy, None] + around).reshape(-1, 2)
        targets, _ = occupied_cells(frozen(fringe), np.zeros(2), 1.0)
        if len(targets.indexes) <= counts.sum() // _POINTS_PER_PATCH + _SPARE_PATCHES:
            break
    return targets


@inline
def patch_at(patches: Patches, x: float, y: float) -> int:
    index = scratch(2, np.float64)
    index[0], index[1] = np.floor(x), np.floor(y)
    return find_cell(patches.squares, index)


@inline
def patch_value(patches: Patches, patch: int, x: float, y: float) -> tuple[float, float, float]:
    """The density and its two slopes."""
    u, v = x - np.floor(x) - 0.5, y - np.floor(y) - 0.5
    values = simd.load(patches.coefficients, (patch + 1) * _AREA - _TERMS, _TERMS)
    slopes = simd.full(0.0, np.float64, _TERMS)
    for power in range(_TERMS - 2, -1, -1):
        slopes = simd.multiply_add(slopes, u, values)
        row = simd.load(patches.coefficients, patch * _AREA + power * _TERMS, _TERMS)
        values = simd.multiply_add(values, u, row)
    powers, derivatives = _powers(v)
    return (
        simd.total(values * powers),
        simd.total(slopes * powers),
        simd.total(values * derivatives),
    )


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
    """For each gap k between squares, T with exp(-(k + s - t)² / 2) ≈ Σ s^a T[a, b] t^b."""
    nodes = 0.5 * np.cos(np.pi * (np.arange(_TERMS) + 0.5) / _TERMS)
    inverse = np.linalg.inv(np.vander(nodes, increasing=True))
    gaps = np.arange(-CUTOFF, CUTOFF + 1)[:, None, None] + nodes[:, None] - nodes
    transfers: Floats = (inverse @ np.exp(-0.5 * gaps**2) @ inverse.T).ravel()
    return transfers


@kernel
def _gather(plane: Floats, weights: Floats, homes: Any, places: Indexes, sources: _Sources) -> None:
    for row in range(len(plane)):
        at = places[homes[row]]
        places[homes[row]] += 1
        sources.weights[at] = weights[row]
        for axis in range(2):
            sources.offsets[at, axis] = plane[row, axis] - np.floor(plane[row, axis]) - 0.5


@helper
def _moments(sources: _Sources, square: int, moments: Floats, at: int) -> None:
    for term in range(_AREA):
        moments[at + term] = 0.0
    for point in range(sources.starts[square], sources.starts[square + 1]):
        row = _powers(sources.offsets[point, 1])[0] * sources.weights[point]
        for power in range(_TERMS):
            place = at + power * _TERMS
            simd.store(moments, place, simd.load(moments, place, _TERMS) + row)
            row = row * sources.offsets[point, 0]


@kernel
def _store_moments(start: int, stop: int, sources: _Sources) -> None:
    for square in range(start, stop):
        if sources.stored[square] >= 0:
            _moments(sources, square, sources.moments, sources.stored[square])


@inline
def _add_product(
    total: Floats, left: Floats, at: int, down: int, across: int, right: Floats, right_at: int
) -> None:
    """Add a product of two matrices. The left one has the strides `down` and `across`."""
    for line in range(_TERMS):
        row = simd.load(total, line * _TERMS, _TERMS)
        for term in range(_TERMS):
            factor = peek(left, at + line * down + term * across)
            row = simd.multiply_add(simd.load(right, right_at + term * _TERMS, _TERMS), factor, row)
        simd.store(total, line * _TERMS, row)


@helper
def _strip(sources: _Sources, transfers: Floats, x: float, y: float, strip: Floats) -> None:
    """The effect on row y of the squares in column x, as moments in x and powers of y."""
    index, few = scratch(2, np.float64), scratch(_AREA, np.float64)
    strip[:] = 0.0
    for gap in range(2 * CUTOFF + 1):
        index[0], index[1] = x, y + (gap - CUTOFF)
        square = find_cell(sources.squares, index)
        if square >= 0:
            moments, at = sources.moments, sources.stored[square]
            if at < 0:
                moments, at = few, 0
                _moments(sources, square, few, 0)
            _add_product(strip, moments, at, _TERMS, 1, transfers, gap * _AREA)


@kernel
def _expand(
    start: int, stop: int, order: Indexes, sources: _Sources, transfers: Floats, patches: Patches
) -> None:
    # Patches come row by row, so most of their strips are still here from the ones before.
    strips, places = scratch(_KEPT_AREA, np.float64), scratch(_KEPT_PLACES, np.float64)
    places[:] = np.inf
    for patch in order[start:stop]:
        total = patches.coefficients[patch * _AREA : (patch + 1) * _AREA]
        total[:] = 0.0
        for gap in range(2 * CUTOFF + 1):
            x, y = (
                patches.squares.indexes[patch, 0] + (gap - CUTOFF),
                patches.squares.indexes[patch, 1],
            )
            slot = int(x) % _KEPT
            if places[2 * slot] != x or places[2 * slot + 1] != y:
                places[2 * slot], places[2 * slot + 1] = x, y
                _strip(sources, transfers, x, y, strips[slot * _AREA : (slot + 1) * _AREA])
            _add_product(total, transfers, gap * _AREA, 1, _TERMS, strips, slot * _AREA)
