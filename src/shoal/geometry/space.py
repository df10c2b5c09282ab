"""What a method may ask about a set of points. `backings.make_space` builds one.

All answers are exact and in the input's row order. A point lies at distance 0 from itself and is
its own neighbor. Where given distances are asymmetric, row i lists the neighbors of point i.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers
from shoal.geometry.heap import Neighbors
from shoal.geometry.metric import Metric
from shoal.geometry.visits import Visits
from shoal.geometry.weights import Quota

# Neighbors held at once while weights are summed.
_BATCH_ENTRIES = 2**21


class Space(ABC):
    metric: Metric
    size: int
    data: Any  # The checked input: points, sparse rows or given distances

    @property
    def looks_at_every_pair(self) -> bool:
        """Whether any search computes all the distances, and so costs about what any other does."""
        return False

    @abstractmethod
    def count_within(
        self, radius: float, weights: Integers | None = None, enough: int | None = None
    ) -> Integers:
        """The number, or total weight, of the points within the radius of each point.

        A count may stop anywhere once it has reached `enough`.
        """

    @abstractmethod
    def components(self, radius: float, members: Flags) -> Indexes:
        """Connect the members that lie within the radius of each other, either way.

        Components are numbered by their first row, and other rows get -1.
        """

    @abstractmethod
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
        """The k nearest members within the radius, for distinct `rows`, for the new points
        `queries`, or else for every row.

        Ties go to the lowest of `ranks` (below 2**31), and then to the lowest row. `last_only`
        keeps only the k-th neighbor, so that memory does not grow with k.
        """

    @abstractmethod
    def tile(self, rows: Indexes, columns: Indexes) -> Floats:
        """The distances from some points to others, computed on the calling thread."""

    def quick_tile(self, rows: Indexes, columns: Indexes) -> Floats:
        """`tile` for work on every pair. It may be off in the last digits, and not contiguous."""
        return self.tile(rows, columns)

    @abstractmethod
    def spanning_edges(self, cores: Floats) -> tuple[Integers, Integers, Floats]:
        """The ends and weights of the edges of `spanning.spanning_tree`, in any order."""

    @abstractmethod
    def reachability_order(self, cores: Floats, radius: float) -> Visits:
        """Prim's order, where an edge within the radius weighs the larger of its length and its
        source's core distance, snapped."""

    def kth_distances(self, quota: Quota) -> Floats:
        """The least radius around each point that meets the quota, or infinity."""
        if quota.weights is None:
            if quota.enough > self.size:
                return np.full(self.size, math.inf)
            return self._kth_unweighted(quota.enough)
        return self._kth_weighted(quota.weights, quota.enough)

    def _kth_unweighted(self, k: int) -> Floats:
        return self.nearest(k, last_only=True).distances[:, 0]

    def _kth_weighted(self, weights: Integers, enough: int) -> Floats:
        if weights.min() < 0:
            raise ValueError("Negative weights leave the distance to the k-th neighbor undefined")
        radii = np.full(self.size, math.inf)
        if weights.sum() < enough:
            return radii
        members = weights > 0
        n_members = int(members.sum())
        k = min(math.ceil(enough / weights[members].mean()), n_members)
        waiting = np.arange(self.size)
        while len(waiting):
            unmet = []
            for rows in np.array_split(waiting, -(-len(waiting) * k // max(k, _BATCH_ENTRIES))):
                found = self.nearest(k, rows=rows, members=members)
                met = np.where(found.rows < 0, 0, weights[found.rows]).cumsum(axis=1) >= enough
                done = met[:, -1]
                radii[rows[done]] = found.distances[done, met[done].argmax(axis=1)]
                unmet.append(rows[~done & (found.rows[:, -1] >= 0)])
            waiting, k = np.concatenate(unmet), min(2 * k, n_members)
        return radii
