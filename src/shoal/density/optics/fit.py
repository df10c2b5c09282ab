"""OPTICS as a function, its result, and the two extractions on their own."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from shoal.density.labels import core_distances
from shoal.density.optics.valleys import Steepness, find_valleys, label_valleys
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_positive
from shoal.geometry.metric import MetricName
from shoal.geometry.options import as_flag
from shoal.geometry.visits import snap
from shoal.geometry.weights import quota_of


@dataclass(frozen=True, eq=False)
class OPTICSResult:
    labels: Indexes
    ordering: Indexes
    reachability: Floats
    core_distances: Floats
    predecessor: Indexes
    cluster_hierarchy: Indexes | None

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    def __repr__(self) -> str:
        return (
            f"OPTICSResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"{np.count_nonzero(self.labels < 0):,} noise)"
        )


def fit_optics(
    X: Any,
    *,
    min_samples: float = 5,
    max_eps: float = math.inf,
    metric: MetricName = "minkowski",
    p: float | None = 2,
    metric_params: Mapping[str, Any] | None = None,
    cluster_method: str = "xi",
    eps: float | None = None,
    xi: float = 0.05,
    predecessor_correction: bool = True,
    min_cluster_size: float | None = None,
    n_jobs: int | None = None,
) -> OPTICSResult:
    """Order and cluster the rows of X. `shoal.OPTICS` describes the parameters."""
    if cluster_method not in ("xi", "dbscan"):
        raise ValueError(f'cluster_method must be "xi" or "dbscan", got {cluster_method!r}')
    max_eps = _as_radius(max_eps, "max_eps")
    cut = max_eps if eps is None else _as_radius(eps, "eps")
    if cluster_method == "dbscan" and cut > max_eps:
        raise ValueError(f"eps must be at most max_eps, which is {max_eps:g}, got {cut:g}")
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p)
        rule = _steepness(space.size, min_samples, min_cluster_size, xi, predecessor_correction)
        cores = core_distances(space, quota_of(rule.min_samples)).copy()
        cores[cores > max_eps] = math.inf
        snap(cores)
        ordering, reachability, predecessor = space.reachability_order(cores, max_eps)
    if reachability.min() == math.inf:
        warnings.warn(
            "All reachability values are inf, so every row is noise: raise max_eps", stacklevel=2
        )
    valleys = None
    if cluster_method == "xi":
        valleys = find_valleys(reachability, predecessor, ordering, rule)
        labels = label_valleys(ordering, valleys)
    else:
        labels = cluster_optics_dbscan(
            reachability=reachability, core_distances=cores, ordering=ordering, eps=cut
        )
    return OPTICSResult(labels, ordering, reachability, cores, predecessor, valleys)


def cluster_optics_dbscan(
    *, reachability: Floats, core_distances: Floats, ordering: Indexes, eps: float
) -> Indexes:
    """Cut a fitted order at the level `eps`. The core points get DBSCAN's clusters.

    `reachability`, `core_distances` and `ordering` are those attributes of a fitted `OPTICS`.
    """
    order = _as_order(ordering, reachability, core_distances)
    # An infinite radius still does not reach the points that nothing reached.
    eps = min(_as_radius(eps, "eps"), np.finfo(float).max)
    is_far, is_core = (
        np.asarray(reachability)[order] > eps,
        np.asarray(core_distances)[order] <= eps,
    )
    labels = np.empty(len(order), np.intp)
    labels[order] = np.where(is_far & ~is_core, -1, np.cumsum(is_far & is_core) - 1)
    return labels


def cluster_optics_xi(
    *,
    reachability: Floats,
    predecessor: Indexes,
    ordering: Indexes,
    min_samples: float,
    min_cluster_size: float | None = None,
    xi: float = 0.05,
    predecessor_correction: bool = True,
) -> tuple[Indexes, Indexes]:
    """The labels of a fitted order's innermost valleys, and the span of every valley.

    `reachability`, `predecessor` and `ordering` are those attributes of a fitted `shoal.OPTICS`,
    which describes the other parameters.
    """
    order = _as_order(ordering, reachability, predecessor)
    rule = _steepness(len(order), min_samples, min_cluster_size, xi, predecessor_correction)
    valleys = find_valleys(np.asarray(reachability, float), np.asarray(predecessor), order, rule)
    return label_valleys(order, valleys), valleys


def _as_order(ordering: Indexes, *columns: Any) -> Indexes:
    order = np.array(ordering, np.intp)
    is_order = np.array_equal(np.sort(order), np.arange(len(order)))
    if not is_order or any(np.shape(column) != order.shape for column in columns):
        raise ValueError("ordering must list each row once, and the arrays have one length")
    return order


def _as_radius(value: object, name: str) -> float:
    return as_positive(value, name, allow_zero=True, allow_infinite=True)


def _steepness(
    size: int, min_samples: float, min_cluster_size: float | None, xi: float, trims: bool
) -> Steepness:
    if not isinstance(xi, Real) or not 0 <= float(xi) <= 1:
        raise ValueError(f"xi must be a number from 0 to 1, got {xi!r}")
    k = _as_count(min_samples, "min_samples", size)
    least = k if min_cluster_size is None else _as_count(min_cluster_size, "min_cluster_size", size)
    return Steepness(1 - float(xi), k, least, as_flag(trims, "predecessor_correction"))


def _as_count(value: object, name: str, size: int) -> int:
    if isinstance(value, Integral) and int(value) >= 2:
        count = int(value)
    elif isinstance(value, Real) and not isinstance(value, Integral) and 0 <= float(value) <= 1:
        count = max(2, int(float(value) * size))
    else:
        raise ValueError(
            f"{name} must be an integer of at least 2, or a share from 0.0 to 1.0, got {value!r}"
        )
    if count > size:
        raise ValueError(f"{name} is {count}, but X has only {size} sample(s)")
    return count
