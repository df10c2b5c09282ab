"""Which clusters come back when the method is run again on part of the rows.

Hennig (2007), "Cluster-wise assessment of cluster stability". Rows are drawn without replacement,
since repeated rows would look like dense spots.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.progress import outer_stage
from shoal.engine.randomness import RandomSource, as_generator
from shoal.geometry.checks import as_integer, as_positive, check_table_shape, is_sparse
from shoal.metrics.contingency import contingency
from shoal.metrics.grouping import as_codes, group_rows, is_noise, one_for_each_row

# A cluster matched no better than this has dissolved.
_DISSOLVED = 0.5


@dataclass(frozen=True, eq=False)
class Stability:
    """`matches` has a line for each resample and a column for each of `clusters`."""

    clusters: NDArray[Any]
    sizes: Indexes
    matches: Floats
    noise_share: float

    @property
    def jaccard(self) -> Floats:
        """Each cluster's mean match, from 0 to 1."""
        return np.asarray(self.matches.mean(axis=0))

    @property
    def dissolved(self) -> Floats:
        """The share of the resamples in which each cluster's match was at most a half."""
        return np.asarray((self.matches <= _DISSOLVED).mean(axis=0))

    def __repr__(self) -> str:
        return (
            f"Stability({len(self.clusters):,} clusters, {self.noise_share:.1%} noise, mean "
            f"Jaccard {self.jaccard.min():.2f} to {self.jaccard.max():.2f} over "
            f"{len(self.matches):,} resamples)"
        )


def cluster_stability(
    X: Any,
    method: Any,
    labels: ArrayLike | None = None,
    *,
    n_resamples: int = 20,
    share: float = 0.8,
    precomputed: bool | None = None,
    random_state: RandomSource = None,
) -> Stability:
    """Cluster a random `share` of the rows `n_resamples` times, and match each cluster of `labels`
    to the new cluster with which it has the highest Jaccard similarity.

    `method` is an estimator, which is left unchanged, or a function from rows to labels. It gives
    the `labels` too if they are omitted. `precomputed` says that X is a square matrix of pairs; by
    default the estimator's `metric` tells. Noise is never a cluster: it gets no score, and a
    cluster that turns into noise has no match.
    """
    n_resamples, rng = as_integer(n_resamples, "n_resamples"), as_generator(random_state)
    if as_positive(share, "share") >= 1:
        raise ValueError(f"share must lie between 0 and 1, got {share!r}")
    if precomputed is None:
        precomputed = getattr(method, "metric", None) == "precomputed"
    cluster = _as_function(method)
    if is_sparse(X):
        X = X.tocsr()
    elif precomputed or not hasattr(X, "columns"):
        X = np.asarray(X)
    check_table_shape(X.shape or (0,), "X", 2)
    n = X.shape[0]
    values = one_for_each_row(cluster(X) if labels is None else labels, n)
    grouping = group_rows(values, n, "exclude")
    starts, sizes = grouping.bounds[:-1], grouping.sizes
    # Noise takes the last number.
    codes = np.full(n, grouping.n_clusters)
    codes[grouping.order] = grouping.clusters
    matches = np.zeros((n_resamples, grouping.n_clusters + 1))
    with outer_stage("resampling", n_resamples) as advance:
        for turn, best in enumerate(matches):
            drawn = rng.permutation(n) < max(1, round(share * n))
            # A cluster that the draw missed gets one row, so that it has a score.
            missed = ~np.logical_or.reduceat(drawn[grouping.order], starts)
            drawn[grouping.order[starts[missed] + rng.integers(sizes[missed])]] = True
            rows = np.flatnonzero(drawn)
            sample = X.iloc[rows] if hasattr(X, "iloc") else X[rows]
            found = one_for_each_row(cluster(sample[:, rows] if precomputed else sample), len(rows))
            _match(codes[rows], found, best)
            advance(turn + 1)
    names = values[grouping.order[starts]]
    return Stability(names, sizes, matches[:, :-1], (n - len(grouping.order)) / n)


def _match(codes: Indexes, found: Any, best: Floats) -> None:
    noise = is_noise(found)
    table = contingency(codes, np.where(noise, -1, as_codes(found, "labels")))
    either = table.class_sizes[table.classes] + table.cluster_sizes[table.clusters] - table.counts
    is_cluster = table.clusters >= noise.any()
    np.maximum.at(best, table.classes, is_cluster * table.counts / either)


def _as_function(method: Any) -> Callable[[Any], Any]:
    if hasattr(method, "fit_predict"):
        return lambda rows: deepcopy(method).fit_predict(rows)
    if not callable(method):
        raise ValueError(f"method must be a function or have fit_predict, got {method!r}")

    def cluster(rows: Any) -> Any:
        result = method(rows)
        return getattr(result, "labels", result)

    return cluster
