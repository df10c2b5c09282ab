"""The base of the estimators that cluster weighted rows. This module imports scikit-learn."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin

from shoal.engine.arrays import Indexes


class Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    def fit_predict(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Indexes:
        """Fit, and give `labels_`."""
        labels: Indexes = self.fit(X, sample_weight=sample_weight).labels_
        return labels
