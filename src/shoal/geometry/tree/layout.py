"""How the tree lies in memory.

Points are reordered so that each node is a run of positions. A batch is up to 64 points, and so
a set of them is one integer. Its coordinates form a tile: column after column, each padded to
whole vectors. The leaves are batches, and so are new points, grouped by the leaf they fall in.
"""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Integers
from shoal.engine.kernel import inline
from shoal.engine.scalar import peek
from shoal.geometry.formulas import Rows

LEAF_SIZE = 64
LANES = 32
PADDING = 8
DEEPEST = 128

# The columns of `Tree.nodes`. The right child follows the left one, and a leaf's LEFT is 0.
START, STOP, LEFT, PARENT, AXIS, DEPTH, LEAF = range(7)
NODE_FIELDS = 8


class Batches(NamedTuple):
    table: Integers  # For each batch: first position, size, tile's offset, home node
    tiles: Any
    order: Integers  # The row at each position
    rows: Rows  # For exact distances


class Batch(NamedTuple):
    start: int
    size: int
    offset: int
    home: int
    stride: int


class Tree(NamedTuple):
    nodes: Integers
    boxes: Any  # For each node, the lows and then the highs of the leading columns
    leaves: Batches


@inline
def batch_at(table: Integers, index: int) -> Batch:
    size = peek(table, 4 * index + 1)
    start, offset, home = (
        peek(table, 4 * index),
        peek(table, 4 * index + 2),
        peek(table, 4 * index + 3),
    )
    return Batch(start, size, offset, home, padded(size))


@inline
def padded(size: int) -> int:
    return (size + PADDING - 1) & -PADDING


@inline
def field(nodes: Integers, node: int, name: int) -> int:
    return int(np.int64(peek(nodes, node * NODE_FIELDS + name)))
