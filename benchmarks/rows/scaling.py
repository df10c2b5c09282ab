"""Metric scaling against s-gd2, and classical and ordinal scaling against scikit-learn."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform

from benchmarks import inputs
from benchmarks.row import Row, with_variants
from shoal.scaling.estimators import MDS, ClassicalMDS


def digits(n, d):
    """scikit-learn's digits. Past their number, they repeat with noise."""
    from sklearn.datasets import load_digits

    images = load_digits().data[:, :d]
    noise = np.random.default_rng(0).normal(size=(n, d)) * (n > len(images))
    return np.resize(images, (n, d)) + noise


def metric(X):
    return MDS().fit_transform(X), X


def s_gd2(X):
    from s_gd2 import mds_direct

    return mds_direct(len(X), pdist(X), random_seed=0), X


def stress_is_close(ours, theirs):
    distances = pdist(ours[1])
    own, other = (np.sum((pdist(Y) - distances) ** 2) for Y, _ in (ours, theirs))
    return own <= 1.002 * other


def ordinal(X):
    return MDS(metric_mds=False).fit_transform(X), X


def scikit_ordinal(X):
    from sklearn import manifold

    return manifold.MDS(metric_mds=False, init="classical_mds").fit_transform(X), X


def ordinal_stress_is_close(ours, theirs):
    order = np.argsort(pdist(ours[1]))
    own, other = (
        np.sum((lengths - isotonic_regression(lengths).x) ** 2) / np.sum(lengths**2)
        for lengths in (pdist(Y)[order] for Y, _ in (ours, theirs))
    )
    return own <= 1.002 * other


def as_points(X):
    return X, "euclidean"


def as_matrix(X):
    # Distances that are not Euclidean, whose spectrum has no gap at the number of columns.
    return squareform(pdist(X, "cityblock")), "precomputed"


def classical(X, metric):
    return ClassicalMDS(metric=metric).fit_transform(X)


def scikit_classical(X, metric):
    from sklearn import manifold

    return manifold.ClassicalMDS(metric=metric).fit_transform(X)


def by_pca(solver, X, metric):
    from sklearn.decomposition import PCA

    return PCA(2, svd_solver=solver, random_state=0).fit_transform(X)


def same_axes(ours, theirs):
    """PCA turns its axes by another rule, and keeps float32 input in float32."""
    signs, error = np.sign((ours * theirs).sum(axis=0)), 1e-3 if theirs.itemsize == 4 else 1e-6
    return np.allclose(ours * signs, theirs, rtol=0, atol=error * np.abs(theirs).max())


def same_map(ours, theirs):
    return np.allclose(ours, theirs, rtol=0, atol=1e-6 * np.abs(theirs).max())


def landmarks(X):
    return ClassicalMDS(metric="manhattan", n_landmarks=300).fit_transform(X)


METRIC = Row("Metric MDS", digits, 1797, 64, 10, metric, {"s-gd2": s_gd2}, stress_is_close)
SCIKIT = {"scikit-learn": scikit_classical}
OF_MATRIX = Row(
    "Classical MDS of a matrix", inputs.blobs, 2500, 10, 10, classical, SCIKIT, same_map, as_matrix
)
# PCA gives the same map of points. Its default for wide input is an approximation that does not.
PCA = {
    f"scikit-learn's PCA, {name}": partial(by_pca, name) for name in ("covariance_eigh", "arpack")
}
ARPACK = "scikit-learn's PCA, arpack"
CLASSICAL = Row(
    "Classical MDS", inputs.blobs, 2500, 10, 10, classical, SCIKIT | PCA, same_axes, as_points
)
SCIKIT_ORDINAL = {"scikit-learn": scikit_ordinal}
ROWS = [
    *with_variants(METRIC, (inputs.heavy_tails, inputs.duplicates, inputs.sorted_rows)),
    *with_variants(CLASSICAL),
    # Ten times the rows would be a matrix of 5 GB.
    *with_variants(OF_MATRIX, (inputs.heavy_tails, inputs.uniform))[:-1],
    replace(OF_MATRIX, n=10_000, goal=None, peers={}, kind="large"),
    replace(METRIC, data=inputs.ratings, n=1000, d=12, goal=2, kind="small"),
    replace(METRIC, data=inputs.slow_spectrum, n=1000, d=768, goal=2, kind="small"),
    replace(CLASSICAL, data=inputs.uniform, n=1000, d=768, goal=2, kind="small"),
    *(
        replace(CLASSICAL, data=data, n=n, d=d, peers=PCA, kind="unlike")
        for data, n, d in (
            (inputs.blobs, 500_000, 3),
            (inputs.blobs, 100_000, 50),
            (inputs.float32_embeddings, 100_000, 64),
            (inputs.float32_embeddings, 30_000, 384),
            (inputs.uniform, 5000, 784),
            (inputs.slow_spectrum, 10_000, 768),
            (inputs.embeddings, 1500, 3000),
        )
    ),
    *(
        replace(CLASSICAL, data=data, n=n, d=d, peers={ARPACK: PCA[ARPACK]}, kind="unlike")
        for data, n, d in ((inputs.embeddings, 100, 20_000), (inputs.sparse_text, 3000, 30_000))
    ),
    replace(OF_MATRIX, data=inputs.uniform, n=1000, d=40, goal=2, kind="small"),
    Row("Ordinal MDS", inputs.blobs, 1000, 10, 2, ordinal, SCIKIT_ORDINAL, ordinal_stress_is_close),
    Row("Landmark MDS", inputs.blobs, 10**6, 10, None, landmarks, {}, same_map, kind="large"),
]
