"""The minimum spanning tree from tiles that are costly to compute: each pair once, on all threads.

An edge that is not in the tree of its own tile is in no larger graph's either.
"""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Indexes, Integers
from shoal.engine.desks import per_thread
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import outer_stage
from shoal.engine.scalar import scratch
from shoal.geometry.space import Space
from shoal.geometry.spanning import Edges, joined, sorted_edges
from shoal.geometry.strips.prim import first_least
from shoal.geometry.union_find import join

_BLOCK = 256
_POINTS = 2 * _BLOCK
_LANES = 32
_TILES_AT_ONCE = 64


def edges_by_blocks(space: Space, cores: Floats) -> Edges:
    blocks = np.split(np.arange(space.size), range(_BLOCK, space.size, _BLOCK))
    # Whatever nothing else reaches is joined to the first row.
    rest = np.arange(1, space.size)
    found = [Edges(np.zeros_like(rest), rest, np.full(len(rest), math.inf))]
    n_tiles, at_once = len(blocks) * (len(blocks) + 1) // 2, max(_TILES_AT_ONCE, len(blocks))

    # The padding keeps the lines from competing for one cache set.
    desk = per_thread(lambda: np.zeros((_POINTS, _BLOCK + 8)))

    def task(first: int, last: int, done: int) -> None:
        for number in range(done + first, done + last):
            later = (math.isqrt(8 * number + 1) - 1) // 2
            rows, columns = blocks[number - later * (later + 1) // 2], blocks[later]
            found[1 + number - done] = _tile_edges(space, rows, columns, cores, desk())

    with outer_stage("spanning", n_tiles) as advance:
        for done in range(0, n_tiles, at_once):
            count = min(at_once, n_tiles - done)
            found += found * count
            parallel(task, count, done, stage="spanning")
            edges = sorted_edges(*joined(found))
            kept = np.empty(len(edges.weights), bool)
            _mark_joining(edges, np.arange(space.size, dtype=np.int32), kept)
            found = [edges.take(kept)]
            advance(done + count)
    return found[0]


def _tile_edges(
    space: Space, rows: Indexes, columns: Indexes, cores: Floats, desk: Floats
) -> Edges:
    # The tile's rows are the first points of its graph, and its columns begin at _BLOCK.
    names = np.concatenate([rows, np.zeros(_BLOCK - len(rows), np.intp), columns])
    weights, sources = np.full(2 * _BLOCK, math.inf), np.empty(2 * _BLOCK, np.int64)
    _span_tile(space.tile(rows, columns), cores[names], desk, weights, sources)
    reached = np.flatnonzero(weights < math.inf)
    return Edges(names[sources[reached]], names[reached], weights[reached])


@kernel
def _span_tile(
    tile: Floats, cores: Floats, lines: Floats, weights: Floats, sources: Integers
) -> None:
    """Prim's algorithm. Each point's line leads to the other side. Keys out of play are NaN."""
    (n_rows, n_columns), keys = tile.shape, scratch(_POINTS, tile)
    for row in range(n_rows):
        for column in range(n_columns):
            weight = max(tile[row, column], cores[row], cores[_BLOCK + column])
            lines[row, column] = lines[_BLOCK + column, row] = weight
    for point in range(_POINTS):
        is_used = point < n_rows or 0 <= point - _BLOCK < n_columns
        keys[point] = math.inf if is_used else math.nan
    for _ in range(n_rows + n_columns):
        point = first_least(keys, 0, _POINTS)
        weights[point], keys[point] = keys[point], math.nan
        across = _BLOCK if point < _BLOCK else 0
        for at in range(0, _BLOCK, _LANES):
            line = simd.load(lines, point * lines.shape[1] + at, _LANES)
            held = simd.load(keys, across + at, _LANES)
            simd.store(keys, across + at, simd.minimum(line, held))
            nearest = simd.load(sources, across + at, _LANES)
            simd.store(sources, across + at, simd.select(line < held, point, nearest))


@kernel
def _mark_joining(edges: Edges, parents: Integers, kept: Flags) -> None:
    for edge in range(len(kept)):
        kept[edge] = join(parents, edges.sources[edge], edges.targets[edge])
