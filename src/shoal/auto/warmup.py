"""Small calls that between them reach every kernel that `fit_auto` uses."""

import numpy as np

from shoal.auto.fit import fit_auto


def exercise() -> None:
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[:100] += 5
    for metric in ("euclidean", "canberra"):
        fit_auto(X, metric=metric, random_state=0).predict(X)
