"""The nearest centers of dense rows that are seen only once.

Each tile is filled, scanned and dropped while it is in the cache, so the rows are read one time
and never copied. With no survey of the rows beforehand, the centers set the tiles' units.
"""

from typing import Any

import numpy as np

from shoal.centers.means.cells import ABSOLUTE, TILE, grain, padded
from shoal.centers.means.dense import own_costs
from shoal.centers.means.tiles import Tiles, fill_tiles, follow_centers, scale_for, scan_tiles
from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Integers, Reals, aligned_empty
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import scratch
from shoal.geometry.formulas import Rows, as_rows
from shoal.geometry.magnitude import largest_size

# Centers reach this power of two. The blur is that of rows 2**28 times as far out, whose squares
# float32 still holds.
_TOP_EXPONENT, _MOST_BLUR = 30, 2.0**35
_TWO_TILES = 2 * TILE
_NO_BOUNDS, _NONE_KNOWN = np.empty((0, 0), np.float32), np.empty((0, 0), bool)


def stream_rows(
    rows: Reals, centers: Floats, code: int, costs: Floats, marks_ties: bool = False
) -> Integers | None:
    """The labels, or None if a cell is NaN or far beyond the centers. Unless `costs` is empty, it
    gets each row's cost. With `marks_ties`, a row that is close to a tie gets the label -1."""
    (n, d), k = rows.shape, len(centers)
    # The middle one of three, so that one remote center costs the rest no digits.
    a, b, c = centers[0], centers[k // 2], centers[-1]
    origin = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    scale = scale_for(largest_size(centers), _TOP_EXPONENT)
    narrow, labels = np.empty((k, d), np.float32), np.empty(padded(n, TILE), np.int32)
    follow_centers(centers, centers.copy(), narrow, np.empty(k, np.float32), origin, scale, code)
    inputs = (as_rows(rows), code, centers, narrow, origin, scale, marks_ties, labels, costs)
    arguments: Any = (_NO_BOUNDS, _NONE_KNOWN, *inputs)
    outcomes = []

    def stream(start: int, stop: int) -> None:
        space = aligned_empty((d + k) * TILE, np.float32)
        cells, tile_costs = space[: d * TILE].reshape(1, d, TILE), space[d * TILE :]
        listed, close = np.empty(k, np.int32), np.empty(k, np.int64)
        outcomes.append(_stream(start, stop, cells, tile_costs, listed, close, *arguments))

    parallel(stream, len(labels) // TILE, grain=grain(100 + 16 * d + k * (6 + 0.6 * d)))
    return labels[:n] if all(outcomes) else None


@kernel
def _stream(
    start: int,
    stop: int,
    cells: Reals,
    tile_costs: Reals,
    listed: Integers,
    close: Integers,
    no_bounds: Reals,
    none_known: Flags,
    data: Rows,
    code: int,
    centers: Floats,
    narrow: Reals,
    origin: Floats,
    scale: float,
    marks_ties: bool,
    labels: Integers,
    costs: Floats,
) -> bool:
    n_rows, tiles = len(data.wide) + len(data.narrow), Tiles(cells, scratch(1, np.float32), code)
    # The rows of the next tile are listed too, to be fetched ahead.
    rows, previous = scratch(_TWO_TILES, np.int32), scratch(TILE, np.int32)
    changed, tally, unused = scratch(1, np.int64), scratch(3, np.int64), tile_costs[:0]
    for first in range(start * TILE, stop * TILE, TILE):
        for lane in range(_TWO_TILES):
            rows[lane] = min(first + lane, n_rows - 1)
        # Constants would each compile the callees again.
        zero = start - start
        is_complete = fill_tiles(zero, zero + 1, tiles, data, rows, origin, scale)
        if not is_complete or tiles.blurs[0] > _MOST_BLUR:
            return False
        scan_tiles(
            zero,
            zero + 1,
            listed,
            close,
            tile_costs,
            none_known,
            tiles,
            data,
            rows,
            n_rows,
            centers,
            narrow,
            unused,
            no_bounds,
            labels[first:],
            previous,
            changed,
            unused,
            tally,
        )
        if len(costs):
            own_costs(
                first, min(first + TILE, n_rows), data, centers, labels, code == ABSOLUTE, costs
            )
        if marks_ties:
            seen = tied = 0
            for center in range(len(centers)):
                tied, seen = tied | seen & close[center], seen | close[center]
            simd.store(labels, first, simd.select(tied, -1, simd.load(labels, first, TILE)))
    return True
