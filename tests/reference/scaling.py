"""Scaling by the book. Distances and weights are square matrices, with NaN for unknown."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import cdist


def classical(D, k):
    """The coordinates, and all the eigenvalues, descending."""
    centering = np.eye(len(D)) - 1 / len(D)
    values, vectors = np.linalg.eigh(-0.5 * centering @ D**2 @ centering)
    values, vectors = values[::-1], vectors[:, ::-1]
    return vectors[:, :k] * np.sqrt(values[:k].clip(0)), values


def pair_weights(D, weights=None, sammon=False):
    weights = np.where(np.isnan(D), 0, 1 if weights is None else weights) * (1 - np.eye(len(D)))
    return weights / np.where(D > 0, D, np.inf) if sammon else weights


def errors(D, Y, weights):
    """Each point's weighted sum of squared errors."""
    return (weights * (cdist(Y, Y) - np.nan_to_num(D)) ** 2).sum(axis=1)


def half_gradient(D, Y, weights):
    lengths = cdist(Y, Y)
    pulls = weights * (lengths - np.nan_to_num(D)) / np.where(lengths > 0, lengths, np.inf)
    return pulls.sum(axis=1)[:, None] * Y - pulls @ Y


def relative_loss(D, Y, weights):
    """The square of stress-1, or with Sammon's weights his error."""
    return errors(D, Y, weights).sum() / errors(D, 0 * Y, weights).sum()


def ordinal_stress(D, Y, weights):
    """Kruskal's stress-1, where equal distances share a target."""
    used = weights > 0
    lengths, weights = cdist(Y, Y)[used], weights[used]
    ties = np.unique(D[used], return_inverse=True)[1]
    masses = np.bincount(ties, weights)
    targets = isotonic_regression(np.bincount(ties, weights * lengths) / masses, weights=masses).x
    return np.sqrt(weights @ (lengths - targets[ties]) ** 2 / (weights @ lengths**2))


def triangle_excess(D):
    """How much the best detour through one point saves on each pair."""
    return D - np.fmin.reduce(D[:, :, None] + D[None], axis=1)
