"""CLIQUE as a scikit-learn estimator."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from shoal.density.clique.description import SubspaceCluster
from shoal.density.clique.fit import CLIQUEResult, fit_clique
from shoal.density.placing_estimator import PlacingEstimator
from shoal.engine.arrays import Flags
from shoal.geometry.features import check_features


class CLIQUE(PlacingEstimator):
    """Find clusters that lie in a few of many columns, and describe them as ranges.

    Parameters
    ----------
    n_intervals : int or "auto"
        The equal parts that each column's range is cut into: 10, or fewer under 200 rows.
    threshold : float or "auto"
        The share of the rows that makes a unit (one interval in each of some columns) dense.
    max_dimensions : int, optional
        The most columns in a subspace.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : the first of `clusters_` that holds each row, or -1.
    n_clusters_ : the number of labels.
    clusters_ : for each label a `SubspaceCluster`, with `columns`, `names`, `ranges`, `boxes`,
        `size` and `surprise`.
    all_clusters_ : those, and then the clusters of all other subspaces.
    threshold_ : the share used.
    edges_ : for each column, the ends of its intervals.
    """

    def __init__(
        self,
        n_intervals: int | Literal["auto"] = "auto",
        *,
        threshold: float | Literal["auto"] = "auto",
        max_dimensions: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_intervals = n_intervals
        self.threshold = threshold
        self.max_dimensions = max_dimensions
        self.n_jobs = n_jobs

    def _fit(self, X: Any, sample_weight: ArrayLike | None) -> CLIQUEResult:
        result = fit_clique(
            X,
            self.n_intervals,
            threshold=self.threshold,
            max_dimensions=self.max_dimensions,
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
        )
        self.threshold_, self.edges_ = result.threshold, result.edges
        return result

    @property
    def clusters_(self) -> list[SubspaceCluster]:
        return list(self._result.clusters)

    @property
    def all_clusters_(self) -> list[SubspaceCluster]:
        return list(self._result.all_clusters)

    def members(self, X: Any, cluster: int) -> Flags:
        """Which points lie in number `cluster` of `all_clusters_`, whatever their labels."""
        check_features(self, X)
        inside: Flags = self._result.members(X, cluster)
        return inside
