"""The small cells that regions are made of, at a ladder of scales.

A cell is a representative row and the rows nearest to it. Cells depend on the coordinates alone,
so the real values and every shuffle of them are searched on the same ground.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.geometry.heap import Neighbors
from shoal.geometry.space import Space

# A point is dropped if one of this many nearest was kept, which leaves about one in three.
_DISPLACED = 4
_THINNING = 3
# Cells touch only if each is among the other's nearest, so that no region spans an ocean.
_MOST_NEIGHBORS = 16
_FEWEST_CELLS = 12


class Graph(NamedTuple):
    """Cell c touches `neighbors[starts[c]:starts[c + 1]]`."""

    starts: Indexes
    neighbors: Indexes

    @classmethod
    def of(cls, size: int, one: Indexes, other: Indexes) -> "Graph":
        """From edges that are listed in both directions."""
        starts = np.append(0, np.bincount(one, minlength=size).cumsum())
        return cls(starts, other[one.argsort(kind="stable")])

    def around(self, cells: Indexes) -> Indexes:
        """The neighbors of each of these cells in turn."""
        firsts, counts = self.starts[cells], self.starts[cells + 1] - self.starts[cells]
        offsets = np.repeat(firsts - (counts.cumsum() - counts), counts)
        return np.asarray(self.neighbors[offsets + np.arange(len(offsets))])

    def ends(self) -> tuple[Indexes, Indexes]:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts)), self.neighbors


class Scale(NamedTuple):
    representatives: Indexes
    cell_of_atom: Indexes
    graph: Graph


class Ladder(NamedTuple):
    """Scales from fine to coarse. Atoms are the finest cells, and the others are sets of them."""

    atom_of_row: Indexes
    scales: list[Scale]


def build_ladder(space: Space, most_cells: int, generator: np.random.Generator) -> Ladder:
    rows = np.sort(generator.permutation(space.size)[: _THINNING * most_cells])
    rows = distinct_places(space, rows)[0]
    rungs: list[tuple[Indexes, Graph]] = []
    while not rungs or len(rows) >= _FEWEST_CELLS:
        near = neighbor_lists(space, rows)
        if len(rows) <= most_cells:
            rungs.append((rows, gabriel_graph(near)))
        is_kept = np.zeros(len(rows), bool)
        _thin(near.rows, generator.permutation(len(rows)), is_kept)
        rows = rows[is_kept]

    atoms = rungs[0][0]
    atom_of_row = _nearest_among(space, np.arange(space.size), atoms, 1).rows[:, 0].copy()
    scales, (one, other) = [], rungs[0][1].ends()
    for rows, graph in rungs:
        cells = _nearest_among(space, atoms, rows, 1).rows[:, 0].copy()
        # Coarse cells have far neighbors, so they must also touch at the finest scale.
        first, second = graph.ends()
        meets = np.isin(first * len(rows) + second, cells[one] * len(rows) + cells[other])
        scales.append(Scale(rows, cells, Graph.of(len(rows), first[meets], second[meets])))
    return Ladder(atom_of_row, scales)


def distinct_places(space: Space, rows: Indexes) -> tuple[Indexes, Indexes]:
    """The first of the sorted `rows` at each place, and each row's position among those."""
    firsts, places = np.unique(_nearest_among(space, rows, rows, 1).rows, return_inverse=True)
    return rows[firsts], places.ravel()


def neighbor_lists(space: Space, places: Indexes) -> Neighbors:
    """Each place itself, and then its nearest."""
    return _nearest_among(space, places, places, min(_MOST_NEIGHBORS + 1, len(places)))


def gabriel_graph(near: Neighbors) -> Graph:
    """Join two points that list each other, unless a third lies in the ball between them."""
    touches = np.zeros(near.rows.shape, bool)
    _mark_gabriel(near.rows, near.distances, touches)
    return Graph.of(len(touches), touches.nonzero()[0], near.rows[touches])


def _nearest_among(space: Space, rows: Indexes, members: Indexes, k: int) -> Neighbors:
    """Neighbors as positions in `members`."""
    positions = np.full(space.size, -1, np.intp)
    positions[members] = np.arange(len(members))
    found = space.nearest(k, rows=rows, members=positions >= 0)
    return Neighbors(positions[found.rows], np.array(found.distances, np.float64, order="C"))


@kernel
def _thin(near: Indexes, order: Indexes, is_kept: Flags) -> None:
    """Keep points evenly spread by rank, so that cells hold about equally many rows."""
    for point in order:
        is_kept[point] = True
        for other in near[point, 1 : _DISPLACED + 1]:
            is_kept[point] &= not is_kept[other]


@kernel
def _mark_gabriel(near: Indexes, distances: Floats, touches: Flags) -> None:
    count = near.shape[1]
    for one in range(len(near)):
        for slot in range(count):
            other, length = near[one, slot], distances[one, slot]
            for back in range(count):
                if other <= one or near[other, back] != one:
                    continue
                # A point between the two is nearer to each, so it comes earlier in both lists.
                is_clear = True
                for i in range(1, slot):
                    for j in range(1, back):
                        if near[one, i] == near[other, j]:
                            legs = (distances[one, i] / length) ** 2
                            legs += (distances[other, j] / length) ** 2
                            # The margin keeps rounding from letting in a lattice's diagonals.
                            is_clear &= legs > 1 + 1e-6
                touches[one, slot] = touches[other, back] = is_clear
