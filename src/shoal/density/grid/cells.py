"""The occupied cells of a grid, in a hash table.

A cell's index on each axis is a whole number held as a float, so no extent overflows it.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek

_FIRST_CAPACITY = 2**16
_BLOCK = 2**15


class Cells(NamedTuple):
    indexes: Floats  # One row for each cell
    slots: Integers  # Cell numbers by hash, or -1


def occupied_cells(points: Floats, origin: Floats, size: float) -> tuple[Cells, Integers]:
    """The cells in order of their first rows, and each row's cell."""
    n, d = points.shape
    homes = np.empty(n, np.int32)
    cells, count, done = _empty(min(n, _FIRST_CAPACITY), d), 0, 0
    indexes = np.empty((min(n, _BLOCK), d))
    while done < n:
        block = points[done : done + _BLOCK]
        if count + len(block) > len(cells.indexes):
            cells = _table(cells.indexes[:count], min(n, 4 * len(cells.indexes)))
        _index(block, origin, size, indexes)
        count = _insert(indexes[: len(block)], cells, count, homes[done:])
        done += len(block)
    return Cells(cells.indexes[:count], cells.slots), homes


def cells_at(indexes: Floats) -> Cells:
    """A table of these cells, numbered in order of first appearance."""
    cells = _empty(len(indexes), indexes.shape[1])
    count = _insert(np.array(indexes, order="C"), cells, 0, np.empty(len(indexes), np.int32))
    return Cells(cells.indexes[:count], cells.slots)


def locate(cells: Cells, points: Floats, origin: Floats, size: float) -> Integers:
    """Each point's cell, or -1."""
    indexes, homes = np.empty(points.shape), np.empty(len(points), np.int32)
    _index(points, origin, size, indexes)
    parallel(_find_all, len(points), cells, indexes, homes, grain=_BLOCK)
    return homes


def _empty(capacity: int, n_columns: int) -> Cells:
    slots = np.full(2 ** (2 * capacity).bit_length(), -1, np.int32)
    return Cells(np.empty((capacity, n_columns)), slots)


def _table(indexes: Floats, capacity: int) -> Cells:
    cells = _empty(capacity, indexes.shape[1])
    _insert(indexes, cells, 0, np.empty(len(indexes), np.int32))
    return cells


@inline
def find_cell(cells: Cells, index: Floats) -> int:
    """The number of the cell whose index starts the flat array, or -1."""
    return int(peek(cells.slots, _slot(cells, index, 0, cells.indexes.shape[1])))


@inline
def _slot(cells: Cells, indexes: Floats, at: int, d: int) -> int:
    code = np.uint64(0)
    for axis in range(d):
        # Adding zero turns -0.0 into 0.0. Whole numbers differ in their high bits only.
        code ^= np.float64(peek(indexes, at + axis) + 0.0).view(np.uint64)
        code = (code ^ (code >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    slot = np.int64(code >> np.uint64(31)) & (len(cells.slots) - 1)
    while peek(cells.slots, slot) >= 0:
        same = True
        for axis in range(d):
            held = peek(cells.indexes, np.int64(peek(cells.slots, slot)) * d + axis)
            same &= held == peek(indexes, at + axis)
        if same:
            break
        slot = (slot + 1) & (len(cells.slots) - 1)
    return int(slot)


@kernel
def _index(points: Floats, origin: Floats, size: float, indexes: Floats) -> None:
    d = len(origin)
    for axis in range(d):
        low = origin[axis]
        for row in range(len(points)):
            indexes[row, axis] = np.floor((points[row, axis] - low) / size)


@kernel
def _insert(indexes: Floats, cells: Cells, count: int, homes: Integers) -> int:
    d = indexes.shape[1]
    for row in range(len(indexes)):
        # A constant width unrolls the loops over the axes.
        slot = _slot(cells, indexes, 2 * row, 2) if d == 2 else _slot(cells, indexes, d * row, d)
        if peek(cells.slots, slot) < 0:
            cells.slots[slot] = count
            for axis in range(d):
                cells.indexes[count, axis] = indexes[row, axis]
            count += 1
        homes[row] = peek(cells.slots, slot)
    return count


@kernel
def _find_all(start: int, stop: int, cells: Cells, indexes: Floats, homes: Integers) -> None:
    for row in range(start, stop):
        homes[row] = find_cell(cells, indexes[row])
