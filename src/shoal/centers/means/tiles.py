"""Nearest centers for tiles of dense rows, with a bound for each tile and center.

A tile holds 64 rows in float32, column by column. Its slack for a center is a lower bound on how
much farther that center is than their own from any of its rows. Each round takes the centers'
moves off the slack, and only centers left without any are measured. This is Elkan's idea (2003)
with a tile in place of a point, so that the bounds take a 64th of the memory and all the work
runs in vectors. Wide rows, whose bounds are weak, may also keep their costs at the centers that
have not moved.

Float32 only filters: a distance is off by at most a share `_error` of itself plus the tile's
blur, and centers that are so close to a tie are compared again in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.cells import (
    ABSOLUTE,
    OCTET,
    SQUARED,
    SQUARED_WITH_MISSING,
    TILE,
    fetch_cell,
    fetch_row,
    gap_cost,
    gap_costs,
    octet,
    octet_at,
)
from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Indexes, Integers, Reals
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.scalar import (
    add_shared,
    count_bits,
    first_bits,
    lowest_bit,
    peek,
    scratch,
    without_lowest,
)
from shoal.engine.turning import SQUARE, store_turned
from shoal.geometry.formulas import Rows, cell, width

MOVED, MEASURED, OWNERS = range(3)  # The entries of a scan's tally
BOUND_LANES = 16

_ROUNDING = 2.0**-24
_UNDERFLOW = 2.0**-50
_SHRINK = 1 - 4 * _ROUNDING
_WIDE = 96  # From this many columns on, the processor does not foresee the reads of a band
_BAND = 16  # Rows that are read side by side: they fill a cache line of each column


class Tiles(NamedTuple):
    cells: Any  # Tile, column, lane: (cell - origin) * scale
    blurs: Any  # The most that rounding the cells changes a distance in each tile
    code: int


def scale_for(largest: float, exponent: int) -> float:
    """The power of two that brings `largest` just below 2**exponent."""
    return math.ldexp(1, min(1000, exponent - math.frexp(largest)[1]))


@kernel
def fill_tiles(
    start: int, stop: int, tiles: Tiles, data: Rows, rows: Integers, origin: Floats, scale: float
) -> bool:
    """Returns whether no cell is NaN."""
    n_columns, square, present = width(data), scratch(SQUARE, np.float32), -1
    for tile in range(start, stop):
        for place in range((tile + 1) * TILE, min(tile + 2, stop) * TILE):
            fetch_row(data, peek(rows, place))
        for band in range(0, TILE, _BAND):
            for column in range(0, n_columns, OCTET):
                shift = octet_at(origin, column, n_columns - column)
                for first in range(band, band + _BAND, OCTET):
                    for lane in range(OCTET):
                        place = tile * TILE + first + lane
                        if n_columns >= _WIDE:
                            fetch_cell(data, peek(rows, min(place + _BAND, len(rows) - 1)), column)
                        gaps = octet(data, peek(rows, place), column) - shift
                        simd.store(square, lane * OCTET, simd.convert(gaps * scale, np.float32))
                    at = (tile * n_columns + column) * TILE + first
                    store_turned(tiles.cells, at, TILE, square, n_columns - column)
        lengths = simd.full(0, np.float32, TILE)
        for column in range(n_columns):
            line = simd.load(tiles.cells, (tile * n_columns + column) * TILE, TILE)
            lengths += gap_costs(tiles.code == ABSOLUTE, line)
            present &= line == line
        longest = _distance(tiles.code, simd.largest(lengths))
        tiles.blurs[tile] = 3 * _ROUNDING * longest + _UNDERFLOW
    return present == -1


@kernel
def follow_centers(
    centers: Floats,
    known: Floats,
    narrow: Reals,
    moves: Reals,
    origin: Floats,
    scale: float,
    code: int,
) -> None:
    """Bring `known`, and `narrow` in the tiles' units, up to date, and note each center's move."""
    for center in range(len(centers)):
        total = simd.full(0, np.float64, OCTET)
        for column in range(0, len(origin), OCTET):
            at, count = center * len(origin) + column, len(origin) - column
            gaps = octet_at(centers, at, count) - octet_at(known, at, count)
            total += gap_costs(code == ABSOLUTE, gaps * scale)
        moves[center] = _distance(code, simd.total(total)) * (1 + 8 * _ROUNDING)
        for column in range(len(origin)):
            known[center, column] = centers[center, column]
            narrow[center, column] = (centers[center, column] - origin[column]) * scale


@inline
def _distance(code: int, cost: Any) -> Any:
    return cost if code == ABSOLUTE else math.sqrt(cost)


@inline
def _error(code: int, n_columns: int) -> Any:
    return np.float32(((n_columns if code == ABSOLUTE else n_columns // 2) + 12) * _ROUNDING)


@inline
def _fold_pair(code: int, cells: Any, tile: int, centers: Any, one: int, other: int) -> Any:
    n_columns = cells.shape[1]
    costs = other_costs = simd.full(0, np.float32, TILE)
    for column in range(n_columns):
        line = simd.load(cells, (tile * n_columns + column) * TILE, TILE)
        gaps = line - peek(centers, one * n_columns + column)
        other_gaps = line - peek(centers, other * n_columns + column)
        if code == SQUARED:
            costs, other_costs = (
                simd.add_square(costs, gaps),
                simd.add_square(other_costs, other_gaps),
            )
        else:
            costs += gap_costs(code == ABSOLUTE, gaps)
            other_costs += gap_costs(code == ABSOLUTE, other_gaps)
    return costs, other_costs


@inline
def _pair_costs(tiles: Tiles, tile: int, centers: Any, one: int, other: int) -> Any:
    """The tile's costs at two centers, which share the loads. Each code gets a loop of its own."""
    if tiles.code == SQUARED:
        return _fold_pair(SQUARED, tiles.cells, tile, centers, one, other)
    if tiles.code == ABSOLUTE:
        return _fold_pair(ABSOLUTE, tiles.cells, tile, centers, one, other)
    return _fold_pair(SQUARED_WITH_MISSING, tiles.cells, tile, centers, one, other)


