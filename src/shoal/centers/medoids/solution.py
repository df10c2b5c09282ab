"""Medoids of many points, improved by swaps in blocks of the most promising candidates."""

from copy import deepcopy

import numpy as np

from shoal.centers.medoids.block import Block
from shoal.centers.medoids.scan import MOST_CELLS, standing_of
from shoal.centers.medoids.tiles import Tiles, empty_tile
from shoal.engine.arrays import Floats, Indexes

_SHORTLIST, _SHORTLIST_PER_MEDOID, _NARROWEST_BLOCK, _WIDEST_BLOCK = 256, 4, 48, 768
_SWEEPS = 12
# With many medoids, a restart is slow and no match for annealing.
_RESTARTS, _RESTARTED_MEDOIDS = 3, 150


class Solution:
    def __init__(self, tiles: Tiles, weights: Floats, medoids: Indexes) -> None:
        self._tiles, self._weights, self._all = tiles, weights, np.arange(len(weights))
        self.medoids, self.standing = medoids.copy(), standing_of(tiles, self._all, medoids)

    @property
    def cost(self) -> float:
        return self.standing.cost(self._weights)

    def swap_shortlist(
        self, candidates: Indexes, changes: Floats, drops: Indexes, rng: np.random.Generator | None
    ) -> None:
        """Act on a scan. With a generator, also look past the nearest local optimum."""
        n, k = len(self._all), len(self.medoids)
        widest = min(_WIDEST_BLOCK, max(_NARROWEST_BLOCK, MOST_CELLS // n))
        length = max(min(_SHORTLIST, widest) - k, _SHORTLIST_PER_MEDOID * k)
        groups = homes = self.standing.nearest[candidates]
        if k + length <= widest:
            if rng is not None:
                # The best of many small regions are more varied than the best of each cluster.
                hubs = np.union1d(self.medoids, rng.choice(n, length // 2))
                groups = standing_of(self._tiles, candidates, hubs).nearest
            self._swap_among(np.arange(k), candidates[_best_of_each(groups, changes, length)], rng)
            return
        # Too many for one block: each part moves only the medoids that its candidates concern.
        chosen = _best_of_each(homes, changes, length)
        if rng is None:
            chosen = chosen[np.isin(homes[chosen], homes[changes < 0])]
        hubs = self.medoids[:: max(1, widest // 16)]
        regions = standing_of(self._tiles, self.medoids, hubs).nearest
        chosen = chosen[np.lexsort((homes[chosen], regions[homes[chosen]]))]
        for part in np.array_split(chosen, -(-2 * len(chosen) // widest)):
            # Most candidates would drop the same medoid, so the next least useful join it.
            slots = np.concatenate([homes[part], drops[part], self._least_useful(widest // 12)])
            self._swap_among(np.unique(slots), candidates[part], rng)

    def _least_useful(self, count: int) -> Indexes:
        nearest, first, second, _ = self.standing
        losses = np.bincount(nearest, self._weights * (second - first), len(self.medoids))
        return np.argsort(losses, kind="stable")[:count]

    def _swap_among(
        self, slots: Indexes, candidates: Indexes, rng: np.random.Generator | None
    ) -> None:
        columns = np.concatenate([self.medoids[slots], np.setdiff1d(candidates, self.medoids)])
        distances, points, weights = self._tiles.block(self._all, columns), self._all, self._weights
        if len(slots) < len(self.medoids):
            points, weights, distances = self._narrowed(slots, distances, len(columns))
        block = Block(distances, len(columns), weights, np.arange(len(slots)))
        block.descend()
        if rng is not None:
            block.anneal(_SWEEPS, rng)
            for _ in range(min(_RESTARTS, _RESTARTED_MEDOIDS // len(self.medoids))):
                block.restart(rng.choice(len(columns), len(slots), replace=False))
        if (block.medoids >= len(slots)).any():
            self.medoids[slots] = columns[block.medoids]
            # A copy, since the scanner compares the new standing with the old.
            self.standing = deepcopy(self.standing)
            fresh = standing_of(self._tiles, points, self.medoids)
            for part, values in zip(self.standing, fresh, strict=True):
                part[points] = values

    def _narrowed(
        self, slots: Indexes, distances: Floats, n_columns: int
    ) -> tuple[Indexes, Floats, Floats]:
        """The points that a block concerns, and their distances capped by the medoids that stay."""
        nearest, first, second, runner_up = self.standing
        moves = np.zeros(len(self.medoids), bool)
        moves[slots] = True
        is_near = distances[:, :n_columns].min(axis=1) < second
        points = np.flatnonzero(moves[nearest] | moves[runner_up] | is_near)
        ceilings = np.where(moves[nearest], second, first)
        both = np.flatnonzero(moves[nearest] & moves[runner_up])
        ceilings[both] = standing_of(self._tiles, both, self.medoids[~moves]).first
        capped = empty_tile(len(points), distances.shape[1])
        distances.take(points, axis=0, out=capped, mode="clip")
        np.minimum(capped, ceilings[points, None], out=capped)
        return points, self._weights[points], capped


def _best_of_each(groups: Indexes, changes: Floats, count: int) -> Indexes:
    """The best of each group, then the second best of each, and so on."""
    order = np.lexsort((changes, groups))
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[np.argsort(ranks, kind="stable")[:count]]
