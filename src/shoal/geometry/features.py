"""The record that scikit-learn's estimators keep of their input's columns.

This module imports scikit-learn, so only estimators may import it.
"""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data


def remember_features(estimator: Any, X: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_` from input that has been checked."""
    # validate_data alone would take longer than a small fit.
    if type(X) is np.ndarray and X.ndim == 2:
        estimator.n_features_in_ = X.shape[1]
        estimator.__dict__.pop("feature_names_in_", None)
    else:
        # Condensed distances have no columns to count.
        estimator.__dict__.pop("n_features_in_", None)
        validate_data(estimator, X, skip_check_array=True)


def check_features(estimator: Any, X: Any) -> None:
    """Refuse an unfitted estimator, and columns other than the fitted ones."""
    check_is_fitted(estimator)
    shape = getattr(X, "shape", None)
    # Input that is no table gets its own message later.
    if shape is None or len(shape) == 2:
        validate_data(estimator, X, skip_check_array=True, reset=False)


def with_metric_tags(tags: Any, metric: object) -> Any:
    """Declare the input of an estimator that takes whatever a `Space` does."""
    tags.input_tags.sparse = metric != "gower"
    tags.input_tags.allow_nan = tags.input_tags.string = metric == "gower"
    tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
    return tags
