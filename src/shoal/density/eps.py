"""Choosing DBSCAN's radius."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Floats
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, as_weights
from shoal.geometry.metric import MetricName
from shoal.geometry.space import Space
from shoal.geometry.weights import Quota, quota_of


def k_distances(
    X: Any,
    k: int = 5,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """Each point's distance to its k-th nearest point, itself the first, in rising order.

    At `min_samples=k`, the core points are those whose distance is at most eps. In a sparse
    graph, a point with too few edges gets infinity.
    """
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p)
        distances = space.kth_distances(_reachable_quota(space, k, "k", sample_weight))
    distances.sort()
    return distances


def suggest_eps(
    X: Any,
    min_samples: int = 5,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> float:
    """A radius around which DBSCAN's clustering changes least: the choice of `eps="auto"`."""
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p)
        return stable_eps(space, _reachable_quota(space, min_samples, "min_samples", sample_weight))


def _reachable_quota(space: Space, k: int, name: str, sample_weight: ArrayLike | None) -> Quota:
    weights = as_weights(sample_weight, space.size)
    quota = quota_of(as_integer(k, name), weights)
    if quota.enough > (space.size if quota.weights is None else quota.weights.sum()):
        held = f"{space.size} sample(s)" if weights is None else f"a weight of {weights.sum():g}"
        raise ValueError(f"{name} is {k}, but X has only {held}")
    return quota


def stable_eps(space: Space, quota: Quota) -> float:
    return float(np.quantile(space.kth_distances(quota), 0.9))
