"""What the estimators over cells and kernels share. This module imports scikit-learn."""

from typing import Any, Self

from numpy.typing import ArrayLike

from shoal.engine.arrays import Indexes
from shoal.engine.threads import threads
from shoal.geometry.clusterer import Clusterer
from shoal.geometry.features import check_features, remember_features


class PlacingEstimator(Clusterer):
    """An estimator over a plain function that takes its parameters and whose result predicts."""

    n_jobs: int | None

    def _fit(self, X: Any, sample_weight: ArrayLike | None) -> Any:
        """Set the method's own attributes, and return the result."""
        raise NotImplementedError

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w points."""
        self._result = self._fit(X, sample_weight)
        remember_features(self, X)
        self.labels_: Indexes = self._result.labels.copy()
        self.n_clusters_: int = self._result.n_clusters
        return self

    def predict(self, X: Any) -> Indexes:
        """The cluster of each new point, by the rule that labeled the fitted rows, or -1."""
        check_features(self, X)
        with threads(self.n_jobs):
            labels: Indexes = self._result.predict(X)
        return labels
