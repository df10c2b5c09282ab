"""`Space` over any source of strips."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers, frozen
from shoal.engine.pool import parallel
from shoal.engine.threads import threads
from shoal.geometry.heap import NO_RANKS, Neighbors, new_heaps, new_neighbors
from shoal.geometry.space import Space
from shoal.geometry.strips.scan import Strip, count_strip, link_strip, search_strip, sparse_strip
from shoal.geometry.union_find import find_roots, number_by_first_row

_STRIP_ENTRIES = 2**19
# The most pairs, beyond a few for each row, that are kept to spare computing them again.
_KEPT_ENTRIES = 2**21
_KEPT_PER_ROW = 4


class Source(ABC):
    """The distances from some queries, the rows, to a space's points, the columns."""

    n_rows: int
    row_entries: int  # About how many entries a row has in a strip
    is_costly = True  # Whether entries are computed, not just read
    is_serial = False

    @abstractmethod
    def strip(self, rows: Indexes, radius: float, k: int) -> Strip:
        """May leave out entries beyond the radius and, unless k is 0, beyond the k nearest."""

    def each_strip(
        self,
        rows: Indexes,
        radius: float,
        visit: Callable[[Strip, Indexes, slice], None],
        stage: str,
        k: int = 0,
    ) -> None:
        """Call `visit(strip, its rows, their place in rows)`, from several threads."""
        height = max(1, _STRIP_ENTRIES // self.row_entries)
        rows = frozen(rows, np.intp)

        def task(first: int, last: int) -> None:
            for start in range(first, last, height):
                part = slice(start, min(start + height, last))
                visit(self.strip(rows[part], radius, k), rows[part], part)

        with threads(1 if self.is_serial else None):
            parallel(task, len(rows), grain=max(1, height // 8), stage=stage)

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

        self.each_strip(rows, radius, visit, "finding neighbors", k if members.all() else 0)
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


class StripSpace(Space):
    _own: Source
    _kept: tuple[float, Source] | None = None

    @abstractmethod
    def _source_for(self, queries: Any) -> Source:
        """Check new points, and give their distances to the space's."""

    def count_within(
        self, radius: float, weights: Integers | None = None, enough: int | None = None
    ) -> Integers:
        source = self._source_within(radius)
        counts = np.empty(self.size, np.int64)
        weights = np.ones(self.size, np.int64) if weights is None else weights
        limit = 2**63 - 1 if enough is None else enough
        keeper = _Keeper(self.size, radius) if source.is_costly else None

        def visit(strip: Strip, rows: Indexes, part: slice) -> None:
            count_strip(strip, rows, radius, weights, limit, counts)
            if keeper:
                keeper.keep(strip, part)

        source.each_strip(np.arange(self.size), radius, visit, "counting")
        if keeper and (graph := keeper.graph()):
            self._kept = radius, graph
        return counts

    def components(self, radius: float, members: Flags) -> Indexes:
        parents = np.where(members, np.arange(self.size, dtype=np.int32), np.int32(-1))

        def visit(strip: Strip, rows: Indexes, part: slice) -> None:
            link_strip(strip, rows, radius, parents)

        self._source_within(radius).each_strip(np.flatnonzero(members), radius, visit, "connecting")
        find_roots(parents)
        return number_by_first_row(parents)

    def nearest(
        self,
        k: int,
        *,
        rows: Indexes | None = None,
        queries: Any = None,
        members: Flags | None = None,
        radius: float = math.inf,
        ranks: Indexes | None = None,
        last_only: bool = False,
    ) -> Neighbors:
        source = self._source_within(radius) if queries is None else self._source_for(queries)
        rows = np.arange(source.n_rows) if rows is None else rows
        members = np.ones(self.size, bool) if members is None else members
        return source.nearest(k, rows, queries is None, members, radius, ranks, last_only)

    def _source_within(self, radius: float) -> Source:
        return self._kept[1] if self._kept and radius <= self._kept[0] else self._own


class _Keeper:
    """Collects the pairs within a radius from dense strips, for as long as they are few."""

    def __init__(self, size: int, radius: float) -> None:
        self._size, self._radius = size, radius
        self._room = _KEPT_ENTRIES + _KEPT_PER_ROW * size
        self._parts: dict[int, tuple[Integers, Integers, Floats]] = {}
        self._lock = threading.Lock()

    def keep(self, strip: Strip, part: slice) -> None:
        if self._room < 0:
            return
        entries = np.flatnonzero(strip.distances <= self._radius)
        with self._lock:
            self._room -= len(entries)
        lines, columns = np.divmod(entries, self._size)
        sizes = np.bincount(lines, minlength=len(strip.starts))
        self._parts[part.start] = sizes, columns.astype(np.int32), strip.distances[entries]

    def graph(self) -> Source | None:
        if self._room < 0:
            return None
        parts = [self._parts[start] for start in sorted(self._parts)]
        sizes, columns, distances = map(np.concatenate, zip(*parts, strict=True))
        stops = sizes.cumsum()
        return GraphSource(stops - sizes, stops, columns, distances)
