"""Puts a screen in front of a backing, which answers whatever the screen does not."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers, frozen
from shoal.geometry.heap import NO_RANKS, Neighbors
from shoal.geometry.screen import within
from shoal.geometry.screen.layout import Screen
from shoal.geometry.screen.nearest import Search, nearest
from shoal.geometry.screen.spanning import spanning_edges
from shoal.geometry.space import Space

_SPANNING_WALKS = 2.5


class Screened(Space):
    """List it before the backing among a class's bases."""

    rows_of: Callable[[Any], Any]  # The backing's: checks new points, and gives their rows
    _pairs: within.Pairs | None = None

    @abstractmethod
    def screen_for(self, radius: float, k: int = 0, walks: float = 1) -> Screen | None:
        """The screen, if it suits a search within the radius or, if that is infinite, for the k
        nearest. `walks` is how many such searches the backing would need."""

    def count_within(
        self, radius: float, weights: Integers | None = None, enough: int | None = None
    ) -> Integers:
        if screen := self.screen_for(radius):
            each = np.ones(self.size, np.int64) if weights is None else weights
            found = within.count_within(screen, radius, each, enough)
            if found:
                counts, self._pairs = found
                return counts
        return self._backing.count_within(radius, weights, enough)

    def components(self, radius: float, members: Flags) -> Indexes:
        if screen := self.screen_for(radius):
            kept = self._pairs if self._pairs and self._pairs.radius == radius else None
            if (labels := within.components(screen, radius, members, kept)) is not None:
                return labels
        return self._backing.components(radius, members)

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
        screen = self.screen_for(radius, k)
        if screen and queries is not None:
            screen = screen.for_queries(self.rows_of(queries))
        if screen:
            search = Search(
                frozen(np.arange(len(screen.band.floors)) if rows is None else rows, np.intp),
                frozen(np.arange(self.size) if members is None else np.flatnonzero(members)),
                queries is None,
                float(radius),
                NO_RANKS if ranks is None else frozen(ranks, np.intp),
            )
            if found := nearest(screen, search, k, last_only):
                return found
        limits = {"members": members, "radius": radius, "ranks": ranks, "last_only": last_only}
        return self._backing.nearest(k, rows=rows, queries=queries, **limits)  # type: ignore[arg-type]

    @property
    def looks_at_every_pair(self) -> bool:
        return self.screen_for(math.inf, walks=_SPANNING_WALKS) is not None

    def spanning_edges(self, cores: Floats) -> tuple[Integers, Integers, Floats]:
        screen = self.screen_for(math.inf, walks=_SPANNING_WALKS)
        return (screen and spanning_edges(screen, cores)) or self._backing.spanning_edges(cores)

    @property
    def _backing(self) -> Space:
        return super()  # type: ignore[return-value]
