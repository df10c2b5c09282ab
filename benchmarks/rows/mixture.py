"""Twenty rounds of EM from the same start."""

import warnings
from dataclasses import replace

import numpy as np

import shoal
from benchmarks import inputs
from benchmarks.row import Row, with_variants

ROUNDS = 20


def start(kind, k):
    def prepare(X):
        d, distinct = X.shape[1], np.unique(X, axis=0)
        shapes = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d))}
        return X, {
            "n_components": k,
            "covariance_type": kind,
            # At the default of 1e-6, scikit-learn's float32 covariances come out singular.
            "reg_covar": 1e-2 if X.dtype == np.float32 else 1e-6,
            "weights_init": np.full(k, 1 / k),
            "means_init": np.random.default_rng(0).choice(distinct, k, replace=False),
            "precisions_init": (shapes.get(kind, np.ones(k)) / X.var()).astype(X.dtype),
        }

    return prepare


def fitted(estimator, X, options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*did not converge")
        return estimator(max_iter=ROUNDS, tol=0, **options).fit(X).lower_bound_


def ours(X, options):
    return fitted(shoal.GaussianMixture, X, options)


def scikit_learn(X, options):
    from sklearn.mixture import GaussianMixture

    return fitted(GaussianMixture, X, options)


def same_likelihood(ours, theirs):
    """On float32 input, scikit-learn computes in float32."""
    return abs(ours - theirs) <= 1e-5 * max(1, abs(theirs))


def float32_blobs(n, d):
    return inputs.blobs(n, d).astype(np.float32)


def row(kind, data=inputs.blobs, n=100_000, d=4, k=20, role="unlike"):
    job, peers = f"Gaussian mixture, {kind}, k {k}", {"scikit-learn": scikit_learn}
    return Row(job, data, n, d, 15, ours, peers, same_likelihood, start(kind, k), role)


ROWS = [
    *with_variants(row("full", role="named"), (inputs.heavy_tails, inputs.uniform, float32_blobs)),
    *(row(kind) for kind in ("tied", "diag", "spherical")),
    *(row(kind, inputs.embeddings, 20_000, 64, 10) for kind in ("full", "diag")),
    row("full", inputs.uniform, 50_000, 1, 3),
    replace(row("diag", inputs.embeddings, 1000, 768, 2, "small"), goal=2),
]
