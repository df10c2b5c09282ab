"""DENCLUE from all pairs, with no cutoff and no sharing."""

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def kernels(places, X, h, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    peak = (2 * np.pi * h * h) ** (-X.shape[1] / 2)
    return np.exp(-cdist(places, X, "sqeuclidean") / (2 * h * h)) * weights * peak / weights.sum()


def density(places, X, h, weights=None):
    return kernels(places, X, h, weights).sum(axis=1)


def climb(X, h, weights=None):
    """Where each row's climb ends."""
    ends, moving = X.astype(float), np.arange(len(X))
    while len(moving):
        near = kernels(ends[moving], X, h, weights)
        means = near @ X / near.sum(axis=1, keepdims=True)
        steps = np.abs(means - ends[moving]).max(axis=1)
        ends[moving] = means
        moving = moving[steps > 1e-8 * h]
    return ends


def center_defined(X, h, level, weights=None):
    ends = climb(X, h, weights)
    _, hills = connected_components(cdist(ends, ends) < 0.01 * h)
    return np.where(density(ends, X, h, weights) >= level, hills, -1), ends


def joined(X, h, level, weights=None):
    """The part of the dense region that holds each row's attractor, from a fine raster."""
    low, pixel = X.min(axis=0) - h, h / 12
    axes = [np.arange(a, b + h, pixel) for a, b in zip(low, X.max(axis=0), strict=True)]
    raster = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    dense = density(raster.reshape(-1, X.shape[1]), X, h, weights) >= level
    parts, _ = ndimage.label(dense.reshape(raster.shape[:-1]), np.ones((3,) * X.shape[1]))
    return parts[tuple(np.rint((climb(X, h, weights) - low) / pixel).astype(int).T)] - 1
