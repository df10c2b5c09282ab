"""The assignment of dense rows: keeps them in tiles of like rows, so that the bounds hold long."""

from threading import get_ident
from typing import Any

import numpy as np

from shoal.centers.means import tiles
from shoal.centers.means.cells import TILE, grain, padded
from shoal.centers.means.points import Assignment, Points
from shoal.engine.arrays import Floats, Indexes, Integers, aligned_empty
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.geometry.formulas import as_rows

# The largest cell is scaled to this power of two, which leaves float32 room for its square.
_TOP_EXPONENT = 40
_RINGS = 16
_FEWEST_BOUNDED_WIDE_ROWS, _FEWEST_BOUNDED_CELLS = 2048, 22_000
# Bounds may take this many float32 for each row, or in all.
_BOUNDS_PER_ROW, _BOUNDS_IN_ALL = 32, 2**26
# Costs are kept where measuring takes this many columns, in up to this many float32.
_FEWEST_KEPT_COLUMNS, _MOST_KEPT = 32, 2**22


class TiledAssignment(Assignment):
    def __init__(self, points: Points, reach: Floats | None, once: bool) -> None:
        super().__init__(points.n_rows)
        self._data, self._origin = as_rows(points.data), points.origin
        self._may_keep = not once and points.n_columns >= _FEWEST_KEPT_COLUMNS
        fewest = _FEWEST_BOUNDED_CELLS // (points.n_columns + 10)
        fewest = _FEWEST_BOUNDED_WIDE_ROWS if self._may_keep else fewest
        self._may_bound = not once and points.n_rows >= fewest
        largest = points.largest
        if reach is not None:
            largest = max(largest, np.abs(reach - points.origin).max())
        self._scale = tiles.scale_for(largest, _TOP_EXPONENT)
        cells = aligned_empty(len(self.rows) * points.n_columns, np.float32)
        self.tiles = tiles.Tiles(
            cells.reshape(-1, points.n_columns, TILE),
            np.empty(len(self.changed), np.float32),
            points.code,
        )
        self._fill()
        self._nearest = np.empty(len(self.rows) * self._may_bound, np.float32)
        self._tally = np.zeros(3, np.int64)
        self._scratch: dict[int, tuple[Any, ...]] = {}
        self._kept = np.empty(0, np.float32)
        self._centers = np.empty((0, points.n_columns))
        self._is_sorted = False
        self._waste, self._patience = 0.0, 1.0

    def assign(self, centers: Floats) -> int:
        if len(self._centers) != len(centers):
            self._start(centers.copy())
        if self._waste >= self._patience:
            self._sort()
        follow = (self._centers, self._narrow, self._moves, self._origin, self._scale)
        tiles.follow_centers(centers, *follow, self.tiles.code)
        n_tiles, tally = len(self.changed), self._tally
        tally.fill(0)
        parallel(self._scan, n_tiles, grain=self._grain)
        moved, measured, owners = tally.tolist()
        self._expect(measured / n_tiles)
        if len(self._slack):
            # A sort costs a full scan and a new copy. Each extra owner of a tile brings about
            # two more centers to measure.
            self._waste += min(2 * owners - n_tiles, measured) / n_tiles / (len(centers) + 150)
            self._waste = max(self._waste, 0) if self._is_sorted else self._patience
        return int(moved)

    def force(self, rows: Indexes, clusters: Integers) -> None:
        super().force(rows, clusters)
        if len(self._slack):
            self._slack[self.changed != 0, : len(self._centers)] = 0

    def renumber(self, sources: Indexes, n_before: int) -> None:
        super().renumber(sources, n_before)
        slack = self._slack
        self._start(self._centers.take(sources, axis=0))
        if len(slack) and len(self._slack):
            self._slack[:, : len(sources)] = np.where(sources < 0, 0, slack[:, sources])
        # A sort needs every row labeled.
        self._waste = min(self._waste, self._patience / 2)

    def row_labels(self) -> Integers:
        if not self._is_sorted:
            return super().row_labels()
        labels = np.empty(self.n_rows, np.int32)
        _scatter(self.labels, self.rows, labels)
        return labels

    def _start(self, centers: Floats) -> None:
        n_centers, n_tiles = len(centers), len(self.changed)
        lanes = padded(n_centers, tiles.BOUND_LANES)
        fits = n_tiles * lanes <= max(_BOUNDS_PER_ROW * self.n_rows, _BOUNDS_IN_ALL)
        self._centers, self._narrow = centers, np.empty(centers.shape, np.float32)
        self._moves = np.zeros(lanes, np.float32)
        self._slack = np.zeros((n_tiles * (self._may_bound and fits), lanes), np.float32)
        if len(self._slack):
            self._slack[:, n_centers:] = np.inf
        n_costs = n_tiles * TILE * n_centers
        # With more centers than columns, costs beyond the cache are as slow to read as to measure.
        most = _MOST_KEPT if n_centers <= len(self._origin) else _MOST_KEPT // 16
        keeps = self._may_keep and n_costs <= most
        self._known = np.zeros((n_tiles * keeps, n_centers), bool)
        if keeps and len(self._kept) < n_costs:
            self._kept = aligned_empty(n_costs, np.float32)
        self._expect(n_centers)

    def _expect(self, centers_per_tile: float) -> None:
        n_columns = len(self._origin)
        self._grain = grain(20 + 2 * n_columns + centers_per_tile * (6 + 0.6 * n_columns))

    def _scan(self, start: int, stop: int) -> None:
        size, scratch = len(self._centers), self._scratch.get(get_ident())
        if scratch is None or len(scratch[0]) < size:
            size = padded(size, tiles.BOUND_LANES)
            costs = aligned_empty(size * TILE, np.float32)
            scratch = (np.empty(size, np.int32), np.empty(size, np.int64), costs)
            self._scratch[get_ident()] = scratch
        tiles.scan_tiles(
            start,
            stop,
            scratch[0],
            scratch[1],
            self._kept if len(self._known) else scratch[2],
            self._known,
            self.tiles,
            self._data,
            self.rows,
            self.n_rows,
            self._centers,
            self._narrow,
            self._moves,
            self._slack,
            self.labels,
            self.previous,
            self.changed,
            self._nearest,
            self._tally,
        )

    def _fill(self) -> None:
        arguments = (self.tiles, self._data, self.rows, self._origin, self._scale)
        step = grain(TILE * (2 + len(self._origin) / 2))
        parallel(tiles.fill_tiles, len(self.changed), *arguments, grain=step)

    def _sort(self) -> None:
        n_rows, n_centers = self.n_rows, len(self._centers)
        rows, labels = np.empty_like(self.rows), self.previous
        counts = np.zeros((n_centers, _RINGS), np.int32)
        nearest = self._nearest.view(np.int32)
        tiles.sort_rows(self.rows[:n_rows], self.labels, nearest, counts, rows, labels)
        rows[n_rows:], labels[n_rows:] = rows[n_rows - 1], labels[n_rows - 1]
        self.rows, self.labels, self.previous = rows, labels, self.labels
        self._fill()
        self._slack[:, :n_centers] = self._known[:] = 0
        self._expect(n_centers)
        self._patience *= 1.5 if self._is_sorted else 1
        self._is_sorted, self._waste = True, 0.0


@kernel
def _scatter(labels: Integers, rows: Integers, row_labels: Integers) -> None:
    for place in range(len(row_labels)):
        row_labels[np.uint32(rows[place])] = labels[place]
