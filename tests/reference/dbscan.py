import numpy as np
from scipy.sparse.csgraph import connected_components


def components(distances, eps, members):
    """The members' components, numbered by first row, and -1 for other rows."""
    edges = (distances <= eps) & members & members[:, None]
    groups, numbers = connected_components(edges, directed=False)[1], {}
    pairs = zip(groups, members, strict=True)
    return np.array([numbers.setdefault(g, len(numbers)) if member else -1 for g, member in pairs])


def nearest_core_label(distances, eps, labels, is_core):
    options = [(distances[j], labels[j]) for j in np.flatnonzero(is_core & (distances <= eps))]
    return min(options, default=(0, -1))[1]


def dbscan(distances, eps, min_samples, weights=None):
    """The labels and the core flags, from a matrix with a zero diagonal."""
    weights = np.ones(len(distances)) if weights is None else weights
    is_core = np.where(distances <= eps, weights, 0).sum(axis=1) >= min_samples
    labels = components(distances, eps, is_core)
    for row in np.flatnonzero(~is_core):
        labels[row] = nearest_core_label(distances[row], eps, labels, is_core)
    return labels, is_core
