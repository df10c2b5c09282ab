"""Measures of agreement between a clustering and known classes."""

from numpy.typing import ArrayLike

from shoal.engine.arrays import Indexes
from shoal.metrics.contingency import contingency


def adjusted_rand_score(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The share of pairs on which two labelings agree: 1 if all, about 0 by chance.

    Noise counts as one more group, as in scikit-learn.
    """
    table = contingency(labels_true, labels_pred)
    n = int(table.counts.sum())
    all_pairs, both = n * (n - 1) // 2, _pairs_within(table.counts)
    true, predicted = _pairs_within(table.class_sizes), _pairs_within(table.cluster_sizes)
    # Python's integers keep these products exact.
    room = all_pairs * (true + predicted) - 2 * true * predicted
    return 2 * (all_pairs * both - true * predicted) / room if room else 1.0


def _pairs_within(sizes: Indexes) -> int:
    return int((sizes * (sizes - 1) // 2).sum())
