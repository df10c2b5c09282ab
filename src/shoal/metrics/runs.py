"""Tiles of distances between runs of rows, for methods that need every pair.

Wide dense rows are packed once and measured as `blocks` does it, so their distances may differ from
`Space.tile`'s in the last bits.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.scalar import scratch
from shoal.geometry.formulas import COSINE, EUCLIDEAN, SQUARED_EUCLIDEAN
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace
from shoal.metrics.blocks import BLOCK, BLOCK_PAIRS, Blocks, fill_square, packer_of

Tile = Callable[[Indexes, Indexes], Floats]
_MANY_COLUMNS = 32


def is_wide(space: Space) -> bool:
    """Whether whole squares of distances are much quicker than lines."""
    return (
        isinstance(space, TreeSpace)
        and space.formula.code in (EUCLIDEAN, SQUARED_EUCLIDEAN, COSINE)
        and space.rows.shape[1] >= _MANY_COLUMNS
    )


def run_tiles(space: Space | None, otherwise: Tile) -> Callable[[Indexes], Tile]:
    """For any order of rows, a tile of runs of positions in it. `otherwise` is a tile of rows."""
    pack = packer_of(space) if isinstance(space, TreeSpace) and is_wide(space) else None

    def among(order: Indexes) -> Tile:
        if pack and 1e-200 < (blocks := pack(order)).unit < 1e200:
            return partial(_run_tile, blocks)
        return lambda rows, columns: otherwise(order[rows], order[columns])

    return among


def _run_tile(blocks: Blocks, rows: Indexes, columns: Indexes) -> Floats:
    first, low = int(rows[0]), int(columns[0])
    whole = rectangle(blocks, first, first + len(rows), low, low + len(columns), blocks.unit)
    return whole[: len(rows), low % BLOCK :][:, : len(columns)]


def rectangle(blocks: Blocks, first: int, last: int, low: int, high: int, factor: float) -> Floats:
    """A line for each position from `first` up to `last`, and a spare one. The columns are the
    whole blocks that cover those from `low` up to `high`."""
    values = np.empty((last - first + 1, -(-high & -BLOCK) - (low & -BLOCK)))
    values[-1] = 0
    _fill_rectangle(blocks, first, last, low & -BLOCK, factor, values)
    return values


@kernel
def _fill_rectangle(
    blocks: Blocks, first: int, last: int, low: int, factor: float, values: Floats
) -> None:
    square, width = scratch(BLOCK_PAIRS, np.float64), values.shape[1]
    for left in range(0, width, BLOCK):
        for top in range(first & -BLOCK, last, BLOCK):
            fill_square(blocks, top, low + left, square)
            for line in range(max(top, first), min(top + BLOCK, last)):
                distances = simd.load(square, (line - top) * BLOCK, BLOCK) * factor
                simd.store(values, (line - first) * width + left, distances)
