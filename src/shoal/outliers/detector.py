"""What scikit-learn asks of an outlier detector that is built on neighbors."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.threads import threads
from shoal.geometry.features import check_features, remember_features, with_metric_tags
from shoal.geometry.metric import MetricName
from shoal.geometry.options import as_flag
from shoal.outliers.scores import OutlierScores


def _for_new_points(detector: "Detector") -> bool:
    if not detector.novelty:
        raise AttributeError(
            "Scoring new points is not available when novelty=False: set novelty=True, or use "
            "fit_predict for the fitted rows"
        )
    return True


def _for_fitted_rows(detector: "Detector") -> bool:
    if detector.novelty:
        raise AttributeError("fit_predict is not available when novelty=True")
    return True


class Detector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    _fit_scores: ClassVar[Callable[..., OutlierScores]]
    n_neighbors: int
    metric: MetricName
    metric_params: Mapping[str, Any] | None
    p: float | None
    contamination: float | str
    novelty: bool
    n_jobs: int | None

    def fit(self, X: Any, y: object = None) -> Self:
        """Score the rows of X, and set the limit for outliers."""
        as_flag(self.novelty, "novelty")
        result = type(self)._fit_scores(
            X,
            self.n_neighbors,
            metric=self.metric,
            metric_params=self.metric_params,
            p=self.p,
            contamination=self.contamination,
            n_jobs=self.n_jobs,
        )
        remember_features(self, X)
        self._result = result
        self.scores_ = result.scores.copy()
        self.offset_ = -result.threshold
        self.n_neighbors_ = result.n_neighbors
        self.n_samples_fit_ = len(result.scores)
        return self

    @available_if(_for_fitted_rows)  # type: ignore[untyped-decorator]
    def fit_predict(self, X: Any, y: object = None) -> Indexes:
        """-1 for each outlier among the rows of X, and 1 for the others."""
        return np.where(self.fit(X)._result.is_outlier, -1, 1)

    @available_if(_for_new_points)  # type: ignore[untyped-decorator]
    def predict(self, X: Any = None) -> Indexes:
        """-1 for each outlier among the new points, or else the fitted rows; 1 for the others."""
        check_is_fitted(self)
        margins = -self.scores_ - self.offset_ if X is None else self.decision_function(X)
        return np.where(margins < 0, -1, 1)

    @available_if(_for_new_points)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`: negative for outliers."""
        return np.asarray(self.score_samples(X) - self.offset_)

    @available_if(_for_new_points)  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Floats:
        """The new points' scores, negated: by scikit-learn's convention, lower is odder."""
        check_features(self, X)
        with threads(self.n_jobs):
            return -self._result.score(X)

    def __sklearn_tags__(self) -> Any:
        return with_metric_tags(super().__sklearn_tags__(), self.metric)
