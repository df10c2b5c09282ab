"""Connects the members that lie within a radius of each other.

Each leaf is first split into its own connected groups. A group then needs only one link to each
component among the earlier leaves, and skips any subtree known to lie wholly in its own. So the
work is near linear at any radius.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import (
    lowest_bit,
    peek,
    read_shared,
    scratch,
    without_lowest,
    write_shared,
)
from shoal.geometry.tree.batches import LIGHT_GRAIN, bit_sets
from shoal.geometry.tree.gauge import Gauge, Reach
from shoal.geometry.tree.layout import LEAF, LEAF_SIZE, LEFT, START, Tree, batch_at, field
from shoal.geometry.tree.scan import near_box, points_within
from shoal.geometry.tree.walk import STACK_SIZE, pop, push_children, start_walk
from shoal.geometry.union_find import find, join, number_by_first_row

_MIXED, _EMPTY = -1, -2


class _Groups(NamedTuple):
    firsts: Integers  # Each leaf's first group, and at the end their number
    lanes: Integers  # Each group's points
    parents: Integers
    sole: Integers  # For each node, a group connected to all its members, or _MIXED or _EMPTY


def components(tree: Tree, gauge: Gauge, reach: Reach, members: Flags, grain: int) -> Indexes:
    table, order = tree.leaves.table, tree.leaves.order
    sets = bit_sets(tree.leaves, members)
    found, sizes = np.empty(len(order), np.int64), np.zeros(len(table) + 1, np.int64)
    parallel(_split_leaves, len(table), tree, gauge, reach, sets, found, sizes, grain=4 * grain)
    firsts = sizes.cumsum()
    groups = _Groups(
        firsts,
        np.empty(firsts[-1], np.int64),
        np.empty(firsts[-1], np.int32),
        np.empty(len(tree.nodes), np.int32),
    )
    _start_groups(tree, found, groups)
    del found
    parallel(_link_leaves, len(table), tree, gauge, reach, groups, grain=grain, stage="connecting")
    roots = np.full(len(order), -1, np.int32)
    parallel(_write_roots, len(table), table, order, groups, roots, grain=LIGHT_GRAIN)
    return number_by_first_row(roots)


@kernel
def _split_leaves(
    first: int,
    last: int,
    tree: Tree,
    gauge: Gauge,
    reach: Reach,
    members: Integers,
    found: Integers,
    sizes: Integers,
) -> None:
    for index in range(first, last):
        leaf = batch_at(tree.leaves.table, index)
        unreached, count = members[index], 0
        while unreached:
            group = frontier = 1 << lowest_bit(unreached)
            unreached &= ~group
            while frontier and unreached:
                lane = lowest_bit(frontier)
                near = points_within(gauge, tree.leaves, leaf, lane, leaf, unreached, reach)
                group, unreached = group | near, unreached & ~near
                frontier = without_lowest(frontier) | near
            found[leaf.start + count] = group
            count += 1
        sizes[index + 1] = count


@kernel
def _start_groups(tree: Tree, found: Integers, groups: _Groups) -> None:
    # Children have higher numbers than their parents.
    for node in range(len(tree.nodes) - 1, -1, -1):
        left = field(tree.nodes, node, LEFT)
        if left:
            is_empty = groups.sole[left] == _EMPTY and groups.sole[left + 1] == _EMPTY
        else:
            index, start = field(tree.nodes, node, LEAF), field(tree.nodes, node, START)
            first, last = groups.firsts[index], groups.firsts[index + 1]
            for group in range(first, last):
                groups.lanes[group], groups.parents[group] = found[start + group - first], group
            is_empty = first == last
        groups.sole[node] = _EMPTY if is_empty else _MIXED


@kernel
def _link_leaves(
    first: int, last: int, tree: Tree, gauge: Gauge, reach: Reach, groups: _Groups
) -> None:
    nodes, boxes, leaves = tree
    parents = groups.parents
    stack, bounds = scratch(STACK_SIZE, np.int64), scratch(LEAF_SIZE, leaves.tiles)
    for lane in range(LEAF_SIZE):
        bounds[lane] = reach.outer
    for index in range(first, last):
        batch = batch_at(leaves.table, index)
        own_first, own_last = groups.firsts[index], groups.firsts[index + 1]
        members = 0
        for group in range(own_first, own_last):
            members |= groups.lanes[group]
        top = start_walk(nodes, batch.home, members, stack) if members else 0
        while top:
            top, node, lanes = pop(stack, top)
            if field(nodes, node, START) >= batch.start:
                continue
            sole = _sole_group(nodes, node, groups)
            if sole == _EMPTY:
                continue
            if sole != _MIXED:
                for group in range(own_first, own_last):
                    if find(parents, group) == find(parents, sole):
                        lanes &= ~groups.lanes[group]
            lanes = near_box(gauge, leaves.tiles, batch, lanes, boxes, node, bounds)
            if not lanes:
                continue
            if field(nodes, node, LEFT):
                top = push_children(tree, node, leaves.tiles, batch, lanes, stack, top)
                continue
            other_index = field(nodes, node, LEAF)
            leaf = batch_at(leaves.table, other_index)
            others = groups.firsts[other_index], groups.firsts[other_index + 1]
            for group in range(own_first, own_last):
                asking = lanes & groups.lanes[group]
                wanted = _apart_from(groups, group, others) if asking else 0
                while asking and wanted:
                    lane, asking = lowest_bit(asking), without_lowest(asking)
                    near = points_within(gauge, leaves, batch, lane, leaf, wanted, reach)
                    if near:
                        for other in range(others[0], others[1]):
                            if near & groups.lanes[other]:
                                join(parents, group, other)
                        wanted = _apart_from(groups, group, others)


@inline
def _apart_from(groups: _Groups, group: int, others: tuple[int, int]) -> int:
    """The points of a range of groups that are not yet connected to the given one."""
    root, apart = find(groups.parents, group), 0
    for other in range(others[0], others[1]):
        if find(groups.parents, other) != root:
            apart |= groups.lanes[other]
    return apart


@inline
def _sole_group(nodes: Integers, node: int, groups: _Groups) -> Any:
    """Look up `sole`, and bring it up to date. Joins are never undone, so it stays true."""
    sole = int(read_shared(groups.sole, node))
    if sole != _MIXED:
        return sole
    left = field(nodes, node, LEFT)
    if left:
        one, other = read_shared(groups.sole, left), read_shared(groups.sole, left + 1)
        if one == _MIXED or other == _MIXED:
            return _MIXED
        if min(one, other) != _EMPTY and find(groups.parents, one) != find(groups.parents, other):
            return _MIXED
        sole = max(one, other)
    else:
        index = field(nodes, node, LEAF)
        sole = groups.firsts[index]
        if _apart_from(groups, sole, (sole + 1, groups.firsts[index + 1])):
            return _MIXED
    write_shared(groups.sole, node, sole)
    return sole


@kernel
def _write_roots(
    first: int, last: int, table: Integers, order: Integers, groups: _Groups, roots: Integers
) -> None:
    for index in range(first, last):
        start = batch_at(table, index).start
        for group in range(groups.firsts[index], groups.firsts[index + 1]):
            root, lanes = find(groups.parents, group), groups.lanes[group]
            while lanes:
                roots[peek(order, start + lowest_bit(lanes))] = root
                lanes = without_lowest(lanes)
