"""SciPy's `linkage`, and the choice of an algorithm for each rule and kind of input."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats
from shoal.engine.memory import require_memory
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_numbers, is_sparse
from shoal.geometry.lookalike import warn_of_distances
from shoal.geometry.metric import Metric, MetricName, resolve_metric
from shoal.geometry.space import Space
from shoal.geometry.spanning import spanning_tree
from shoal.geometry.symmetry import require_symmetric
from shoal.geometry.traces import space_without_traces
from shoal.geometry.tree.space import TreeSpace
from shoal.hierarchy.budget import center_bytes, pairs_fit
from shoal.hierarchy.chain.run import merge_by_chain
from shoal.hierarchy.forest import Forest, count_clusters, finished_matrix, merge_copies, new_forest
from shoal.hierarchy.greedy.points import merge_points
from shoal.hierarchy.greedy.triangle import merge_on_triangle
from shoal.hierarchy.matrix import linkage_matrix
from shoal.hierarchy.methods import SINGLE, WARD, method_code, title
from shoal.hierarchy.rounds import merge_in_rounds


def linkage(
    y: Any,
    method: str = "single",
    metric: MetricName = "euclidean",
    optimal_ordering: bool = False,
    *,
    metric_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """Merge the two closest clusters until one is left, and return SciPy's linkage matrix.

    Parameters
    ----------
    y : array
        Points as rows, or condensed distances. With `metric="precomputed"`, also a square matrix.
    method : str
        "single", "complete", "average", "weighted", "ward", "centroid" or "median". The last three
        need Euclidean distances.
    metric : str or callable
        As for `shoal.DBSCAN`, with its keywords in `metric_params`.
    optimal_ordering : bool
        Swap children so that adjacent leaves are as close as can be, in sum. That takes quadratic
        memory and up to cubic time.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Returns
    -------
    An array whose row i holds the two nodes that make node n + i, their distance and its size.
    """
    code, chosen = method_code(method), resolve_metric(metric, metric_params)
    if not is_sparse(y) and len(getattr(y, "shape", ())) != 2:
        y = as_numbers(y, "y")
    if len(y.shape) == 1:
        chosen = Metric("precomputed")
    with threads(n_jobs):
        space = linkage_space(y, code, chosen)
        if not optimal_ordering:
            return link(space, code)
        from shoal.hierarchy.ordering import require_room_to_order, with_optimal_order

        require_room_to_order(space.size)
        _require_every_pair(space, "Optimal ordering")
        return with_optimal_order(link(space, code), space)


def linkage_space(X: Any, method: int, metric: Metric) -> Space:
    """The checked input for a rule."""
    if metric.name == "precomputed":
        space = space_without_traces(X, metric)
        require_symmetric(space)
        return space
    if method >= WARD and metric != Metric("euclidean"):
        raise ValueError(
            f"{title(method)} needs the Euclidean metric, got "
            f"{metric.name!r}: use average linkage, or transform the points"
        )
    space = make_space(X, metric, min_rows=2)
    warn_of_distances(space.data)
    return space


def dense_space(space: Space, method: int) -> TreeSpace:
    """The points in a form whose centers can move."""
    if not isinstance(space, TreeSpace):
        job = f"{title(method)}, whose centers are dense,"
        require_memory(
            center_bytes(*space.data.shape), job, "use average linkage, or fewer columns"
        )
        space = make_space(space.data.toarray())
    assert isinstance(space, TreeSpace)
    return space


def link(space: Space, method: int) -> Floats:
    """The linkage matrix of a space from `linkage_space`."""
    if method == SINGLE:
        return linkage_matrix(*spanning_tree(space))
    _require_every_pair(space, title(method))
    forest = new_forest(space.size, method)
    if space.metric.name == "precomputed":
        merge_on_triangle(forest, space)
    else:
        _link_points(forest, space)
    return finished_matrix(forest, by_height=method <= WARD)


def _link_points(forest: Forest, space: Space) -> None:
    """Each stage takes over the clusters that the one before has left."""

    def rest_fits() -> bool:
        return pairs_fit(count_clusters(forest), space.size)

    # Sparse rows take whichever is smaller: their triangle, or dense centers.
    if forest.method >= WARD and 4 * space.size**2 > center_bytes(*space.data.shape):
        space = dense_space(space, forest.method)
    if isinstance(space, TreeSpace):
        merge_copies(forest, space.rows)
        n_distinct = count_clusters(forest)
        if forest.method > WARD and not rest_fits():
            from shoal.hierarchy.greedy.wide import merge_wide

            merge_wide(forest, space)
        merge_points(forest, space)
        # Where the tree pruned well, the chain's front is likely to stay small.
        if count_clusters(forest) < 0.75 * n_distinct and not rest_fits():
            merge_by_chain(forest, space, until_full=True)
    if forest.method < WARD and not rest_fits():
        merge_in_rounds(forest, space)
    (merge_on_triangle if forest.method >= WARD or rest_fits() else merge_by_chain)(forest, space)


def _require_every_pair(space: Space, job: str) -> None:
    if space.metric.name != "precomputed" or not is_sparse(space.data):
        return
    graph = space.data
    for row in range(space.size):
        stored = np.union1d(graph.indices[graph.indptr[row] : graph.indptr[row + 1]], [row])
        if len(stored) < space.size:
            raise ValueError(
                f"{job} needs every distance, but the sparse matrix has none at row {row}, column "
                f"{np.setdiff1d(np.arange(space.size), stored)[0]}: use plain single linkage, or "
                "pass the points with the graph as AgglomerativeClustering's connectivity"
            )
