"""Swaps children so that the distances between adjacent leaves have the least sum.

For leaves i and j, `costs[i, j]` is the least sum over their lowest common ancestor's leaves with
i at one end and j at the other. Leaves are indexed by position, so that each node is a range.

Bar-Joseph, Gifford and Jaakkola (2001), "Fast optimal leaf ordering for hierarchical clustering".
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import inline, kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.callables import threads_for
from shoal.geometry.dendrogram import leaf_spans
from shoal.geometry.space import Space

# Rows that share one pass over a block of costs.
_ROWS = 16


class _Layout(NamedTuple):
    children: Indexes
    starts: Indexes
    stops: Indexes
    distances: Floats
    costs: Floats


def require_room_to_order(size: int) -> None:
    job = f"The optimal ordering of {size:,} leaves"
    require_memory(16 * size * size, job, "leave optimal_ordering off, or order a sample")


def with_optimal_order(matrix: Floats, space: Space) -> Floats:
    size, children = space.size, matrix[:, :2].astype(np.intp)
    starts, sizes = leaf_spans(children)
    leaves, distances = starts[:size].argsort(), np.empty((size, size))

    def measure(first: int, last: int) -> None:
        for top in range(first * _ROWS, last * _ROWS, _ROWS):
            distances[top : top + _ROWS] = space.quick_tile(leaves[top : top + _ROWS], leaves)

    with threads_for(space.metric):
        parallel(measure, -(-size // _ROWS), grain=4, stage="measuring")
    layout = _Layout(children, starts, starts + sizes, distances, np.zeros((size, size)))
    for step, pair in enumerate(children.tolist()):
        small, large = sorted(pair, key=sizes.__getitem__)
        work = int(sizes[large]) * int(sizes[size + step])

        def join(first: int, last: int, small: int = small, large: int = large) -> None:
            _join(first, last, layout, small, large, np.empty((_ROWS, size)))

        parallel(join, int(sizes[small]), grain=2**20 // work + 1)
        report("ordering", step, size - 1)
    swapped = np.zeros(size - 1, bool)
    _trace(layout, np.empty((2 * size - 1, 2), np.intp), swapped)
    matrix[swapped, :2] = matrix[swapped, 1::-1]
    return matrix


@inline
def _far_side(layout: _Layout, node: int, leaf: int) -> tuple[int, int]:
    """The positions where a node's order can end if it starts at the leaf."""
    step = node - len(layout.costs)
    if step < 0:
        return leaf, leaf + 1
    side = 1 if leaf < layout.stops[layout.children[step, 0]] else 0
    return layout.starts[layout.children[step, side]], layout.stops[layout.children[step, side]]


@inline
def _relax(best: Floats, cost: float, further: Floats) -> None:
    for at in range(len(best)):
        value = cost + further[at]
        best[at] = value if value < best[at] else best[at]


@kernel
def _join(first: int, last: int, layout: _Layout, one: int, other: int, entering: Floats) -> None:
    """Fill the costs from some leaves of one node to all the leaves of its sibling."""
    costs, start, stop = layout.costs, layout.starts[other], layout.stops[other]
    top, end = layout.starts[one] + first, layout.starts[one] + last
    while top < end:
        low, high = _far_side(layout, one, top)
        # The rows of a block lie in one child.
        bottom = min(top + _ROWS, end, low if low > top else end)
        for row in range(top, bottom):
            entering[row - top, start:stop] = np.inf
            costs[row, start:stop] = np.inf
        for leaving in range(low, high):
            gaps = layout.distances[leaving, start:stop]
            for row in range(top, bottom):
                _relax(entering[row - top, start:stop], costs[row, leaving], gaps)
        for entry in range(start, stop):
            low, high = _far_side(layout, other, entry)
            for row in range(top, bottom):
                _relax(costs[row, low:high], entering[row - top, entry], costs[entry, low:high])
        for column in range(start, stop):
            for row in range(top, bottom):
                costs[column, row] = costs[row, column]
        top = bottom


@kernel
def _trace(layout: _Layout, ends: Indexes, swapped: Flags) -> None:
    """From the root down, find each node's first and last leaf, and so its children's order."""
    children, starts, stops, distances, costs = layout
    size = len(costs)
    middle, best = stops[children[-1, 0]], np.inf
    ends[-1, 0], ends[-1, 1] = 0, middle
    for first in range(middle):
        for last in range(middle, size):
            if costs[first, last] < best:
                best, ends[-1, 0], ends[-1, 1] = costs[first, last], first, last
    for step in range(size - 2, -1, -1):
        first, last = ends[size + step, 0], ends[size + step, 1]
        side = 1 if first >= starts[children[step, 1]] else 0
        before, after, swapped[step] = children[step, side], children[step, 1 - side], side
        low, high = _far_side(layout, before, first)
        after_low, after_high = _far_side(layout, after, last)
        ends[before, 0], ends[before, 1], best = first, low, np.inf
        ends[after, 0], ends[after, 1] = after_low, last
        for leaving in range(low, high):
            for entry in range(after_low, after_high):
                cost = costs[first, leaving] + distances[leaving, entry] + costs[last, entry]
                if cost < best:
                    best, ends[before, 1], ends[after, 0] = cost, leaving, entry
