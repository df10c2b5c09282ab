"""`Space` for dense rows of many columns: the tree where it can prune, and else the screen."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, Reals, frozen
from shoal.engine.kernel import kernel
from shoal.engine.scalar import peek, scratch
from shoal.geometry.formulas import is_columnwise
from shoal.geometry.screen.layout import PANEL, TILE_SIZE, Screen
from shoal.geometry.screen.products import screen_of_points
from shoal.geometry.screen.sketch import estimate, load_panel
from shoal.geometry.screen.space import Screened
from shoal.geometry.space import Space
from shoal.geometry.tree.space import TreeSpace

# Building the tree takes about as long as estimating every pair of this many rows.
ROWS_WORTH_A_TREE = 5000
# The tree visits about the pairs within twice the radius, each at several times an estimate's cost.
_SQUARED_REACH = 4.0
_VISIT_COST, _VISIT_COST_PER_COLUMN = 5, 0.5
# Up to this many pairs times columns, measuring them all takes less than the screen's many steps.
_LITTLE_WORK = 2**23
_PROBES = 16
_FEWEST_NEIGHBORS = 8


class _ProbedSpace(Screened, TreeSpace):
    def _visited(self, screen: Screen, radius: float, k: int) -> float:
        search = radius, max(k, _FEWEST_NEIGHBORS) if radius == math.inf else 0
        if search not in self._shares:
            self._shares[search] = _visited_share(screen, *search)
        return self._shares[search]

    @cached_property
    def _shares(self) -> dict[tuple[float, int], float]:
        return {}

    @cached_property
    def _screen(self) -> Screen | None:
        return screen_of_points(self.rows, self.formula)


class WideSpace(_ProbedSpace):
    def screen_for(self, radius: float, k: int = 0, walks: float = 1) -> Screen | None:
        screen, cost = self._screen, ROWS_WORTH_A_TREE / self.size
        if screen is None or walks * cost >= 1:
            return screen
        cost += _VISIT_COST * self._visited(screen, radius, k)
        return screen if walks * cost >= 1 else None

    def spanning_edges(self, cores: Floats) -> tuple[Integers, Integers, Floats]:
        if is_columnwise(self.formula.code) and self.size * self.rows.size <= _LITTLE_WORK:
            return TreeSpace.spanning_edges(self, cores)
        return super().spanning_edges(cores)


class MiddleSpace(_ProbedSpace):
    """With so few columns the tree is quick to build, and its counts stop early. Only a search
    for the nearest may be better off with the screen."""

    def screen_for(self, radius: float, k: int = 0, walks: float = 1) -> Screen | None:
        if radius < math.inf or (screen := self._screen) is None:
            return None
        cost = _VISIT_COST_PER_COLUMN * self.rows.shape[1] * self._visited(screen, radius, k)
        return screen if walks * cost >= 1 else None

    def _kth_unweighted(self, k: int) -> Floats:
        if self.screen_for(math.inf, k):
            return Space._kth_unweighted(self, k)
        return super()._kth_unweighted(k)


def _visited_share(screen: Screen, radius: float, k: int) -> float:
    """For a few rows, the share of their pairs that lie beyond the radius, or the k-th neighbor,
    but too near for the tree to skip."""
    band, size = screen.band, len(screen.band.floors)
    rows = frozen(np.random.default_rng(0).integers(size, size=_PROBES), np.intp)
    estimates = np.empty((_PROBES, size), np.float32)
    _fill_estimates(screen.new_sketch(), rows, frozen(np.arange(size)), estimates)
    visited = 0
    for line in estimates:
        chord = min(band.scale * radius, 1e15)
        limit = chord if band.is_root else chord**2
        if k:
            limit = np.partition(line, min(k, size - 1))[min(k, size - 1)]
        visited += int(np.count_nonzero((line > limit) & (line <= _SQUARED_REACH * limit)))
    return visited / estimates.size


@kernel
def _fill_estimates(sketch: Any, rows: Indexes, columns: Indexes, estimates: Reals) -> None:
    tile = scratch(TILE_SIZE, estimates)
    load_panel(sketch, rows, np.int64(0), len(rows))
    for start in range(0, len(columns), PANEL):
        size = min(PANEL, len(columns) - start)
        estimate(sketch, columns, start, size, tile)
        for lane in range(len(rows)):
            for at in range(size):
                estimates[lane, np.uint64(start + at)] = peek(tile, at * PANEL + lane)
