"""Greedy merging on the upper triangle of the clusters' distance matrix.

Each row keeps a lower bound on its entries and the column that it came from, and is searched
again only when that bound is the least of all. The rules on centers hold squares.

Müllner (2011), "Modern hierarchical, agglomerative clustering algorithms", arXiv:1109.2378.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.prefetch import prefetch
from shoal.engine.progress import report
from shoal.engine.scalar import peek
from shoal.geometry.callables import threads_for
from shoal.geometry.checks import densified
from shoal.geometry.space import Space
from shoal.geometry.strips.space import StripSpace
from shoal.geometry.strips.triangle import condensed_offsets
from shoal.hierarchy.blocks import BAND, STRIP, Group, cluster_block
from shoal.hierarchy.contraction import contract
from shoal.hierarchy.forest import Forest, count_clusters, merge
from shoal.hierarchy.least import LANES, least
from shoal.hierarchy.methods import WARD, overflow_error, title
from shoal.hierarchy.update import combined
from shoal.metrics.runs import Tile, run_tiles

_ENTRIES_BETWEEN_REPORTS = 2**24
_AHEAD = 24
# A triangle too large for the cache sheds its absorbed rows once they are a third of all.
_SMALLEST_COMPACTED = 2000
# Ordering the clusters pays if they outgrow the cache, and are so many times the columns.
_LANDMARKS, _FEWEST_ORDERED, _ROWS_PER_COLUMN = 16, 400, 8

_Tiles = Callable[[Indexes], Tile]


class _Triangle(NamedTuple):
    entries: Floats
    bases: Indexes  # The entry for i < j is at bases[i] + j
    clusters: Indexes
    masses: Floats
    floors: Floats  # Infinity for an absorbed cluster, else 0
    bounds: Floats
    partners: Indexes
    living: Indexes  # The rows in ascending order, followed by stale entries


def merge_on_triangle(forest: Forest, space: Space) -> None:
    """Finish the tree. Under the rules on centers, only copies may have been merged so far."""
    count = count_clusters(forest)
    if count == 1:
        return
    is_given = space.metric.name == "precomputed"
    require_memory(
        4 * count * count,
        f"{title(forest.method)} of {'the distances of ' * is_given}{space.size:,} points",
        "use single linkage" + ", or pass the points themselves" * is_given,
    )
    stored = space.own.triangle() if is_given and isinstance(space, StripSpace) else None
    entries = contract(forest, stored) if stored and forest.method <= WARD else None
    count = count_clusters(forest)
    clusters = np.flatnonzero(forest.masses)
    tile_among = run_tiles(space, space.quick_tile)
    if not is_given:
        clusters = _central_first(space, tile_among, clusters)
    room = np.empty(count * (count - 1) // 2 + LANES) if entries is None else entries
    triangle = _new_triangle(room, clusters, forest)
    if entries is not None:
        _search_rows(0, count - 1, triangle)
    elif is_given:
        task = triangle, forest.method, densified(space.data)
        parallel(_copy_rows, count - 1, *task, grain=2**18 // count + 1, stage="copying")
    else:
        _measure(triangle, forest, space, tile_among)
    while (left := count_clusters(forest)) > 1:
        if _SMALLEST_COMPACTED < left <= count - count // 3:
            old, count = triangle, left
            triangle = _new_triangle(room, old.clusters[old.living[:count]], forest)
            _compact(old, triangle)
        steps = min(left - 1, _ENTRIES_BETWEEN_REPORTS // count + 1, count // 3 + 1)
        if not _merge_closest(steps, triangle, forest):
            raise overflow_error()
        report("merging", int(forest.n_merges[0]), space.size - 1)


def _new_triangle(entries: Floats, clusters: Indexes, forest: Forest) -> _Triangle:
    count = len(clusters)
    return _Triangle(
        entries,
        condensed_offsets(count),
        clusters,
        forest.masses[clusters],
        np.append(np.zeros(count), np.full(LANES, math.inf)),
        np.full(count + LANES, math.inf),
        np.empty(count, np.intp),
        np.append(np.arange(count), np.zeros(_AHEAD, np.intp)),
    )


@kernel
def _compact(old: _Triangle, new: _Triangle) -> None:
    """The two share their entries, and each moves only toward the start."""
    for row, base in enumerate(new.bases):
        old_base = old.bases[old.living[row]]
        for column in range(row + 1, len(new.bases)):
            entry = peek(old.entries, old_base + peek(old.living, column))
            new.entries[np.uint64(base + column)] = entry
        _search(new, row)


def _central_first(space: Space, tile_among: _Tiles, clusters: Indexes) -> Indexes:
    """A merge touches one cache line in each living row above its own, so the clusters that are
    likely to merge first should come first."""
    fewest = max(_FEWEST_ORDERED, _ROWS_PER_COLUMN * space.data.shape[1])
    if callable(space.metric.name) or len(clusters) < fewest:
        return clusters
    landmarks = clusters[:: len(clusters) // _LANDMARKS + 1]
    rows = np.append(landmarks, clusters)
    sides = np.arange(len(landmarks)), np.arange(len(landmarks), len(rows))
    with np.errstate(over="ignore"):
        remoteness = tile_among(rows)(*sides).sum(axis=0)
    return clusters[np.argsort(remoteness, kind="stable")]


def _copy_rows(start: int, stop: int, triangle: _Triangle, method: int, given: Any) -> None:
    if given.ndim == 2:
        _place(frozen(given[start:stop], np.float64), start, 0, triangle, method)
    else:
        part = slice(triangle.bases[start] + start + 1, triangle.bases[stop] + stop + 1)
        with np.errstate(over="ignore", under="ignore"):
            copy = np.square if method >= WARD else np.positive
            copy(given[part], out=triangle.entries[part], dtype=np.float64)
    _search_rows(start, stop, triangle)


def _measure(triangle: _Triangle, forest: Forest, space: Space, tile_among: _Tiles) -> None:
    group = Group.of(forest, triangle.clusters)
    tile = tile_among(group.members)
    group = group.by_position()
    # A band's own pairs are measured twice, which a slow function cannot afford.
    # Among very many they count for less than the interpreter's work for each tile.
    height = 2 * BAND if len(group.members) > 64 * BAND else BAND
    bands = group.runs(4 if callable(space.metric.name) else height)

    def fill(start: int, stop: int) -> None:
        for top, bottom in bands[start:stop]:
            band = group.part(top, bottom)
            for left, right in group.runs(STRIP, top):
                block = cluster_block(tile, forest.method, band, group.part(left, right))
                _place(frozen(block), top, left, triangle, forest.method)
            _search_rows(top, bottom, triangle)

    with threads_for(space.metric):
        parallel(fill, len(bands), stage="measuring")


@kernel
def _place(block: Floats, top: int, left: int, triangle: _Triangle, method: int) -> None:
    for row in range(top, top + len(block)):
        start, stop, base = max(left, row + 1), left + block.shape[1], triangle.bases[row]
        gaps, entries = (
            block[row - top, start - left :],
            triangle.entries[base + start : base + stop],
        )
        mass, masses = triangle.masses[row], triangle.masses[start:stop]
        if method == WARD:
            for at in range(len(gaps)):
                entries[at] = gaps[at] * gaps[at] * (2 * mass * masses[at] / (mass + masses[at]))
        else:
            for at in range(len(gaps)):
                entries[at] = gaps[at] * gaps[at] if method > WARD else gaps[at]


@kernel
def _search_rows(start: int, stop: int, triangle: _Triangle) -> None:
    for row in range(start, stop):
        _search(triangle, row)


@inline
def _search(triangle: _Triangle, row: int) -> None:
    bases = triangle.bases
    found = least(triangle.entries, bases[row], triangle.floors, row + 1, len(bases))
    triangle.partners[row], triangle.bounds[row] = found


@kernel
def _merge_closest(steps: int, triangle: _Triangle, forest: Forest) -> bool:
    """Say whether the distances were finite."""
    entries, bases, clusters, masses, floors, bounds, partners, _ = triangle
    zero = len(bases) * 0
    while steps:
        low, value = least(bounds, zero, bounds, zero, len(bases))
        if low < 0:
            return False
        high = partners[low]
        if not floors[high] and entries[bases[low] + high] == value:
            count = len(forest.masses) - forest.n_merges[0]
            _update(triangle, forest.method, count, low, high, value)
            height = math.sqrt(value) if forest.method >= WARD else value
            merge(forest, clusters[low], clusters[high], height)
            masses[low] = forest.masses[clusters[low]]
            floors[high] = bounds[high] = math.inf
            steps -= 1
        _search(triangle, low)
    return True


@helper
def _update(triangle: _Triangle, method: int, count: int, low: int, high: int, gap: float) -> None:
    """Write the merged cluster's distances over those of `low`, and drop `high` from the living."""
    entries, bases, _, masses, _, bounds, partners, living = triangle
    terms, low_base, high_base = (masses[low], masses[high], gap), bases[low], bases[high]
    at = 0
    while peek(living, at) < low:
        row, ahead = peek(living, at), peek(bases, peek(living, at + _AHEAD))
        prefetch(entries, ahead + low)
        prefetch(entries, ahead + high)
        entry, there = np.uint64(peek(bases, row) + low), peek(entries, peek(bases, row) + high)
        value = entries[entry] = combined(method, entries[entry], there, peek(masses, row), terms)
        if value < peek(bounds, row):
            bounds[row], partners[row] = value, low
        at += 1
    at += 1
    while peek(living, at) < high:
        row = peek(living, at)
        prefetch(entries, peek(bases, peek(living, at + _AHEAD)) + high)
        entry, there = np.uint64(low_base + row), peek(entries, peek(bases, row) + high)
        entries[entry] = combined(method, entries[entry], there, peek(masses, row), terms)
        at += 1
    for place in range(at, count - 1):
        living[np.uint64(place)] = peek(living, place + 1)
    for column in range(high + 1, len(bases)):
        entry, there = np.uint64(low_base + column), peek(entries, high_base + column)
        entries[entry] = combined(method, entries[entry], there, peek(masses, column), terms)
