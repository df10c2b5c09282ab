"""Clustering without parameters as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin

from shoal.auto.fit import fit_auto
from shoal.engine.arrays import Indexes
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.features import check_features, remember_features, with_metric_tags
from shoal.geometry.metric import MetricName


class AutoCluster(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Find the groups, their number and any noise, and say why. The columns are not scaled.

    Parameters
    ----------
    n_clusters : int, optional
        Merge or cut the groups that are found, to give this many. Where there are no groups, that
        is a segmentation by k-means.
    metric, metric_params
        As for `shoal.DBSCAN`.
    random_state : int, RandomState or Generator, optional
        Seeds the sample and the starts.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : each row's cluster, numbered by first row, or -1 for noise.
    n_clusters_ : their number.
    has_groups_ : whether the rows part by themselves.
    method_, settings_ : the steps that decided, and what they settled on.
    reason_ : why, in plain words.
    runners_up_ : single methods with their settings, by falling agreement with `labels_`.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w copies."""
        self._result = result = fit_auto(X, sample_weight=sample_weight, **self.get_params())
        remember_features(self, X)
        self.labels_, self.n_clusters_ = result.labels.copy(), result.n_clusters
        self.method_, self.settings_, self.reason_ = result.method, result.settings, result.reason
        self.has_groups_, self.runners_up_ = result.has_groups, result.runners_up
        return self

    def predict(self, X: Any) -> Indexes:
        """The label of each new point's nearest row among those that the choice was made on."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self._result.predict(X)

    def __sklearn_tags__(self) -> Any:
        return with_metric_tags(super().__sklearn_tags__(), self.metric)
