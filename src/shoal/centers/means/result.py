"""The result of k-means or k-medians."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from shoal.centers.choose_k import CostsByK
from shoal.centers.means.queries import Queries
from shoal.engine.arrays import Floats, Integers, Reals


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
        return self._queries(X).labels()

    def transform(self, X: Any, *, in_float32: bool = False) -> Reals:
        """Each row's distance to every center."""
        return self._queries(X).distances(in_float32)

    def cost(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of other rows at these centers."""
        return self._queries(X).inertia(sample_weight)

    def _queries(self, X: Any) -> Queries:
        return Queries(X, self.centers, self.metric, self.allow_missing)

    def __repr__(self) -> str:
        return (
            f"CentersResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"inertia={self.inertia:g}, metric={self.metric!r})"
        )
