"""Outlier scores from the distance to the k-th nearest other row.

An isolated point must reach far to find k others. Ties and row order never change a score.

Ramaswamy, Rastogi and Shim (2000), doi:10.1145/342009.335437.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.metric import MetricName
from shoal.geometry.reference import Reference
from shoal.outliers.neighbors import kth_other_distances, nearest_fitted, usable_neighbors
from shoal.outliers.scores import OutlierScores, as_contamination, cutoff, far_fence


@dataclass(frozen=True, eq=False, repr=False)
class KNNOutliersResult(OutlierScores):
    def score(self, X: Any) -> Floats:
        """Each new point's distance to its k-th nearest fitted row."""
        return nearest_fitted(self.fitted, X, self.n_neighbors).distances[:, -1].copy()


def fit_knn_outliers(
    X: Any,
    n_neighbors: int = 5,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
    contamination: float | str = "auto",
    n_jobs: int | None = None,
) -> KNNOutliersResult:
    """Score the rows of X. `shoal.KNNOutliers` describes the parameters."""
    share = as_contamination(contamination)
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p, min_rows=2)
        k = usable_neighbors(n_neighbors, space.size)
        scores = kth_other_distances(space, k)
    threshold = far_fence(scores) if share is None else cutoff(scores, share)
    return KNNOutliersResult(scores, threshold, k, Reference.of(space, np.arange(space.size)))
