"""Small calls that between them reach every kernel of grid clustering."""

import numpy as np

from shoal.density.grid.fit import fit_grid


def exercise() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) + 8 * rng.integers(3, size=(600, 1))
    fit_grid(X).predict(X + 0.5)
    fit_grid(rng.normal(size=(100, 4)))
