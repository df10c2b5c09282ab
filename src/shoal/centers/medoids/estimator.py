"""k-medoids as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)

from shoal.centers.medoids.fit import fit_kmedoids
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.clusterer import Clusterer
from shoal.geometry.features import check_features, remember_features, with_metric_tags
from shoal.geometry.metric import MetricName


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):  # type: ignore[misc]
    """Choose k of the rows so that the summed distance to the nearest of them is least.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of medoids. "auto" chooses the one with the best mean silhouette.
    metric : str or callable
        As for `shoal.DBSCAN`. Given distances may be asymmetric: row i, column j is then the cost
        of serving point i from medoid j.
    metric_params : dict, optional
        Keywords for the metric.
    method : "exact" or "sampled"
        "exact" ends where no swap of a medoid for another row lowers the cost, in quadratic time.
        "sampled" is an approximation in linear time: only a sample proposes swaps.
    sample_size : int, optional
        The size of that sample. By default 5,000, or 40 for each medoid if that is more.
    init : array of row numbers, optional
        The medoids to start from.
    n_init : int
        The number of searches. The one of least cost is kept.
    refine : bool
        Look past the first local optimum, by annealing and restarts where they are cheap.
    random_state : int, RandomState or Generator, optional
        The seed.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    medoid_indices_ : the medoids' rows, ascending.
    cluster_centers_ : those rows of the input, or None for given distances.
    labels_ : each row's nearest medoid, the lowest on a tie.
    inertia_ : the weighted sum of the distances to those medoids.
    n_clusters_ : the number of medoids.
    costs_by_k_ : after "auto", the cost and silhouette of each k tried. Otherwise None.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        method: Literal["exact", "sampled"] = "exact",
        sample_size: int | None = None,
        init: ArrayLike | None = None,
        n_init: int = 1,
        refine: bool = True,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.method = method
        self.sample_size = sample_size
        self.init = init
        self.n_init = n_init
        self.refine = refine
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w points."""
        result = fit_kmedoids(
            X,
            self.n_clusters,
            metric=self.metric,
            metric_params=self.metric_params,
            method=self.method,
            sample_size=self.sample_size,
            init=self.init,
            n_init=self.n_init,
            refine=self.refine,
            sample_weight=sample_weight,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        remember_features(self, X)
        self._result = result
        self.medoid_indices_, self.cluster_centers_ = result.medoid_indices.copy(), result.centers
        self.labels_, self.inertia_ = result.labels, result.inertia
        self.n_clusters_ = self._n_features_out = result.n_clusters
        self.costs_by_k_ = result.costs_by_k
        return self

    def predict(self, X: Any) -> Indexes:
        """The cluster of each new point's nearest medoid."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self._result.predict(X)

    def transform(self, X: Any) -> Floats:
        """The distance from each new point to each medoid."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self._result.transform(X)

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X at the fitted medoids."""
        check_features(self, X)
        with threads(self.n_jobs):
            return -self._result.cost(X, sample_weight)

    def __sklearn_tags__(self) -> Any:
        return with_metric_tags(super().__sklearn_tags__(), self.metric)
