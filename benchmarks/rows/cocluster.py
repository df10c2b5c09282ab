"""Co-clustering, against k-means of the rows and k-means of the columns."""

from dataclasses import replace
from functools import partial

import numpy as np

import shoal
from benchmarks.row import Row

COUNT = 20


def blocks(n, d, rng, shares=None):
    rows, columns = rng.choice(COUNT, n, p=shares), rng.choice(COUNT, d, p=shares)
    return rng.normal(size=(COUNT, COUNT))[np.ix_(rows, columns)]


def planted(n, d):
    rng = np.random.default_rng(0)
    return blocks(n, d, rng) + 3 * rng.normal(size=(n, d))


def planted_with_heavy_tails(n, d):
    rng, sizes = np.random.default_rng(1), 1 / np.arange(1, COUNT + 1)
    return blocks(n, d, rng, sizes / sizes.sum()) + 2 * rng.standard_t(3, size=(n, d))


def planted_in_float32(n, d):
    rng = np.random.default_rng(4)
    return blocks(n, d, rng).astype(np.float32) + 3 * rng.standard_normal((n, d), np.float32)


def uniform_noise(n, d):
    return np.random.default_rng(2).random((n, d))


def sparse_counts(n, d):
    from scipy.sparse import csr_array

    rng = np.random.default_rng(3)
    return csr_array(rng.poisson(0.01 * np.exp(blocks(n, d, rng))).astype(np.float64))


def ours(X, count=COUNT):
    model = shoal.CoClustering(count, count, random_state=0).fit(X)
    return model.row_labels_, model.column_labels_


def two_kmeans(X, kmeans=None, count=COUNT):
    from sklearn.cluster import KMeans

    sides = X, X.T if isinstance(X, np.ndarray) else X.T.tocsr()
    return *((kmeans or KMeans)(count, random_state=0).fit(side).labels_ for side in sides), X


def two_intelex(X, count=COUNT):
    from sklearnex.cluster import KMeans

    return two_kmeans(X, KMeans, count)


def kept_squares(row_labels, column_labels, X):
    """The matrix's sum of squares, less the cost."""
    rows, columns = np.eye(COUNT)[row_labels], np.eye(COUNT)[column_labels]
    return np.sum((rows.T @ (X @ columns)) ** 2 / np.outer(rows.sum(0), columns.sum(0)).clip(1))


def costs_no_more(ours, theirs):
    return kept_squares(*ours, theirs[2]) >= kept_squares(*theirs) * (1 - 1e-12)


PEERS = {"scikit-learn": two_kmeans, "intelex": two_intelex}
NAMED = Row("Co-clustering", planted, 8000, 4000, 3, ours, PEERS, costs_no_more)
UNLIKE = planted_with_heavy_tails, planted_in_float32, uniform_noise, sparse_counts
FEW = replace(
    NAMED,
    job="Co-clustering into 4 x 4",
    ours=partial(ours, count=4),
    peers={name: partial(peer, count=4) for name, peer in PEERS.items()},
    kind="unlike",
)
ROWS = [
    NAMED,
    *(replace(NAMED, data=data, kind="unlike") for data in UNLIKE),
    replace(NAMED, n=100_000, d=30, kind="unlike"),
    replace(FEW, n=20_000, d=50),
    replace(FEW, n=3000, d=3000, data=sparse_counts),
    replace(FEW, n=1000, d=100, goal=2, kind="small"),
    replace(NAMED, n=1000, d=500, goal=2, kind="small"),
    replace(NAMED, n=1000, d=20, goal=2, kind="small"),
    replace(NAMED, n=1000, d=500, data=sparse_counts, goal=2, kind="small"),
    replace(NAMED, n=40_000, d=8000, data=planted_in_float32, goal=None, peers={}, kind="large"),
]
