"""Seeded inputs for the benchmarks."""

import numpy as np


def blobs(n, d, seed=0):
    """50 Gaussian clusters in [0, 100]^d with spreads from 0.5 to 2.5, and 5% uniform noise."""
    rng = np.random.default_rng(seed)
    centers, spreads = rng.uniform(0, 100, (50, d)), rng.uniform(0.5, 2.5, (50, 1))
    member = rng.integers(50, size=n)
    points = centers[member] + spreads[member] * rng.normal(size=(n, d))
    noise = rng.random(n) < 0.05
    points[noise] = rng.uniform(0, 100, (noise.sum(), d))
    return points


def embeddings(n, d, seed=0):
    """100 clusters in 16 latent dimensions, mapped to d with noise, as rows of length 1."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(100, 16))[rng.integers(100, size=n)] + 0.3 * rng.normal(size=(n, 16))
    points = latent @ rng.normal(size=(16, d)) / 4 + 0.1 * rng.normal(size=(n, d))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def uniform(n, d, seed=0):
    return np.random.default_rng(seed).random((n, d))


def heavy_tails(n, d, seed=0):
    return np.random.default_rng(seed).standard_t(2, size=(n, d))


def sorted_rows(n, d, seed=0):
    points = blobs(n, d, seed + 1)
    return points[np.argsort(points[:, 0])]


def duplicates(n, d, seed=0):
    """Rows drawn with a long-tailed popularity from a tenth as many distinct ones."""
    rng = np.random.default_rng(seed)
    return blobs(n // 10, d, seed + 2)[(n // 10 * rng.random(n) ** 3).astype(int)]
