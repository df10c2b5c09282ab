"""The local outlier factor as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer
from shoal.geometry.features import check_features
from shoal.geometry.metric import MetricName
from shoal.geometry.options import check_neighbor_search
from shoal.outliers.detector import Detector
from shoal.outliers.lof import fit_lof
from shoal.outliers.neighbors import nearest_fitted, nearest_with_self_first


class LocalOutlierFactor(Detector):
    """Find the rows that lie in sparser surroundings than their neighbors do.

    Parameters
    ----------
    n_neighbors : int
        The size of a neighborhood. A group of odd rows larger than this looks ordinary.
    algorithm, leaf_size
        Accepted for scikit-learn's sake. They change nothing.
    metric, p, metric_params
        As for `shoal.DBSCAN`.
    contamination : float or "auto"
        The share of the rows to call outliers, at most 0.5. "auto" takes those above a factor 1.5.
    novelty : bool
        True offers `predict`, `decision_function` and `score_samples` for new points, in place
        of `fit_predict`.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    scores_ : each row's factor: about 1 if it is ordinary, and higher the odder it is.
    negative_outlier_factor_ : the same, negated.
    offset_ : the negated factor below which a row is an outlier.
    n_neighbors_ : the number used, which is less than the number of rows.
    n_samples_fit_, effective_metric_, effective_metric_params_ : as in scikit-learn.
    """

    _fit_scores = fit_lof

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: MetricName = "minkowski",
        p: float | None = 2,
        metric_params: Mapping[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.contamination = contamination
        self.novelty = novelty
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Score the rows of X, and set the limit for outliers."""
        check_neighbor_search(self.algorithm, self.leaf_size)
        super().fit(X)
        fitted = self._result.fitted
        self._data = X if fitted.points is None else fitted.points
        self.negative_outlier_factor_ = -self.scores_
        self.effective_metric_ = fitted.metric.name
        self.effective_metric_params_ = dict(fitted.metric.parameters)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to and the rows of each new point's nearest fitted rows.

        Without X, those of each fitted row's nearest others. `n_neighbors` is by default the
        model's own. `return_distance=False` gives only the rows.
        """
        check_is_fitted(self)
        k = self.n_neighbors_ if n_neighbors is None else n_neighbors
        k = as_integer(k, "n_neighbors", highest=self.n_samples_fit_ - (X is None))
        with threads(self.n_jobs):
            if X is None:
                space = make_space(self._data, self._result.fitted.metric)
                rows, distances = (side[:, 1:].copy() for side in nearest_with_self_first(space, k))
            else:
                check_features(self, X)
                rows, distances = nearest_fitted(self._result.fitted, X, k)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The `n_neighbors` of `kneighbors` as a sparse matrix of ones or, with `mode="distance"`,
        of the distances."""
        if mode not in ("connectivity", "distance"):
            raise ValueError(f'mode must be "connectivity" or "distance", got {mode!r}')
        distances, rows = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return csr_matrix((values, rows.ravel(), starts), (len(rows), self.n_samples_fit_))
