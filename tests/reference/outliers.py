"""Outlier scores by their definitions. D is a matrix of distances."""

import numpy as np


def nearest_others(D, k):
    return np.argsort(np.where(np.eye(len(D)), np.inf, D), axis=1, kind="stable")[:, :k]


def lof(D, k, new_distances, zero=0.0):
    """The factors of the fitted rows, and of new points. Distances up to `zero` mean a copy."""
    neighbors = nearest_others(D, k)
    k_distances = np.take_along_axis(D, neighbors, axis=1)[:, -1]
    distinct = np.where(zero < D, D, np.inf).min(axis=1)
    k_distances = np.where(k_distances > zero, k_distances, distinct)

    def density(distances, rows):
        gaps = np.take_along_axis(distances, rows, axis=1)
        return 1 / np.maximum(gaps, k_distances[rows]).mean(axis=1)

    fitted, new = density(D, neighbors), np.argsort(new_distances, axis=1, kind="stable")[:, :k]
    new_factors = fitted[new].mean(axis=1) / density(new_distances, new)
    return fitted[neighbors].mean(axis=1) / fitted, new_factors
