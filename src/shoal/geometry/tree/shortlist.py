"""Finds every query's k nearest points in one walk, without heaps.

As in `kth`, each lane keeps its query's k least values by minimum and maximum, here in float32,
since they only serve as a bound. Every vector of values that passes the bound goes to a log. After
the walk, the entries within the final bound are a shortlist, hardly longer than k, which is ranked
by exact distance. A query with too many near ties is left to `nearest`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Integers, aligned_empty
from shoal.engine.desks import per_thread
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, lowest_bit, peek, scratch, without_lowest
from shoal.geometry.abreast import fill_euclidean
from shoal.geometry.formulas import (
    EUCLIDEAN,
    HAMMING,
    SQUARED_EUCLIDEAN,
    distance,
    finish,
    fold_lanes,
)
from shoal.geometry.heap import Neighbors
from shoal.geometry.tree.gauge import Gauge
from shoal.geometry.tree.layout import (
    LEAF,
    LEAF_SIZE,
    LEFT,
    PADDING,
    Batch,
    Batches,
    Tree,
    batch_at,
    field,
)
from shoal.geometry.tree.scan import near_box
from shoal.geometry.tree.walk import STACK_SIZE, pop, push_children, start_walk

LARGEST_K = 256
# A batch is searched in parts of one vector, each against eight candidates at a time.
_LANES = 16
_MERGED = 4
_PARTS = LEAF_SIZE // _LANES
_PART = 2**_LANES - 1
_COLUMNS_BETWEEN_TESTS = 16
_RANKED = 32
_ROUNDING = 1 + 2.0**-20
_LEAST_LEVEL = 2.0**-120


class _Job(NamedTuple):
    queries: Batches
    are_own: bool
    members: Integers  # A set for each leaf
    k: int
    scale: float  # From values to levels
    found: Neighbors
    unresolved: Flags


class _Desk(NamedTuple):
    """One thread's working memory."""

    points: Any  # For each part, a vector for each column
    levels: Any  # For each part, k vectors
    bounds: Any  # For each lane
    log: Any  # For each part, vectors of values
    logged: Integers  # For each part, the row of each vector's candidate
    distances: Floats  # For each lane of one part, its shortlist
    rows: Floats  # Their rows, as floats so that both compare in one kind of vector


