"""Small calls that between them reach every kernel of k-means and k-medians."""

import numpy as np
from scipy.sparse import csr_array

from shoal.centers.kmeans import fit_kmeans
from shoal.centers.kmedians import fit_kmedians


def exercise() -> None:
    X = np.random.default_rng(0).random((3000, 2))
    for table in (X, X[:100], X.reshape(-1, 1), csr_array(X[:100])):
        for fit in (fit_kmeans, fit_kmedians):
            result = fit(table, 3, random_state=0)
            result.transform(table), result.cost(table)
    fit_kmeans(csr_array(X[:100])[:, [1, 0]], 3, random_state=0)
    fit_kmeans(X[:30], "auto", metric="cosine", random_state=0)
