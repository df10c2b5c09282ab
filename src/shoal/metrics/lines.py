"""Hands kernels the distances from one point to a run of others, on any backing.

Dense points are measured inside the kernel. For other spaces, and for many lines of wide rows,
Python fetches the lines first.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper
from shoal.geometry.space import Space
from shoal.metrics.blocks import BLOCK, Blocks, blocks_of, fill_line
from shoal.metrics.runs import is_wide, rectangle

_NO_BLOCKS = Blocks(0, 1.0, 0, np.empty(0), 1.0)
_FETCHED_CELLS, _SQUARE_CELLS = 2**17, 2**21
_FEW_LINES = 8
# A Python callable is about this much slower for each pair.
_CALLABLE_COST = 16


class Lines(NamedTuple):
    blocks: Blocks
    values: Floats  # Room for one line, or the fetched lines, with a spare vector at the end
    first: int  # The position of the first fetched line
    low: int  # The position of the first fetched column
    width: int


class LineSource:
    """The rows of `order`, which kernels know by their positions in it."""

    def __init__(self, space: Space, order: Indexes) -> None:
        self._space, self._order = space, order
        self.blocks = blocks_of(space, order) or _NO_BLOCKS
        self.is_fetched = self.blocks is _NO_BLOCKS
        self.metric, self._is_wide = space.metric, is_wide(space)

    def height(self, width: int) -> int:
        """How many lines of this width are a short piece of work."""
        cost = _CALLABLE_COST if callable(self.metric.name) else self.blocks.n_columns // 8 + 1
        height = _FETCHED_CELLS // (width * cost) + 1
        return -(-height & -BLOCK) if self._is_wide else height

    def prefers_squares(self, size: int) -> bool:
        """Whether all the lines among so many rows are best asked for at once."""
        is_quick = self._is_wide or (self.is_fetched and not callable(self.metric.name))
        return is_quick and size * size <= _SQUARE_CELLS

    def lines(self, first: int, last: int, low: int, high: int) -> Lines:
        """For the positions from `first` up to `last`, against those from `low` up to `high`."""
        if self._is_wide and last - first > _FEW_LINES:
            values = rectangle(self.blocks, first, last, low, high, 1.0)
            return Lines(self.blocks, values.ravel(), first, low & -BLOCK, values.shape[1])
        if not self.is_fetched:
            return Lines(self.blocks, np.zeros(high - low + 3 * BLOCK), 0, 0, 0)
        tile = self._space.quick_tile(self._order[first:last], self._order[low:high])
        return Lines(self.blocks, np.append(tile, np.zeros(BLOCK)), first, low, high - low)


@helper
def line_at(lines: Lines, position: int, low: int, high: int) -> int:
    """The offset such that `values[offset + other]` is the distance to the position `other`, for
    those from `low` up to `high`."""
    if lines.width:
        return (position - lines.first) * lines.width - lines.low
    start = low & -BLOCK
    for first in range(start, high, BLOCK):
        fill_line(lines.blocks, position, first, lines.values, first - start)
    return -start
