"""Grid clustering and CLIQUE over dense arrays of cells."""

from itertools import combinations

import numpy as np
from scipy import ndimage


def parts_of_rows(indexes, weights, enough, by_corner):
    counts = np.zeros(indexes.max(axis=0) + 1)
    np.add.at(counts, tuple(indexes.T), weights)
    touching = np.ones((3,) * counts.ndim) if by_corner else None
    return ndimage.label(counts >= enough, touching)[0][tuple(indexes.T)] - 1


def grid(X, size, min_samples, by_corner, weights):
    indexes = np.floor((X - X.min(axis=0)) / size).astype(int)
    return parts_of_rows(indexes, weights, min_samples, by_corner)


def clique(X, edges, threshold, weights):
    """The columns and the rows of every cluster of every subspace."""
    intervals = np.column_stack([np.digitize(x, e[1:-1]) for x, e in zip(X.T, edges, strict=True)])
    found = set()
    for size in range(1, X.shape[1] + 1):
        for columns in combinations(range(X.shape[1]), size):
            parts = parts_of_rows(intervals[:, columns], weights, threshold * weights.sum(), False)
            found |= {(columns, tuple(np.flatnonzero(parts == p))) for p in range(parts.max() + 1)}
    return found


def numbered(labels):
    """Labels in order of their first rows, as a list."""
    numbers = {-1: -1}
    return [numbers.setdefault(label, len(numbers) - 1) for label in np.asarray(labels).tolist()]
