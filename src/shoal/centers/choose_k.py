"""The rule behind `n_clusters="auto"`: the best mean silhouette, less a small price per cluster.

Every k up to 12 is tried, then steps of a fifth for as long as the best k is not far behind, and
last the gaps beside the best. Silhouettes are measured on one sample of the rows. They are
undefined for one cluster, so 1 is chosen only where no other k has one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from shoal import metrics
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.progress import report

Fit = TypeVar("Fit")

MOST_CLUSTERS = 100
_EVERY_K_UP_TO = 12
_SAMPLE_ROWS = 2000
# What a further cluster must add. Scattered noise rewards more clusters a little without end.
_PRICE = 0.002


@dataclass(frozen=True, eq=False)
class CostsByK:
    """The values of k that were tried, ascending, with each one's cost and mean silhouette."""

    ks: Indexes
    costs: Floats
    silhouettes: Floats  # NaN where undefined
    chosen: int


def choose_k(
    fit: Callable[[int], tuple[Fit, Integers, float]],
    distances: Callable[[Indexes], Any],
    n_rows: int,
    rng: np.random.Generator,
    weights: Floats | None = None,
) -> tuple[Fit, CostsByK]:
    """The best fit, and the record of the search.

    `fit(k)` gives a result, its labels and its cost. `distances(rows)` gives the square matrix
    of distances among those rows; it is called once.
    """
    sample = _sample(n_rows, rng, weights)
    among = distances(sample)
    # Clusters of a row or two would win on small tables.
    most = min(MOST_CLUSTERS, n_rows, max(2, len(sample) // 3))
    tried: dict[int, tuple[float, float]] = {}
    best: dict[int, Fit] = {}

    def attempt(k: int) -> None:
        report("choosing k", len(tried), len(tried) + 1)
        result, labels, cost = fit(k)
        score = math.nan
        if 1 < len(np.unique(labels[sample])) < len(sample):
            score = metrics.silhouette_score(among, labels[sample], metric="precomputed")
        tried[k] = (cost, score)
        if k == leader():
            best.clear()
            best[k] = result

    def leader() -> int:
        return max(sorted(tried), key=lambda k: np.nan_to_num(tried[k][1], nan=-2) - _PRICE * k)

    attempt(k := 1)
    while k < most and tried[k][0] > 0 and k < max(2 * _EVERY_K_UP_TO, 3 * leader()):
        attempt(k := min(most, k + 1 if k < _EVERY_K_UP_TO else k + k // 5))
    while gaps := _midpoints_beside(leader(), sorted(tried)):
        for k in gaps:
            attempt(k)
    ks = sorted(tried)
    costs, silhouettes = np.array([tried[k] for k in ks]).T
    return best[leader()], CostsByK(np.array(ks), costs, silhouettes, leader())


def _midpoints_beside(k: int, ks: list[int]) -> list[int]:
    at = ks.index(k)
    return [(k + other) // 2 for other in ks[max(0, at - 1) : at + 2] if abs(k - other) > 1]


def _sample(n_rows: int, rng: np.random.Generator, weights: Floats | None) -> Indexes:
    """Rows in proportion to their weights, repeated if need be."""
    if weights is None or weights.min() == weights.max():
        return np.sort(rng.choice(n_rows, min(n_rows, _SAMPLE_ROWS), replace=False))
    if weights.sum() <= _SAMPLE_ROWS and (weights % 1 == 0).all():
        return np.repeat(np.arange(n_rows), weights.astype(np.intp))
    return np.sort(rng.choice(n_rows, _SAMPLE_ROWS, p=weights / weights.sum()))
