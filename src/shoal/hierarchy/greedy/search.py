"""Finds a cluster's nearest other in the index of centers.

Under a norm, the gap between two centers is at most the mean distance between their members
(Jensen's inequality), so it also bounds average, weighted and complete linkage. That carries over
to the cosine and to great circles, whose chords are concave in the distance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.kernel import helper, inline
from shoal.engine.scalar import lowest_bit, peek, scratch
from shoal.geometry.formulas import (
    SQUARED_EUCLIDEAN,
    Rows,
    distance,
    fold,
    width,
)
from shoal.geometry.tree.gauge import Gauge, outer_value
from shoal.geometry.tree.layout import (
    LANES,
    LEAF,
    LEAF_SIZE,
    LEFT,
    batch_at,
    field,
)
from shoal.geometry.tree.scan import HALF, half_values
from shoal.geometry.tree.walk import STACK_SIZE, pop, push_children, start_walk
from shoal.hierarchy.forest import Forest
from shoal.hierarchy.greedy.index import Index, place_of
from shoal.hierarchy.methods import COMPLETE, WARD
from shoal.hierarchy.offsets import Offsets, center_distance

_MOST_AXES = 32
_AXIS_LANES = 8


class Found(NamedTuple):
    partner: int  # -1 if every distance overflows
    distance: float
    work: int  # In about nanoseconds, but counted, so that choices made by it repeat


@helper
def nearest(index: Index, gauge: Gauge, forest: Forest, offsets: Offsets, cluster: int) -> Found:
    tree = index.tree
    nodes, boxes, leaves = tree
    own_leaf, lane = place_of(index, cluster)
    batch = batch_at(leaves.table, own_leaf)
    stack, center = scratch(STACK_SIZE, np.int64), scratch(_MOST_AXES, boxes)
    n_axes = min(boxes.shape[1] // 2, _MOST_AXES)
    for axis in range(n_axes):
        center[axis] = peek(leaves.tiles, batch.offset + axis * batch.stride + lane)
    own = index.lightness[batch.start + lane]
    partner, best, reach, work = -1, math.inf, math.inf, 100
    top = start_walk(nodes, batch.home, 1 << lane, stack)
    while top:
        top, node, lanes = pop(stack, top)
        bound = reach * (own + peek(index.most_lightness, node))
        work += 6
        if _box_value(gauge.fold, center, n_axes, boxes, node) > bound:
            continue
        if field(nodes, node, LEFT):
            top = push_children(tree, node, leaves.tiles, batch, lanes, stack, top)
            continue
        number = field(nodes, node, LEAF)
        leaf = batch_at(leaves.table, number)
        present = peek(index.present, number) & ~(lanes if number == own_leaf else 0)
        for half in range(0, LEAF_SIZE, LANES):
            near = (present >> half) & HALF
            if not near:
                continue
            work += 6 + index.n_columns * leaves.tiles.itemsize // 4
            tiles = leaves.tiles
            values = half_values(gauge, tiles, batch, lane, tiles, leaf, half, present, bound)
            near &= values <= bound
            if not near:
                continue
            values = values / (simd.load(index.lightness, leaf.start + half, LANES) + own)
            near &= values <= reach
            while near:
                at = lowest_bit(near & (values == simd.smallest(simd.select(near, values, np.inf))))
                other = peek(leaves.order, leaf.start + half + at) + 0
                gap, pairs = _between(forest, gauge, leaves.rows, offsets, cluster, other, best)
                work += 15 + pairs * (3 + width(leaves.rows))
                if gap < best:
                    partner, best, reach = other, gap, value_within(index, gauge, own, gap)
                near &= (values <= reach) & ~(1 << at)
    return Found(partner, best, work)


@inline
def value_within(index: Index, gauge: Gauge, lightness: float, radius: float) -> float:
    """A value that no center exceeds if it is within the radius of a cluster of this lightness."""
    slack = (gauge.slack + 2 * index.drifts[-1]) / math.sqrt(lightness)
    if gauge.fold > SQUARED_EUCLIDEAN:
        return float(radius * gauge.stretch + slack)
    formula, code, n_columns, _, shrink, stretch, _ = gauge
    return outer_value(Gauge(formula, code, n_columns, False, shrink, stretch, slack), radius)


@inline
def _box_value(code: int, center: Any, n_axes: int, boxes: Any, node: int) -> float:
    lows = node * boxes.shape[1]
    highs = lows + boxes.shape[1] // 2
    total, done = 0.0, 0
    if n_axes >= _AXIS_LANES and code <= SQUARED_EUCLIDEAN:
        totals = simd.full(0, boxes, _AXIS_LANES)
        while done + _AXIS_LANES <= n_axes:
            values = simd.load(center, done, totals)
            inside = simd.maximum(values, simd.load(boxes, lows + done, totals))
            inside = simd.minimum(inside, simd.load(boxes, highs + done, totals))
            totals = simd.add_square(totals, values - inside)
            done += _AXIS_LANES
        total = simd.total(totals)
    for axis in range(done, n_axes):
        value = peek(center, axis)
        inside_value = min(max(value, peek(boxes, lows + axis)), peek(boxes, highs + axis))
        total = fold(code, total, value - inside_value)
    return total


@inline
def _between(
    forest: Forest, gauge: Gauge, rows: Rows, offsets: Offsets, one: int, other: int, limit: float
) -> tuple[float, int]:
    """The clusters' distance, or else a value of at least `limit`, and the pairs that it took."""
    if forest.method >= WARD:
        return center_distance(forest, rows, offsets, one, other), 1
    following = forest.following
    total, pairs, member = 0.0, 0, one
    while member >= 0 and total < limit:
        share, other_member = forest.weights[member] / forest.masses[one], other
        subtotal = 0.0
        while other_member >= 0 and total < limit:
            gap = distance(gauge.formula, rows, member, rows, other_member)
            if forest.method == COMPLETE:
                total = max(total, gap)
            else:
                subtotal += forest.weights[other_member] * gap
            pairs += 1
            other_member = following[other_member]
        total += share * subtotal / forest.masses[other]
        member = following[member]
    return total, pairs
