"""DBCV: whether each cluster is denser inside than the gap to the next, whatever its shape.

Moulavi, Jaskowiak, Campello, Zimek and Sander (2014), "Density-based clustering validation".
The defaults are those of the hdbscan package. Copies, single rows and clusters without an internal
node are treated as in the authors' code.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer
from shoal.geometry.metric import MetricName
from shoal.metrics.cluster_trees import core_distances, grow_trees
from shoal.metrics.gaps import gaps_to_others
from shoal.metrics.grouping import as_codes, group_rows, is_noise, one_for_each_row
from shoal.metrics.lines import LineSource
from shoal.metrics.spaces import largest_zero, symmetric_space


def dbcv_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    n_features: int | None = None,
    ties: Literal["lowest", "earliest"] = "lowest",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """The density-based validity, from -1 to 1. Higher is better.

    Noise, and any row alone in its cluster, scores 0 and counts in the mean. `n_features` is the
    dimension of the data, which precomputed distances do not show. `ties` picks among equal edges
    of a cluster's tree: "earliest" with `metric="sqeuclidean"` gives the authors' figures.
    """
    if ties not in ("lowest", "earliest"):
        raise ValueError(f'ties must be "lowest" or "earliest", got {ties!r}')
    with threads(n_jobs):
        space = symmetric_space(X, metric, kwds)
        if n_features is None and space.metric.name == "precomputed":
            raise ValueError("DBCV needs n_features, the data's dimension, with given distances")
        power = as_integer(space.data.shape[1] if n_features is None else n_features, "n_features")
        values = one_for_each_row(labels, space.size)
        codes = as_codes(values, "labels")
        codes = np.where(is_noise(values) | (np.bincount(codes)[codes] == 1), -1, codes)
        if (found := np.count_nonzero(np.bincount(codes + 1)[1:])) < 2:
            raise ValueError(f"DBCV needs at least 2 clusters of 2 or more rows, got {found}")
        grouping = group_rows(codes, space.size, "exclude")

        source = LineSource(space, grouping.order)
        cores = core_distances(source, grouping, power, largest_zero(space))
        parents, weights = grow_trees(source, grouping, cores, ties == "lowest")
        starts, clusters = grouping.bounds[:-1], grouping.clusters
        degrees = 1 + np.bincount(parents, minlength=len(parents))
        # A root has no edge of its own, and was counted as its own child.
        degrees[starts] -= 2
        is_internal = degrees > 1
        is_inner_edge = is_internal & is_internal[parents]
        is_inner_edge[starts] = False
        edges = _or_all(is_inner_edge, starts, clusters)
        sparseness = np.maximum.reduceat(np.where(edges, weights, 0), starts) * source.blocks.unit
        nodes = _or_all(is_internal, starts, clusters)
        node_cores = cores[nodes] * source.blocks.unit
        gaps = gaps_to_others(space, grouping.order[nodes], clusters[nodes], node_cores)
    larger = np.maximum(gaps, sparseness)
    if not np.isfinite(larger).all():
        raise ValueError("The distances are too large to compare: rescale X")
    validity = (gaps - sparseness) / np.where(larger > 0, larger, 1)
    return float((validity * grouping.sizes).sum() / space.size)


def _or_all(flags: Any, starts: Any, clusters: Any) -> Any:
    """The flagged positions, and every position of a cluster that has none."""
    return flags | ~np.logical_or.reduceat(flags, starts)[clusters]
