"""Small calls that between them reach every kernel of CLIQUE."""

import numpy as np

from shoal.density.clique.fit import fit_clique


def exercise() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) + 8 * rng.integers(3, size=(600, 1))
    fit_clique(X).predict(X + 0.5)
