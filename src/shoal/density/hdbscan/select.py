"""Chooses flat clusters from the tree, and scores the rows against it."""

from typing import NamedTuple

import numpy as np

from shoal.density.hdbscan.condense import ClusterTree, densities
from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import kernel

# A tie between a cluster and its children must not hang on the order of a sum.
_TIE = 1 + 1e-12


class Selection(NamedTuple):
    by_leaves: bool
    epsilon: float
    largest: float
    allows_root: bool


def owners_of(tree: ClusterTree, selection: Selection) -> Indexes:
    """For each cluster of the tree, the chosen one that contains it, or -1."""
    count, births = len(tree.parents), densities(tree.tops)
    with np.errstate(invalid="ignore"):
        spans = densities(tree.row_levels) - births[tree.row_clusters]
        if tree.row_weights is not None:
            spans = np.where(tree.row_weights > 0, spans * tree.row_weights, 0)
        handed_on = (births - births[tree.parents]) * tree.sizes
    stabilities = np.bincount(tree.row_clusters, spans, count).astype(np.float64)
    stabilities += np.bincount(tree.parents[1:], handed_on[1:], count)
    is_chosen = np.bincount(tree.parents[1:], minlength=count) == 0
    if selection.by_leaves:
        is_chosen[0] = False
    else:
        _choose_by_mass(
            tree.parents, tree.sizes, stabilities, selection, np.zeros(count), is_chosen
        )
    owners = np.empty(count, np.intp)
    _find_owners(tree.parents, is_chosen, owners)
    if selection.epsilon:
        _widen(tree.parents, tree.tops, owners, selection, np.empty(count, np.intp), is_chosen)
        _find_owners(tree.parents, is_chosen, owners)
    return owners


def memberships(bottoms: Floats, levels: Floats) -> Floats:
    """Each row's density as a share of the density at a cluster's bottom, at most 1."""
    return np.divide(bottoms, levels, out=np.ones(len(levels)), where=levels > bottoms)


def outlier_scores(tree: ClusterTree) -> Floats:
    """GLOSH: how far a row's density falls short of the densest part of the cluster it leaves."""
    deepest = tree.bottoms.copy()
    _take_deepest(tree.parents, deepest)
    return 1 - memberships(deepest[tree.row_clusters], tree.row_levels)


@kernel
def _choose_by_mass(
    parents: Indexes,
    sizes: Floats,
    stabilities: Floats,
    selection: Selection,
    below: Floats,
    is_chosen: Flags,
) -> None:
    for cluster in range(len(parents) - 1, -1, -1):
        is_allowed = sizes[cluster] <= selection.largest and (cluster > 0 or selection.allows_root)
        is_chosen[cluster] = is_allowed and below[cluster] <= stabilities[cluster] * _TIE
        below[parents[cluster]] += stabilities[cluster] if is_chosen[cluster] else below[cluster]


@kernel
def _find_owners(parents: Indexes, is_chosen: Flags, owners: Indexes) -> None:
    for cluster in range(len(parents)):
        above = owners[parents[cluster]] if cluster else -1
        owners[cluster] = cluster if above < 0 and is_chosen[cluster] else above


@kernel
def _widen(
    parents: Indexes,
    tops: Floats,
    owners: Indexes,
    selection: Selection,
    lifted: Indexes,
    is_chosen: Flags,
) -> None:
    """Choose, for each cluster that ends below epsilon, its first ancestor that ends above."""
    for cluster in range(1, len(parents)):
        parent = parents[cluster]
        if parent == 0:
            lifted[cluster] = 0 if selection.allows_root else cluster
        else:
            lifted[cluster] = parent if tops[parent] > selection.epsilon else lifted[parent]
        if owners[cluster] == cluster and tops[cluster] < selection.epsilon:
            is_chosen[lifted[cluster]] = True


@kernel
def _take_deepest(parents: Indexes, levels: Floats) -> None:
    for cluster in range(len(parents) - 1, 0, -1):
        levels[parents[cluster]] = min(levels[parents[cluster]], levels[cluster])
