"""The order of OPTICS on the tree.

Each node knows its least reachability, which gives the next point, and its greatest, so that a
visit skips the nodes where it can lower none. A visited point's key is NaN.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Integers
from shoal.engine.kernel import helper, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.engine.threads import threads
from shoal.geometry.formulas import distance, finish
from shoal.geometry.tree.gauge import Gauge, outer_value
from shoal.geometry.tree.layout import (
    DEEPEST,
    LANES,
    LEAF,
    LEAF_SIZE,
    LEFT,
    PARENT,
    Tree,
    batch_at,
    field,
)
from shoal.geometry.tree.scan import HALF, half_values, values_to_box
from shoal.geometry.visits import Visits, new_visits, snapped

_NO_ROW = 2**31 - 1


class _Frontier(NamedTuple):
    cores: Floats
    radius: float
    # For each position:
    rows: Integers
    keys: Floats
    bounds: Any  # No larger value can lower the key
    # For each node:
    extremes: Floats  # The least key, the greatest key and the greatest bound
    leaders: Integers  # The lowest row with the least key, and its leaf


def tree_visits(tree: Tree, gauge: Gauge, cores: Floats, radius: float) -> Visits:
    size, padding = len(cores), np.zeros(LEAF_SIZE, np.int32)
    frontier = _Frontier(
        cores,
        radius,
        np.concatenate([tree.leaves.order, padding]),
        np.full(size + LEAF_SIZE, math.inf),
        np.empty(size + LEAF_SIZE, tree.leaves.tiles.dtype),
        np.full((len(tree.nodes), 3), math.inf),
        np.full((len(tree.nodes), 2), _NO_ROW),
    )
    visits = new_visits(size)
    # The steps must come in order; the pool only paces them.
    with threads(1):
        parallel(_visit, size, tree, gauge, frontier, visits, grain=256, stage="ordering")
    return visits


@kernel
def _visit(
    first: int, last: int, tree: Tree, gauge: Gauge, frontier: _Frontier, visits: Visits
) -> None:
    nodes, boxes, leaves = tree
    keys, extremes, tiles = frontier.keys, frontier.extremes, leaves.tiles
    stack, values = scratch(DEEPEST, np.int64), scratch(LANES, tiles)
    outer = outer_value(gauge, frontier.radius)
    if first == 0:
        for position in range(len(frontier.bounds)):
            frontier.bounds[position] = outer
        for index in range(len(leaves.table)):
            _refresh(tree, frontier, index)
    for step in range(first, last):
        row, home = frontier.leaders[0, 0], frontier.leaders[0, 1]
        batch = batch_at(leaves.table, home)
        lane = lowest_bit(simd.load(frontier.rows, batch.start, LEAF_SIZE) == row)
        visits.order[step], visits.weights[row] = row, keys[batch.start + lane]
        keys[batch.start + lane] = math.nan
        core = frontier.cores[row]
        floor = snapped(core)
        stack[0], top = 0, 1
        while top:
            top -= 1
            node = peek(stack, top)
            if floor >= peek(extremes, 3 * node + 1):
                continue
            bound = peek(extremes, 3 * node + 2)
            least = values_to_box(gauge, simd.full(0, tiles, 1), tiles, batch, lane, boxes, node)
            if simd.total(least) > bound:
                continue
            left = field(nodes, node, LEFT)
            if left:
                stack[top], stack[top + 1] = left, left + 1
                top += 2
                continue
            index = field(nodes, node, LEAF)
            leaf, has_changed = batch_at(leaves.table, index), False
            wanted = first_bits(leaf.size) & (simd.load(keys, leaf.start, LEAF_SIZE) > floor)
            for half in range(0, LEAF_SIZE, LANES):
                near = (wanted >> half) & HALF
                if not near:
                    continue
                vector = half_values(gauge, tiles, batch, lane, tiles, leaf, half, wanted, bound)
                near &= vector <= simd.load(frontier.bounds, leaf.start + half, LANES)
                simd.store(values, 0, vector)
                while near:
                    other, near = lowest_bit(near), without_lowest(near)
                    at = np.uint64(leaf.start + half + other)
                    if gauge.exact:
                        gap = finish(gauge.fold, peek(values, other), gauge.n_columns)
                    else:
                        gap = distance(
                            gauge.formula, leaves.rows, row, leaves.rows, frontier.rows[at]
                        )
                    key = snapped(max(gap, core))
                    if key < keys[at] and gap <= frontier.radius:
                        keys[at], visits.sources[np.uint32(frontier.rows[at])] = key, row
                        # Snapping may lower a key by a hair.
                        frontier.bounds[at] = min(outer, outer_value(gauge, key * (1 + 2.0**-48)))
                        has_changed = True
            if has_changed and index != home:
                _refresh(tree, frontier, index)
        _refresh(tree, frontier, home)


@helper
def _refresh(tree: Tree, frontier: _Frontier, index: int) -> None:
    """Recompute a leaf's extremes, and its ancestors' for as long as they change."""
    extremes, leaders = frontier.extremes, frontier.leaders
    leaf = batch_at(tree.leaves.table, index)
    keys = simd.load(frontier.keys, leaf.start, LEAF_SIZE)
    waiting = first_bits(leaf.size) & (keys >= 0)
    least = simd.smallest(simd.select(waiting, keys, math.inf))
    greatest = simd.largest(simd.select(waiting, keys, -1))
    bounds = simd.load(frontier.bounds, leaf.start, LEAF_SIZE)
    bound = 1.0 * simd.largest(simd.select(waiting, bounds, -1))
    rows = simd.load(frontier.rows, leaf.start, LEAF_SIZE)
    row, node = simd.smallest(simd.select(waiting & (keys == least), rows, _NO_ROW)), leaf.home
    while True:
        at = np.uint64(node)
        is_same = (extremes[at, 0] == least) & (extremes[at, 1] == greatest)
        is_same &= (extremes[at, 2] == bound) & (leaders[at, 0] == row)
        extremes[at, 0], extremes[at, 1], extremes[at, 2] = least, greatest, bound
        leaders[at, 0], leaders[at, 1] = row, index
        if is_same or not node:
            return
        other = np.uint64(((node - 1) ^ 1) + 1)
        if (extremes[other, 0] < least) | (
            (extremes[other, 0] == least) & (leaders[other, 0] < row)
        ):
            least, row, index = extremes[other, 0], leaders[other, 0], leaders[other, 1]
        greatest, bound = max(greatest, extremes[other, 1]), max(bound, extremes[other, 2])
        node = field(tree.nodes, node, PARENT)
