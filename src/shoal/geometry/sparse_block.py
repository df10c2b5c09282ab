"""A few sparse rows spread into a dense block, with a line for each column that they use, which
other rows' entries then meet in vectors."""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Indexes, Integers, Reals, aligned_empty
from shoal.engine.kernel import inline
from shoal.engine.scalar import peek
from shoal.geometry.formulas import HAMMING, JACCARD, MANHATTAN
from shoal.geometry.sparse import Lists


class Block(NamedTuple):
    lines: Integers  # For each column, its line, or 0
    columns: Integers  # For each line, its column. The first entry counts the lines after it.
    values: Reals  # The first line is zeros


def new_block(n_columns: int, n_lines: int, n_lanes: int, dtype: Any) -> Block:
    values = aligned_empty(n_lines * n_lanes, dtype).reshape(n_lines, n_lanes)
    values[0] = 0
    return Block(np.zeros(n_columns, np.int32), np.zeros(n_lines, np.int32), values)


@inline
def spread_rows(block: Block, lists: Lists, rows: Indexes, first: int, count: int) -> None:
    """Replace the block's rows."""
    for line in range(1, block.columns[0] + 1):
        block.lines[block.columns[line]] = 0
    n_lines = 0
    for lane in range(count):
        row = rows[first + lane]
        for entry in range(lists.starts[row], lists.starts[row + 1]):
            column = lists.indexes[entry]
            if not block.lines[column]:
                n_lines += 1
                block.lines[column], block.columns[n_lines] = n_lines, column
                block.values[n_lines] = 0
            block.values[block.lines[column], lane] = lists.values[entry]
    block.columns[0] = n_lines


@inline
def shared_sums(code: int, block: Block, lists: Lists, row: int, total: Any) -> Any:
    """Add, for each of the block's rows, a sum over the columns that it shares with this row."""
    n_lanes = block.values.shape[1]
    for entry in range(peek(lists.starts, row), peek(lists.starts, row + 1)):
        line, value = peek(block.lines, peek(lists.indexes, entry)), peek(lists.values, entry)
        own = simd.load(block.values, line * n_lanes, total)
        if code == MANHATTAN:
            total += simd.absolute(own) + abs(value) - simd.absolute(own - value)
        elif code == HAMMING:
            total = simd.select(own != 0, total + 1, total)
            total = simd.select(own == value, total + 1, total)
        else:
            total = simd.multiply_add(own, value, total)
    return total


@inline
def gaps_from(code: int, both: Any, shared: Any) -> Any:
    """What two rows' sizes leave beyond their shared sums: for Jaccard, as a share."""
    if code == JACCARD:
        return (both - 2 * shared) / simd.maximum(both - shared, 1.0)
    return both - shared * (1.0 if code in (MANHATTAN, HAMMING) else 2.0)
