"""Small calls that between them reach every kernel of k-medoids."""

import numpy as np

from shoal.centers.medoids.fit import fit_kmedoids
from shoal.geometry.warmup import sample_inputs


def exercise() -> None:
    for X, metric, queries in sample_inputs():
        result = fit_kmedoids(X, 3, metric=metric, random_state=0)
        result.predict(queries), result.transform(queries)
    wide = np.random.default_rng(0).normal(size=(2600, 32))
    fit_kmedoids(wide, 3, random_state=0)
    fit_kmedoids(wide[:20], 3, metric="cosine", random_state=0).transform(wide[:20])
    fit_kmedoids(np.abs(wide[:, :1] - wide[:, 0]), 3, metric="precomputed", random_state=0)
    fit_kmedoids(wide[:20], "auto", random_state=0)
