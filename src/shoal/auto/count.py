"""Brings the groups that were found to the number that the user asked for."""

import numpy as np

from shoal.centers.kmeans import fit_kmeans
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.union_find import number_by_first_row


def with_count(
    points: Floats, weights: Floats, labels: Indexes, count: int, rng: np.random.Generator
) -> Indexes:
    """Merge groups by Ward's rule, or cut the widest by k-means. Noise stays if it can."""
    if np.count_nonzero(labels >= 0) < count:
        labels = np.zeros_like(labels)
    labels = number_by_first_row(labels)
    groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    masses = np.array([weights[rows].sum() for rows in groups])
    means = np.array([np.average(points[rows], axis=0, weights=weights[rows]) for rows in groups])
    while len(groups) > count:
        one, other = np.triu_indices(len(groups), 1)
        costs = ((means[one] - means[other]) ** 2).sum(axis=1) / (
            1 / masses[one] + 1 / masses[other]
        )
        kept, gone = pair = [one[costs.argmin()], other[costs.argmin()]]
        means[kept] = np.average(means[pair], axis=0, weights=masses[pair])
        masses[kept] += masses[gone]
        groups[kept] = np.append(groups[kept], groups.pop(gone))
        means, masses = np.delete(means, gone, axis=0), np.delete(masses, gone)
    scatters = np.array(
        [
            weights[rows] @ ((points[rows] - at) ** 2).sum(axis=1)
            for rows, at in zip(groups, means, strict=True)
        ]
    )
    sizes, parts = np.array([len(rows) for rows in groups]), np.ones(len(groups), np.intp)
    for _ in range(count - len(groups)):
        parts[np.where(parts < sizes, scatters / parts**2, -1).argmax()] += 1
    for rows, n_parts, first in zip(groups, parts.tolist(), parts.cumsum() - parts, strict=True):
        cut = fit_kmeans(points[rows], n_parts, sample_weight=weights[rows], random_state=rng)
        labels[rows] = first + cut.labels
    return labels
