"""Finds the value of each query's k-th nearest point, for small k, without branching on values.

Each lane holds one query's k least values in order. A candidate passes down them by minimum and
maximum, for a whole vector of queries at once.
"""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats
from shoal.engine.kernel import kernel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.geometry.tree.gauge import Gauge
from shoal.geometry.tree.layout import LEAF, LEAF_SIZE, LEFT, Batches, Tree, batch_at, field
from shoal.geometry.tree.scan import near_box, values_from
from shoal.geometry.tree.walk import STACK_SIZE, pop, push_children, start_walk

LARGEST_K = 128
_LANES = 16
_LEVELS_SIZE = LARGEST_K * LEAF_SIZE


@kernel
def kth_values(
    first: int, last: int, tree: Tree, gauge: Gauge, queries: Batches, k: int, found: Floats
) -> None:
    nodes, boxes, leaves = tree
    stack = scratch(STACK_SIZE, np.int64)
    levels, bounds = scratch(_LEVELS_SIZE, leaves.tiles), scratch(LEAF_SIZE, leaves.tiles)
    worst_at = (k - 1) * LEAF_SIZE
    for index in range(first, last):
        batch = batch_at(queries.table, index)
        for at in range(0, k * LEAF_SIZE, _LANES):
            simd.store(levels, at, simd.full(math.inf, levels, _LANES))
        top = start_walk(nodes, batch.home, first_bits(batch.size), stack)
        while top:
            top, node, lanes = pop(stack, top)
            # Only a strictly smaller value matters. Without this, a pile would scan all of itself.
            worst = simd.load(levels, worst_at, LEAF_SIZE)
            simd.store(bounds, 0, worst)
            lanes = near_box(gauge, queries.tiles, batch, lanes & (worst > 0), boxes, node, bounds)
            if not lanes:
                continue
            if field(nodes, node, LEFT):
                top = push_children(tree, node, queries.tiles, batch, lanes, stack, top)
                continue
            leaf = batch_at(leaves.table, field(nodes, node, LEAF))
            for part in range(0, batch.size, _LANES):
                if not (lanes >> part) & (2**_LANES - 1):
                    continue
                start = simd.select(lanes >> part, simd.full(0, levels, _LANES), math.inf)
                candidates = first_bits(leaf.size)
                while candidates:
                    other, candidates = lowest_bit(candidates), without_lowest(candidates)
                    bound = simd.load(levels, worst_at + part, _LANES)
                    values = values_from(
                        gauge,
                        start,
                        queries.tiles,
                        batch.offset + part,
                        batch.stride,
                        leaves.tiles,
                        leaf.offset + other,
                        leaf.stride,
                        bound,
                    )
                    if values < bound:
                        for at in range(part, k * LEAF_SIZE, LEAF_SIZE):
                            held = simd.load(levels, at, _LANES)
                            simd.store(levels, at, simd.minimum(held, values))
                            values = simd.maximum(held, values)
        for lane in range(batch.size):
            found[peek(queries.order, batch.start + lane)] = levels[worst_at + lane]
