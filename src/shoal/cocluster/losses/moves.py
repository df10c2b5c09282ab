"""Each line's cheapest cluster.

A line stays where it is unless another cluster is cheaper beyond rounding, so that ties cannot
make it wander. A line with the label -1 takes the lowest of the cheapest.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import OCTET, grain, octet_at
from shoal.cocluster.lines import Cells, Lines, Partition, value_at
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals, aligned_empty, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch
from shoal.engine.turning import SQUARE, store_turned

ROUNDING = 1e-12
_TILE = 32  # Lines that are compared with a cluster at once
_LANES = 16  # Clusters that are compared with a cell at once
_NO_COUNTS = np.empty((0, 0))


class Moves(NamedTuple):
    """New labels, and the lines' costs there, less terms that no label of this axis changes."""

    labels: Indexes
    costs: Floats


def by_squares(sums: Floats, counts: Floats, blocks: Floats, labels: Indexes) -> Moves:
    """Least sum of counts * (sums / counts - block)². All lines may share one row of `counts`."""
    return _by_tiles(sums, counts, blocks, labels)


def by_products(sums: Floats, prices: Floats, labels: Indexes) -> Moves:
    """Least sum of sums * prices, none of them negative."""
    return _by_tiles(sums, _NO_COUNTS, prices, labels)


