"""Each point's summed distance to its own cluster, and its mean distance to the nearest other.

With the points sorted by cluster, a point that meets the others in order needs only one running
sum, so memory is linear however many clusters there are. Each distance is computed once and
serves both its ends. Panels I and J meet in round I + J: no panel is in two meetings of a round,
and each meets the others in order, so the sums do not depend on the panels' size or the threads.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.engine.scalar import first_bits, peek, scratch
from shoal.engine.threads import thread_count
from shoal.geometry.formulas import COSINE, SQUARED_EUCLIDEAN, Formula, distance_tile
from shoal.geometry.magnitude import scale_of
from shoal.geometry.space import Space
from shoal.geometry.strips.scan import Strip
from shoal.geometry.strips.source import ROUGHLY
from shoal.geometry.strips.space import StripSpace
from shoal.geometry.tree.space import TreeSpace
from shoal.metrics.blocks import (
    BLOCK,
    BLOCK_PAIRS,
    Blocks,
    blocks_of,
    fill_square,
    unit_rows,
)
from shoal.metrics.grouping import Grouping
from shoal.metrics.scatter import measure_scatter

_STAGE = "measuring distances"
_PANELS_PER_THREAD = 12
# A meeting's pairs times their columns: too little to share, and the most between interruptions.
_LEAST_WORK, _MOST_WORK = 2**21, 2**26
# A root costs about as much as this many columns.
_ROOT_COLUMNS = 8
_BAND_CELLS = 2**17


class Sums(NamedTuple):
    """For each position of the grouping, in a unit that leaves only their ratios a meaning."""

    own: Floats
    nearest: Floats
    running: Floats


def distance_sums(space: Space, grouping: Grouping) -> Sums:
    n = len(grouping.order)
    sums = Sums(np.zeros(n + BLOCK), np.full(n + BLOCK, np.inf), np.zeros(n + BLOCK))
    if isinstance(space, TreeSpace) and space.formula.code in (SQUARED_EUCLIDEAN, COSINE):
        _sum_squares(space, grouping, sums)
    elif (blocks := blocks_of(space, grouping.order)) is not None:
        _sum_blocks(blocks, grouping, sums)
    else:
        assert isinstance(space, StripSpace)
        # Excluded rows go to a spare cluster.
        clusters = np.full(space.size, grouping.n_clusters, np.uint32)
        clusters[grouping.order] = grouping.clusters

        def visit(strip: Strip, rows: Indexes, part: slice) -> None:
            totals = np.empty((4, grouping.n_clusters + 1))
            _sum_strip(strip, part.start, clusters, grouping, totals, sums)

        space.own.each_strip(grouping.order, np.inf, visit, _STAGE, ROUGHLY)
    return Sums(*(values[:n] for values in sums))


def _sum_squares(space: TreeSpace, grouping: Grouping, sums: Sums) -> None:
    """The mean squared distance to a cluster is that to its mean plus its variance: no pairs."""
    rows = space.rows
    points = unit_rows(rows) if space.formula.code == COSINE else rows * np.float64(scale_of(rows))
    # The means are rounded, so an offset must not set their size.
    points -= points[0].copy()
    points = frozen(points)
    scatter = measure_scatter(points, grouping, 1.0)
    means, variances = frozen(scatter.means), scatter.squares / scatter.sizes
    everyone, height = np.arange(len(means)), _BAND_CELLS // len(means) + 1

    def measure(first: int, last: int) -> None:
        for start in range(first, last, height):
            band = slice(start, min(last, start + height))
            some, clusters = grouping.order[band], grouping.clusters[band]
            # The tile's vectors run along its columns, so whole vectors of rows go there.
            padded = np.pad(some, (0, -len(some) % BLOCK))
            tile = distance_tile(Formula(SQUARED_EUCLIDEAN, 1.0), means, everyone, points, padded)
            tile = tile[:, : len(some)] + variances[:, None]
            own = clusters, np.arange(len(some))
            sums.own[band], tile[own] = tile[own] * scatter.sizes[clusters], np.inf
            sums.nearest[band] = tile.min(axis=0)

    parallel(measure, len(grouping.order), grain=_LEAST_WORK // means.size + 1, stage=_STAGE)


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
