"""Finds each query's k nearest members, with a heap for each point of a batch."""

from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Indexes, Integers
from shoal.engine.kernel import kernel
from shoal.engine.scalar import lowest_bit, peek, scratch, without_lowest
from shoal.geometry import heap
from shoal.geometry.formulas import distance, finish
from shoal.geometry.heap import Heaps, Neighbors
from shoal.geometry.tree.gauge import Gauge, outer_value
from shoal.geometry.tree.layout import LANES, LEAF, LEAF_SIZE, LEFT, Batches, Tree, batch_at, field
from shoal.geometry.tree.scan import HALF, half_values, near_box
from shoal.geometry.tree.walk import STACK_SIZE, pop, push_children, start_walk


class Search(NamedTuple):
    queries: Batches
    selves: Integers  # For the tree's own points, each leaf's members with all copies, or empty
    asking: Integers  # A set for each batch of queries
    lines: Integers  # Each query row's line in the result, or empty if it is the row itself
    members: Integers  # A set for each leaf
    has_members: Integers  # A flag for each node
    ranks: Indexes
    radius: float


@kernel
def mark_members(nodes: Integers, members: Integers, has_members: Integers) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        left = field(nodes, node, LEFT)
        if left:
            has_members[node] = has_members[left] | has_members[left + 1]
        else:
            has_members[node] = members[field(nodes, node, LEAF)] != 0


@kernel
def search_batches(
    first: int, last: int, tree: Tree, gauge: Gauge, search: Search, heaps: Heaps, found: Neighbors
) -> None:
    nodes, boxes, leaves = tree
    queries = search.queries
    stack = scratch(STACK_SIZE, np.int64)
    bounds, values = scratch(LEAF_SIZE, leaves.tiles), scratch(LANES, leaves.tiles)
    outer = outer_value(gauge, search.radius)
    for index in range(first, last):
        asking = search.asking[index]
        if not asking:
            continue
        batch = batch_at(queries.table, index)
        for lane in range(LEAF_SIZE):
            bounds[lane] = outer
        lanes = asking
        while lanes:
            lane, lanes = lowest_bit(lanes), without_lowest(lanes)
            row = peek(queries.order, batch.start + lane)
            heap.clear(heaps, lane, search.radius)
            # By the cosine's rounding, a point can be nearer to itself than to its copies.
            if len(search.selves) and (search.selves[index] >> lane) & 1:
                heap.offer(heaps, lane, 0.0, row, search.ranks)
        top = start_walk(nodes, batch.home, asking, stack)
        while top:
            top, node, lanes = pop(stack, top)
            if not search.has_members[node]:
                continue
            lanes = near_box(gauge, queries.tiles, batch, lanes, boxes, node, bounds)
            if not lanes:
                continue
            if field(nodes, node, LEFT):
                top = push_children(tree, node, queries.tiles, batch, lanes, stack, top)
                continue
            leaf = batch_at(leaves.table, field(nodes, node, LEAF))
            members = search.members[field(nodes, node, LEAF)]
            while lanes:
                lane, lanes = lowest_bit(lanes), without_lowest(lanes)
                i = peek(queries.order, batch.start + lane)
                for half in range(0, LEAF_SIZE, LANES):
                    near = (members >> half) & HALF
                    if not near:
                        continue
                    vector = half_values(
                        gauge,
                        queries.tiles,
                        batch,
                        lane,
                        leaves.tiles,
                        leaf,
                        half,
                        members,
                        bounds[lane],
                    )
                    simd.store(values, 0, vector)
                    near &= vector <= bounds[lane]
                    while near:
                        other = lowest_bit(near)
                        if heaps.k == 1:
                            # Taking the least first spares most of the others.
                            least = simd.smallest(simd.select(near, vector, np.inf))
                            other = lowest_bit(near & (vector == least))
                        j = peek(leaves.order, leaf.start + half + other)
                        near &= ~(1 << other)
                        if len(search.selves) and i == j:
                            continue
                        if gauge.exact:
                            gap = finish(gauge.fold, values[other], gauge.n_columns)
                        else:
                            gap = distance(gauge.formula, queries.rows, i, leaves.rows, j)
                        heap.offer(heaps, lane, gap, j, search.ranks)
                        bounds[lane] = min(
                            bounds[lane], outer_value(gauge, heap.worst(heaps, lane))
                        )
                        near &= vector <= bounds[lane]
        while asking:
            lane, asking = lowest_bit(asking), without_lowest(asking)
            row = peek(queries.order, batch.start + lane)
            heap.drain(heaps, lane, found, search.lines[row] if len(search.lines) else row)
