"""Counts and connects the pairs within a radius, looking at each pair once.

Counting keeps the pairs that it finds, while they are few, so that connecting needs no second look.
Where they are many, those kept already connect most rows, and only pairs across components remain.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Indexes, Integers, Reals, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import (
    add_shared,
    first_bits,
    lowest_bit,
    peek,
    read_shared,
    scratch,
    without_lowest,
)
from shoal.geometry.screen.band import Band, chord_of, inner, outer
from shoal.geometry.screen.layout import PANEL, TILE_SIZE, Screen, allowance
from shoal.geometry.screen.sketch import estimate, load_panel, measured
from shoal.geometry.union_find import find, find_roots, join, number_by_first_row

_KEPT_ENTRIES = 2**20
_KEPT_PER_ROW = 2
_TWO_VECTORS = 2 * PANEL


class Pairs(NamedTuple):
    radius: float
    used: Integers  # In one entry. If it exceeds the room, some pairs are missing.
    entries: Integers  # A panel's first row above a column's 32 bits, and then the set of lanes


class _Tally(NamedTuple):
    weights: Integers
    enough: int
    counts: Integers


def count_within(
    screen: Screen, radius: float, weights: Integers, enough: int | None
) -> tuple[Integers, Pairs] | None:
    size = len(weights)
    room = min(_KEPT_ENTRIES + _KEPT_PER_ROW * size, size * (size // PANEL + 1))
    pairs = Pairs(radius, np.zeros(1, np.int64), np.empty((room, 2), np.int64))
    limit = 2**63 - 1 if enough is None else enough
    tally = _Tally(frozen(weights, np.int64), limit, weights.astype(np.int64))
    job = frozen(np.arange(size)), allowance(size), tally, pairs
    return (
        (tally.counts, pairs) if screen.each_panel(_count, size, size, "counting", *job) else None
    )


def components(screen: Screen, radius: float, members: Flags, kept: Pairs | None) -> Indexes | None:
    parents = np.where(members, np.arange(len(members), dtype=np.int32), np.int32(-1))
    if kept is not None:
        count = min(len(kept.entries), kept.used[0])
        parallel(_link_kept, count, kept.entries, parents, grain=2**13, stage="connecting")
    if kept is None or kept.used[0] > len(kept.entries):
        find_roots(parents)
        rows = frozen(np.argsort(parents, kind="stable")[np.count_nonzero(~members) :])
        job = rows, allowance(len(rows)), radius, parents[rows], parents
        if not screen.each_panel(_link, len(rows), len(rows), "connecting", *job):
            return None
    find_roots(parents)
    return number_by_first_row(parents)


@inline
def _start_panel(
    sketch: Any, band: Band, rows: Indexes, top: int, radius: float, limits: Reals
) -> int:
    """Load the panel, fill `limits` with a vector of outer and one of inner, and count its rows."""
    count, chord = min(PANEL, len(rows) - top), chord_of(band, radius)
    load_panel(sketch, rows, top, count)
    for lane in range(PANEL):
        row = rows[top + min(lane, count - 1)]
        limits[lane], limits[PANEL + lane] = outer(band, row, chord), inner(band, row, chord)
    return count


@kernel
def _count(
    first: int,
    last: int,
    sketch: Any,
    band: Band,
    failed: Integers,
    rows: Indexes,
    allowed: int,
    tally: _Tally,
    pairs: Pairs,
) -> None:
    weights, enough, counts = tally
    tile, limits = scratch(TILE_SIZE, np.float32), scratch(_TWO_VECTORS, np.float32)
    lanes, entries = scratch(PANEL, np.int64), scratch(_TWO_VECTORS, np.int64)
    for top in range(first * PANEL, last * PANEL, PANEL):
        count, spent = _start_panel(sketch, band, rows, top, pairs.radius, limits), 0
        counting, sums = 0, simd.full(0, lanes, PANEL)
        for lane in range(count):
            counting |= (read_shared(counts, top + lane) < enough) << lane
            lanes[lane] = weights[top + lane]
        for start in range(top, len(rows), PANEL):
            size, n_entries = min(PANEL, len(rows) - start), 0
            is_keeping = read_shared(pairs.used, 0) <= len(pairs.entries)
            if not (is_keeping or counting or _any_below(counts, start, start + size, enough)):
                continue
            estimate(sketch, rows, start, size, tile)
            for column in range(start, start + size):
                values = simd.load(tile, (column - start) * PANEL, PANEL)
                near = (values <= simd.load(limits, 0, PANEL)) & first_bits(column - top)
                if not near:
                    continue
                is_short = read_shared(counts, column) < enough
                near &= -1 if is_short or is_keeping else counting
                doubtful = near & (values > simd.load(limits, PANEL, PANEL))
                while doubtful:
                    lane, doubtful = lowest_bit(doubtful), without_lowest(doubtful)
                    near ^= (measured(sketch, top + lane, column) > pairs.radius) << lane
                    spent += 1
                entries[2 * n_entries], entries[2 * n_entries + 1] = top << 32 | column, near
                n_entries += near != 0
                sums = simd.select(near, sums + peek(weights, column), sums)
                if is_short:
                    weight = simd.total(simd.select(near, simd.load(lanes, 0, PANEL), 0))
                    add_shared(counts, column, weight)
            counting &= sums < enough
            if is_keeping and n_entries:
                at = add_shared(pairs.used, 0, n_entries)
                for entry in range(min(n_entries, len(pairs.entries) - at)):
                    simd.store(pairs.entries, 2 * (at + entry), simd.load(entries, 2 * entry, 2))
            if spent > allowed:
                failed[0] = 1
                return
        simd.store(lanes, 0, sums)
        for lane in range(count):
            add_shared(counts, top + lane, lanes[lane])


@inline
def _any_below(counts: Integers, start: int, stop: int, enough: int) -> bool:
    while start < stop and read_shared(counts, start) >= enough:
        start += 1
    return start < stop


@kernel
def _link_kept(first: int, last: int, entries: Integers, parents: Integers) -> None:
    for entry in range(first, last):
        top, column = entries[entry, 0] >> 32, entries[entry, 0] & 0xFFFFFFFF
        near = entries[entry, 1] if parents[column] >= 0 else 0
        while near:
            row, near = top + lowest_bit(near), without_lowest(near)
            if peek(parents, row) >= 0 and peek(parents, row) != peek(parents, column):
                join(parents, row, column)


@kernel
def _link(
    first: int,
    last: int,
    sketch: Any,
    band: Band,
    failed: Integers,
    rows: Indexes,
    allowed: int,
    radius: float,
    groups: Integers,
    parents: Integers,
) -> None:
    """`groups` are the rows' components at the start, in rising order."""
    tile, limits = scratch(TILE_SIZE, np.float32), scratch(_TWO_VECTORS, np.float32)
    roots = scratch(PANEL, parents)
    for top in range(first * PANEL, last * PANEL, PANEL):
        count, spent = _start_panel(sketch, band, rows, top, radius, limits), 0
        for lane in range(count):
            roots[lane] = groups[top + lane]
        for start in range(top, len(rows), PANEL):
            size = min(PANEL, len(rows) - start)
            if groups[top] == groups[start + size - 1]:
                continue
            estimate(sketch, rows, start, size, tile)
            for at in range(start, start + size):
                values = simd.load(tile, (at - start) * PANEL, PANEL)
                near = (values <= simd.load(limits, 0, PANEL)) & first_bits(at - top)
                if not near:
                    continue
                sure, root = values <= simd.load(limits, PANEL, PANEL), find(parents, rows[at])
                near &= simd.load(roots, 0, PANEL) != root
                while near:
                    lane, near = lowest_bit(near), without_lowest(near)
                    row = rows[top + lane]
                    roots[lane] = find(parents, row)
                    if roots[lane] == root:
                        continue
                    spent += 1 - ((sure >> lane) & 1)
                    if (sure >> lane) & 1 or measured(sketch, row, rows[at]) <= radius:
                        join(parents, row, root)
                        root = find(parents, root)
            if spent > allowed:
                failed[0] = 1
                return
