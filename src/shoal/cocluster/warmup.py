"""Small calls that between them reach every kernel of co-clustering."""

import numpy as np
from scipy.sparse import csr_array

from shoal.cocluster.bound import squared_cost_bound
from shoal.cocluster.fit import fit_coclustering
from shoal.cocluster.losses import LOSSES


def exercise() -> None:
    counts = np.random.default_rng(0).poisson(2.0, (40, 36)).astype(np.float64)
    for X in counts, counts.astype(np.float32), csr_array(counts):
        for loss in LOSSES:
            fit_coclustering(X, 2, 2, loss=loss, random_state=0).predict(X)
        squared_cost_bound(X, 2, 2)
        for init in "independent", "joint":
            fit_coclustering(X, 2, 2, init=init, random_state=0)
    counts[0, 0] = np.nan
    for X in counts, counts.astype(np.float32), csr_array(counts):
        for loss in "squared", "absolute":
            fit_coclustering(X, 2, 2, loss=loss, random_state=0)
