"""The local outlier factor: how much sparser a row's surroundings are than its neighbors'.

As in scikit-learn a row has exactly k neighbors, where the paper would add those tied with the
last. In a pile of more than k copies the k-distance is zero, and everything near the pile would
score infinity. There it becomes the distance to the nearest distinct point.

Breunig, Kriegel, Ng and Sander (2000), doi:10.1145/342009.335388.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.heap import Neighbors
from shoal.geometry.metric import MetricName
from shoal.geometry.reference import Reference
from shoal.outliers.neighbors import (
    LIGHT_ENTRIES,
    nearest_fitted,
    nearest_with_self_first,
    usable_neighbors,
)
from shoal.outliers.piles import positive_k_distances
from shoal.outliers.scores import OutlierScores, as_contamination, cutoff

_AUTO_THRESHOLD = 1.5


@dataclass(frozen=True, eq=False, repr=False)
class LOFResult(OutlierScores):
    k_distances: Floats
    mean_reaches: Floats  # The inverse of each row's local reachability density

    def score(self, X: Any) -> Floats:
        """Each new point's factor, against the fitted rows."""
        found = nearest_fitted(self.fitted, X, self.n_neighbors)
        own_reaches = _mean_reaches(found, 0, self.k_distances)
        return _factors(found, 0, own_reaches, self.mean_reaches)


def fit_lof(
    X: Any,
    n_neighbors: int = 20,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
    contamination: float | str = "auto",
    n_jobs: int | None = None,
) -> LOFResult:
    """Score the rows of X: about 1 is ordinary. `shoal.LocalOutlierFactor` has the parameters."""
    share = as_contamination(contamination)
    with threads(n_jobs):
        space = make_space(X, metric, metric_params, p, min_rows=2)
        k = usable_neighbors(n_neighbors, space.size)
        found = nearest_with_self_first(space, k)
        k_distances = positive_k_distances(space, found)
        reaches = _mean_reaches(found, 1, k_distances)
        scores = _factors(found, 1, reaches, reaches)
    threshold = _AUTO_THRESHOLD if share is None else cutoff(scores, share)
    fitted = Reference.of(space, np.arange(space.size))
    return LOFResult(scores, threshold, k, fitted, k_distances, reaches)


def _mean_reaches(found: Neighbors, skip: int, k_distances: Floats) -> Floats:
    reaches, grain = np.empty(len(found.rows)), LIGHT_ENTRIES // found.rows.shape[1] + 1
    parallel(_fill_reaches, len(reaches), found, skip, k_distances, reaches, grain=grain)
    return reaches


def _factors(found: Neighbors, skip: int, own_reaches: Floats, reaches: Floats) -> Floats:
    factors, grain = np.empty(len(found.rows)), LIGHT_ENTRIES // found.rows.shape[1] + 1
    parallel(_fill_factors, len(factors), found, skip, own_reaches, reaches, factors, grain=grain)
    return factors


@kernel
def _fill_reaches(
    start: int, stop: int, found: Neighbors, skip: int, k_distances: Floats, reaches: Floats
) -> None:
    width = found.rows.shape[1]
    for line in range(start, stop):
        total = 0.0
        for at in range(line * width + skip, (line + 1) * width):
            total += max(peek(found.distances, at), peek(k_distances, peek(found.rows, at)))
        reaches[line] = total / (width - skip)


@kernel
def _fill_factors(
    start: int,
    stop: int,
    found: Neighbors,
    skip: int,
    own_reaches: Floats,
    reaches: Floats,
    factors: Floats,
) -> None:
    width = found.rows.shape[1]
    for line in range(start, stop):
        total, own = 0.0, own_reaches[line]
        for at in range(line * width + skip, (line + 1) * width):
            total += own / peek(reaches, peek(found.rows, at))
        # Only if all the rows are one point is a reach zero.
        factors[line] = total / (width - skip) if own else 1.0
