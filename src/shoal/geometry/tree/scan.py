"""Vector arithmetic between a point and a tile, and between a tile and a box.

Rounding is monotone, so a bound folded in the same order as the values is never on their wrong
side, and boxes need no margin of their own.
"""

import math
from typing import Any

from shoal.engine import simd
from shoal.engine.kernel import inline
from shoal.engine.scalar import lowest_bit, peek, without_lowest
from shoal.geometry.formulas import (
    CANBERRA,
    SQUARED_EUCLIDEAN,
    distance,
    fold_lanes,
    fold_ratio,
    fold_ratio_to,
    start_ratio,
)
from shoal.geometry.tree.gauge import Gauge, Reach
from shoal.geometry.tree.layout import LANES, LEAF_SIZE, Batch, Batches

HALF = 2**LANES - 1
_COLUMNS_BETWEEN_TESTS = 16
# Canberra's terms grow with the gap only up to rounding.
_RATIO_MARGIN = 1 - 2.0**-24


@inline
def values_from(
    gauge: Gauge,
    total: Any,
    tiles: Any,
    at: int,
    stride: int,
    point_tiles: Any,
    point_at: int,
    point_stride: int,
    bound: Any,
) -> Any:
    """Add to `total` the values from one point to a vector of points.

    The sums are abandoned once all exceed `bound`. Start unwanted lanes at infinity.
    """
    left = gauge.n_columns
    if tiles.itemsize == 8 and gauge.fold >= CANBERRA:
        sums = start_ratio(gauge.fold, total)
        for column in range(left):
            own = peek(point_tiles, point_at + column * point_stride)
            sums = fold_ratio_to(
                gauge.fold, sums, simd.load(tiles, at + column * stride, total), own
            )
        return sums[0] / sums[1]
    while True:
        step = min(left, _COLUMNS_BETWEEN_TESTS)
        if gauge.fold <= SQUARED_EUCLIDEAN:
            for _ in range(step):
                gap = simd.load(tiles, at, total) - peek(point_tiles, point_at)
                total = simd.add_square(total, gap)
                at, point_at = at + stride, point_at + point_stride
        else:
            for _ in range(step):
                gap = simd.load(tiles, at, total) - peek(point_tiles, point_at)
                total = fold_lanes(gauge.fold, total, gap)
                at, point_at = at + stride, point_at + point_stride
        left -= step
        if not left or not total <= bound:
            return total


@inline
def half_values(
    gauge: Gauge,
    queries: Any,
    batch: Batch,
    lane: int,
    tiles: Any,
    leaf: Batch,
    first: int,
    wanted: int,
    bound: float,
) -> Any:
    """The values from a batch's point to the wanted ones of a leaf, from its lane `first`."""
    total = simd.select(wanted >> first, simd.full(0, tiles, LANES), math.inf)
    at, point_at = leaf.offset + first, batch.offset + lane
    return values_from(gauge, total, tiles, at, leaf.stride, queries, point_at, batch.stride, bound)


@inline
def points_within(
    gauge: Gauge, leaves: Batches, batch: Batch, lane: int, leaf: Batch, wanted: int, reach: Reach
) -> int:
    """Those of a leaf's wanted points that lie within the radius of a point of the tree."""
    within = possible = 0
    tiles = leaves.tiles
    if tiles.itemsize == 4 and wanted >> LANES:
        # Half a leaf of float32 is too few registers to hide the wait on each long sum.
        total = simd.select(wanted, simd.full(0, tiles, LEAF_SIZE), math.inf)
        at = batch.offset + lane
        whole = values_from(
            gauge, total, tiles, leaf.offset, leaf.stride, tiles, at, batch.stride, reach.outer
        )
        within, possible = whole <= reach.inner, whole <= reach.outer
    else:
        for first in range(0, LEAF_SIZE, LANES):
            if (wanted >> first) & HALF:
                values = half_values(
                    gauge, tiles, batch, lane, tiles, leaf, first, wanted, reach.outer
                )
                within |= (values <= reach.inner) << first
                possible |= (values <= reach.outer) << first
    doubtful = possible & ~within & wanted
    while doubtful:
        other = lowest_bit(doubtful)
        doubtful = without_lowest(doubtful)
        i, j = peek(leaves.order, batch.start + lane), peek(leaves.order, leaf.start + other)
        if i == j or distance(gauge.formula, leaves.rows, i, leaves.rows, j) <= reach.radius:
            within |= 1 << other
    return within & wanted


@inline
def near_box(
    gauge: Gauge, tiles: Any, batch: Batch, lanes: int, boxes: Any, node: int, bounds: Any
) -> int:
    """Those of the batch's lanes for which some of the node's box is within their bounds."""
    near = 0
    for first in range(0, LEAF_SIZE, LANES):
        if (lanes >> first) & HALF:
            zero = simd.full(0, tiles, LANES)
            values = values_to_box(gauge, zero, tiles, batch, first, boxes, node)
            near |= (values <= simd.load(bounds, first, LANES)) << first
    return near & lanes


@inline
def values_to_box(
    gauge: Gauge, total: Any, tiles: Any, batch: Batch, first: int, boxes: Any, node: int
) -> Any:
    """Add to `total` a least value from the batch's points, from lane `first`, to a node's."""
    boxed, sums = boxes.shape[1] // 2, start_ratio(gauge.fold, total)
    is_ratio = tiles.itemsize == 8 and gauge.fold >= CANBERRA
    for axis in range(boxed):
        values = simd.load(tiles, batch.offset + first + axis * batch.stride, total)
        low, high = peek(boxes, 2 * node * boxed + axis), peek(boxes, (2 * node + 1) * boxed + axis)
        nearest = simd.minimum(simd.maximum(values, low), high)
        if is_ratio:
            if gauge.fold == CANBERRA:
                size = simd.absolute(values) + simd.absolute(nearest)
            else:
                size = simd.maximum(simd.absolute(values + low), simd.absolute(values + high))
            sums = fold_ratio(gauge.fold, sums, simd.absolute(values - nearest), size)
        else:
            total = fold_lanes(gauge.fold, total, values - nearest)
    return sums[0] / sums[1] * _RATIO_MARGIN if is_ratio else total


@inline
def covering_box(
    gauge: Gauge, tiles: Any, batch: Batch, lanes: int, boxes: Any, node: int, bound: float
) -> int:
    """Those of the batch's lanes for which all of the node is within the bound."""
    boxed, covering = boxes.shape[1] // 2, 0
    if boxed < gauge.n_columns or gauge.fold >= CANBERRA:
        return 0
    for first in range(0, LEAF_SIZE, LANES):
        if (lanes >> first) & HALF:
            total = simd.full(0, tiles, LANES)
            for axis in range(boxed):
                values = simd.load(tiles, batch.offset + first + axis * batch.stride, LANES)
                low, high = (
                    peek(boxes, 2 * node * boxed + axis),
                    peek(boxes, (2 * node + 1) * boxed + axis),
                )
                total = fold_lanes(gauge.fold, total, simd.maximum(values - low, high - values))
            covering |= (total <= bound) << first
    return covering & lanes
