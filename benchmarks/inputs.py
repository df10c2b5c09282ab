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


def float32_embeddings(n, d):
    return embeddings(n, d).astype(np.float32)


def sparse_text(n, d):
    """Documents of 80 words on 30 topics, with long-tailed word counts, weighted by tf-idf."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    documents = np.arange(n, dtype=np.int32).repeat(80)
    words = (d ** rng.random(len(documents))).astype(np.int32)
    shifts = rng.integers(d, size=30)[rng.integers(30, size=n)][documents]
    words = (words + shifts * (rng.random(len(words)) < 0.3)).astype(np.int32) % d
    counts = csr_array((np.ones(len(words)), (documents, words)), (n, d))
    return TfidfTransformer().fit_transform(counts)


def ratings(n, d):
    """Whole numbers from 1 to 5 around 20 profiles, so that most distances tie."""
    rng = np.random.default_rng(0)
    profiles = rng.uniform(1, 5, (20, d))[rng.integers(20, size=n)]
    return (profiles + rng.normal(size=(n, d))).round().clip(1, 5).astype(np.int64)


def bits(n, d):
    """Fingerprints: 50 patterns with a fifth of their bits set, and a tenth flipped in each row."""
    rng = np.random.default_rng(0)
    return (rng.random((50, d)) < 0.2)[rng.integers(50, size=n)] ^ (rng.random((n, d)) < 0.1)


def slow_spectrum(n, d):
    """Unit float32 rows whose i-th axis has a variance of 1/i, as text embeddings roughly do."""
    rng = np.random.default_rng(0)
    points = 0.7 * rng.normal(size=(200, d))[rng.integers(200, size=n)] + rng.normal(size=(n, d))
    points = points / np.sqrt(np.arange(1, d + 1)) @ np.linalg.qr(rng.normal(size=(d, d)))[0]
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


def pandas_frame(n, d):
    import pandas

    return pandas.DataFrame(blobs(n, d, 3)).rename(columns="x{}".format)
