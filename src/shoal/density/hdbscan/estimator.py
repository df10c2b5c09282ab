"""HDBSCAN as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from shoal.density.hdbscan.centers import centroids, medoids
from shoal.density.hdbscan.fit import fit_hdbscan
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.threads import threads
from shoal.geometry.features import check_features, remember_features, with_metric_tags
from shoal.geometry.metric import MetricName
from shoal.geometry.options import as_flag, check_neighbor_search


class HDBSCAN(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Find clusters of any shape and of differing densities, and call the rest noise.

    Parameters
    ----------
    min_cluster_size : int
        The fewest rows, or least weight, of a cluster.
    min_samples : int, optional
        The neighbor, counting the point itself, whose distance measures density. By default
        `min_cluster_size`. More gives smoother densities and more noise.
    cluster_selection_epsilon : float
        Clusters that part below this distance stay together.
    max_cluster_size : int, optional
        With "eom", larger clusters give way to their parts.
    metric, metric_params
        As for `shoal.DBSCAN`. Given distances must be symmetric, and infinity among them is no
        edge.
    alpha : float
        Divides distances, but not core distances.
    algorithm, leaf_size, copy
        Accepted for scikit-learn's sake. They change nothing.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.
    cluster_selection_method : "eom" or "leaf"
        Choose the most lasting clusters, or the finest.
    allow_single_cluster : bool
        Whether all the data may be one cluster.
    store_centers : None, "centroid", "medoid" or "both"
        Which of `centroids_` and `medoids_` to compute.

    Attributes
    ----------
    labels_ : each row's cluster, numbered by first row. Noise is -1, a row with infinity -2 and a
        row with NaN -3.
    probabilities_ : how firmly each row belongs to its cluster, from 0 to 1.
    outlier_scores_ : GLOSH, from 0 to 1 for the most outlying.
    condensed_tree_ : records of `parent`, `child`, `lambda_val` and `child_size`. A child below
        the number of rows is a row, and that number itself is the root.
    result_ : the `HDBSCANResult`.
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w points."""
        check_neighbor_search(self.algorithm, self.leaf_size)
        as_flag(self.copy, "copy", "warn")
        if self.store_centers not in (None, "centroid", "medoid", "both"):
            raise ValueError(
                'store_centers must be None, "centroid", "medoid" or "both", '
                f"got {self.store_centers!r}"
            )
        if self.store_centers and self.metric in ("gower", "precomputed"):
            raise ValueError(f"Cannot store centers under the {self.metric} metric")
        self.result_ = result = fit_hdbscan(
            X,
            self.min_cluster_size,
            min_samples=self.min_samples,
            cluster_selection_epsilon=self.cluster_selection_epsilon,
            max_cluster_size=self.max_cluster_size,
            metric=self.metric,
            metric_params=self.metric_params,
            alpha=self.alpha,
            cluster_selection_method=self.cluster_selection_method,
            allow_single_cluster=self.allow_single_cluster,
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
        )
        remember_features(self, X)
        self.labels_, self.probabilities_ = result.labels.copy(), result.probabilities
        if self.store_centers in ("centroid", "both"):
            self.centroids_ = centroids(result)
        if self.store_centers in ("medoid", "both"):
            with threads(self.n_jobs):
                self.medoids_ = medoids(result)
        return self

    def predict(self, X: Any) -> Indexes:
        """The cluster that each new point would join, with the fitted hierarchy left as it is."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self.result_.predict(X)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Indexes:
        """DBSCAN's clusters without their border points, for a radius just under `cut_distance`.

        A cluster of fewer rows than `min_cluster_size` is noise.
        """
        check_is_fitted(self)
        return self.result_.dbscan_clustering(cut_distance, min_cluster_size)

    @property
    def outlier_scores_(self) -> Floats:
        return self.result_.outlier_scores

    @property
    def condensed_tree_(self) -> NDArray[np.void]:
        return self.result_.tree.as_records()

    def __sklearn_tags__(self) -> Any:
        tags = with_metric_tags(super().__sklearn_tags__(), self.metric)
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags
