"""Agglomerative clustering: a tree, and one cut of it."""

import heapq
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_points, as_positive
from shoal.geometry.metric import Metric, MetricName, resolve_metric
from shoal.geometry.space import Space
from shoal.hierarchy.count import natural_count
from shoal.hierarchy.cut import groups_after, subtree_heights
from shoal.hierarchy.forest import finished_matrix, new_forest
from shoal.hierarchy.linkage import dense_space, link, linkage_space
from shoal.hierarchy.methods import SINGLE, WARD, method_code, title


@dataclass(frozen=True, eq=False)
class AgglomerativeResult:
    labels: Indexes
    n_clusters: int
    linkage_matrix: Floats
    n_connected_components: int

    def __repr__(self) -> str:
        return f"AgglomerativeResult({len(self.labels):,} points, {self.n_clusters:,} clusters)"


def fit_agglomerative(
    X: Any,
    n_clusters: int | Literal["auto"] | None = 2,
    *,
    metric: MetricName = "euclidean",
    connectivity: Any = None,
    linkage: str = "ward",
    distance_threshold: float | None = None,
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> AgglomerativeResult:
    """Cluster the rows of X. `shoal.AgglomerativeClustering` describes the parameters."""
    method, chosen = method_code(linkage, "linkage"), resolve_metric(metric, metric_params)
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError(
            "Exactly one of n_clusters and distance_threshold has to be set, and the other to None"
        )
    if distance_threshold is not None:
        as_positive(distance_threshold, "distance_threshold", allow_zero=True, allow_infinite=True)
    with threads(n_jobs):
        space = _space_of(X, method, chosen)
        is_auto = isinstance(n_clusters, str) and n_clusters == "auto"
        count = 0
        if n_clusters is not None and not is_auto:
            count = as_integer(n_clusters, 'n_clusters, unless it is "auto",', 1, space.size)
        if connectivity is None:
            matrix, n_components = link(space, method), 1
        else:
            graph = connectivity(X) if callable(connectivity) else connectivity
            matrix, n_components = _link_along(graph, space, method)
    children, heights = matrix[:, :2].astype(np.intp), matrix[:, 2]
    if is_auto:
        count = natural_count(matrix)
    elif distance_threshold is not None:
        # scikit-learn counts the merges themselves, even where a graph has inverted them.
        levels = heights if method <= WARD else subtree_heights(children, heights)
        count = int(np.count_nonzero(levels >= distance_threshold)) + 1
    return AgglomerativeResult(_labels(children, count), count, matrix, n_components)


def _space_of(X: Any, method: int, metric: Metric) -> Space:
    if method < WARD and callable(metric.name) and _takes_all_points(metric):
        distances = metric.name(as_points(X, min_rows=2), **metric.parameters)
        return linkage_space(distances, method, Metric("precomputed"))
    return linkage_space(X, method, metric)


def _takes_all_points(metric: Any) -> bool:
    """scikit-learn calls a function with all the points, where SciPy gives it two at a time."""
    try:
        inspect.signature(metric.name).bind(None, **metric.parameters)
    except (TypeError, ValueError):
        return False
    return True


def _link_along(connectivity: Any, space: Space, method: int) -> tuple[Floats, int]:
    from shoal.hierarchy.connectivity import read_graph, space_of
    from shoal.hierarchy.greedy.graph import merge_along

    if method >= WARD and space.metric.name == "precomputed":
        raise ValueError(f"{title(method)} with connectivity needs points, not distances")
    if method >= WARD:
        space = dense_space(space, method)
    graph = read_graph(connectivity, space)
    if method == SINGLE:
        return link(space_of(graph, space.size), method), graph.n_components
    forest = new_forest(space.size, method)
    merge_along(forest, space, graph)
    return finished_matrix(forest, by_height=False), graph.n_components


def _labels(children: Indexes, count: int) -> Indexes:
    """The cut, numbered as scikit-learn does: by place in a heap of the nodes, newest on top."""
    size = len(children) + 1
    heap = [-(2 * size - 2)]
    for left, right in children[size - count :][::-1].tolist():
        heapq.heappush(heap, -left)
        heapq.heappushpop(heap, -right)
    applied = np.arange(size - 1) < size - count
    groups, numbers = groups_after(children, applied), np.empty(size, np.intp)
    numbers[groups[np.negative(heap)]] = np.arange(count)
    return numbers[groups[:size]]
