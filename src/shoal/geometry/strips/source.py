"""Where strips come from, and the loop that shares them among threads."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers, frozen
from shoal.engine.pool import parallel
from shoal.geometry.callables import threads_for
from shoal.geometry.heap import NO_RANKS, Neighbors, new_heaps, new_neighbors
from shoal.geometry.metric import Metric
from shoal.geometry.strips.scan import Strip, search_strip, sparse_strip
from shoal.geometry.strips.triangle import Triangle

_STRIP_ENTRIES = 2**19
# What is needed of a strip, in place of a number k of nearest entries.
EXACTLY, SIDES_ONLY, ROUGHLY = 0, -1, -2


class Source(ABC):
    """The distances from some queries, the rows, to a space's points, the columns."""

    n_rows: int
    row_entries: int  # About how many entries a row has in a strip
    is_costly = True  # Whether entries are computed, not just read
    metric = Metric()  # Matters only if it is a callable
    spans_by_tiles = False  # Where its space's tiles cost no more for each pair than strips
    has_estimates = False  # Whether it saves work by making use of those allowances

    @abstractmethod
    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        """May leave out entries beyond the radius and beyond the k nearest.

        With SIDES_ONLY an entry need only lie on the right side of the radius, and with ROUGHLY
        it may be off in its last digits.
        """

    def strip_below(self, rows: Indexes, radius: float, limits: Floats) -> Strip:
        """May also leave out any entry that is not below its column's limit."""
        return self.strip(rows, radius, EXACTLY)

    def whole(self) -> Strip | None:
        """All the rows as one strip, if they already lie in memory as such."""
        return None

    def each_strip(
        self,
        rows: Indexes,
        radius: float,
        visit: Callable[[Strip, Indexes, slice], None],
        stage: str,
        k: int = EXACTLY,
    ) -> None:
        """Call `visit(strip, its rows, their place in rows)`, from several threads."""
        height = max(1, _STRIP_ENTRIES // self.row_entries)
        rows = frozen(rows, np.intp)

        def task(first: int, last: int) -> None:
            for start in range(first, last, height):
                part = slice(start, min(start + height, last))
                visit(self.strip(rows[part], radius, k), rows[part], part)

        with threads_for(self.metric):
            parallel(task, len(rows), grain=max(1, height // 8), stage=stage)

    def triangle(self) -> Triangle | None:
        """The upper triangle, if it lies in memory as float64."""
        return None

    def matrix(self, n_columns: int, radius: float = math.inf) -> Floats:
        """All the strips of a dense source, computed on all threads."""
        matrix = np.empty((self.n_rows, n_columns))

        def store(strip: Strip, rows: Indexes, part: slice) -> None:
            matrix[part] = strip.distances.reshape(len(rows), -1)

        self.each_strip(np.arange(self.n_rows), radius, store, "measuring")
        return matrix

    def nearest(
        self,
        k: int,
        rows: Indexes,
        are_own: bool,
        members: Flags,
        radius: float,
        ranks: Indexes | None,
        last_only: bool = False,
    ) -> Neighbors:
        found = new_neighbors(len(rows), 1 if last_only else k)
        order = NO_RANKS if ranks is None else frozen(ranks, np.intp)

        def visit(strip: Strip, some: Indexes, part: slice) -> None:
            own = some if are_own else frozen(np.full(len(some), -1), np.intp)
            lines = Neighbors(found.rows[part], found.distances[part])
            search_strip(strip, own, frozen(members), radius, order, new_heaps(1, k), lines)

        self.each_strip(rows, radius, visit, "finding neighbors", k if members.all() else EXACTLY)
        return found


class GraphSource(Source):
    """Distances that are stored for some pairs, in compressed rows."""

    is_costly = False

    def __init__(self, starts: Integers, stops: Integers, columns: Integers, distances: Floats):
        self._whole = sparse_strip(starts, stops, columns, distances)
        self.n_rows, self.row_entries = len(starts), len(distances) // len(starts) + 1

    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        starts, stops, columns, distances = self._whole
        return sparse_strip(starts[rows], stops[rows], columns, distances)

    def whole(self) -> Strip:
        return self._whole
