"""Measures of agreement between a clustering and known classes, all from one table.

Rows that the clustering labels -1 are one more cluster, as in scikit-learn, so every row counts.
`noise="exclude"` leaves them out.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Indexes
from shoal.metrics.contingency import Contingency, contingency
from shoal.metrics.grouping import Noise, noise_share


@dataclass(frozen=True)
class Agreement:
    """Every external measure, beside the share of the rows that the clustering calls noise."""

    purity: float
    entropy: float
    f_measure: float
    pair_jaccard: float
    adjusted_rand: float
    normalized_mutual_info: float
    noise_share: float


def agreement(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: Noise = "cluster"
) -> Agreement:
    """All the external measures at once. Noise is one more cluster, unless it is excluded."""
    table = contingency(labels_true, labels_pred, noise)
    measures = _purity, _entropy, _f_measure, _pair_jaccard, _adjusted_rand, _normalized_mutual_info
    return Agreement(*(measure(table) for measure in measures), noise_share(labels_pred))  # type: ignore[call-arg]


def purity_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: Noise = "cluster"
) -> float:
    """The share of the rows that belong to their cluster's largest class.

    Noise is one more cluster, unless it is excluded.
    """
    return _purity(contingency(labels_true, labels_pred, noise))


def entropy_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: Noise = "cluster"
) -> float:
    """The entropy of the classes within a cluster, in bits, averaged over the rows. 0 is best.

    Noise is one more cluster, unless it is excluded.
    """
    return _entropy(contingency(labels_true, labels_pred, noise))


def f_measure_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: Noise = "cluster"
) -> float:
    """Each class's best F1 score against any cluster, averaged over the rows.

    Noise is one more cluster, unless it is excluded.
    """
    return _f_measure(contingency(labels_true, labels_pred, noise))


def pair_jaccard_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: Noise = "cluster"
) -> float:
    """Of the pairs of rows that either labeling puts together, the share that both do.

    Noise is one more cluster, unless it is excluded.
    """
    return _pair_jaccard(contingency(labels_true, labels_pred, noise))


def adjusted_rand_score(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise: Noise = "cluster"
) -> float:
    """The share of pairs on which two labelings agree: 1 if all, about 0 by chance.

    Noise is one more cluster, unless it is excluded.
    """
    return _adjusted_rand(contingency(labels_true, labels_pred, noise))


def normalized_mutual_info_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike,
    *,
    average_method: str = "arithmetic",
    noise: Noise = "cluster",
) -> float:
    """The mutual information over the "arithmetic", "geometric", "min" or "max" mean of the two
    labelings' entropies, as `average_method` says. Noise is one more cluster, unless it is
    excluded."""
    return _normalized_mutual_info(contingency(labels_true, labels_pred, noise), average_method)


def _purity(table: Contingency) -> float:
    largest = np.zeros_like(table.cluster_sizes)
    np.maximum.at(largest, table.clusters, table.counts)
    return float(largest.sum() / table.cluster_sizes.sum()) if len(largest) else 1.0


def _entropy(table: Contingency) -> float:
    return _surprise(table.counts, table.cluster_sizes[table.clusters])


def _f_measure(table: Contingency) -> float:
    both_sizes = table.class_sizes[table.classes] + table.cluster_sizes[table.clusters]
    best = np.zeros(len(table.class_sizes))
    np.maximum.at(best, table.classes, 2 * table.counts / both_sizes)
    return float(np.average(best, weights=table.class_sizes)) if len(best) else 1.0


def _pair_jaccard(table: Contingency) -> float:
    both, true, predicted = _pairs_together(table)
    return both / (true + predicted - both) if true + predicted else 1.0


def _adjusted_rand(table: Contingency) -> float:
    all_pairs = math.comb(int(table.class_sizes.sum()), 2)
    both, true, predicted = _pairs_together(table)
    # Python's integers keep these products exact.
    room = all_pairs * (true + predicted) - 2 * true * predicted
    return 2 * (all_pairs * both - true * predicted) / room if room else 1.0


def _normalized_mutual_info(table: Contingency, average_method: str = "arithmetic") -> float:
    n = table.class_sizes.sum()
    true, predicted = _surprise(table.class_sizes, n), _surprise(table.cluster_sizes, n)
    means = {
        "arithmetic": (true + predicted) / 2,
        "geometric": math.sqrt(true * predicted),
        "min": min(true, predicted),
        "max": max(true, predicted),
    }
    if average_method not in means:
        raise ValueError(f"average_method must be one of {list(means)}, got {average_method!r}")
    if len(table.counts) == len(table.class_sizes) == len(table.cluster_sizes):
        return 1.0
    mean = means[average_method]
    return min(1.0, max(0.0, true - _entropy(table)) / mean) if true and predicted else 0.0


def _surprise(counts: Indexes, totals: Indexes | np.intp) -> float:
    """The mean over the rows of -log2 of their count's share of its total."""
    return float((counts * np.log2(totals / counts)).sum() / max(1, counts.sum()))


def _pairs_together(table: Contingency) -> list[int]:
    """In both labelings, in the true one and in the predicted one."""
    groups = table.counts, table.class_sizes, table.cluster_sizes
    return [int((sizes * (sizes - 1) // 2).sum()) for sizes in groups]
