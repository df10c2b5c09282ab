"""The result of k-means or k-medians."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from shoal.centers.choose_k import CostsByK
from shoal.centers.means import forms
from shoal.centers.means.points import Points
from shoal.engine.arrays import Floats, Integers
from shoal.engine.memory import require_memory


@dataclass(frozen=True, eq=False)
class CentersResult:
    labels: Integers
    centers: Floats
    inertia: float
    n_iter: int
    metric: str
    allow_missing: bool = False
    costs_by_k: CostsByK | None = None

    @property
    def n_clusters(self) -> int:
        return len(self.centers)

    def predict(self, X: Any) -> Integers:
        """Each row's nearest center, the lowest on a tie."""
        return _nearest(*self._prepare(X))

    def transform(self, X: Any) -> Floats:
        """Each row's distance to every center."""
        points, centers = self._prepare(X)
        job = f"Measuring {points.n_rows:,} rows against {len(centers):,} centers"
        require_memory(8 * points.n_rows * len(centers), job, "use predict, or blocks of rows")
        return forms.distances(points.all_costs(centers), self.metric)

    def cost(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of other rows at these centers."""
        points, centers = self._prepare(X, sample_weight)
        return forms.inertia(points, centers, _nearest(points, centers))

    def _prepare(self, X: Any, sample_weight: ArrayLike | None = None) -> tuple[Points, Floats]:
        return forms.prepare_queries(
            X, self.centers, self.metric, sample_weight, self.allow_missing
        )

    def __repr__(self) -> str:
        return (
            f"CentersResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"inertia={self.inertia:g}, metric={self.metric!r})"
        )


def _nearest(points: Points, centers: Floats) -> Integers:
    assignment = points.assignment(centers, once=True)
    assignment.assign(centers)
    return assignment.row_labels()
