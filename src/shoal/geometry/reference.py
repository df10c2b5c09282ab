"""The part of a fitted model that places new points."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_queries, is_sparse
from shoal.geometry.heap import Neighbors
from shoal.geometry.metric import Metric
from shoal.geometry.space import Space


@dataclass(frozen=True, eq=False)
class Reference:
    """Some of the fitted rows. `points` is a copy of them, or None for given distances, where a
    new point is its distances to all `n_fitted` rows."""

    metric: Metric
    n_fitted: int
    rows: Indexes
    points: Any

    @classmethod
    def of(cls, space: Space, rows: Indexes) -> "Reference":
        if space.metric.name == "precomputed":
            return cls(space.metric, space.size, rows, None)
        data = space.data
        points = data[rows] if is_sparse(data) else data.take(rows, axis=0)
        return cls(space.metric, space.size, rows, points)

    def nearest(
        self, X: Any, k: int, *, radius: float = math.inf, ranks: Indexes | None = None
    ) -> Neighbors:
        """As `Space.nearest`. The ranks and the rows found are in terms of all the fitted rows."""
        if self.points is None:
            from shoal.geometry.strips.given import nearest_given

            members = np.zeros(self.n_fitted, bool)
            members[self.rows] = True
            return nearest_given(X, k, members, radius, ranks)
        if not len(self.rows):
            shape = (self._count_queries(X), k)
            return Neighbors(np.full(shape, -1, np.intp), np.full(shape, math.inf))
        ranks = None if ranks is None else ranks[self.rows]
        found = self._space.nearest(k, queries=X, radius=radius, ranks=ranks)
        return found._replace(rows=np.where(found.rows < 0, -1, self.rows[found.rows]))

    def _count_queries(self, X: Any) -> int:
        queries = X if self.metric.name == "gower" else as_queries(X, self.points.shape[1])
        return int(np.shape(queries)[0])

    @cached_property
    def _space(self) -> Space:
        return make_space(self.points, self.metric)

    def __getstate__(self) -> dict[str, Any]:
        # The index is rebuilt on loading, so that its layout stays free to change.
        return {name: value for name, value in vars(self).items() if name != "_space"}
