"""Each row's nearest other rows. A row is not its own neighbor, but its copies are."""

import warnings
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.geometry.checks import as_integer
from shoal.geometry.heap import Neighbors
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.geometry.weights import quota_of

# Neighbors that are too little work to share.
LIGHT_ENTRIES = 2**16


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
    found = space.nearest(k + 1)
    _require_neighbors(found.distances[:, -1], k)
    parallel(_put_self_first, space.size, found.rows, grain=LIGHT_ENTRIES)
    return found


def kth_other_distances(space: Space, k: int) -> Floats:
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
    found = fitted.nearest(X, k)
    _require_neighbors(found.distances[:, -1], k)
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
