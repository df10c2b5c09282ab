"""Links between neighboring cells.

A cell looks its neighbors up, unless they are so many that it is quicker to sift the cells before
it. For that each axis has a bit set for each remainder of an index: the cells within one of it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from shoal.density.grid.bit_sets import intersect
from shoal.density.grid.cells import Cells, cells_at, find_cell
from shoal.density.grid.level import Landscape
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.engine.scalar import lowest_bit, without_lowest
from shoal.geometry.union_find import find, join

_LOOKUPS_AT_ONCE, _SIFTED_AT_ONCE = 2**22, 1024
_REMAINDERS = 32
# More than any grid has by faces, or by corners in three columns.
_FEW_NEIGHBORS = 26


class _Links(NamedTuple):
    parents: Integers
    ends: Indexes  # In two rows
    length: Indexes  # One number


def landscape(indexes: Floats, weights: Floats, steps: Floats) -> tuple[Landscape, Indexes]:
    """The cells from the heaviest down, with just the links that connect them at every level,
    and the order that they were put in."""
    # Ties go by position, so that the order of the rows does not matter.
    order = np.lexsort((*indexes.T, -weights))
    cells, heights = cells_at(indexes[order]), weights[order]
    size, d = cells.indexes.shape
    links = _Links(
        np.arange(size, dtype=np.int32), np.empty((2, size), np.intp), np.zeros(1, np.intp)
    )
    n_sifted = min(size, len(steps) ** 2) if len(steps) > _FEW_NEIGHBORS else 0
    if n_sifted:
        _link_by_sifting(cells.indexes[:n_sifted], links)
    chunk = _LOOKUPS_AT_ONCE // max(1, len(steps))
    for start in range(n_sifted, size, chunk):
        _look_up(start, min(size, start + chunk), cells, steps, np.empty(d), links)
        report("joining cells", start, size)
    sources, targets = links.ends[:, : links.length[0]]
    return Landscape(heights, heights, sources, targets, heights[sources]), order


@cache
def steps_to_neighbors(varies: tuple[bool, ...], by_corner: bool) -> Floats:
    axes = np.eye(len(varies))[list(varies)]
    if not by_corner:
        return np.concatenate([axes, -axes])
    moves = np.indices([3] * len(axes)).reshape(len(axes), 3 ** len(axes)).T - 1.0
    return np.ascontiguousarray(moves[moves.any(axis=1)] @ axes)


def _link_by_sifting(indexes: Floats, links: _Links) -> None:
    indexes = np.ascontiguousarray(indexes[:, (indexes != indexes[0]).any(axis=0)])
    size, d = indexes.shape
    sets = np.zeros((d * _REMAINDERS, size // 64 + 1), np.int64)
    lines = (indexes % _REMAINDERS).astype(np.intp) + _REMAINDERS * np.arange(d)
    near, in_first = np.zeros((2, sets.shape[1]), np.int64)
    for start in range(0, size, _SIFTED_AT_ONCE):
        stop = min(size, start + _SIFTED_AT_ONCE)
        _sift(start, stop, indexes, lines, sets, near, in_first, links)
        report("joining cells", start, size)


@inline
def _link(links: _Links, cell: int, other: int) -> None:
    if join(links.parents, cell, other):
        links.ends[0, links.length[0]], links.ends[1, links.length[0]] = cell, other
        links.length[0] += 1


@kernel
def _sift(
    start: int,
    stop: int,
    indexes: Floats,
    lines: Indexes,
    sets: Integers,
    near: Integers,
    in_first: Integers,
    links: _Links,
) -> None:
    """`in_first` marks cells known to be joined to the first. Most touching pairs lie there."""
    for cell in range(start, stop):
        root, n_words = cell, cell // 64 + 1
        intersect(sets, lines[cell], near[:n_words])
        for word in range(n_words):
            others = near[word] & ~in_first[word] if root == 0 else near[word]
            while others:
                bit, others = lowest_bit(others), without_lowest(others)
                other_root = find(links.parents, 64 * word + bit)
                in_first[word] |= int(other_root == 0) << bit
                if other_root != root and _touch(indexes, cell, 64 * word + bit):
                    _link(links, cell, 64 * word + bit)
                    root = min(root, other_root)
        for line in lines[cell]:
            for step in range(-1, 2):
                beside = (line & -_REMAINDERS) + (line + step) % _REMAINDERS
                sets[beside, cell // 64] |= 1 << (cell % 64)


@inline
def _touch(indexes: Floats, one: int, other: int) -> bool:
    for axis in range(indexes.shape[1]):
        if abs(indexes[one, axis] - indexes[other, axis]) > 1:
            return False
    return True


@kernel
def _look_up(
    start: int, stop: int, cells: Cells, steps: Floats, neighbor: Floats, links: _Links
) -> None:
    for cell in range(start, stop):
        for step in range(len(steps)):
            # Beyond 2**53, a step rounds to a cell that is no neighbor.
            is_exact = True
            for axis in range(len(neighbor)):
                neighbor[axis] = cells.indexes[cell, axis] + steps[step, axis]
                is_exact &= neighbor[axis] - cells.indexes[cell, axis] == steps[step, axis]
            other = find_cell(cells, neighbor)
            if is_exact and 0 <= other < cell:
                _link(links, cell, other)