def search_shortlists(
    tree: Tree, gauge: Gauge, queries: Batches, members: Integers, k: int, found: Neighbors
) -> Flags:
    """Fill `found` as `Space.nearest` would, and flag the queries that are left to do.

    `members` holds a set for each leaf. `queries` may be the tree's own leaves.
    """
    n, dtype = len(found.rows), tree.leaves.tiles.dtype
    scale = _level_scale(tree, gauge)
    job = _Job(queries, queries is tree.leaves, members, k, scale, found, np.zeros(n, bool))
    log_size, list_size = 2 * _LANES * k + 8 * LEAF_SIZE, (4 * k // _RANKED + 10) * _RANKED + 8

    @per_thread
    def desk() -> _Desk:
        return _Desk(
            aligned_empty(gauge.n_columns * LEAF_SIZE, dtype),
            aligned_empty(k * LEAF_SIZE, np.float32),
            aligned_empty(LEAF_SIZE, dtype),
            aligned_empty(log_size * LEAF_SIZE, dtype),
            np.empty((_PARTS, log_size), np.int32),
            np.zeros((_LANES, list_size)),
            np.zeros((_LANES, list_size)),
        )

    def task(first: int, last: int) -> None:
        _search(first, last, tree, gauge, job, desk())

    grain = 1024 // (k * gauge.n_columns) + 1
    parallel(task, len(queries.table), grain=grain, stage="finding neighbors")
    return job.unresolved


def _level_scale(tree: Tree, gauge: Gauge) -> float:
    """The power of two that puts the largest values near the top of float32's range."""
    if gauge.fold == HAMMING or tree.boxes.dtype == np.float32:
        return 1.0
    box = tree.boxes[0].tolist()
    extent = max(high - low for low, high in zip(box, box[len(box) // 2 :], strict=False))
    exponent = math.frexp(extent)[1] * (2 if gauge.fold <= SQUARED_EUCLIDEAN else 1)
    return math.ldexp(1.0, max(-800, min(800, 100 - exponent)))


@kernel
def _search(first: int, last: int, tree: Tree, gauge: Gauge, job: _Job, desk: _Desk) -> None:
    nodes, boxes, leaves = tree
    tiles, log_size = job.queries.tiles, desk.logged.shape[1]
    stack, lengths = scratch(STACK_SIZE, np.int64), scratch(_PARTS, np.int64)
    for index in range(first, last):
        batch = batch_at(job.queries.table, index)
        desk.levels[:], desk.bounds[:], lengths[:] = math.inf, math.inf, 0
        n_parts = (batch.size + _LANES - 1) // _LANES
        # In the tile, a part's columns are spread out and straddle cache lines.
        for part in range(n_parts):
            for column in range(gauge.n_columns):
                at = batch.offset + column * batch.stride + part * _LANES
                to = (part * gauge.n_columns + column) * _LANES
                simd.store(desk.points, to, simd.load(tiles, at, _LANES))
        alive = first_bits(batch.size)
        top = start_walk(nodes, batch.home, alive, stack)
        while top:
            top, node, lanes = pop(stack, top)
            lanes = near_box(gauge, tiles, batch, lanes & alive, boxes, node, desk.bounds)
            if not lanes:
                continue
            if field(nodes, node, LEFT):
                top = push_children(tree, node, tiles, batch, lanes, stack, top)
                continue
            leaf = batch_at(leaves.table, field(nodes, node, LEAF))
            members = job.members[field(nodes, node, LEAF)]
            for part in range(_PARTS):
                asking = (lanes >> (part * _LANES)) & _PART
                if not (asking and members):
                    continue
                if lengths[part] + 2 * LEAF_SIZE > log_size:
                    lengths[part] = _thin_log(desk, part, lengths[part])
                    if 4 * lengths[part] > 3 * log_size:
                        alive &= ~(_PART << (part * _LANES))
                        continue
                lengths[part] = _scan(
                    gauge, job, desk, part, asking, leaves, leaf, members, lengths[part]
                )
        for part in range(n_parts):
            asking = (alive >> (part * _LANES)) & _PART
            _settle(gauge, job, desk, batch, part, asking, leaves, lengths[part])


@inline
def _scan(
    gauge: Gauge,
    job: _Job,
    desk: _Desk,
    part: int,
    asking: int,
    leaves: Batches,
    leaf: Batch,
    members: int,
    length: int,
) -> int:
    """Take a leaf's members into a part's log and levels, and return the log's new length."""
    log, base = desk.log, part * desk.logged.shape[1]
    start = simd.select(asking, simd.full(0, log, _LANES), math.inf)
    bound = simd.load(desk.bounds, part * _LANES, _LANES)
    end = merged = base + length
    for other in range(0, leaf.size, PADDING):
        wanted = (members >> other) & (2**PADDING - 1)
        if not wanted:
            continue
        group = _group_values(gauge, start, desk, part, leaves.tiles, leaf, other, bound)
        if not (_least(group) <= bound) & asking:
            continue
        for member in range(PADDING):
            # An entry is always written, and kept only if it passes: no branch to mispredict.
            simd.store(log, end * _LANES, group[member])
            position = leaf.start + min(other + member, leaf.size - 1)
            desk.logged[part, end - base] = peek(leaves.order, position)
            end += (wanted >> member) & ((group[member] <= bound) & asking != 0)
        while end - merged >= _MERGED:
            bound, merged = _merge(gauge, job, desk, part, merged), merged + _MERGED
    if merged < end:
        for spare in range(end, end + _MERGED):
            simd.store(log, spare * _LANES, simd.full(math.inf, log, _LANES))
        bound = _merge(gauge, job, desk, part, merged)
    simd.store(desk.bounds, part * _LANES, bound)
    return int(end - base)


@inline
def _group_values(
    gauge: Gauge,
    start: Any,
    desk: _Desk,
    part: int,
    tiles: Any,
    leaf: Batch,
    other: int,
    bound: Any,
) -> Any:
    """As `scan.values_from`, but eight points share each load and hide each other's latency."""
    group, left = (start, start, start, start, start, start, start, start), gauge.n_columns
    at, leaf_at = part * left * _LANES, leaf.offset + other
    while True:
        step = min(left, _COLUMNS_BETWEEN_TESTS)
        run = step, desk.points, at, tiles, leaf_at, leaf.stride
        # A constant code takes the choice of formula out of the usual loop.
        if gauge.fold <= SQUARED_EUCLIDEAN:
            group = _fold_columns(SQUARED_EUCLIDEAN, group, run)
        else:
            group = _fold_columns(gauge.fold, group, run)
        left, at, leaf_at = left - step, at + step * _LANES, leaf_at + step * leaf.stride
        if not left or not _least(group) <= bound:
            return group


@inline
def _fold_columns(fold: int, group: Any, run: Any) -> Any:
    count, points, at, tiles, leaf_at, stride = run
    for _ in range(count):
        values = simd.load(points, at, _LANES)
        group = (
            fold_lanes(fold, group[0], values - peek(tiles, leaf_at)),
            fold_lanes(fold, group[1], values - peek(tiles, leaf_at + 1)),
            fold_lanes(fold, group[2], values - peek(tiles, leaf_at + 2)),
            fold_lanes(fold, group[3], values - peek(tiles, leaf_at + 3)),
            fold_lanes(fold, group[4], values - peek(tiles, leaf_at + 4)),
            fold_lanes(fold, group[5], values - peek(tiles, leaf_at + 5)),
            fold_lanes(fold, group[6], values - peek(tiles, leaf_at + 6)),
            fold_lanes(fold, group[7], values - peek(tiles, leaf_at + 7)),
        )
        at, leaf_at = at + _LANES, leaf_at + stride
    return group


@inline
def _least(group: Any) -> Any:
    low = simd.minimum(simd.minimum(group[0], group[1]), simd.minimum(group[2], group[3]))
    high = simd.minimum(simd.minimum(group[4], group[5]), simd.minimum(group[6], group[7]))
    return simd.minimum(low, high)


@inline
def _merge(gauge: Gauge, job: _Job, desk: _Desk, part: int, entry: int) -> Any:
    """Pass four entries of the log down a part's levels, and return its new bound."""
    levels, at = desk.levels, entry * _LANES
    a = simd.convert(simd.load(desk.log, at, _LANES) * job.scale, levels)
    b = simd.convert(simd.load(desk.log, at + _LANES, _LANES) * job.scale, levels)
    c = simd.convert(simd.load(desk.log, at + 2 * _LANES, _LANES) * job.scale, levels)
    held = d = simd.convert(simd.load(desk.log, at + 3 * _LANES, _LANES) * job.scale, levels)
    for level in range(part * job.k, (part + 1) * job.k):
        held = simd.load(levels, level * _LANES, _LANES)
        held, a = simd.minimum(held, a), simd.maximum(held, a)
        held, b = simd.minimum(held, b), simd.maximum(held, b)
        held, c = simd.minimum(held, c), simd.maximum(held, c)
        held, d = simd.minimum(held, d), simd.maximum(held, d)
        simd.store(levels, level * _LANES, held)
    bound = simd.convert(held + _LEAST_LEVEL, desk.log) * (_ROUNDING / job.scale)
    if gauge.exact:
        return bound
    # No pair exceeds this value if it is as near as a pair with the bound's.
    length = (simd.sqrt(bound) + gauge.slack) * (gauge.stretch / gauge.shrink) + gauge.slack
    return length * length * _ROUNDING


@helper
def _thin_log(desk: _Desk, part: int, length: int) -> int:
    """Drop the entries that the bound has since passed by."""
    base, kept = part * desk.logged.shape[1], 0
    # Lanes that were not asking hold infinity, and may have no bound yet.
    bound = simd.load(desk.bounds, part * _LANES, _LANES)
    for entry in range(length):
        values = simd.load(desk.log, (base + entry) * _LANES, _LANES)
        simd.store(desk.log, (base + kept) * _LANES, values)
        desk.logged[part, kept] = desk.logged[part, entry]
        kept += (values <= bound) & (values < math.inf) != 0
    return kept


@helper
def _settle(
    gauge: Gauge,
    job: _Job,
    desk: _Desk,
    batch: Batch,
    part: int,
    asking: int,
    leaves: Batches,
    length: int,
) -> None:
    """Turn a part's log into its queries' lines of the result."""
    counts = scratch(_LANES, np.int64)
    counts[:] = 0
    base, room = part * desk.logged.shape[1], desk.rows.shape[1] - _RANKED - 2
    bound = simd.load(desk.bounds, part * _LANES, _LANES)
    # Without a finite bound, values overflowed or there are fewer than k members.
    asking &= bound < math.inf
    for entry in range(base, base + length):
        near = (simd.load(desk.log, entry * _LANES, _LANES) <= bound) & asking
        row = desk.logged[part, entry - base]
        while near:
            lane, near = lowest_bit(near), without_lowest(near)
            count = peek(counts, lane)
            desk.distances[np.uint64(lane), np.uint64(count)] = peek(
                desk.log, entry * _LANES + lane
            )
            desk.rows[np.uint64(lane), np.uint64(count)] = row
            counts[np.uint64(lane)] = min(count + 1, room)
    for lane in range(min(_LANES, batch.size - part * _LANES)):
        query, count = peek(job.queries.order, batch.start + part * _LANES + lane), counts[lane]
        if not (asking >> lane) & 1 or count == room:
            job.unresolved[query], counts[lane] = True, 0
            continue
        distances, rows = desk.distances[lane], desk.rows[lane]
        _measure(gauge, job.queries, query, leaves, distances, rows, count)
        if job.are_own and not gauge.exact:
            # By the cosine's rounding, a point can be nearer to itself than to its copies.
            own, rows[count] = 0, query
            while rows[own] != query:
                own += 1
            distances[own], counts[lane] = 0.0, count + (own == count)
    # Apart from the loop above, whose writes would queue behind the result's cache misses.
    for lane in range(min(_LANES, batch.size - part * _LANES)):
        query = peek(job.queries.order, batch.start + part * _LANES + lane)
        _rank(desk.distances[lane], desk.rows[lane], counts[lane], job, query)


@inline
def _measure(
    gauge: Gauge,
    queries: Batches,
    query: int,
    leaves: Batches,
    distances: Floats,
    rows: Floats,
    count: int,
) -> None:
    """Replace a shortlist's values by distances."""
    code, points = gauge.formula.code, leaves.rows
    if gauge.exact and code == EUCLIDEAN:
        for at in range(0, count, PADDING):
            simd.store(distances, at, simd.sqrt(simd.load(distances, at, PADDING)))
    elif gauge.exact:
        for at in range(count):
            distances[at] = finish(code, distances[at], gauge.n_columns)
    elif code <= SQUARED_EUCLIDEAN:
        fill_euclidean(code, queries.rows, query, points, rows, count, distances)
    else:
        for at in range(count):
            distances[at] = distance(gauge.formula, queries.rows, query, points, int(rows[at]))


@inline
def _rank(distances: Floats, rows: Floats, count: int, job: _Job, line: int) -> None:
    """An entry's place is the number of entries before it, by distance and then by row."""
    places, found = scratch(_RANKED, np.float64), job.found
    # A result narrower than k keeps the last entries.
    kept = found.rows.shape[1]
    for first in range(0, count, _RANKED):
        some, some_rows = simd.load(distances, first, _RANKED), simd.load(rows, first, _RANKED)
        before = simd.full(0, places, _RANKED)
        for at in range(count):
            gap = peek(distances, at)
            later = simd.select(some == gap, some_rows - peek(rows, at), some - gap)
            before = simd.select(later > 0, before + 1, before)
        simd.store(places, 0, before)
        for at in range(first, min(count, first + _RANKED)):
            place = np.uint64(int(peek(places, at - first)) - job.k + kept)
            if place < np.uint64(kept):
                found.rows[line, place] = int(peek(rows, at))
                found.distances[line, place] = peek(distances, at)
