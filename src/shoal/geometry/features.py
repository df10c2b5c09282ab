"""The record that scikit-learn's estimators keep of their input's columns.

This module imports scikit-learn, so only estimators may import it.
"""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from shoal.geometry.checks import is_sparse


def remember_features(estimator: Any, X: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_` from input that has been checked."""
    # Condensed distances have no columns to count.
    for name in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(name, None)
    if (plain := _plain_features(X)) is None:
        validate_data(estimator, X, skip_check_array=True)
        return
    estimator.n_features_in_, names = plain
    if names:
        estimator.feature_names_in_ = np.array(names, object)


def check_features(estimator: Any, X: Any) -> None:
    """Refuse an unfitted estimator, and columns other than the fitted ones."""
    fitted = getattr(estimator, "n_features_in_", 0), [*getattr(estimator, "feature_names_in_", ())]
    if fitted[0] and _plain_features(X) == fitted:
        return
    check_is_fitted(estimator)
    shape = getattr(X, "shape", None)
    # Input that is no table gets its own message later.
    if shape is None or len(shape) == 2:
        validate_data(estimator, X, skip_check_array=True, reset=False)


def _plain_features(X: Any) -> tuple[int, list[str]] | None:
    """The number and names of the usual inputs' columns. `validate_data` takes longer than a
    small fit, so it is left the other cases and the messages."""
    if (type(X) is np.ndarray or is_sparse(X)) and X.ndim == 2:
        return X.shape[1], []
    names = list(X.columns) if type(X).__name__ == "DataFrame" else []
    is_plain = names and all(type(name) is str for name in names) and len({*names}) == len(names)
    return (len(names), names) if is_plain else None


def with_metric_tags(tags: Any, metric: object) -> Any:
    """Declare the input of an estimator that takes whatever a `Space` does."""
    tags.input_tags.sparse = metric != "gower"
    tags.input_tags.allow_nan = tags.input_tags.string = metric == "gower"
    tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
    return tags
