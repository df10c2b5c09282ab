"""Shrinks a large triangle of distances by merging all reciprocal nearest pairs at once.

That is valid under the rules by which a merge never comes closer to a third cluster than both its
parts were. A round reads the triangle mostly in order and on all threads, where merging one pair at
a time misses the cache in every row.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.prefetch import prefetch
from shoal.engine.scalar import peek
from shoal.geometry.strips.triangle import Triangle, condensed_offsets, nearest_others
from shoal.hierarchy.forest import Forest, merge
from shoal.hierarchy.least import LANES
from shoal.hierarchy.methods import WARD
from shoal.hierarchy.update import combined

# Smaller triangles stay in the cache.
_FEWEST_ROWS = 1200
# With fewer pairs a round does not pay, and two triangles would outgrow a copy of the input.
_LEAST_SHARE = 1 / 6
_AHEAD = 32


class _Round(NamedTuple):
    method: int
    must_square: bool
    old: Triangle
    masses: Floats  # By old row
    # For each new row, its one or two old rows and the entry between them:
    firsts: Indexes
    seconds: Indexes
    gaps: Floats
    offsets: Indexes
    paired: Indexes  # The new rows that have two


def contract(forest: Forest, given: Triangle) -> Floats | None:
    """The condensed distances of the clusters that are left, squared under Ward's rule and with
    spare room for a vector. None if nothing was merged."""
    triangle, entries = given, None
    while len(clusters := np.flatnonzero(forest.masses)) > _FEWEST_ROWS:
        rows, must_square = np.arange(len(clusters)), entries is None and forest.method == WARD
        nearest, gaps = nearest_others(triangle)
        is_paired = (nearest[nearest] == rows) & (gaps < 1e100) & ((gaps > 1e-100) | (gaps == 0))
        if is_paired.sum() < 2 * _LEAST_SHARE * len(rows):
            break
        firsts = rows[~is_paired | (rows < nearest)]
        seconds, gaps = (
            np.where(is_paired, nearest, rows)[firsts],
            np.where(is_paired, gaps, 0)[firsts],
        )
        step = _Round(
            forest.method,
            must_square,
            triangle,
            forest.masses[clusters],
            firsts,
            seconds,
            gaps * gaps if must_square else gaps,
            condensed_offsets(len(firsts)),
            np.flatnonzero(firsts != seconds),
        )
        entries = np.empty(len(firsts) * (len(firsts) - 1) // 2 + LANES)
        parallel(_fill, len(firsts), step, entries, grain=8, stage="merging")
        _record(step, clusters, forest)
        triangle = Triangle(frozen(entries), step.offsets)
    return entries


def _fill(start: int, stop: int, step: _Round, entries: Floats) -> None:
    _fill_rows(start, stop, step, np.empty((2, len(step.masses))), entries)


@kernel
def _fill_rows(start: int, stop: int, step: _Round, lines: Floats, entries: Floats) -> None:
    method, masses = step.method, step.masses
    for row in range(start, stop):
        first, second, base = step.firsts[row], step.seconds[row], step.offsets[row]
        line, other_line = lines[0], lines[1]
        _read_line(step, first, first + 1, line)
        own = masses[first], masses[second], step.gaps[row]
        own_mass = own[0] + (own[1] if second != first else 0.0)
        if second != first:
            _read_line(step, second, first + 1, other_line)
            for old in range(first + 1, len(masses)):
                both = peek(line, old), peek(other_line, old)
                line[np.uint64(old)] = combined(method, both[0], both[1], peek(masses, old), own)
        for column in range(row + 1, len(step.offsets)):
            entries[np.uint64(base + column)] = peek(line, peek(step.firsts, column))
        for at in range(len(step.paired) - 1, -1, -1):
            column = peek(step.paired, at)
            if column <= row:
                break
            one, other = peek(step.firsts, column), peek(step.seconds, column)
            theirs = peek(masses, one), peek(masses, other), peek(step.gaps, column)
            merged = combined(method, peek(line, one), peek(line, other), own_mass, theirs)
            entries[np.uint64(base + column)] = merged


@inline
def _read_line(step: _Round, row: int, start: int, line: Floats) -> None:
    """An old row's entries from a column on. Those before the diagonal lie in other rows."""
    distances, offsets = step.old
    for old in range(start, row):
        prefetch(distances, peek(offsets, min(old + _AHEAD, row)) + row)
        line[np.uint64(old)] = peek(distances, peek(offsets, old) + row)
    line[row], base = 0.0, offsets[row]
    for old in range(row + 1, len(line)):
        line[np.uint64(old)] = peek(distances, base + old)
    for old in range(start, len(line) if step.must_square else 0):
        line[np.uint64(old)] = peek(line, old) ** 2


@kernel
def _record(step: _Round, clusters: Indexes, forest: Forest) -> None:
    for row in range(len(step.offsets)):
        if step.firsts[row] != step.seconds[row]:
            height = math.sqrt(step.gaps[row]) if step.method == WARD else step.gaps[row]
            merge(forest, clusters[step.firsts[row]], clusters[step.seconds[row]], height)
