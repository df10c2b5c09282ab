"""Counts the points within a radius of each point, leaf against leaf."""

import numpy as np

from shoal.engine.arrays import Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import count_bits, first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.geometry.tree.gauge import Gauge, Reach
from shoal.geometry.tree.layout import LEAF, LEAF_SIZE, LEFT, START, STOP, Tree, batch_at, field
from shoal.geometry.tree.scan import covering_box, near_box, points_within
from shoal.geometry.tree.walk import STACK_SIZE, pop, push_children, start_walk


@kernel
def count_leaves(
    first: int,
    last: int,
    tree: Tree,
    gauge: Gauge,
    reach: Reach,
    weight_before: Integers,
    enough: int,
    counts: Integers,
) -> None:
    """`weight_before` is the total weight before each position, or empty for weights of 1."""
    nodes, boxes, leaves = tree
    stack, sums = scratch(STACK_SIZE, np.int64), scratch(LEAF_SIZE, np.int64)
    bounds = scratch(LEAF_SIZE, leaves.tiles)
    for lane in range(LEAF_SIZE):
        bounds[lane] = reach.outer
    # A short count ends within a leaf or two, before covering whole nodes could pay.
    is_long = enough > LEAF_SIZE
    for index in range(first, last):
        batch = batch_at(leaves.table, index)
        counting = first_bits(batch.size)
        for lane in range(LEAF_SIZE):
            sums[lane] = 0
        top = start_walk(nodes, batch.home, counting, stack)
        while top and counting:
            top, node, lanes = pop(stack, top)
            lanes = near_box(gauge, leaves.tiles, batch, lanes & counting, boxes, node, bounds)
            if lanes and (is_long or node == batch.home):
                covering = covering_box(gauge, leaves.tiles, batch, lanes, boxes, node, reach.inner)
                lanes &= ~covering
                start, stop = field(nodes, node, START), field(nodes, node, STOP)
                weight = _weight_between(weight_before, start, stop)
                while covering:
                    lane, covering = lowest_bit(covering), without_lowest(covering)
                    sums[lane] += weight
                    counting &= ~((sums[lane] >= enough) << lane)
            if not lanes:
                continue
            if field(nodes, node, LEFT):
                top = push_children(tree, node, leaves.tiles, batch, lanes, stack, top)
                continue
            leaf = batch_at(leaves.table, field(nodes, node, LEAF))
            while lanes:
                lane, lanes = lowest_bit(lanes), without_lowest(lanes)
                found = points_within(
                    gauge, leaves, batch, lane, leaf, first_bits(leaf.size), reach
                )
                sums[lane] += _weight_of(weight_before, leaf.start, found)
                counting &= ~((sums[lane] >= enough) << lane)
        for lane in range(batch.size):
            counts[peek(leaves.order, batch.start + lane)] = sums[lane]


@inline
def _weight_between(weight_before: Integers, start: int, stop: int) -> int:
    if len(weight_before):
        return int(peek(weight_before, stop) - peek(weight_before, start))
    return stop - start


@inline
def _weight_of(weight_before: Integers, start: int, lanes: int) -> int:
    if not len(weight_before):
        return int(count_bits(lanes))
    weight = 0
    while lanes:
        position, lanes = start + lowest_bit(lanes), without_lowest(lanes)
        weight += _weight_between(weight_before, position, position + 1)
    return weight
