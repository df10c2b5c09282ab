"""The centers in a byte or two a column, as a filter for a search that must look at them all.

Such a search waits on memory, and this way measures only the few that the bytes cannot rule out.
Often one cluster takes in the others one by one. Its bounds from earlier searches then stay good,
less the way that its center has come since, and spare it most of the bytes too.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers, Reals, aligned_empty
from shoal.engine.byte_products import add_byte_products
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import lowest_bit, scratch, without_lowest
from shoal.geometry.formulas import Rows, as_rows, cell
from shoal.hierarchy.forest import Forest, merge, share_of
from shoal.hierarchy.least import LANES, whole_vectors
from shoal.hierarchy.offsets import Offsets, center_distance, move_center, new_offsets

_STEP = 2 * LANES
# The product of two lines of codes no longer than this fits in 32 bits.
_LONGEST = 46_340
_ROUNDER = 1.5 * 2.0**52
# Covers the rounding of sums in float64.
_MARGIN = 1e-10
# The lines of `Coarse.terms`. A blur is how far rounding has moved a center.
_UNIT, _LENGTH, _BLUR = range(3)


class Coarse(NamedTuple):
    rows: Rows
    offsets: Offsets
    origin: Floats
    places: Indexes  # For each cluster. The living are packed at the front of the next four.
    clusters: Indexes
    codes: Integers
    terms: Floats
    # Lower bounds on the distances from the heaviest cluster, plus its way, and from any other.
    floors: Floats
    heaviest: Indexes  # One number
    way: Floats  # One number
    line: Floats  # The center that asks
    own: Integers  # The same in 16 bits


def coarse_centers(forest: Forest, points: Reals, code_type: DTypeLike) -> Coarse:
    """Only copies may have been merged so far."""
    clusters = np.flatnonzero(forest.masses)
    count, width = len(clusters), -(-points.shape[1] // _STEP) * _STEP
    coarse = Coarse(
        as_rows(points),
        new_offsets(*points.shape),
        np.median(points[clusters[:: count // 255 + 1]], axis=0).astype(np.float64),
        np.cumsum(forest.masses > 0) - 1,
        clusters,
        aligned_empty(count * width, code_type).reshape(count, width),
        np.zeros((3, whole_vectors(count))),
        np.zeros((2, whole_vectors(count))),
        clusters[:1].copy(),
        np.zeros(1),
        np.zeros(width),
        aligned_empty(width, np.int16),
    )

    def encode(start: int, stop: int) -> None:
        _encode_all(start, stop, coarse._replace(line=np.zeros(width)))

    parallel(encode, count, grain=2**16 // width + 1, stage="indexing")
    return coarse


def errors_among(coarse: Coarse, places: Indexes) -> Floats:
    """About how far the bounds on the squared distances fall short."""
    return np.outer(2 * coarse.terms[_LENGTH, places], coarse.terms[_BLUR, places])


@inline
def merge_pair(coarse: Coarse, forest: Forest, kept: int, absorbed: int, height: float) -> None:
    """The kept cluster must search next, which renews its codes."""
    floors, heaviest = coarse.floors[0], coarse.heaviest[0]
    if (heaviest == kept) | (heaviest == absorbed):
        step = height * share_of(forest, kept + absorbed - heaviest, heaviest)
        coarse.heaviest[0], coarse.way[0] = kept, (coarse.way[0] + step) * (1 + _MARGIN)
    move_center(forest, coarse.rows, coarse.offsets, kept, absorbed)
    merge(forest, kept, absorbed, height)
    floors[coarse.places[kept]] = 0
    hole, last = coarse.places[absorbed], len(forest.masses) - forest.n_merges[0]
    for column in range(coarse.codes.shape[1]):
        coarse.codes[hole, column] = coarse.codes[last, column]
    for term in range(len(coarse.terms)):
        coarse.terms[term, hole] = coarse.terms[term, last]
    floors[hole], coarse.clusters[hole] = floors[last], coarse.clusters[last]
    coarse.places[coarse.clusters[hole]] = hole


@inline
def nearest(coarse: Coarse, forest: Forest, cluster: int) -> tuple[int, float]:
    """The nearest other cluster and its distance, or else -1 and infinity."""
    count, place = len(forest.masses) - forest.n_merges[0], coarse.places[cluster]
    is_known = cluster == coarse.heaviest[0]
    if forest.masses[cluster] > forest.masses[coarse.heaviest[0]]:
        coarse.heaviest[0], coarse.way[0] = cluster, 0.0
    is_heaviest = cluster == coarse.heaviest[0]
    floors, way = coarse.floors[0 if is_heaviest else 1], coarse.way[0] * is_heaviest
    floors[: 0 if is_known else count] = 0
    floors[count : count + LANES] = floors[place] = math.nan
    _encode(coarse, place)
    reach, partner, best = _raise_floors(coarse, count, floors, way), -1, math.inf
    for first in range(0, count, LANES):
        near = simd.load(floors, first, LANES) <= min(reach, best) + way
        while near:
            at, near = first + lowest_bit(near), without_lowest(near)
            gap = center_distance(forest, coarse.rows, coarse.offsets, cluster, coarse.clusters[at])
            floors[at] = gap * (1 - _MARGIN) + way
            if gap < best:
                partner, best = coarse.clusters[at], gap
    return partner, best


@inline
def _raise_floors(coarse: Coarse, count: int, floors: Floats, way: float) -> float:
    """Estimate the distances that may be the least, and return an upper bound on that."""
    width, products, reach = len(coarse.own), scratch(LANES, np.int32), math.inf
    unit, length, blur = _round(coarse.line, coarse.own, 0)
    for first in range(0, count, LANES):
        held = simd.load(floors, first, LANES)
        near = left = held <= reach + way
        if not near:
            continue
        while left:
            lane, left = lowest_bit(left), without_lowest(left)
            sums = simd.full(0, products, LANES)
            for at in range(0, width, _STEP):
                codes = simd.load(coarse.codes, (first + lane) * width + at, _STEP)
                sums = add_byte_products(sums, codes, simd.load(coarse.own, at, _STEP))
            products[np.uint64(lane)] = simd.total(sums)
        lengths = simd.load(coarse.terms[_LENGTH], first, LANES)
        units = simd.load(coarse.terms[_UNIT], first, LANES) * (2 * unit)
        squares = lengths * lengths + length * length
        values = squares - units * simd.convert(simd.load(products, 0, LANES), floors)
        errors = simd.load(coarse.terms[_BLUR], first, LANES) * (length + blur) + lengths * blur
        errors = errors * 2 + squares * _MARGIN
        bounds = simd.maximum(simd.sqrt(simd.maximum(values - errors, 0)) + way, held)
        simd.store(floors, first, simd.select(near, bounds, held))
        reach = min(reach, math.sqrt(simd.smallest(simd.select(near, values + errors, math.inf))))
    return reach


@kernel
def _encode_all(start: int, stop: int, coarse: Coarse) -> None:
    for place in range(start, stop):
        _encode(coarse, place)


@helper
def _encode(coarse: Coarse, place: int) -> None:
    """Round a center to its codes, and leave it in the line."""
    cluster, line, terms = coarse.clusters[place], coarse.line, coarse.terms[:, place]
    offset = coarse.offsets.values[coarse.offsets.lines[cluster]]
    for column in range(len(coarse.origin)):
        shifted = cell(coarse.rows, cluster, column) - coarse.origin[column]
        line[column] = shifted + offset[column]
    terms[_UNIT], terms[_LENGTH], terms[_BLUR] = _round(line, coarse.codes, place * len(line))


@inline
def _round(line: Floats, codes: Integers, start: int) -> tuple[float, float, float]:
    """Write the line's codes, and return their terms."""
    extents = squares = errors = simd.full(0, line, LANES)
    for at in range(0, len(line), LANES):
        values = simd.load(line, at, LANES)
        extents = simd.maximum(extents, simd.absolute(values))
        squares = simd.add_square(squares, values)
    length, largest = math.sqrt(simd.total(squares)), np.iinfo(codes.dtype).max
    unit = max(simd.largest(extents) / largest, length / (_LONGEST - math.sqrt(len(line))), 1e-300)
    for at in range(0, len(line), LANES):
        values = simd.load(line, at, LANES) * (1 / unit)
        rounded = values + _ROUNDER - _ROUNDER
        simd.store(codes, start + at, simd.convert(rounded, codes))
        errors = simd.add_square(errors, values - rounded)
    return unit, length, unit * math.sqrt(simd.total(errors))
