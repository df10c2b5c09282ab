"""DBSCAN: clusters as the connected components of the core points.

Unlike the paper's algorithm, a border point joins its nearest core point rather than the first to
reach it, so the order of the rows matters only on an exact tie. No neighbor lists are stored.

Ester, Kriegel, Sander and Xu (1996), "A density-based algorithm for discovering clusters in large
spatial databases with noise".
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.density.labels import label_points
from shoal.density.stable_eps import stable_eps
from shoal.engine.arrays import Flags, Indexes
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, as_positive, as_weights
from shoal.geometry.metric import MetricName
from shoal.geometry.options import check_neighbor_search
from shoal.geometry.reference import Reference
from shoal.geometry.weights import quota_of


@dataclass(frozen=True, eq=False)
class DBSCANResult:
    labels: Indexes
    is_core: Flags
    eps: float
    cores: Reference

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def point_types(self) -> NDArray[np.str_]:
        return np.array(["noise", "border", "core"])[
            np.add(self.labels >= 0, self.is_core, dtype=int)
        ]

    def predict(self, X: Any) -> Indexes:
        """The cluster of each new point's nearest core point within eps, or -1."""
        nearest = self.cores.nearest(X, 1, radius=self.eps, ranks=self.labels).rows[:, 0]
        return np.where(nearest < 0, -1, self.labels[nearest])

    def __repr__(self) -> str:
        return (
            f"DBSCANResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"{np.count_nonzero(self.labels < 0):,} noise, eps={self.eps:g})"
        )


def fit_dbscan(
    X: Any,
    eps: float | Literal["auto"] = 0.5,
    *,
    min_samples: int = 5,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> DBSCANResult:
    """Cluster the rows of X. `shoal.DBSCAN` describes the parameters."""
    min_samples = as_integer(min_samples, "min_samples")
    is_auto = isinstance(eps, str) and eps == "auto"
    radius = 0.0 if is_auto else as_positive(eps, 'eps, unless it is "auto",')
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p)
        quota = quota_of(min_samples, as_weights(sample_weight, space.size, allow_negative=True))
        if is_auto:
            radius = stable_eps(space, quota)
        labels, is_core = label_points(space, radius, quota)
        return DBSCANResult(labels, is_core, radius, Reference.of(space, np.flatnonzero(is_core)))


def dbscan(
    X: Any,
    eps: float | Literal["auto"] = 0.5,
    *,
    min_samples: int = 5,
    metric: MetricName = "minkowski",
    metric_params: Mapping[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> tuple[Indexes, Indexes]:
    """scikit-learn's function: the rows of the core points, and every row's label.

    `shoal.DBSCAN` describes the parameters.
    """
    check_neighbor_search(algorithm, leaf_size)
    result = fit_dbscan(
        X,
        eps,
        min_samples=min_samples,
        metric=metric,
        metric_params=metric_params,
        p=p,
        sample_weight=sample_weight,
        n_jobs=n_jobs,
    )
    return result.cores.rows, result.labels
