"""`Space` over any source of strips."""

import math
import threading
from abc import abstractmethod
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers
from shoal.geometry.blocks import edges_by_blocks
from shoal.geometry.callables import threads_for
from shoal.geometry.heap import Neighbors
from shoal.geometry.space import Space
from shoal.geometry.strips.prim import prim_visits
from shoal.geometry.strips.scan import Strip, count_strip, link_strip
from shoal.geometry.strips.source import SIDES_ONLY, GraphSource, Source
from shoal.geometry.strips.triangle import triangle_edges
from shoal.geometry.union_find import find_roots, number_by_first_row
from shoal.geometry.visits import Visits

# The most pairs, beyond a few for each row, that are kept to spare computing them again.
_KEPT_ENTRIES = 2**21
_KEPT_PER_ROW = 4


class StripSpace(Space):
    own: Source
    _kept: tuple[float, Source] | None = None

    @abstractmethod
    def source_for(self, queries: Any) -> Source:
        """Check new points, and give their distances to the space's."""

    @property
    def looks_at_every_pair(self) -> bool:
        return self.own.is_costly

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

        source.each_strip(np.arange(self.size), radius, visit, "counting", SIDES_ONLY)
        if keeper and (graph := keeper.graph()):
            self._kept = radius, graph
        return counts

    def components(self, radius: float, members: Flags) -> Indexes:
        parents = np.where(members, np.arange(self.size, dtype=np.int32), np.int32(-1))

        def visit(strip: Strip, rows: Indexes, part: slice) -> None:
            link_strip(strip, rows, radius, parents)

        self._source_within(radius).each_strip(
            np.flatnonzero(members), radius, visit, "connecting", SIDES_ONLY
        )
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
        source = self.own if self.own.has_estimates else self._source_within(radius)
        source = source if queries is None else self.source_for(queries)
        rows = np.arange(source.n_rows) if rows is None else rows
        members = np.ones(self.size, bool) if members is None else members
        return source.nearest(k, rows, queries is None, members, radius, ranks, last_only)

    def spanning_edges(self, cores: Floats) -> tuple[Integers, Integers, Floats]:
        if (triangle := self.own.triangle()) is not None:
            return triangle_edges(triangle, cores)
        if self.own.spans_by_tiles:
            with threads_for(self.metric):
                return edges_by_blocks(self, cores)
        _, weights, sources = prim_visits(self.own, cores, True, math.inf)
        # The first visit is to row 0, and whatever nothing reaches is joined to it.
        return sources[1:].clip(0), np.arange(1, self.size), weights[1:]

    def reachability_order(self, cores: Floats, radius: float) -> Visits:
        return prim_visits(self.own, cores, False, radius)

    def _source_within(self, radius: float) -> Source:
        return self._kept[1] if self._kept and radius == self._kept[0] else self.own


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
