"""Hands kernels the distances from one point to a run of others, on any backing.

Dense points are measured inside the kernel. For other spaces Python fetches the lines first.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper
from shoal.geometry.space import Space
from shoal.metrics.blocks import BLOCK, Blocks, blocks_of, fill_line

_NO_BLOCKS = Blocks(0, 1.0, 0, np.empty(0), 1.0)
_FETCHED_CELLS = 2**17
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
        self._is_callable = callable(space.metric.name)
        # Users' functions need not be safe on threads.
        self.n_jobs = 1 if self._is_callable else None

    def height(self, width: int) -> int:
        """How many lines of this width are a short piece of work."""
        cost = _CALLABLE_COST if self._is_callable else self.blocks.n_columns // 8 + 1
        return _FETCHED_CELLS // (width * cost) + 1

    def lines(self, first: int, last: int, low: int, high: int) -> Lines:
        """For the positions from `first` up to `last`, against those from `low` up to `high`."""
        if not self.is_fetched:
            return Lines(self.blocks, np.zeros(high - low + 3 * BLOCK), 0, 0, 0)
        tile = self._space.tile(self._order[first:last], self._order[low:high])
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
