"""Finishes complete, average or weighted linkage on any `Space`, in bounded memory.

The chain works outward from one spot, so only the clusters along its front need rows, and each
pair of points is measured about once. The front is small if the points lie in separate groups, or
if a few clusters take in the others one by one. Where it outgrows the memory, the rows that are
cheapest to compute are dropped.
"""

import math

import numpy as np

from shoal.engine.arrays import Floats, Indexes, aligned_empty
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.callables import threads_for
from shoal.geometry.space import Space
from shoal.hierarchy.blocks import STRIP, Group, cluster_block
from shoal.hierarchy.budget import cell_budget
from shoal.hierarchy.chain.table import (
    ABSORBED,
    CHAINED,
    CLOSED,
    OVERFLOW,
    ROW_GAP,
    Table,
    compact,
    finish_opening,
    follow_chain,
    mirror,
    place,
)
from shoal.hierarchy.forest import Forest, count_clusters, members_of
from shoal.hierarchy.least import whole_vectors
from shoal.hierarchy.methods import overflow_error

_FEWEST_ROWS = 64
_BATCH = 128
_CELLS_BETWEEN_REPORTS = 2**26
_SMALLEST_COMPACTED = 512


def merge_by_chain(forest: Forest, space: Space, *, until_full: bool = False) -> None:
    """`until_full` stops early rather than drop rows."""
    clusters = np.flatnonzero(forest.masses)
    cells = _allocate(space.size, len(clusters))
    table = _new_table(cells, clusters, clusters[:0], np.zeros(1, np.intp))
    while (count := count_clusters(forest)) > 1:
        width = len(table.slots)
        if _SMALLEST_COMPACTED < count < 0.8 * width:
            table = _compacted(table, forest)
        steps = min(count - 1, _CELLS_BETWEEN_REPORTS // width + 1, max(count // 8, 256))
        wanted = follow_chain(steps, table, forest)
        if wanted == OVERFLOW:
            raise overflow_error()
        report("merging", int(forest.n_merges[0]), space.size - 1)
        if wanted < 0:
            continue
        batch = _choose_batch(table, wanted)
        if len(free := _free_slots(table)) >= len(batch):
            _open(table, forest, space, batch, free[: len(batch)])
        elif until_full:
            return
        else:
            table = _with_fewer_rows(table, forest)


def _allocate(size: int, count: int) -> Floats:
    """Room for the rows. Pages that are never written take no memory."""
    stride = whole_vectors(count) + ROW_GAP
    cells = min(count * stride, max(cell_budget(size), _FEWEST_ROWS * stride))
    require_memory(
        8 * cells, f"This linkage of {size:,} points", "use single linkage, or fewer rows"
    )
    return aligned_empty(cells, np.float64)


def _new_table(cells: Floats, clusters: Indexes, opened: Indexes, chain: Indexes) -> Table:
    count, width = len(clusters), whole_vectors(len(clusters))
    slots, links = np.full(width, ABSORBED), np.empty(width, np.intp)
    slots[:count], links[: len(chain)] = CLOSED, chain
    slots[opened] = np.arange(len(opened))
    return Table(
        cells,
        clusters,
        slots,
        np.where(slots == ABSORBED, math.inf, 0.0),
        np.zeros(width, np.intp),
        links,
        np.empty((count, 2), np.intp),
        np.empty((count, 2)),
        np.array([len(chain), 0]),
    )


def _capacity(table: Table) -> int:
    return len(table.cells) // (len(table.slots) + ROW_GAP)


def _free_slots(table: Table) -> Indexes:
    is_free = np.ones(_capacity(table), bool)
    is_free[table.slots[table.slots >= 0]] = False
    return is_free.nonzero()[0]


def _choose_batch(table: Table, wanted: int) -> Indexes:
    """The wanted column, and the closed ones nearest to the cluster that wants it."""
    closed = np.flatnonzero(table.slots == CLOSED)
    capacity = _capacity(table)
    size = _BATCH if capacity >= len(table.clusters) else min(_BATCH, capacity // 8)
    if len(closed) <= size:
        return closed
    if table.counts[CHAINED] == 1:
        return np.array([wanted])
    asker = table.chain[table.counts[CHAINED] - 2]
    distances = table.cells[table.slots[asker] * (len(table.slots) + ROW_GAP) + closed]
    distances[closed.searchsorted(wanted)] = -1
    limit = np.partition(distances, size - 1)[size - 1]
    nearer, tied = closed[distances < limit], closed[distances == limit]
    return np.sort(np.concatenate([nearer, tied[: size - len(nearer)]]))


def _open(table: Table, forest: Forest, space: Space, batch: Indexes, slots: Indexes) -> None:
    closed, others = (table.slots == CLOSED).nonzero()[0], (table.slots >= 0).nonzero()[0]
    table.slots[batch] = slots
    down, across = (Group.of(forest, table.clusters[side]) for side in (batch, closed))
    strips, tile = across.runs(STRIP), space.quick_tile

    def fill(start: int, stop: int) -> None:
        for first, last in strips[start:stop]:
            block = cluster_block(tile, forest.method, down, across.part(first, last))
            place(table, np.ascontiguousarray(block), batch, closed[first:last])

    with threads_for(space.metric):
        parallel(fill, len(strips), stage="measuring")
    parallel(mirror, len(others), table, others, batch, grain=512)
    finish_opening(table, batch)


def _compacted(table: Table, forest: Forest) -> Table:
    """The table without the absorbed columns, and with an empty log."""
    is_kept = table.slots != ABSORBED
    kept, opened = np.flatnonzero(is_kept), np.flatnonzero(table.slots >= 0)
    opened = opened[table.slots[opened].argsort()]
    compact(table, forest.method, opened, kept, whole_vectors(len(kept)))
    moved = is_kept.cumsum() - 1
    chain = moved[table.chain[: table.counts[CHAINED]]]
    return _new_table(table.cells, table.clusters[kept], moved[opened], chain)


def _with_fewer_rows(table: Table, forest: Forest) -> Table:
    """Close the smallest open clusters. The chain keeps its last link, and so still descends."""
    link = table.chain[: table.counts[CHAINED]][-2:].copy()
    table.chain[: len(link)], table.counts[CHAINED] = link, len(link)
    opened = np.setdiff1d(np.flatnonzero(table.slots >= 0), link)
    sizes = np.diff(members_of(forest, table.clusters[opened])[2])
    closing = opened[sizes.argsort(kind="stable")[: _capacity(table) // 4]]
    table.slots[closing] = CLOSED
    return _compacted(table, forest)
