"""Distance-based outliers as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any

from shoal.geometry.metric import MetricName
from shoal.outliers.detector import Detector
from shoal.outliers.knn import fit_knn_outliers


class KNNOutliers(Detector):
    """Find the rows that lie far from their k-th nearest other row.

    Parameters
    ----------
    n_neighbors : int
        Which neighbor to measure to. Raise it to expose small, remote groups.
    contamination : float or "auto"
        The share of the rows to call outliers, at most 0.5. "auto" takes those more than three
        interquartile ranges above the scores' upper quartile.
    metric, p, metric_params, novelty, n_jobs
        As for `shoal.LocalOutlierFactor`.

    Attributes
    ----------
    scores_ : each row's distance to its k-th nearest other row.
    offset_ : the negated distance below which a row is an outlier.
    n_neighbors_ : the number used, which is less than the number of rows.
    n_samples_fit_ : the number of rows.
    """

    _fit_scores = fit_knn_outliers

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: MetricName = "euclidean",
        p: float | None = None,
        metric_params: Mapping[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.contamination = contamination
        self.novelty = novelty
        self.n_jobs = n_jobs
