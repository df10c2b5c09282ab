"""Blocks of distances between clusters, from the distances between their members."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import peek
from shoal.hierarchy.forest import Forest, members_of
from shoal.hierarchy.methods import COMPLETE
from shoal.metrics.runs import Tile

# A tile of this many members each way stays in the cache.
BAND, STRIP = 128, 1024


class Group(NamedTuple):
    """Some clusters, for one side of a block."""

    members: Indexes
    shares: Floats
    starts: Indexes  # Where each cluster's members start, and then their end

    @classmethod
    def of(cls, forest: Forest, clusters: Indexes) -> "Group":
        return cls(*members_of(forest, clusters))

    def part(self, first: int, last: int) -> "Group":
        starts = self.starts[first : last + 1]
        span = slice(starts[0], starts[-1])
        return Group(self.members[span], self.shares[span], starts - starts[0])

    def by_position(self, first: int = 0) -> "Group":
        """With the members numbered in turn, as `run_tiles` takes them."""
        return self._replace(members=np.arange(first, first + len(self.members)))

    def runs(self, size: int, first: int = 0) -> list[tuple[int, int]]:
        """The clusters from `first` on, in ranges of about `size` members."""
        cuts = self.starts.searchsorted(np.arange(self.starts[first], self.starts[-1], size))
        return list(pairwise(dict.fromkeys([*cuts.tolist(), len(self.starts) - 1])))


def cluster_block(tile: Tile, method: int, down: Group, across: Group) -> Floats:
    """The distances between two groups' clusters, on the calling thread."""
    shape, columns = (len(down.starts) - 1, len(across.starts) - 1), across.members
    if shape == (len(down.members), len(columns)):
        return tile(down.members, columns)
    block, height = np.zeros(shape), max(8, 2 * BAND * STRIP // len(columns))
    for top in range(0, len(down.members), height):
        gaps = _with_margin(tile(down.members[top : top + height], columns))
        _fold_tile(method, gaps, top, down, across, block)
    return block


def _with_margin(tile: Floats) -> Floats:
    """A contiguous tile, perhaps with more columns. To copy one takes longer than to fold it."""
    whole = tile.base if isinstance(tile.base, np.ndarray) else tile
    if whole.strides == tile.strides and np.may_share_memory(whole[0, :1], tile[0, :1]):
        tile = whole[: len(tile)]
    return np.ascontiguousarray(tile)


@kernel
def _fold_tile(
    method: int, tile: Floats, top: int, down: Group, across: Group, block: Floats
) -> None:
    """Take in the tile of the members from `top` on, which is overwritten."""
    for at in range(len(block)):
        start, stop = max(down.starts[at], top), min(down.starts[at + 1], top + len(tile))
        if start >= stop:
            continue
        share = _fold_lines(method, tile, start - top, stop - top, down.shares[top:])
        gaps, totals = tile[start - top], block[at]
        for to in range(len(totals)):
            total = totals[to]
            for member in range(peek(across.starts, to), peek(across.starts, to + 1)):
                if method == COMPLETE:
                    total = max(total, peek(gaps, member))
                else:
                    total += share * peek(across.shares, member) * peek(gaps, member)
            totals[to] = total


@inline
def _fold_lines(method: int, tile: Floats, start: int, stop: int, shares: Floats) -> float:
    """Fold a cluster's lines into its first, and return a factor that is still due."""
    total, due = tile[start], shares[start]
    for line in range(start + 1, stop):
        gaps, share = tile[line], shares[line]
        if method == COMPLETE:
            for at in range(len(total)):
                total[at] = max(total[at], gaps[at])
        else:
            for at in range(len(total)):
                total[at] = due * total[at] + share * gaps[at]
            due = 1.0
    return float(due)
