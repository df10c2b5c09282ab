"""Builds the tree by cutting each box's widest side in the middle.

Middle cuts fall in the gaps between clusters and set outliers apart, which medians do not. In
large nodes the cut is kept within a sample's bulk, lest heavy tails be peeled off row by row.
The shape never depends on the number of threads, though the nodes' numbers do.
"""

import math
from typing import Any

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Integers, Reals, aligned_empty
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import (
    add_shared,
    count_bits,
    first_bits,
    lowest_bit,
    peek,
    scratch,
    without_lowest,
)
from shoal.geometry.formulas import Rows
from shoal.geometry.tree.batches import tiled
from shoal.geometry.tree.layout import (
    AXIS,
    DEEPEST,
    DEPTH,
    LANES,
    LEAF,
    LEAF_SIZE,
    LEFT,
    NODE_FIELDS,
    PARENT,
    START,
    STOP,
    Tree,
    field,
    padded,
)

_LARGE_NODE = 2048
_SAMPLE = 15
_SERIAL_CELLS = 2**14
# From here on nodes are simply halved, which bounds the depth.
_DEEPEST_CUT = DEEPEST - 34


def build_tree(coordinates: Reals, boxed: int, rows: Rows) -> Tree:
    """Index the coordinates, with boxes on the first `boxed` columns."""
    capacity = len(coordinates) // 8 + 64
    while (grown := _grow(coordinates, boxed, capacity)) is None:
        capacity *= 4
    nodes, boxes, order = grown
    table = np.empty(((len(nodes) + 1) // 2, 4), np.int64)
    _list_leaves(nodes, coordinates.shape[1], table)
    return Tree(nodes, boxes, tiled(coordinates, order, table, rows))


def _grow(coordinates: Reals, boxed: int, capacity: int) -> tuple[Any, Any, Any] | None:
    """The nodes, their boxes and the order of the rows, or None if more nodes are needed."""
    n = len(coordinates)
    # An odd number of cache lines, so that the columns do not compete for one cache set.
    stride = (n + 2 * LEAF_SIZE) // 32 * 32 + 64 // coordinates.itemsize
    columns = aligned_empty(boxed * stride, coordinates.dtype).reshape(boxed, stride)
    order = np.empty(n, np.int32)
    parallel(_transpose, n, coordinates, columns, order, grain=4 * _SERIAL_CELLS // boxed + 1)
    nodes = np.empty((capacity, NODE_FIELDS), np.int32)
    boxes = np.empty((capacity, 2 * boxed), coordinates.dtype)
    nodes[0] = 0
    nodes[0, STOP] = n
    used = np.ones(1, np.int64)
    frontier = np.zeros(1, np.intp)
    # Each wave cuts until there are enough subtrees to share among more threads.
    waves = [n * 3 // 4, n // 8, n // 64] if n * boxed > _SERIAL_CELLS else []
    for limit in [*(size for size in waves if size > 4 * LEAF_SIZE), LEAF_SIZE]:
        state = frontier, limit, columns, order, nodes, boxes, used
        parallel(_split_subtrees, len(frontier), *state, stage="indexing")
        if used[0] > capacity:
            return None
        if limit > LEAF_SIZE:
            frontier = np.flatnonzero(nodes[: used[0], LEFT] == 0)
    return nodes[: used[0]], boxes[: used[0]], order


@kernel
def _transpose(start: int, stop: int, coordinates: Reals, columns: Reals, order: Integers) -> None:
    for first in range(start, stop, LEAF_SIZE):
        for axis in range(len(columns)):
            for row in range(first, min(stop, first + LEAF_SIZE)):
                columns[axis, row] = coordinates[row, axis]
    for row in range(start, stop):
        order[row] = row


@kernel
def _split_subtrees(
    first: int,
    last: int,
    frontier: Integers,
    limit: int,
    columns: Reals,
    order: Integers,
    nodes: Integers,
    boxes: Reals,
    used: Integers,
) -> None:
    waiting = scratch(DEEPEST, np.int64)
    for index in range(first, last):
        waiting[0], top = frontier[index], 1
        if frontier[index] == 0:
            _fit_box(columns, 0, len(order), boxes, 0)
        while top:
            top -= 1
            node = waiting[top]
            start, stop = field(nodes, node, START), field(nodes, node, STOP)
            if stop - start <= limit:
                continue
            left = add_shared(used, 0, 2)
            if left + 2 > len(nodes):
                return
            axis, cut = _choose_cut(columns, start, stop, boxes, node)
            middle = (start + stop) // 2
            if cut < math.inf and nodes[node, DEPTH] < _DEEPEST_CUT:
                middle = _partition(columns, order, start, stop, axis, cut)
            nodes[node, LEFT], nodes[node, AXIS] = left, axis
            for child in range(left + 1, left - 1, -1):
                nodes[child, START] = start if child == left else middle
                nodes[child, STOP] = middle if child == left else stop
                nodes[child, LEFT], nodes[child, PARENT] = 0, node
                nodes[child, DEPTH] = nodes[node, DEPTH] + 1
                _fit_box(columns, nodes[child, START], nodes[child, STOP], boxes, child)
                waiting[top] = child
                top += 1


@inline
def _fit_box(columns: Reals, start: int, stop: int, boxes: Reals, node: int) -> None:
    for axis in range(len(columns)):
        at, end = axis * columns.shape[1] + start, axis * columns.shape[1] + stop
        low = high = simd.full(peek(columns, at), columns, LANES)
        while at + LANES < end:
            values = simd.load(columns, at, LANES)
            low, high = simd.minimum(low, values), simd.maximum(high, values)
            at += LANES
        values = simd.select(first_bits(end - at), simd.load(columns, at, LANES), low)
        boxes[node, axis] = simd.smallest(simd.minimum(low, values))
        boxes[node, len(columns) + axis] = simd.largest(simd.maximum(high, values))


@inline
def _choose_cut(columns: Reals, start: int, stop: int, boxes: Reals, node: int) -> tuple[int, Any]:
    """An axis and a value with some points at or below it and some above, else infinity."""
    axis, widest = 0, 0.0
    for candidate in range(len(columns)):
        extent = boxes[node, len(columns) + candidate] - boxes[node, candidate]
        if extent > widest:
            axis, widest = candidate, extent
    if not widest:
        return axis, math.inf
    low, high = boxes[node, axis], boxes[node, len(columns) + axis]
    cut = 0.5 * low + 0.5 * high
    if stop - start > _LARGE_NODE:
        cut = _within_bulk(columns, start, stop, axis, cut, high)
    # The comparison is made in the columns' own precision, where the cut may round up to `high`.
    cut = simd.smallest(simd.full(cut, columns, 1))
    return axis, cut if low <= cut < high else low


@helper
def _within_bulk(
    columns: Reals, start: int, stop: int, axis: int, cut: float, high: float
) -> float:
    lowest, highest = math.inf, -math.inf
    for draw in range(1, _SAMPLE + 1):
        # Steps of the golden ratio fall in with no period in the rows.
        value = columns[axis, start + int(draw * 0.6180339887498949 % 1 * (stop - start))]
        lowest, highest = min(lowest, value), max(highest, value)
    return min(max(cut, lowest), highest) if lowest < high else cut


@inline
def _partition(
    columns: Reals, order: Integers, start: int, stop: int, axis: int, cut: float
) -> int:
    """Move the points at or below the cut to the front, and return where the others begin.

    Vectors find the misplaced points, so no branch depends on a single value.
    """
    base, middle = axis * columns.shape[1], start
    for at in range(start, stop, LEAF_SIZE):
        middle += count_bits(_at_most(columns, base + at, cut) & first_bits(stop - at))
    front, back = start - LEAF_SIZE, middle - LEAF_SIZE
    too_high = too_low = 0
    while True:
        while not too_high:
            front += LEAF_SIZE
            if front >= middle:
                return middle
            too_high = ~_at_most(columns, base + front, cut) & first_bits(middle - front)
        while not too_low:
            back += LEAF_SIZE
            too_low = _at_most(columns, base + back, cut) & first_bits(stop - back)
        swaps = min(count_bits(too_high), count_bits(too_low))
        for column in range(len(columns)):
            _swap(columns[column], front, too_high, back, too_low, swaps)
        too_high, too_low = _swap(order, front, too_high, back, too_low, swaps)


@inline
def _at_most(columns: Reals, at: int, cut: float) -> int:
    return simd.load(columns, at, LEAF_SIZE) <= cut  # type: ignore[no-any-return]


@inline
def _swap(
    values: Any, front: int, ones: int, back: int, others: int, swaps: int
) -> tuple[int, int]:
    for _ in range(swaps):
        one, other = np.uint64(front + lowest_bit(ones)), np.uint64(back + lowest_bit(others))
        values[one], values[other] = values[other], values[one]
        ones, others = without_lowest(ones), without_lowest(others)
    return ones, others


@kernel
def _list_leaves(nodes: Integers, n_columns: int, table: Integers) -> None:
    waiting = scratch(DEEPEST, np.int64)
    waiting[0], top, leaf, offset = 0, 1, 0, 0
    while top:
        top -= 1
        node = waiting[top]
        if nodes[node, LEFT]:
            waiting[top], waiting[top + 1] = nodes[node, LEFT] + 1, nodes[node, LEFT]
            top += 2
        else:
            size = nodes[node, STOP] - nodes[node, START]
            table[leaf, 0], table[leaf, 1] = nodes[node, START], size
            table[leaf, 2], table[leaf, 3] = offset, node
            nodes[node, LEAF] = leaf
            leaf += 1
            offset += padded(size) * n_columns
