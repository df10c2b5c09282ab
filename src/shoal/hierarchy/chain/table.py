"""Some rows of the clusters' distance matrix, and the nearest-neighbor chain over them.

A cluster is open if its row is held. A merge writes one row and no column: it goes into a log,
which each other row replays when it is next read. Both routes round alike, so the matrix stays
symmetric.

Murtagh (1983), "A survey of recent advances in hierarchical clustering algorithms".
"""

import math
from typing import Any, NamedTuple

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.prefetch import prefetch
from shoal.engine.scalar import peek
from shoal.hierarchy.forest import Forest, merge, share_of
from shoal.hierarchy.least import LANES, least
from shoal.hierarchy.methods import COMPLETE

# In place of a slot.
CLOSED, ABSORBED = -1, -2
# In place of a column to open.
PAUSED, OVERFLOW = -1, -2
# The entries of `Table.counts`.
CHAINED, LOGGED = range(2)
# Rows are an odd number of cache lines apart, so that a column spreads over the cache.
ROW_GAP = 8


class Table(NamedTuple):
    cells: Floats  # A row for each slot
    # For each column. There are whole vectors of them, made up with absorbed ones.
    clusters: Indexes
    slots: Indexes
    floors: Floats  # Infinity if it is absorbed, else 0
    replayed: Indexes  # How much of the log its row has seen
    chain: Indexes  # Columns, each the nearest to the one before
    log_columns: Indexes  # For each merge, the column kept and the one absorbed
    log_shares: Floats  # For each merge, how much those two count
    counts: Indexes


@kernel
def follow_chain(steps: int, table: Table, forest: Forest) -> int:
    """Merge until a closed cluster's row is needed, and return its column."""
    cells, chain, counts, width = table.cells, table.chain, table.counts, len(table.slots)
    while steps:
        tip = chain[counts[CHAINED] - 1]
        if table.slots[tip] == CLOSED:
            return int(tip)
        _replay(table, forest.method, tip)
        base = base_of(table, tip)
        column, value = least(cells, base, table.floors, width * 0, width)
        if column < 0:
            return OVERFLOW
        previous = chain[max(0, counts[CHAINED] - 2)]
        if previous == tip or cells[base + previous] > value:
            chain[counts[CHAINED]] = column
            counts[CHAINED] += 1
            continue
        _merge_rows(table, forest, previous, tip)
        merge(forest, table.clusters[previous], table.clusters[tip], value)
        # A new chain starts from the merged cluster: keeping to one region keeps few rows open.
        counts[CHAINED] = max(1, counts[CHAINED] - 2)
        steps -= 1
    return PAUSED


@kernel
def compact(table: Table, method: int, opened: Indexes, kept: Indexes, width: int) -> None:
    """Bring the open rows up to date, and move the kept columns to rows of a new width.

    `opened` must be in the order of the slots, which are then numbered from 0.
    """
    for slot, column in enumerate(opened):
        _replay(table, method, column)
        source, target = base_of(table, column), slot * (width + ROW_GAP)
        for at in range(len(kept)):
            table.cells[target + at] = peek(table.cells, source + peek(kept, at))


@kernel
def place(table: Table, block: Floats, batch: Indexes, columns: Indexes) -> None:
    for at, column in enumerate(batch):
        base = base_of(table, column)
        for to in range(len(columns)):
            table.cells[base + peek(columns, to)] = block[at, to]


@kernel
def mirror(start: int, stop: int, table: Table, others: Indexes, batch: Indexes) -> None:
    """Give the batch's new rows their entries for clusters that were open already."""
    for at in range(start, stop):
        other, ahead = others[at], base_of(table, others[min(at + 1, stop - 1)])
        source = base_of(table, other)
        for column in batch:
            prefetch(table.cells, ahead + column)
            table.cells[base_of(table, column) + other] = peek(table.cells, source + column)


@kernel
def finish_opening(table: Table, batch: Indexes) -> None:
    for at, column in enumerate(batch):
        base = base_of(table, column)
        # Sums taken from either side may round apart.
        for other in batch[:at]:
            table.cells[base + other] = table.cells[base_of(table, other) + column]
        table.cells[base + column] = math.inf
        table.replayed[column] = table.counts[LOGGED]


@inline
def base_of(table: Table, column: int) -> int:
    return int(peek(table.slots, column) * (len(table.slots) + ROW_GAP))


@inline
def _combined(method: int, one: Any, other: Any, shares: Floats, step: int) -> Any:
    """From the distances to two clusters, those to their merge."""
    if method == COMPLETE:
        return simd.maximum(one, other)
    value = one * peek(shares, 2 * step) + other * peek(shares, 2 * step + 1)
    # Rounding must not break reducibility, or the chain could run into itself.
    return simd.maximum(value, simd.minimum(one, other))


@helper
def _replay(table: Table, method: int, column: int) -> None:
    cells, base = table.cells, base_of(table, column)
    for step in range(table.replayed[column], table.counts[LOGGED]):
        kept = base + peek(table.log_columns, 2 * step)
        one = simd.load(cells, kept, 1)
        other = simd.load(cells, base + peek(table.log_columns, 2 * step + 1), 1)
        simd.store(cells, kept, _combined(method, one, other, table.log_shares, step))
    table.replayed[column] = table.counts[LOGGED]


@inline
def _merge_rows(table: Table, forest: Forest, kept: int, absorbed: int) -> None:
    _replay(table, forest.method, kept)
    cells, step, shares = table.cells, table.counts[LOGGED], table.log_shares
    table.log_columns[step, 0], table.log_columns[step, 1] = kept, absorbed
    shares[step, 0] = share_of(forest, table.clusters[kept], table.clusters[absorbed])
    shares[step, 1] = share_of(forest, table.clusters[absorbed], table.clusters[kept])
    base, absorbed_base = base_of(table, kept), base_of(table, absorbed)
    for at in range(0, len(table.slots), LANES):
        one, other = simd.load(cells, base + at, LANES), simd.load(cells, absorbed_base + at, LANES)
        simd.store(cells, base + at, _combined(forest.method, one, other, shares, step))
    table.counts[LOGGED] = table.replayed[kept] = step + 1
    table.slots[absorbed], table.floors[absorbed] = ABSORBED, math.inf