def _by_tiles(sums: Floats, counts: Floats, blocks: Floats, labels: Indexes) -> Moves:
    moves = Moves(labels.copy(), np.empty(len(labels)))
    inputs = (sums, counts, frozen(blocks), *moves)

    def move(start: int, stop: int) -> None:
        _move_tiles(start, stop, *inputs, aligned_empty(2 * sums.shape[1] * _TILE, np.float64))

    parallel(move, -(-len(sums) // _TILE), grain=grain(blocks.size + _TILE * sums.shape[1]))
    return moves


def by_absolute_gaps(lines: Lines, across: Partition, blocks: Floats, labels: Indexes) -> Moves:
    """Least sum of |cell - block|."""
    moves, cells = Moves(labels.copy(), np.empty(len(labels))), lines.cells
    table = np.zeros((blocks.shape[1], -(-len(blocks) // _LANES) * _LANES))
    table[:, : len(blocks)] = blocks.T
    # A sparse line starts from the cost of a line of zeros, which its stored cells correct.
    of_zeros = np.einsum("ba,b->a", np.abs(table), across.sizes() * lines.is_sparse)
    share = grain((cells.starts[-1] / lines.n_lines + 16) * table.shape[1] / _LANES)
    inputs = (cells, lines.is_sparse, across.labels, table, len(blocks), of_zeros)
    parallel(_move_by_cells, len(labels), *inputs, *moves, grain=share)
    return moves


def by_costs(costs: Reals, labels: Indexes, slack: float) -> Moves:
    """Least of the given costs, which are good to within `slack`."""
    lines, best = np.arange(len(costs)), costs.argmin(axis=1)
    stays = (labels >= 0) & (costs[lines, labels] <= costs[lines, best] + slack)
    chosen = np.where(stays, labels, best)
    return Moves(chosen, costs[lines, chosen].astype(np.float64))


@inline
def _decide(line: int, race: Any, slack: float, labels: Indexes, costs: Floats) -> None:
    """`race` holds the least cost, its cluster, and the cost of the line's own cluster."""
    least, best, current = race
    if least + ROUNDING * least + slack < current:
        labels[line], current = best, least
    costs[line] = current if current > slack else 0.0


@inline
def _fill_tile(first: int, sums: Floats, counts: Floats, tile: Floats) -> Any:
    """Give each line a lane of means and one of counts, or else of sums. Return the slacks."""
    depth, slacks, square = sums.shape[1], simd.full(0.0, tile, _TILE), scratch(SQUARE, tile)
    for part in range(2 if len(counts) > 1 else 1):
        table = counts if part else sums
        for other in range(0, depth, OCTET):
            for top in range(0, _TILE, OCTET):
                for lane in range(OCTET):
                    at = min(first + top + lane, len(sums) - 1) * depth + other
                    simd.store(square, lane * OCTET, octet_at(table, at, depth - other))
                store_turned(
                    tile, (part * depth + other) * _TILE + top, _TILE, square, depth - other
                )
    for other in range(depth):
        values = simd.load(tile, other * _TILE, _TILE)
        if not len(counts):
            slacks += ROUNDING * values
            continue
        weights = simd.full(counts[0, other], tile, _TILE)
        if len(counts) > 1:
            weights = simd.load(tile, (depth + other) * _TILE, _TILE)
        means = values / simd.maximum(weights, 1.0)
        simd.store(tile, other * _TILE, means)
        slacks += 1e-28 * weights * means * means
    return slacks


@inline
def _tile_costs(tile: Floats, counts: Floats, blocks: Floats, cluster: int) -> Any:
    depth, total = blocks.shape[1], simd.full(0.0, tile, _TILE)
    for other in range(depth):
        values, block = simd.load(tile, other * _TILE, _TILE), peek(blocks, cluster * depth + other)
        if not len(counts):
            total = simd.multiply_add(values, block, total)
        elif len(counts) == 1:
            gaps = values - block
            total = simd.multiply_add(gaps * peek(counts, other), gaps, total)
        else:
            gaps, weights = values - block, simd.load(tile, (depth + other) * _TILE, _TILE)
            total = simd.multiply_add(gaps * weights, gaps, total)
    return total


@kernel
def _move_tiles(
    start: int,
    stop: int,
    sums: Floats,
    counts: Floats,
    blocks: Floats,
    labels: Indexes,
    costs: Floats,
    tile: Floats,
) -> None:
    lanes = scratch(128, np.float64)  # Four vectors
    for first in range(start * _TILE, min(stop * _TILE, len(sums)), _TILE):
        size = min(_TILE, len(sums) - first)
        for lane in range(_TILE):
            lanes[lane] = labels[first + min(lane, size - 1)]
        own = simd.load(lanes, 0, _TILE)
        simd.store(lanes, 3 * _TILE, _fill_tile(first, sums, counts, tile))
        least = current = simd.full(np.inf, tile, _TILE)
        best = simd.full(0.0, tile, _TILE)
        for cluster in range(len(blocks)):
            total = _tile_costs(tile, counts, blocks, cluster)
            best = simd.select(total < least, cluster, best)
            least = simd.minimum(total, least)
            current = simd.select(own == cluster, total, current)
        simd.store(lanes, 0, least)
        simd.store(lanes, _TILE, best)
        simd.store(lanes, 2 * _TILE, current)
        for lane in range(size):
            race = (lanes[lane], int(lanes[_TILE + lane]), lanes[2 * _TILE + lane])
            _decide(first + lane, race, lanes[3 * _TILE + lane], labels, costs)


@kernel
def _move_by_cells(
    start: int,
    stop: int,
    cells: Cells,
    is_sparse: bool,
    across: Indexes,
    table: Floats,
    count: int,
    of_zeros: Floats,
    labels: Indexes,
    costs: Floats,
) -> None:
    """`table` has a row for each cluster across, and a lane for each of `count` candidates."""
    width = table.shape[1]
    for line in range(start, stop):
        least, best, current = np.inf, 0, np.inf
        begin, end = cells.starts[line], cells.starts[line + 1]
        for first in range(0, count, _LANES):
            total = simd.load(of_zeros, first, _LANES)
            for at in range(begin, end):
                other = peek(across, peek(cells.places, at) if is_sparse else at - begin)
                if other < 0:
                    continue
                blocks = simd.load(table, other * width + first, _LANES)
                value = value_at(cells, at)
                if is_sparse:
                    total -= simd.absolute(blocks)
                if value == value:
                    total += simd.absolute(blocks - value)
            total = simd.select(first_bits(count - first), total, np.inf)
            if simd.smallest(total) < least:
                least = simd.smallest(total)
                best = first + lowest_bit(total == least)
            if first <= labels[line] < first + _LANES:
                current = simd.smallest(simd.select(1 << (labels[line] - first), total, np.inf))
        _decide(line, (least, best, current), ROUNDING * of_zeros[best], labels, costs)