@kernel
def costs_at_rows(
    start: int, stop: int, tiles: Tiles, rows: Indexes, narrow: Reals, costs: Floats
) -> None:
    """Write the tiles' costs at a few of their own rows. `narrow` is scratch space for those."""
    for at, row in enumerate(rows):
        for column in range(narrow.shape[1]):
            value = tiles.cells[row // TILE, column, row % TILE]
            narrow[at, column] = value if value == value else 0
    for tile in range(start, stop):
        for one in range(0, len(narrow), 2):
            other = min(one + 1, len(narrow) - 1)
            first, second = _pair_costs(tiles, tile, narrow, one, other)
            simd.store(costs, one * costs.shape[1] + tile * TILE, simd.convert(first, costs))
            simd.store(costs, other * costs.shape[1] + tile * TILE, simd.convert(second, costs))


@kernel
def scan_tiles(
    start: int,
    stop: int,
    listed: Integers,
    close: Integers,
    all_costs: Reals,
    known: Flags,
    tiles: Tiles,
    data: Rows,
    rows: Integers,
    n_rows: int,
    centers: Floats,
    narrow: Reals,
    moves: Reals,
    slack: Reals,
    labels: Integers,
    previous: Integers,
    changed: Integers,
    nearest: Reals,
    tally: Integers,
) -> None:
    """Assign these tiles' rows. An empty `slack` measures every center.

    `listed` and `close` are scratch space: for the centers to measure, and the rows that each may
    be nearest to. So is `all_costs` if `known` is empty. Otherwise it has a part for each tile,
    and `known` says at which centers that holds.
    """
    code, error = tiles.code, _error(tiles.code, width(data))
    growth, moved, measured, owners = np.float32(1 + 3 * error), 0, 0, 0
    for tile in range(start, stop):
        changed[tile], costs = 0, all_costs
        if len(known):
            costs = all_costs[tile * len(centers) * TILE :]
            for center in range(len(centers)):
                known[tile, center] &= moves[center] == 0
        count, n_owners = _list_centers(tile, len(centers), labels, moves, slack, listed)
        if not count:
            continue
        best, n_unknown = simd.full(np.inf, np.float32, TILE), 0
        for at in range(count):
            center = peek(listed, at)
            if len(known) and known[tile, center]:
                best = simd.minimum(best, simd.load(costs, center * TILE, TILE))
                continue
            if len(known):
                known[tile, center] = True
            close[np.uint64(n_unknown)] = center
            n_unknown += 1
        for at in range(0, n_unknown, 2):
            first, second = peek(close, at), peek(close, min(at + 1, n_unknown - 1))
            one, other = _pair_costs(tiles, tile, narrow, first, second)
            simd.store(costs, first * TILE, one)
            simd.store(costs, second * TILE, other)
            best = simd.minimum(best, simd.minimum(one, other))
        measured, owners = measured + n_unknown, owners + n_owners

        worst, blur = simd.largest(best), np.float32(3 * tiles.blurs[tile])
        radius = _distance(code, worst)
        if code == ABSOLUTE:
            limit = best * growth + blur
        else:
            limit = best * (growth * growth) + blur * (2 * growth * radius + blur)
        found, seen, doubtful = simd.full(0, np.int32, TILE), 0, 0
        for at in range(count):
            center = peek(listed, at)
            here = simd.load(costs, center * TILE, TILE)
            close[at] = lanes = here <= limit
            found = simd.select(lanes, center, found)
            doubtful |= seen & lanes
            seen |= lanes
            if len(slack):
                # At a given excess of cost, the distances are closest for the farthest row.
                excess = simd.smallest(simd.select(lanes, np.inf, here - best))
                other_radius = _distance(code, worst + excess) * (np.float32(1) - error)
                slack[tile, center] = other_radius - (radius * growth + blur)

        before = simd.load(labels, tile * TILE, TILE)
        if doubtful or found != before:
            simd.store(labels, tile * TILE, found)
            simd.store(previous, tile * TILE, before)
            while doubtful:
                lane, doubtful = lowest_bit(doubtful), without_lowest(doubtful)
                place, exact = tile * TILE + lane, np.inf
                for at in range(count):
                    if close[at] >> lane & 1:
                        cost = _exact_cost(code == ABSOLUTE, data, rows[place], centers, listed[at])
                        if cost < exact:
                            labels[place], exact = listed[at], cost
                        if len(slack):
                            slack[tile, listed[at]] = 0
            found = simd.load(labels, tile * TILE, TILE)
            changed[tile] = (found != before) & first_bits(n_rows - tile * TILE)
            moved += count_bits(changed[tile])
        if len(slack):
            simd.store(nearest, tile * TILE, best)
    add_shared(tally, MOVED, moved)
    add_shared(tally, MEASURED, measured)
    add_shared(tally, OWNERS, owners)


@inline
def _list_centers(
    tile: int, n_centers: int, labels: Integers, moves: Reals, slack: Reals, listed: Integers
) -> tuple[int, int]:
    """Spend the tile's slack, and list the centers to measure, in order.

    Returns their number, and that of the centers that own the tile's rows.
    """
    own = simd.load(labels, tile * TILE, TILE)
    if not len(slack) or own < 0:
        for center in range(n_centers):
            listed[center] = center
        return n_centers, 0
    left, n_owners, own_move = -1, 0, np.float32(0)
    while left:
        owner = peek(labels, tile * TILE + lowest_bit(left))
        left &= ~(own == owner)
        listed[n_owners] = owner
        n_owners += 1
        own_move = max(own_move, peek(moves, owner))
    line, spent = slack[tile], 0
    for first in range(0, len(line), BOUND_LANES):
        loss = simd.load(moves, first, BOUND_LANES) + own_move
        remaining = simd.load(line, first, BOUND_LANES) * _SHRINK - loss
        simd.store(line, first, remaining)
        spent |= remaining <= 0
    if not spent:
        return 0, n_owners
    for at in range(n_owners):
        line[peek(listed, at)] = 0
    count = 0
    for first in range(0, len(line), BOUND_LANES):
        spent = simd.load(line, first, BOUND_LANES) <= 0
        while spent:
            listed[count], spent = first + lowest_bit(spent), without_lowest(spent)
            count += 1
    return count, n_owners


@helper
def _exact_cost(absolute: bool, data: Rows, row: int, centers: Floats, center: int) -> float:
    total = 0.0
    for column in range(width(data)):
        total += gap_cost(absolute, cell(data, row, column) - centers[center, column])
    return total


@kernel
def sort_rows(
    rows: Integers,
    labels: Integers,
    nearest: Integers,
    counts: Integers,
    new_rows: Integers,
    new_labels: Integers,
) -> None:
    """Order the rows by cluster, and within it by the exponent of their cost.

    `nearest` holds the bits of those costs. `counts` is zero, with a line for each cluster.
    """
    rings, total = counts.shape[1], 0
    for place in range(len(rows)):
        total += nearest[place] >> 23
    innermost = total // len(rows) - rings // 4
    for place in range(len(rows)):
        nearest[place] = ring = min(max((nearest[place] >> 23) - innermost, 0), rings - 1)
        counts[np.uint32(labels[place]), np.uint32(ring)] += 1
    total = 0
    for cluster in range(len(counts)):
        for step in range(rings):
            # Odd clusters run inward, so that a tile that two share holds rows of one kind.
            ring = rings - 1 - step if cluster & 1 else step
            counts[cluster, ring], total = total, total + counts[cluster, ring]
        new_labels[counts[cluster, (rings - 1) * (cluster & 1)] : total] = cluster
    for place in range(len(rows)):
        label, at = np.uint32(labels[place]), np.uint32(nearest[place])
        new_rows[np.uint32(counts[label, at])] = rows[place]
        counts[label, at] += 1
