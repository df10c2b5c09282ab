"""Small calls that between them reach every kernel of the Gaussian mixture."""

import numpy as np

from shoal.centers.mixture.fit import fit_mixture


def exercise() -> None:
    X = np.random.default_rng(0).normal(size=(60, 2))
    fit_mixture(X, "auto", random_state=0).predict_proba(X)
