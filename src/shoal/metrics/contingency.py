"""The table of how two labelings of the same rows overlap."""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.metrics.grouping import Noise, as_codes, as_labels, counted_rows


class Contingency(NamedTuple):
    """The cells that are not empty, and the totals of the rows and of the columns."""

    classes: Indexes
    clusters: Indexes
    counts: Indexes
    class_sizes: Indexes
    cluster_sizes: Indexes


def contingency(labels_true: Any, labels_pred: Any, noise: Noise = "cluster") -> Contingency:
    true, predicted = as_labels(labels_true, "labels_true"), as_labels(labels_pred, "labels_pred")
    if len(true) != len(predicted):
        raise ValueError(
            f"labels_true has {len(true)} labels, but labels_pred has {len(predicted)}"
        )
    if (kept := counted_rows(predicted, noise)) is not None:
        true, predicted = true[kept], predicted[kept]
    classes, clusters = as_codes(true, "labels_true"), as_codes(predicted, "labels_pred")
    class_sizes, cluster_sizes = np.bincount(classes), np.bincount(clusters)
    pairs = classes * len(cluster_sizes) + clusters
    if len(class_sizes) * len(cluster_sizes) <= 4 * len(pairs):
        counts = np.bincount(pairs)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, counts = np.unique(pairs, return_counts=True)
    cell_classes, cell_clusters = np.divmod(cells, max(1, len(cluster_sizes)))
    return Contingency(cell_classes, cell_clusters, counts, class_sizes, cluster_sizes)
