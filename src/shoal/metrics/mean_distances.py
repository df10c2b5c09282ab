"""Each point's summed distance to its own cluster, and its mean distance to the nearest other.

With the points sorted by cluster, a point that meets the others in order needs only one running
sum, so memory is linear however many clusters there are. Each distance is computed once and
serves both its ends. Panels I and J meet in round I + J: no panel is in two meetings of a round,
and each meets the others in order, so the sums do not depend on the panels' size or the threads.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.engine.scalar import first_bits, peek, scratch
from shoal.engine.threads import thread_count
from shoal.geometry.space import Space
from shoal.geometry.strips.scan import Strip
from shoal.metrics.blocks import BLOCK, BLOCK_PAIRS, Blocks, blocks_of, fill_square
from shoal.metrics.grouping import Grouping
from shoal.metrics.strips import each_strip

_STAGE = "measuring distances"
_PANELS_PER_THREAD = 12
# A meeting's pairs times their columns: too little to share, and the most between interruptions.
_LEAST_WORK, _MOST_WORK = 2**21, 2**26
# A root costs about as much as this many columns.
_ROOT_COLUMNS = 8


class Sums(NamedTuple):
    """For each position of the grouping."""

    own: Floats
    nearest: Floats
    running: Floats


def distance_sums(space: Space, grouping: Grouping) -> Sums:
    n = len(grouping.order)
    sums = Sums(np.zeros(n + BLOCK), np.full(n + BLOCK, np.inf), np.zeros(n + BLOCK))
    blocks = blocks_of(space, grouping.order)
    if blocks is not None:
        _sum_blocks(blocks, grouping, sums)
    else:
        # Excluded rows go to a spare cluster.
        clusters = np.full(space.size, grouping.n_clusters, np.uint32)
        clusters[grouping.order] = grouping.clusters

        def visit(strip: Strip, rows: Indexes, part: slice) -> None:
            totals = np.empty((4, grouping.n_clusters + 1))
            _sum_strip(strip, part.start, clusters, grouping, totals, sums)

        each_strip(space, grouping.order, visit, _STAGE)
    return Sums(*(values[:n] for values in sums))


def _sum_blocks(blocks: Blocks, grouping: Grouping, sums: Sums) -> None:
    n, cost = len(grouping.order), blocks.n_columns + _ROOT_COLUMNS
    even_share = n / (_PANELS_PER_THREAD * thread_count())
    size = np.clip(even_share, (_LEAST_WORK / cost) ** 0.5, (_MOST_WORK / cost) ** 0.5)
    panel = (int(size) // BLOCK + 1) * BLOCK
    last = (n - 1) // panel
    for turn in range(2 * last + 1):
        report(_STAGE, turn, 2 * last + 1)
        lowest = max(0, turn - last)
        parallel(_meet, turn // 2 + 1 - lowest, lowest, turn, panel, blocks, grouping, sums)
    report(_STAGE, 2 * last + 1, 2 * last + 1)


@kernel
def _meet(
    start: int,
    stop: int,
    lowest: int,
    turn: int,
    panel: int,
    blocks: Blocks,
    grouping: Grouping,
    sums: Sums,
) -> None:
    n, square = len(grouping.order), scratch(BLOCK_PAIRS, np.float64)
    for index in range(lowest + start, lowest + stop):
        low, high = index * panel, (turn - index) * panel
        for first in range(low, min(n, low + panel), BLOCK):
            for other in range(max(first, high), min(n, high + panel), BLOCK):
                fill_square(blocks, first, other, square)
                _add_down(square, first, other, grouping, sums)
                if first != other:
                    _add_across(square, first, other, grouping, sums)


@helper
def _add_down(square: Floats, first: int, other: int, grouping: Grouping, sums: Sums) -> None:
    """The points of the square's columns meet those of its lines."""
    at, end = first, min(first + BLOCK, len(grouping.order))
    while at < end:
        cluster = peek(grouping.clusters, at)
        stop = min(end, peek(grouping.bounds, cluster + 1))
        total = simd.full(0, square, BLOCK)
        for line in range(at - first, stop - first):
            total = total + simd.load(square, line * BLOCK, BLOCK)
        _absorb(total, other, cluster, stop, grouping, sums)
        at = stop


@helper
def _add_across(square: Floats, first: int, other: int, grouping: Grouping, sums: Sums) -> None:
    """The points of the square's lines meet those of its columns."""
    totals = scratch(BLOCK, np.float64)
    at, end = other, min(other + BLOCK, len(grouping.order))
    while at < end:
        cluster = peek(grouping.clusters, at)
        stop = min(end, peek(grouping.bounds, cluster + 1))
        lanes = _lanes_between(at - other, stop - other)
        for line in range(BLOCK):
            values = simd.load(square, line * BLOCK, BLOCK)
            totals[line] = simd.total(simd.select(lanes, values, 0.0))
        _absorb(simd.load(totals, 0, BLOCK), first, cluster, stop, grouping, sums)
        at = stop


@inline
def _absorb(
    total: Any, first: int, cluster: int, reached: int, grouping: Grouping, sums: Sums
) -> None:
    """Add a block's distances to part of a cluster, and settle the cluster if it ends there."""
    total = total + simd.load(sums.running, first, BLOCK)
    start, stop = peek(grouping.bounds, cluster), peek(grouping.bounds, cluster + 1)
    if reached == stop:
        inside = _lanes_between(start - first, stop - first)
        simd.store(sums.own, first, simd.select(inside, total, simd.load(sums.own, first, BLOCK)))
        means = simd.select(inside, np.inf, total / (stop - start))
        simd.store(sums.nearest, first, simd.minimum(means, simd.load(sums.nearest, first, BLOCK)))
        total = simd.full(0, total, BLOCK)
    simd.store(sums.running, first, total)


@inline
def _lanes_between(start: int, stop: int) -> int:
    return int(first_bits(max(0, stop)) & ~first_bits(max(0, start)))


@kernel
def _sum_strip(
    strip: Strip, first: int, clusters: Any, grouping: Grouping, totals: Floats, sums: Sums
) -> None:
    for line, start in enumerate(strip.starts):
        totals[:] = 0.0
        position = first + line
        row = grouping.order[position]
        # Four sums take turns, so that a run of one cluster does not wait on its own additions.
        for column in range(len(clusters)):
            if column != row:
                distance = peek(strip.distances, start + column)
                totals[column & 3, peek(clusters, column)] += distance
        for cluster in range(len(grouping.bounds) - 1):
            total = totals[0, cluster] + totals[1, cluster] + totals[2, cluster]
            total += totals[3, cluster]
            if cluster == grouping.clusters[position]:
                sums.own[position] = total
            else:
                size = grouping.bounds[cluster + 1] - grouping.bounds[cluster]
                sums.nearest[position] = min(sums.nearest[position], total / size)
