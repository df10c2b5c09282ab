"""Weighs every swap without storing the distances: a band of candidates at a time."""

import numpy as np

from shoal.centers.medoids.ledger import (
    MOST_WITHDRAWN,
    Standing,
    enter_tile,
    find_best_swaps,
    place_tile,
    refuse_overflow,
)
from shoal.centers.medoids.tiles import Tiles, empty_tile, padded
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.pool import parallel

# The most numbers in any one array whose size is not linear: 128 MB.
MOST_CELLS = 2**24
_BAND = 512


def standing_of(tiles: Tiles, points: Indexes, medoids: Indexes) -> Standing:
    """In the order of the points."""
    standing, slots = Standing.blank(len(points)), np.arange(len(medoids))
    fill, width, tile_cells = tiles.grid(points, medoids)
    height = padded(tile_cells // width + 1)

    def task(first: int, last: int) -> None:
        space = empty_tile(height, width)
        for top in range(first * height, last * height, height):
            some = np.arange(top, min(len(points), top + height))
            fill(top, 0, space[: len(some)])
            place_tile(space, some, slots, standing)

    parallel(task, -(-len(points) // height), grain=2)
    return standing


class Scanner:
    """If the ledgers fit in memory they are kept, and a later scan reads only what has changed."""

    def __init__(
        self, tiles: Tiles, weights: Floats, n_medoids: int, points: Indexes, candidates: Indexes
    ) -> None:
        self._tiles, self._weights, self._n_medoids = tiles, weights, n_medoids
        self._points, self.candidates = points, candidates
        self._ledgers: dict[int, Floats] = {}
        self._entered: Standing | None = None

    def best_swaps(self, standing: Standing) -> tuple[Floats, Indexes]:
        """For each candidate, the least change in cost, and the medoid to drop for it."""
        old, points = self._to_enter(standing)
        fill, width, tile_cells = self._tiles.grid(points, self.candidates, is_rough=True)
        changes, drops = np.empty(width), np.empty(width, np.intp)
        is_kept, height = self._n_medoids * width <= MOST_CELLS, tile_cells // _BAND

        def task(first: int, last: int) -> None:
            for left in range(first * _BAND, last * _BAND, _BAND):
                band = slice(left, left + _BAND)
                space = empty_tile(height, len(changes[band]))
                ledger = self._ledgers.get(left)
                if ledger is None:
                    ledger = empty_tile(self._n_medoids + 1, space.shape[1])
                    ledger.fill(0)
                for top in range(0, len(points), height):
                    some = points[top : top + height]
                    fill(top, left, space[: len(some)])
                    enter_tile(space, some, self._weights, old, standing, ledger)
                find_best_swaps(ledger, changes[band], drops[band])
                if is_kept:
                    self._ledgers[left] = ledger

        parallel(task, -(-width // _BAND), stage="weighing swaps")
        refuse_overflow(changes)
        self._entered = standing if is_kept else None
        return changes[: len(self.candidates)], drops[: len(self.candidates)]

    def _to_enter(self, new: Standing) -> tuple[Standing, Indexes]:
        if (old := self._entered) is not None:
            changed = (
                (old.nearest != new.nearest) | (old.first != new.first) | (old.second != new.second)
            )
            points = self._points[changed[self._points]]
            withdrawn = (self._weights * old.second)[points].max(initial=0)
            if withdrawn <= MOST_WITHDRAWN * new.cost(self._weights):
                return old, points
        self._ledgers.clear()
        return Standing.blank(len(self._weights)), self._points
