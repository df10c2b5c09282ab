"""The table of how two labelings of the same rows overlap."""

from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Indexes


class Contingency(NamedTuple):
    """The cells that are not empty, and the totals of the rows and of the columns."""

    classes: Indexes
    clusters: Indexes
    counts: Indexes
    class_sizes: Indexes
    cluster_sizes: Indexes


def contingency(labels_true: Any, labels_pred: Any) -> Contingency:
    classes, clusters = as_codes(labels_true, "labels_true"), as_codes(labels_pred, "labels_pred")
    if len(classes) != len(clusters):
        raise ValueError(
            f"labels_true has {len(classes)} labels, but labels_pred has {len(clusters)}"
        )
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


def as_codes(labels: Any, name: str) -> Indexes:
    """Labels of any kind as numbers from 0 with no gaps, in the labels' sorted order."""
    values = np.asarray(labels)
    if values.ndim != 1:
        raise ValueError(f"{name} must hold one label for each row, got shape {values.shape}")
    if values.dtype.kind == "i" and len(values):
        low = int(values.min())
        if int(values.max()) - low <= len(values):
            shifted = values.astype(np.intp) - low
            return (np.cumsum(np.bincount(shifted) > 0) - 1)[shifted]
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise ValueError(f"{name} holds NaN at row {int(np.isnan(values).argmax())}")
    try:
        return np.unique(values, return_inverse=True)[1]
    except TypeError as error:
        raise ValueError(f"{name} has missing labels, or labels of several types") from error
