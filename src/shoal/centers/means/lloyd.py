"""Lloyd's loop: move each row to its nearest center, refit the centers, and repeat.

It stops, counts rounds and refills empty clusters as scikit-learn does.
"""

from typing import NamedTuple

import numpy as np

from shoal.centers.means.medians import Medians
from shoal.centers.means.points import Points
from shoal.centers.means.sums import Means
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.progress import report


class Solution(NamedTuple):
    centers: Floats
    labels: Integers
    row_costs: Floats  # Weighted
    cost: float
    masses: Floats
    rounds: int


class Lloyd:
    def __init__(self, points: Points, centers: Floats) -> None:
        self.points, self.centers = points, centers.copy()
        self.fitter: Means | Medians = (Medians if points.absolute else Means)(points, len(centers))
        self._assignment = points.assignment(centers)
        self._rounds = 0

    def settle(self, max_iter: int, tolerance: float) -> None:
        """Run until no row moves, or the centers' squared moves sum to `tolerance` at most."""
        for done in range(max_iter):
            report("moving centers", done, max_iter)
            self._rounds = done + 1
            has_moved = self._assign() or not done
            if np.count_nonzero(self.fitter.masses()) < len(self.centers):
                has_moved |= self._refill()
            if not has_moved:
                return
            if self.fitter.refit(self.centers) <= tolerance:
                break
        self._assign()

    def solution(self) -> Solution:
        labels = self._assignment.row_labels()
        costs = self.points.weighted(self.points.costs(self.centers, labels))
        masses = self.fitter.masses().copy()
        return Solution(
            self.centers.copy(), labels, costs, float(costs.sum()), masses, self._rounds
        )

    def renumber(self, sources: Indexes, centers: Floats) -> None:
        """Go on from other centers, the i-th of which carries on cluster `sources[i]`, or none
        if that is -1. Bounds and sums that still hold are kept."""
        self._assignment.renumber(sources, len(self.centers))
        self.fitter.renumber(sources)
        self.centers = centers

    def restart(self, centers: Floats) -> None:
        """Go on from unrelated centers."""
        self.renumber(np.full(len(centers), -1), centers.copy())

    def relabel(self, rows: Indexes, clusters: Integers) -> None:
        """Move these rows to other clusters, and refit the centers."""
        self._force(rows, clusters)
        self.fitter.refit(self.centers)

    def _force(self, rows: Indexes, clusters: Integers) -> None:
        self._assignment.force(rows, clusters)
        self.fitter.follow(self._assignment, len(rows))

    def _assign(self) -> bool:
        n_moved = self._assignment.assign(self.centers)
        self.fitter.follow(self._assignment, n_moved)
        return n_moved > 0

    def _refill(self) -> bool:
        """Give the empty clusters the rows that lie farthest from their centers."""
        empty = np.flatnonzero(self.fitter.masses() == 0)
        costs = self.points.costs(self.centers, self._assignment.row_labels())
        if self.points.weights is not None:
            costs[self.points.weights == 0] = 0
        count = min(len(empty), len(costs))
        farthest = np.argpartition(costs, -count)[: -count - 1 : -1]
        farthest = farthest[costs[farthest] > 0]
        if len(farthest):
            self._force(farthest, empty[: len(farthest)])
        return len(farthest) > 0
