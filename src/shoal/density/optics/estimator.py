"""OPTICS as a scikit-learn estimator."""

import math
from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin

from shoal.density.optics.fit import fit_optics
from shoal.geometry.features import remember_features, with_metric_tags
from shoal.geometry.metric import MetricName
from shoal.geometry.options import check_memory, check_neighbor_search


class OPTICS(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Order the points so that clusters of any density show as valleys, and extract them.

    Parameters
    ----------
    min_samples : int or float
        The points that make a core point, itself included, or their share of the rows.
    max_eps : float
        Points farther apart never reach each other. A small value saves time.
    metric, p, metric_params
        As for `shoal.DBSCAN`. Row i of given distances lists what point i reaches.
    cluster_method : "xi" or "dbscan"
        Take the valleys between steep slopes, or cut at the level `eps`.
    eps : float, optional
        The level of the cut, `max_eps` by default.
    xi : float
        The least relative change from one point to the next that counts as steep.
    predecessor_correction : bool
        Whether to trim points from a valley's end that were reached from outside it.
    min_cluster_size : int or float, optional
        The fewest rows in a valley, or their share. `min_samples` by default.
    algorithm, leaf_size, memory
        Accepted for scikit-learn's sake. They change nothing.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : each row's cluster, or -1.
    ordering_ : the rows in the order of their visits.
    reachability_, core_distances_, predecessor_ : by row.
    cluster_hierarchy_ : with "xi", the first and last place in the order of every valley.
    """

    def __init__(
        self,
        *,
        min_samples: float = 5,
        max_eps: float = math.inf,
        metric: MetricName = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        cluster_method: str = "xi",
        eps: float | None = None,
        xi: float = 0.05,
        predecessor_correction: bool = True,
        min_cluster_size: float | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        memory: object = None,
        n_jobs: int | None = None,
    ) -> None:
        self.min_samples = min_samples
        self.max_eps = max_eps
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.cluster_method = cluster_method
        self.eps = eps
        self.xi = xi
        self.predecessor_correction = predecessor_correction
        self.min_cluster_size = min_cluster_size
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Order the rows of X, and extract the clusters."""
        check_neighbor_search(self.algorithm, self.leaf_size)
        check_memory(self.memory)
        result = fit_optics(
            X,
            min_samples=self.min_samples,
            max_eps=self.max_eps,
            metric=self.metric,
            p=self.p,
            metric_params=self.metric_params,
            cluster_method=self.cluster_method,
            eps=self.eps,
            xi=self.xi,
            predecessor_correction=self.predecessor_correction,
            min_cluster_size=self.min_cluster_size,
            n_jobs=self.n_jobs,
        )
        remember_features(self, X)
        self.labels_, self.ordering_ = result.labels, result.ordering
        self.reachability_, self.predecessor_ = result.reachability, result.predecessor
        self.core_distances_ = result.core_distances
        if result.cluster_hierarchy is not None:
            self.cluster_hierarchy_ = result.cluster_hierarchy
        return self

    def __sklearn_tags__(self) -> Any:
        return with_metric_tags(super().__sklearn_tags__(), self.metric)
