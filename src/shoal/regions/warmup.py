"""Small calls that between them reach every kernel of region discovery."""

import numpy as np

from shoal.regions.fit import METHODS, fit_regions


def exercise() -> None:
    points = np.random.default_rng(0).random((200, 2))
    for method, metric in zip(METHODS, ("geographic", "euclidean"), strict=True):
        settings = {"method": method, "metric": metric, "alpha": 1, "n_permutations": 1}
        fit_regions(points, points[:, 0], random_state=0, **settings).predict(points)  # type: ignore[arg-type]
