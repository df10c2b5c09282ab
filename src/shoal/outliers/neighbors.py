"""Each row's nearest other rows. A row is not its own neighbor, but its copies are."""

import warnings
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.geometry.checks import as_integer, as_queries
from shoal.geometry.copies import copy_numbers
from shoal.geometry.heap import Neighbors, new_neighbors
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.geometry.tree import shortlist
from shoal.geometry.tree.batches import bit_sets
from shoal.geometry.tree.space import TreeSpace
from shoal.geometry.weights import quota_of

# Neighbors that are too little work to share.
LIGHT_ENTRIES = 2**16
_FEW_NEIGHBORS = 32


def usable_neighbors(n_neighbors: int, n_rows: int) -> int:
    """As in scikit-learn, too few rows lower the number rather than fail."""
    k = as_integer(n_neighbors, "n_neighbors")
    if k > n_rows:
        warnings.warn(
            f"n_neighbors ({k}) is greater than the total number of samples ({n_rows}). "
            "n_neighbors will be set to (n_samples - 1) for estimation.",
            stacklevel=3,
        )
    return min(k, n_rows - 1)


def nearest_with_self_first(space: Space, k: int) -> Neighbors:
    """Each row, and then its k nearest others. Ties go to the lowest row."""
    job = f"Listing {k:,} neighbors for each of {space.size:,} rows"
    require_memory(16 * space.size * (k + 1), job, "lower n_neighbors")
    found = _nearest(space, k + 1)
    _require_neighbors(found.distances[:, -1], k)
    parallel(_put_self_first, space.size, found.rows, grain=LIGHT_ENTRIES)
    return found


def kth_other_distances(space: Space, k: int) -> Floats:
    # Unless the tree's values are the distances themselves, a short list is the quicker way.
    if not (isinstance(space, TreeSpace) and space.gauge.exact) and k < _FEW_NEIGHBORS:
        return nearest_with_self_first(space, k).distances[:, -1].copy()
    distances = space.kth_distances(quota_of(k + 1, None))
    _require_neighbors(distances, k)
    return distances


def _require_neighbors(k_distances: Floats, k: int) -> None:
    if k_distances.max() == np.inf:
        raise ValueError(
            f"Row {int(k_distances.argmax())} has fewer than {k} neighbors at a finite distance: "
            "store more of them if X is a sparse graph, or rescale X if its distances overflow"
        )


def nearest_fitted(fitted: Reference, X: Any, k: int) -> Neighbors:
    """Each new point's k nearest fitted rows."""
    space = None if fitted.points is None else fitted._space
    found = _in_tree(space, k, X) if isinstance(space, TreeSpace) else fitted.nearest(X, k)
    _require_neighbors(found.distances[:, -1], k)
    return found


def _nearest(space: Space, k: int) -> Neighbors:
    if isinstance(space, TreeSpace):
        return _in_tree(space, k, None)
    from shoal.geometry.strips.sparse_estimates import quick_source

    rows, everyone = np.arange(space.size), np.ones(space.size, bool)
    return quick_source(space).nearest(k, rows, True, everyone, np.inf, None)


def _in_tree(space: TreeSpace, k: int, queries: Any) -> Neighbors:
    """`space.nearest(k, queries=queries)`, by shortlists wherever those settle it."""
    if k > shortlist.LARGEST_K:
        return space.nearest(k, queries=queries)
    tree, firsts = space.tree, space.first_copies
    if queries is not None:
        queries = as_queries(queries, space.data.shape[1])
    batches = tree.leaves if queries is None else space._batches_of(queries)
    # Only a pile's first k rows can be anyone's neighbors.
    members = None if firsts is None else copy_numbers(firsts, np.arange(space.size)) < k
    found, member_sets = new_neighbors(len(batches.order), k), bit_sets(tree.leaves, members)
    unresolved = shortlist.search_shortlists(tree, space.gauge, batches, member_sets, found)
    if len(rows := np.flatnonzero(unresolved)):
        rest = {"rows": rows} if queries is None else {"queries": queries[rows]}
        found.rows[rows], found.distances[rows] = space.nearest(k, **rest)
    return found


@kernel
def _put_self_first(start: int, stop: int, rows: Indexes) -> None:
    """Only copies come before a row, so the distances stay as they are."""
    for row in range(start, stop):
        carried = row
        for at in range(rows.shape[1]):
            rows[row, at], carried = carried, rows[row, at]
            if carried == row:
                break
