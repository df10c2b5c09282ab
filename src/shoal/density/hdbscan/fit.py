"""HDBSCAN as a function, and its result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.density.hdbscan.attach import Attachment
from shoal.density.hdbscan.condense import ClusterTree, condense
from shoal.density.hdbscan.select import Selection, memberships, outlier_scores, owners_of
from shoal.density.hdbscan.unusable import set_aside, without_infinite_edges
from shoal.density.labels import core_distances
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_positive, as_weights
from shoal.geometry.metric import MetricName, resolve_metric
from shoal.geometry.options import as_flag
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.geometry.spanning import Edges, sorted_edges, spanning_tree
from shoal.geometry.symmetry import require_symmetric
from shoal.geometry.traces import space_without_traces
from shoal.geometry.union_find import connect, number_by_first_row
from shoal.geometry.weights import quota_of


@dataclass(frozen=True, eq=False)
class HDBSCANResult:
    labels: Indexes
    probabilities: Floats
    tree: ClusterTree
    cluster_labels: Indexes  # For each cluster of the tree, the label that it falls under, or -1
    ceilings: Floats  # For each label, the highest level at which a point still belongs to it
    edges: Edges
    attachment: Attachment
    reference: Reference

    @property
    def n_clusters(self) -> int:
        return len(self.ceilings)

    @cached_property
    def outlier_scores(self) -> Floats:
        return np.where(self.labels < -1, 1.0, outlier_scores(self.tree))

    def predict(self, X: Any) -> Indexes:
        """The cluster that each new point would join, with the hierarchy left as it is."""
        X, unusable = set_aside(X, self.reference.metric)
        nearest = partial(self.reference.nearest, k=self.attachment.n_neighbors)
        found = without_infinite_edges(nearest, X, self.reference.metric)
        rows, levels = self.attachment.links(found)
        labels = np.where(rows < 0, -1, self.labels[rows])
        labels[levels > np.append(self.ceilings, -1)[labels]] = -1
        return labels if unusable is None else np.where(unusable < 0, unusable, labels)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Indexes:
        """DBSCAN's clusters without their border points, for a radius just under the cut."""
        cut = as_positive(cut_distance, "cut_distance", allow_zero=True, allow_infinite=True)
        size, weights = len(self.labels), self.tree.row_weights
        below = np.searchsorted(self.edges.weights, cut)
        groups = connect(size, self.edges.sources[:below], self.edges.targets[:below])
        quota = quota_of(as_integer(min_cluster_size, "min_cluster_size"), weights)
        masses = np.zeros(size, np.int64)
        np.add.at(masses, groups, 1 if quota.weights is None else quota.weights)
        is_noise = masses[groups] < quota.enough
        if weights is not None:
            # A heavy row's copies are apart below its core distance.
            is_noise |= (weights > 0) & (self.attachment.cores >= cut) & (min_cluster_size > 1)
        groups[is_noise | (self.labels < -1)] = -1
        return np.where(self.labels < -1, self.labels, number_by_first_row(groups))

    def __repr__(self) -> str:
        return (
            f"HDBSCANResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"{np.count_nonzero(self.labels < 0):,} noise)"
        )


def fit_hdbscan(
    X: Any,
    min_cluster_size: int = 5,
    *,
    min_samples: int | None = None,
    cluster_selection_epsilon: float = 0.0,
    max_cluster_size: int | None = None,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    alpha: float = 1.0,
    cluster_selection_method: str = "eom",
    allow_single_cluster: bool = False,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> HDBSCANResult:
    """Cluster the rows of X. `shoal.HDBSCAN` describes the parameters."""
    min_cluster_size = as_integer(min_cluster_size, "min_cluster_size", 2)
    k = min_cluster_size if min_samples is None else as_integer(min_samples, "min_samples")
    alpha = as_positive(alpha, "alpha")
    if cluster_selection_method not in ("eom", "leaf"):
        raise ValueError(
            f'cluster_selection_method must be "eom" or "leaf", got {cluster_selection_method!r}'
        )
    selection = Selection(
        cluster_selection_method == "leaf",
        as_positive(cluster_selection_epsilon, "cluster_selection_epsilon", allow_zero=True),
        math.inf
        if max_cluster_size is None
        else float(as_integer(max_cluster_size, "max_cluster_size")),
        as_flag(allow_single_cluster, "allow_single_cluster"),
    )
    with threads(n_jobs):
        resolved = resolve_metric(metric, metric_params)
        X, unusable = set_aside(X, resolved)
        space = without_infinite_edges(partial(space_without_traces, metric=resolved), X, resolved)
        require_symmetric(space)
        weights = as_weights(sample_weight, space.size)
        if unusable is not None:
            weights = np.where(unusable < 0, 0.0, 1.0 if weights is None else weights)
        quota = quota_of(k, weights)
        attachment = Attachment(core_distances(space, quota), quota, k, alpha)
        edges = _mutual_edges(space, attachment, weights)
    tree = condense(edges, space.size, quota_of(min_cluster_size, weights), weights)
    owners = owners_of(tree, selection)
    # A cluster is gone at its top. The root has none, and keeps only its last rows.
    ceilings = np.nextafter(tree.tops, 0)
    ceilings[0] = selection.epsilon or tree.bottoms[0]
    row_owners = owners[tree.row_clusters]
    if owners[0] == 0:
        row_owners[(tree.row_clusters == 0) & (tree.row_levels > ceilings[0])] = -1
    if unusable is not None:
        row_owners[unusable < 0] = -1
    labels = number_by_first_row(row_owners, len(owners))
    probabilities = memberships(tree.bottoms[row_owners], tree.row_levels) * (labels >= 0)
    owner_labels = np.full(len(owners) + 1, -1)
    owner_labels[row_owners] = labels
    chosen = np.flatnonzero(owner_labels >= 0)
    if unusable is not None:
        labels = np.where(unusable < 0, unusable, labels)
    rows = np.arange(space.size) if weights is None else np.flatnonzero(weights)
    return HDBSCANResult(
        labels,
        probabilities,
        tree,
        owner_labels[owners],
        ceilings[chosen[owner_labels[chosen].argsort()]],
        edges,
        attachment,
        Reference.of(space, rows),
    )


def _mutual_edges(space: Space, attachment: Attachment, weights: Floats | None) -> Edges:
    cores, alpha = attachment.cores, attachment.alpha
    counted = cores if weights is None else np.where(weights > 0, cores, math.inf)
    edges = spanning_tree(space, counted * alpha)
    if alpha != 1:
        edges = edges._replace(weights=edges.weights / alpha)
    if weights is None:
        return edges
    # A heavy row's copies meet at its core distance; a weightless row hangs on a neighbor.
    heavy, weightless = np.flatnonzero(weights > 1), np.flatnonzero(weights == 0)
    found = space.nearest(attachment.n_neighbors, rows=weightless, members=weights > 0)
    anchors, levels = attachment.links(found)
    return sorted_edges(
        np.concatenate([edges.sources, heavy, weightless]),
        np.concatenate([edges.targets, heavy, np.where(anchors < 0, weightless, anchors)]),
        np.concatenate([edges.weights, cores[heavy] * alpha / alpha, levels]),
    )
