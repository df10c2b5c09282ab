"""Choosing DBSCAN's radius."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from shoal.density.labels import core_distances
from shoal.density.stable_eps import stable_eps
from shoal.engine.arrays import Floats
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, as_weights
from shoal.geometry.metric import MetricName
from shoal.geometry.weights import quota_of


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
    """Each point's distance to its `k`-th nearest point, itself the first, in rising order.

    At `min_samples=k`, the core points are those whose distance is at most eps. In a sparse graph,
    a point with too few edges gets infinity.
    """
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p)
        quota = quota_of(as_integer(k, "k"), as_weights(sample_weight, space.size))
        distances = core_distances(space, quota, "k")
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
    """A radius around which DBSCAN's clustering changes least: the choice of `eps="auto"`.

    It suits this `min_samples`: the points that a core point has within eps, itself included.
    """
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p)
        weights = as_weights(sample_weight, space.size)
        return stable_eps(space, quota_of(as_integer(min_samples, "min_samples"), weights))
