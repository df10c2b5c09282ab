"""Small calls that between them reach every kernel of DENCLUE."""

import numpy as np

from shoal.density.denclue.fit import fit_denclue


def exercise() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) + 8 * rng.integers(3, size=(600, 1))
    fit_denclue(X).predict(X + 0.5)
