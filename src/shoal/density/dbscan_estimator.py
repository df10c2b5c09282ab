"""DBSCAN as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.density.dbscan import fit_dbscan
from shoal.engine.arrays import Indexes
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import is_sparse
from shoal.geometry.clusterer import Clusterer
from shoal.geometry.features import check_features, remember_features, with_metric_tags
from shoal.geometry.metric import MetricName
from shoal.geometry.options import check_neighbor_search


class DBSCAN(Clusterer):
    """Find dense clusters of any shape, and call the rest noise.

    Parameters
    ----------
    eps : float or "auto"
        The radius of a neighborhood, inclusive. "auto" chooses it as `shoal.suggest_eps` does.
    min_samples : int
        The points, or total weight, that a core point has within eps, itself included.
    metric : str or callable
        "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation", "hamming",
        "jaccard", "haversine" (radians), "geographic" (degrees, with eps in km), "gower"
        (mixed tables), "precomputed", or anything else that SciPy's `cdist` takes.
    metric_params : dict, optional
        Keywords for the metric.
    algorithm, leaf_size
        Accepted for scikit-learn's sake. They change nothing.
    p : float, optional
        The power of Minkowski's metric, 2 by default.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : each row's cluster, numbered by first core row, or -1 for noise.
    core_sample_indices_ : the rows of the core points.
    components_ : the input's rows for those points.
    point_types_ : "core", "border" or "noise" for each row.
    eps_ : the radius used.
    """

    def __init__(
        self,
        eps: float | Literal["auto"] = 0.5,
        *,
        min_samples: int = 5,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w points."""
        check_neighbor_search(self.algorithm, self.leaf_size)
        result = fit_dbscan(
            X,
            self.eps,
            min_samples=self.min_samples,
            metric=self.metric,
            metric_params=self.metric_params,
            p=self.p,
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
        )
        remember_features(self, X)
        self._result = result
        self._distances = X if result.cores.points is None else None
        self.labels_ = result.labels.copy()
        self.core_sample_indices_ = result.cores.rows
        self.eps_ = result.eps
        return self

    def predict(self, X: Any) -> Indexes:
        """The cluster of each new point's nearest core point within eps, or -1."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self._result.predict(X)

    @property
    def point_types_(self) -> NDArray[np.str_]:
        return self._result.point_types

    @property
    def components_(self) -> Any:
        cores = self._result.cores
        if cores.points is not None:
            return cores.points
        # Rows of given distances can be as large as the input, so they are copied on demand.
        space = make_space(self._distances, "precomputed")
        if is_sparse(space.data):
            return space.data[cores.rows]
        return space.tile(cores.rows, np.arange(space.size))

    def __sklearn_tags__(self) -> Any:
        return with_metric_tags(super().__sklearn_tags__(), self.metric)
