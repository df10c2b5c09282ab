"""Gaussian mixtures by their definition, with one full matrix for each component."""

import numpy as np
from scipy.special import logsumexp


def as_matrices(covariances, kind, k, d):
    if kind in ("full", "tied"):
        return np.broadcast_to(covariances, (k, d, d))
    return np.reshape(covariances, (k, -1, 1)) * np.eye(d)


def expectation(X, weights, means, matrices):
    """Each row's log density, and its probability of each component."""
    logs = np.empty((len(X), len(weights)))
    for component, (mean, matrix) in enumerate(zip(means, matrices, strict=True)):
        gaps = X - mean
        squares = (gaps * np.linalg.solve(matrix, gaps.T).T).sum(axis=1)
        volume = np.linalg.slogdet(2 * np.pi * matrix)[1]
        logs[:, component] = np.log(weights[component]) - (squares + volume) / 2
    totals = logsumexp(logs, axis=1)
    return totals, np.exp(logs - totals[:, None])


def maximization(X, shares, kind, reg_covar):
    counts, identity = shares.sum(axis=0), np.eye(X.shape[1])
    means = X[0] + shares.T @ (X - X[0]) / counts[:, None]
    gaps = X[None] - means[:, None]
    matrices = np.einsum("nk,kni,knj->kij", shares / counts, gaps, gaps)
    if kind == "tied":
        matrices[:] = np.average(matrices, axis=0, weights=counts)
    elif kind == "diag":
        matrices *= identity
    elif kind == "spherical":
        matrices = np.einsum("kii->k", matrices)[:, None, None] * identity / len(identity)
    return counts / counts.sum(), means, matrices + reg_covar * identity
