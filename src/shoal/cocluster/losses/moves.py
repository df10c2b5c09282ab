"""Each line's cheapest cluster. A line stays where it is unless another is cheaper beyond rounding.

A table has a row for each cluster of the other axis, and a lane for each candidate.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.cocluster.lines import Cells, Lines, Partition, grain
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, lowest_bit, peek

ROUNDING = 1e-12
_LANES, _WIDE = 8, 16


class Moves(NamedTuple):
    """New labels, and the lines' costs there, less terms that no label of this axis changes."""

    labels: Indexes
    costs: Floats


def by_squares(means: Floats, counts: Floats, blocks: Floats, labels: Indexes) -> Moves:
    """Least sum of counts * (means - block)². `counts` may be one row that all lines share."""
    return _run(_by_squares, blocks, blocks.size / 8, labels, means, counts)


def by_products(sums: Floats, prices: Floats, labels: Indexes) -> Moves:
    """Least sum of sums * prices, none of them negative."""
    return _run(_by_products, prices, prices.size / 8, labels, sums)


def by_absolute_gaps(lines: Lines, across: Partition, blocks: Floats, labels: Indexes) -> Moves:
    """Least sum of |cell - block|."""
    cells = lines.cells
    # A sparse line starts from the cost of a line of zeros, which its stored cells correct.
    of_zeros = np.einsum("ab,b->a", np.abs(blocks), across.sizes() * lines.is_sparse)
    work = (len(cells.values) / lines.n_lines + 8) * -(-len(blocks) // _WIDE)
    inputs = (cells, lines.is_sparse, across.labels, _as_table(of_zeros[:, None]))
    return _run(_by_absolute_gaps, blocks, work, labels, *inputs)


def by_costs(costs: Reals, labels: Indexes, slack: float) -> Moves:
    """Least of the given costs, which are good to within `slack`."""
    lines, best = np.arange(len(costs)), costs.argmin(axis=1)
    stays = (labels >= 0) & (costs[lines, labels] <= costs[lines, best] + slack)
    chosen = np.where(stays, labels, best)
    return Moves(chosen, costs[lines, chosen].astype(np.float64))


def _as_table(blocks: Floats) -> Floats:
    table = np.zeros((blocks.shape[1], -(-len(blocks) // _WIDE) * _WIDE))
    table[:, : len(blocks)] = blocks.T
    return table


def _run(task: Any, blocks: Floats, work: float, labels: Indexes, *inputs: Any) -> Moves:
    moves = Moves(labels.copy(), np.empty(len(labels)))
    table, share = _as_table(blocks), grain(work + 8)
    parallel(task, len(labels), table, len(blocks), *moves, *inputs, grain=share)
    return moves


@inline
def _compare(costs: Any, first: int, count: int, own: int, race: Any) -> Any:
    """Enter the clusters from `first` in a race: the best cost, its cluster, and the own cost."""
    least, best, current = race
    costs = simd.select(first_bits(count - first), costs, np.inf)
    low = simd.smallest(costs)
    if low < least:
        least, best = low, first + lowest_bit(costs == low)
    if 0 <= own - first < 32:
        current = min(current, simd.smallest(simd.select(1 << (own - first), costs, np.inf)))
    return least, best, current


@inline
def _finish(line: int, race: Any, slack: float, labels: Indexes, costs: Floats) -> None:
    least, best, current = race
    if least + ROUNDING * least + slack < current:
        labels[line], current = best, least
    costs[line] = current if current > slack else 0.0


@kernel
def _by_squares(
    start: int,
    stop: int,
    table: Floats,
    count: int,
    labels: Indexes,
    costs: Floats,
    means: Floats,
    counts: Floats,
) -> None:
    depth, width = table.shape
    for line in range(start, stop):
        race = (np.inf, 0, np.inf)
        weights = line * depth if len(counts) > 1 else 0
        size = 0.0
        for first in range(0, count, _LANES):
            total, size = simd.full(0.0, table, _LANES), 0.0
            for other in range(depth):
                mean, weight = peek(means, line * depth + other), peek(counts, weights + other)
                gaps = simd.load(table, other * width + first, _LANES) - mean
                total = simd.multiply_add(gaps * weight, gaps, total)
                size += weight * mean * mean
            race = _compare(total, first, count, labels[line], race)
        _finish(line, race, 1e-28 * size, labels, costs)


@kernel
def _by_products(
    start: int, stop: int, table: Floats, count: int, labels: Indexes, costs: Floats, sums: Floats
) -> None:
    depth, width = table.shape
    for line in range(start, stop):
        race, mass = (np.inf, 0, np.inf), 0.0
        for first in range(0, count, _WIDE):
            total, mass = simd.full(0.0, table, _WIDE), 0.0
            for other in range(depth):
                share = peek(sums, line * depth + other)
                prices = simd.load(table, other * width + first, _WIDE)
                total = simd.multiply_add(prices, share, total)
                mass += share
            race = _compare(total, first, count, labels[line], race)
        _finish(line, race, ROUNDING * mass, labels, costs)


@kernel
def _by_absolute_gaps(
    start: int,
    stop: int,
    table: Floats,
    count: int,
    labels: Indexes,
    costs: Floats,
    cells: Cells,
    is_sparse: bool,
    across: Indexes,
    of_zeros: Floats,
) -> None:
    width = table.shape[1]
    for line in range(start, stop):
        race = (np.inf, 0, np.inf)
        begin, end = cells.starts[line], cells.starts[line + 1]
        for first in range(0, count, _WIDE):
            total = simd.load(of_zeros, first, _WIDE)
            for at in range(begin, end):
                other = peek(across, peek(cells.places, at) if is_sparse else at - begin)
                if other < 0:
                    continue
                blocks = simd.load(table, other * width + first, _WIDE)
                value = np.float64(peek(cells.values, at))
                if is_sparse:
                    total -= simd.absolute(blocks)
                if value == value:
                    total += simd.absolute(blocks - value)
            race = _compare(total, first, count, labels[line], race)
        _finish(line, race, ROUNDING * of_zeros[0, race[1]], labels, costs)
