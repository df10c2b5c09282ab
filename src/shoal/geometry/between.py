"""All the distances from new points to the points of a space."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Floats
from shoal.engine.pool import parallel
from shoal.geometry.formulas import distance_tile
from shoal.geometry.space import Space
from shoal.geometry.strips.space import StripSpace
from shoal.geometry.tree.space import TreeSpace

_LANES, _TILE_CELLS = 32, 2**18


def distances_between(queries: Any, space: Space) -> Floats:
    """A line for each new point. The space's own are given as points, not as distances."""
    if isinstance(space, TreeSpace):
        return _dense_distances(queries, space)
    assert isinstance(space, StripSpace)
    return space.source_for(queries).matrix(space.size)


def _dense_distances(queries: Any, space: TreeSpace) -> Floats:
    rows = space.rows_of(queries)
    distances, own = np.empty((len(rows), space.size)), np.arange(space.size)
    height = _LANES * (_TILE_CELLS // (_LANES * space.size * (rows.shape[1] + 4)) + 1)

    def measure(first: int, last: int) -> None:
        for top in range(first * height, last * height, height):
            some = np.arange(top, min(len(rows), top + height))
            # Formulas are symmetric, and fastest with the many points as columns.
            tile = distance_tile(space.formula, space.rows, own, rows, some)
            distances[top : top + height] = tile.T

    parallel(measure, -(-len(rows) // height), grain=2, stage="measuring")
    return distances
