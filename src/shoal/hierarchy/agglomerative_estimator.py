"""Agglomerative clustering as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from shoal.geometry.features import remember_features, with_metric_tags
from shoal.geometry.metric import MetricName
from shoal.geometry.options import as_flag, check_memory
from shoal.hierarchy.agglomerative import fit_agglomerative


class AgglomerativeClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Merge the two closest clusters until a given number is left, or none are close enough.

    Parameters
    ----------
    n_clusters : int, "auto" or None
        "auto" cuts where the heights of the merges jump. None goes with `distance_threshold`.
    metric : str or callable
        As for `shoal.DBSCAN`, with its keywords in `metric_params`. A callable that can take one
        argument is given all the points and returns their matrix of distances.
    connectivity : matrix or callable, optional
        Only clusters that an entry other than zero connects may merge. A callable makes it from X.
    linkage : str
        "ward", "complete", "average", "single", "weighted", "centroid" or "median".
    distance_threshold : float, optional
        Clusters at this distance or more stay apart.
    memory, compute_full_tree, compute_distances
        Accepted for scikit-learn's sake. The whole tree and its distances are always computed.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : each row's cluster.
    n_clusters_ : the number of clusters.
    linkage_matrix_ : the tree, as `shoal.linkage` returns it.
    children_, distances_ : the two nodes and the height of each merge.
    n_leaves_ : the number of rows.
    n_connected_components_ : the number of parts of `connectivity`, or 1.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] | None = 2,
        *,
        metric: MetricName = "euclidean",
        memory: object = None,
        connectivity: Any = None,
        compute_full_tree: bool | Literal["auto"] = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        metric_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Build the tree of the rows of X, and cut it."""
        check_memory(self.memory)
        as_flag(self.compute_full_tree, "compute_full_tree", "auto")
        as_flag(self.compute_distances, "compute_distances")
        result = fit_agglomerative(
            X,
            self.n_clusters,
            metric=self.metric,
            connectivity=self.connectivity,
            linkage=self.linkage,
            distance_threshold=self.distance_threshold,
            metric_params=self.metric_params,
            n_jobs=self.n_jobs,
        )
        remember_features(self, X)
        self.labels_ = result.labels
        self.n_clusters_ = result.n_clusters
        self.linkage_matrix_ = result.linkage_matrix
        self.children_ = result.linkage_matrix[:, :2].astype(np.intp)
        self.distances_ = result.linkage_matrix[:, 2].copy()
        self.n_leaves_ = len(result.labels)
        self.n_connected_components_ = result.n_connected_components
        return self

    def __sklearn_tags__(self) -> Any:
        return with_metric_tags(super().__sklearn_tags__(), self.metric)
