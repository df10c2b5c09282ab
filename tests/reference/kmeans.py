"""Lloyd's algorithm and the optimum on a line, by their definitions."""

from fractions import Fraction

import numpy as np


def costs_at(X, centers, power=2):
    """Every row's cost at every center, over its cells that are not NaN, columns in order."""
    gaps = np.abs(np.asarray(X, float)[:, None] - centers) ** power
    return np.nan_to_num(gaps).cumsum(axis=2)[:, :, -1]


def mean(values, weights):
    exact = sum(Fraction(v) * Fraction(w) for v, w in zip(values, weights, strict=True))
    return float(exact / sum(map(Fraction, weights)))


def median(values, weights):
    return np.median(np.repeat(values, weights.astype(int)))


def refit(X, labels, centers, power=2, weights=None):
    """A column in which a cluster has no cell keeps its value."""
    X, fitted = np.asarray(X, float), centers.copy()
    weights = np.ones(len(X)) if weights is None else weights
    for cluster, column in np.ndindex(centers.shape):
        seen = (labels == cluster) & (weights > 0) & ~np.isnan(X[:, column])
        if seen.any():
            fit = mean if power == 2 else median
            fitted[cluster, column] = fit(X[seen, column], weights[seen])
    return fitted


def line_optimum(values, k):
    """The least cost of cutting the sorted values into k runs."""
    values, n = np.sort(values), len(values)
    runs = np.full((n + 1, n + 1), np.inf)
    for start, stop in zip(*np.triu_indices(n + 1, 1), strict=True):
        runs[start, stop] = np.var(values[start:stop] - values[start]) * (stop - start)
    least = runs[0]
    for _ in range(k - 1):
        least = (least[:, None] + runs).min(axis=0)
    return least[n]
