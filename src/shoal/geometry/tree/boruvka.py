"""Boruvka's spanning tree: in each round, every component takes its lightest edge outward.

A point remembers its lightest outward edge. While that still leads outward it needs no search;
afterwards its key is a lower bound, and the point searches only if its component has found nothing
lighter. Threads share those bounds, but ties go by position, so the tree is always the same.

Keys order the edges. They are the tree's own values under an exact gauge, and else distances.

March, Ram and Gray (2010), "Fast Euclidean minimum spanning tree".
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.prefetch import prefetch
from shoal.engine.progress import outer_stage
from shoal.engine.scalar import lowest_bit, peek, scratch, without_lowest
from shoal.geometry.formulas import Formula, Rows, distance, unfinish
from shoal.geometry.tree.batches import LIGHT_GRAIN, bit_sets
from shoal.geometry.tree.gauge import Gauge, outer_value
from shoal.geometry.tree.layout import LANES, LEAF, LEAF_SIZE, LEFT, Tree, batch_at, field
from shoal.geometry.tree.scan import HALF, half_values, near_box
from shoal.geometry.tree.walk import STACK_SIZE, pop, push_children, start_walk
from shoal.geometry.union_find import join

_MIXED, _EMPTY = -1, -2
_NOWHERE = 2**31 - 1


class _Forest(NamedTuple):
    members: Integers  # A set for each leaf
    linked: Integers  # For each leaf, the points whose target is in another component
    sole: Integers  # For each node, the component of all its members, or _MIXED or _EMPTY
    # For each position:
    components: Integers
    core_keys: Floats
    core_values: Any
    keys: Floats
    targets: Integers
    # For each component, a key that its lightest edge does not exceed:
    limits: Floats


def boruvka_edges(
    tree: Tree, gauge: Gauge, cores: Floats, members: Flags, grain: int
) -> tuple[Integers, Integers]:
    """The pairs of rows that span the members."""
    leaves, size, n_leaves = tree.leaves, len(cores), len(tree.leaves.table)
    forest = _Forest(
        bit_sets(leaves, members),
        np.zeros(n_leaves, np.int64),
        np.empty(len(tree.nodes), np.int32),
        np.zeros(size + LEAF_SIZE, np.int32),
        np.empty(size),
        np.zeros(size + LEAF_SIZE, leaves.tiles.dtype),
        np.empty(size),
        np.empty(size, np.int32),
        np.empty(size),
    )
    count = n_members = _plant(tree, gauge, cores, forest)
    edges = np.empty((2, max(0, n_members - 1)), np.int32)
    numbers, chosen = np.arange(count, dtype=np.int32), np.empty(count, np.int32)
    with outer_stage("spanning", n_members.bit_length()) as advance:
        while count > 1:
            forest.limits[:count] = math.inf
            parallel(_renumber, n_leaves, tree, forest, numbers, grain=LIGHT_GRAIN)
            _summarize(tree, forest)
            parallel(_search, n_leaves, tree, gauge, forest, grain=grain, stage="spanning")
            count = _merge(tree, forest, numbers[:count], chosen, edges, n_members - count)
            advance(n_members.bit_length() - (count - 1).bit_length())
    return edges[0], edges[1]


@kernel
def weigh_edges(
    first: int,
    last: int,
    formula: Formula,
    rows: Rows,
    cores: Floats,
    sources: Integers,
    targets: Integers,
    weights: Floats,
) -> None:
    for edge in range(first, last):
        ahead = min(edge + 16, last - 1)
        for row in (sources[ahead], targets[ahead]):
            prefetch(rows.wide, row * rows.wide.shape[1])
            prefetch(cores, row)
        i, j = sources[edge], targets[edge]
        weights[edge] = max(distance(formula, rows, i, rows, j), cores[i], cores[j])


@inline
def _value_bound(gauge: Gauge, key: float) -> float:
    return key if gauge.exact else outer_value(gauge, key)


@kernel
def _plant(tree: Tree, gauge: Gauge, cores: Floats, forest: _Forest) -> int:
    count = 0
    for index in range(len(forest.members)):
        start, lanes = batch_at(tree.leaves.table, index).start, forest.members[index]
        while lanes:
            at, lanes = start + lowest_bit(lanes), without_lowest(lanes)
            key = cores[tree.leaves.order[at]]
            key = unfinish(gauge.fold, key, gauge.n_columns) if gauge.exact else key
            forest.core_keys[at] = forest.keys[at] = key
            forest.core_values[at] = _value_bound(gauge, key)
            forest.components[at] = count
            count += 1
    return count


@kernel
def _renumber(first: int, last: int, tree: Tree, forest: _Forest, numbers: Integers) -> None:
    components = forest.components
    for index in range(first, last):
        leaf = batch_at(tree.leaves.table, index)
        for at in range(np.uint64(leaf.start), np.uint64(leaf.start + leaf.size)):
            components[at] = peek(numbers, components[at])
        members, sole = forest.members[index], _EMPTY
        if members:
            sole = peek(components, leaf.start + lowest_bit(members))
            if (simd.load(components, leaf.start, LEAF_SIZE) != sole) & members:
                sole = _MIXED
        forest.sole[leaf.home] = sole


@kernel
def _summarize(tree: Tree, forest: _Forest) -> None:
    """Fill in `sole`, and keep the remembered edges that still lead outward."""
    nodes, sole, components = tree.nodes, forest.sole, forest.components
    for node in range(len(nodes) - 1, -1, -1):
        left = field(nodes, node, LEFT)
        if left:
            one, other = sole[left], sole[left + 1]
            sole[node] = max(one, other) if one == other or min(one, other) == _EMPTY else _MIXED
    for index in range(len(forest.linked)):
        start, lanes, kept = batch_at(tree.leaves.table, index).start, forest.linked[index], 0
        while lanes:
            lane, lanes = lowest_bit(lanes), without_lowest(lanes)
            own = np.uint32(peek(components, start + lane))
            is_outward = peek(components, peek(forest.targets, start + lane)) != own
            kept |= is_outward << lane
            key = peek(forest.keys, start + lane) if is_outward else math.inf
            forest.limits[own] = min(forest.limits[own], key)
        forest.linked[index] = kept


@kernel
def _search(first: int, last: int, tree: Tree, gauge: Gauge, forest: _Forest) -> None:
    nodes, boxes, leaves = tree
    components, limits, tiles = forest.components, forest.limits, leaves.tiles
    stack = scratch(STACK_SIZE, np.int64)
    bounds, best = scratch(LEAF_SIZE, tiles), scratch(LEAF_SIZE, np.float64)
    targets = scratch(LEAF_SIZE, np.int64)
    for index in range(first, last):
        batch = batch_at(leaves.table, index)
        asking = 0
        for lane in range(batch.size):
            best[lane] = peek(limits, peek(components, batch.start + lane))
            asking |= (peek(forest.keys, batch.start + lane) <= best[lane]) << lane
        asking &= forest.members[index] & ~forest.linked[index]
        if not asking:
            continue
        for lane in range(batch.size):
            bounds[lane], targets[lane] = _value_bound(gauge, best[lane]), _NOWHERE
        own = simd.load(components, batch.start, LEAF_SIZE)
        top = start_walk(nodes, batch.home, asking, stack)
        while top:
            top, node, lanes = pop(stack, top)
            sole = peek(forest.sole, node)
            if sole == _EMPTY:
                continue
            lanes = near_box(gauge, tiles, batch, lanes & (own != sole), boxes, node, bounds)
            if not lanes:
                continue
            if field(nodes, node, LEFT):
                top = push_children(tree, node, tiles, batch, lanes, stack, top)
                continue
            leaf = batch_at(leaves.table, field(nodes, node, LEAF))
            members = peek(forest.members, field(nodes, node, LEAF))
            theirs = simd.load(components, leaf.start, LEAF_SIZE)
            while lanes:
                lane, lanes = lowest_bit(lanes), without_lowest(lanes)
                at = batch.start + lane
                component = np.uint32(peek(components, at))
                outward = members & (theirs != component)
                key, target = peek(best, lane), peek(targets, lane)
                if limits[component] < key:
                    key, target = limits[component], _NOWHERE
                bound = _value_bound(gauge, key)
                for half in range(0, LEAF_SIZE, LANES):
                    near = (outward >> half) & HALF
                    if not near:
                        continue
                    values = half_values(
                        gauge, tiles, batch, lane, tiles, leaf, half, outward, bound
                    )
                    floor = simd.load(forest.core_values, leaf.start + half, LANES)
                    values = simd.maximum(values, simd.maximum(floor, peek(forest.core_values, at)))
                    near &= values <= bound
                    while near:
                        least = simd.smallest(simd.select(near, values, math.inf))
                        other = lowest_bit(near & (values == least))
                        to, found = leaf.start + half + other, 1.0 * least
                        if not gauge.exact:
                            i, j = peek(leaves.order, at), peek(leaves.order, to)
                            found = distance(gauge.formula, leaves.rows, i, leaves.rows, j)
                            found = max(found, forest.core_keys[at], forest.core_keys[to])
                        is_better = (found < key) | ((found == key) & (to < target))
                        key, target = min(key, found), to if is_better else target
                        bound = _value_bound(gauge, key)
                        near = 0 if gauge.exact else near & (values <= bound) & ~(1 << other)
                best[np.uint64(lane)], targets[np.uint64(lane)] = key, target
                bounds[np.uint64(lane)] = bound
                if key < limits[component]:
                    limits[component] = key
        linked = forest.linked[index]
        while asking:
            lane, asking = lowest_bit(asking), without_lowest(asking)
            at = batch.start + lane
            forest.keys[at], forest.targets[at] = max(best[lane], forest.keys[at]), targets[lane]
            linked |= (targets[lane] != _NOWHERE) << lane
        forest.linked[index] = linked


@kernel
def _merge(
    tree: Tree, forest: _Forest, numbers: Integers, chosen: Integers, edges: Integers, n_edges: int
) -> int:
    """Add each component's lightest edge, put the new numbers in `numbers`, and count them."""
    components, limits, order = forest.components, forest.limits, tree.leaves.order
    for component in range(len(numbers)):
        numbers[component], limits[component] = component, math.inf
    for index in range(len(forest.linked)):
        start, lanes = batch_at(tree.leaves.table, index).start, forest.linked[index]
        while lanes:
            at, lanes = start + lowest_bit(lanes), without_lowest(lanes)
            own, key = np.uint32(peek(components, at)), peek(forest.keys, at)
            chosen[own] = at if key <= limits[own] else chosen[own]
            limits[own] = min(limits[own], key)
    for component in range(len(numbers)):
        at = peek(chosen, component)
        to = peek(forest.targets, at)
        # Equal edges can close a cycle, and any one of them may be left out.
        if join(numbers, component, peek(components, to)):
            edges[0, n_edges], edges[1, n_edges] = peek(order, at), peek(order, to)
            n_edges += 1
    count = 0
    for component in range(len(numbers)):
        is_root = numbers[component] == component
        numbers[component] = count if is_root else peek(numbers, numbers[component])
        count += is_root
    return count
