"""Packs points into tiles, and flags on rows into one bit set for each batch."""

import numpy as np

from shoal.engine.arrays import Flags, Integers, Reals, aligned_empty
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, peek
from shoal.geometry.formulas import Rows
from shoal.geometry.tree.layout import (
    AXIS,
    LEAF,
    LEAF_SIZE,
    LEFT,
    PADDING,
    Batches,
    Tree,
    batch_at,
    padded,
)

# Batches that are too little work to share, where each point costs a few nanoseconds.
LIGHT_GRAIN = 512


def tiled(coordinates: Reals, order: Integers, table: Integers, rows: Rows) -> Batches:
    n_columns = coordinates.shape[1]
    end = int(table[-1, 2]) + -(-int(table[-1, 1]) // PADDING) * PADDING * n_columns
    # A vector may be loaded from the last column's end.
    tiles = aligned_empty(end + LEAF_SIZE, coordinates.dtype)
    tiles[end:] = 0
    grain = 2 * LIGHT_GRAIN // n_columns + 1
    parallel(_fill_tiles, len(table), coordinates, order, table, tiles, grain=grain)
    return Batches(table, tiles, order, rows)


def routed(tree: Tree, coordinates: Reals, rows: Rows) -> Batches:
    """New points in batches that each share a home, the leaf where their search begins."""
    homes = np.empty(len(coordinates), np.int32)
    parallel(_find_homes, len(homes), tree, coordinates, homes, grain=2048)
    sizes = np.bincount(homes, minlength=len(tree.leaves.table))
    table = np.empty((int((-(-sizes // LEAF_SIZE)).sum()), 4), np.int64)
    order = np.empty(len(homes), np.int32)
    _group(homes, sizes, tree.leaves.table, coordinates.shape[1], order, table)
    return tiled(coordinates, order, table, rows)


def bit_sets(batches: Batches, flags: Flags | None) -> Integers:
    """The flagged points of each batch, or all its points."""
    sets = np.empty(len(batches.table), np.int64)
    marks = np.empty(0, np.uint8) if flags is None else flags.astype(np.uint8)
    parallel(_gather_bits, len(sets), batches.table, batches.order, marks, sets, grain=LIGHT_GRAIN)
    return sets


@kernel
def _fill_tiles(
    first: int, last: int, coordinates: Reals, order: Integers, table: Integers, tiles: Reals
) -> None:
    n_columns = coordinates.shape[1]
    for index in range(first, last):
        batch = batch_at(table, index)
        for column in range(n_columns):
            for lane in range(batch.stride):
                # Padding repeats the last point: stray bits could be slow subnormal numbers.
                row = peek(order, batch.start + min(lane, batch.size - 1))
                at = np.uint64(batch.offset + column * batch.stride + lane)
                tiles[at] = peek(coordinates, row * n_columns + column)


@kernel
def _find_homes(start: int, stop: int, tree: Tree, coordinates: Reals, homes: Integers) -> None:
    nodes, boxes, boxed = tree.nodes, tree.boxes, tree.boxes.shape[1] // 2
    for row in range(start, stop):
        node = 0
        while nodes[node, LEFT]:
            left, axis = nodes[node, LEFT], nodes[node, AXIS]
            value = coordinates[row, axis]
            node = left + (value - boxes[left, boxed + axis] > boxes[left + 1, axis] - value)
        homes[row] = nodes[node, LEAF]


@kernel
def _group(
    homes: Integers,
    sizes: Integers,
    leaves: Integers,
    n_columns: int,
    order: Integers,
    table: Integers,
) -> None:
    index = position = offset = 0
    for leaf in range(len(sizes)):
        end = position + sizes[leaf]
        # From here on, `sizes` holds each leaf's next free position.
        sizes[leaf] = position
        while position < end:
            size = min(LEAF_SIZE, end - position)
            table[index, 0], table[index, 1] = position, size
            table[index, 2], table[index, 3] = offset, batch_at(leaves, leaf).home
            index, position, offset = index + 1, position + size, offset + padded(size) * n_columns
    for row in range(len(homes)):
        order[sizes[homes[row]]] = row
        sizes[homes[row]] += 1


@kernel
def _gather_bits(
    first: int, last: int, table: Integers, order: Integers, marks: Integers, sets: Integers
) -> None:
    for index in range(first, last):
        batch = batch_at(table, index)
        bits = 0 if len(marks) else first_bits(batch.size)
        for lane in range(batch.size if len(marks) else 0):
            bits |= np.int64(peek(marks, peek(order, batch.start + lane))) << lane
        sets[index] = bits
