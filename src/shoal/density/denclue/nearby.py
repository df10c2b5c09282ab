"""Which places lie near each other."""

import math

import numpy as np

from shoal.density.grid.cells import occupied_cells
from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.geometry.backings import make_space
from shoal.geometry.heap import Neighbors
from shoal.geometry.union_find import connect, number_by_first_row

# No limit in effect. With a radius, the search needs just one kernel, which halves the first
# use's compilation.
_ANY_DISTANCE = 1e153
_LINKS = 8


def nearest(
    places: Floats, k: int, queries: Floats | None = None, radius: float = _ANY_DISTANCE
) -> Neighbors:
    return make_space(frozen(places)).nearest(min(k, len(places)), queries=queries, radius=radius)


def neighbor_pairs(places: Floats, k: int, radius: float = _ANY_DISTANCE) -> Indexes:
    """Each place, above each of its k nearest others."""
    rows = nearest(places, k + 1, radius=radius).rows
    pairs = np.stack([np.arange(len(rows)).repeat(rows.shape[1]), rows.ravel()])
    return pairs[:, pairs[1] >= 0]


def together(places: Floats, radius: float) -> tuple[Indexes, Indexes]:
    """Group places that lie in tight knots: each group's first place, and each place's group."""
    d = places.shape[1]
    # One place stands for all those in its tiny cell.
    _, homes = occupied_cells(frozen(places), np.zeros(d), radius / 2 / math.sqrt(d))
    sources, targets = np.ascontiguousarray(neighbor_pairs(places[_firsts(homes)], _LINKS, radius))
    groups = number_by_first_row(connect(int(homes.max()) + 1, sources, targets))[homes]
    return _firsts(groups), groups


def _firsts(groups: Integers) -> Indexes:
    """The first member of each group, where groups are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
