"""Links between neighboring cells."""

import itertools
from functools import cache

import numpy as np

from shoal.density.grid.cells import Cells, cells_at, find_cell
from shoal.density.grid.level import Landscape
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.geometry.union_find import join

_LOOKUPS_AT_ONCE = 2**22
_COMPARISONS_PER_LOOKUP = 4


def landscape(indexes: Floats, weights: Floats, steps: Floats) -> tuple[Landscape, Indexes]:
    """The cells from the heaviest down, with just the links that connect them at every level,
    and the order that they were put in."""
    # Ties go by position, so that the order of the rows does not matter.
    order = np.lexsort((*indexes.T, -weights))
    cells, heights = cells_at(indexes[order]), weights[order]
    size = len(order)
    parents, links = np.arange(size, dtype=np.int32), np.empty((2, size), np.intp)
    count, chunk = 0, _LOOKUPS_AT_ONCE // max(1, len(steps))
    neighbor = np.empty(indexes.shape[1])
    for start in range(0, size, chunk):
        stop = min(size, start + chunk)
        count = _link(start, stop, cells, steps, neighbor, parents, links, count)
        report("joining cells", stop, size)
    sources, targets = links[0, :count], links[1, :count]
    return Landscape(heights, heights, sources, targets, heights[sources]), order


@cache
def steps_to_neighbors(varies: tuple[bool, ...], by_corner: bool) -> Floats:
    axes = np.eye(len(varies))[list(varies)]
    if not by_corner:
        return np.concatenate([axes, -axes])
    moves = np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=len(axes))))
    return np.ascontiguousarray(moves[moves.any(axis=1)] @ axes)


@inline
def _touch(indexes: Floats, one: int, other: int) -> bool:
    for axis in range(indexes.shape[1]):
        if abs(indexes[one, axis] - indexes[other, axis]) > 1:
            return False
    return True


@kernel
def _link(
    start: int,
    stop: int,
    cells: Cells,
    steps: Floats,
    neighbor: Floats,
    parents: Integers,
    links: Indexes,
    count: int,
) -> int:
    by_corner = len(steps) > 2 * len(neighbor)
    for cell in range(start, stop):
        # In many dimensions there are fewer cells to compare than neighbors to look up.
        if by_corner and cell < _COMPARISONS_PER_LOOKUP * len(steps):
            for other in range(cell):
                if _touch(cells.indexes, cell, other) and join(parents, cell, other):
                    links[0, count], links[1, count] = cell, other
                    count += 1
            continue
        for step in range(len(steps)):
            # Beyond 2**53, a step rounds to a cell that is no neighbor.
            is_exact = True
            for axis in range(len(neighbor)):
                neighbor[axis] = cells.indexes[cell, axis] + steps[step, axis]
                is_exact &= neighbor[axis] - cells.indexes[cell, axis] == steps[step, axis]
            other = find_cell(cells, neighbor)
            if is_exact and 0 <= other < cell and join(parents, cell, other):
                links[0, count], links[1, count] = cell, other
                count += 1
    return count
