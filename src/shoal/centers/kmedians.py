"""k-medians: the centers of least Manhattan distance to their rows, by k-means' loop."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from shoal.centers.means.result import CentersResult
from shoal.centers.means.search import Search
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads


def fit_kmedians(
    X: Any,
    n_clusters: int | Literal["auto"] = 8,
    *,
    init: Any = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    refine: bool = True,
    max_iter: int = 300,
    tol: float = 0.0,
    sample_weight: ArrayLike | None = None,
    allow_missing: bool = False,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
) -> CentersResult:
    """Cluster the rows of X as `KMedians` does. `shoal.KMeans` describes the parameters.

    With `allow_missing`, NaN is a missing cell, which adds nothing to a cost or a median.
    """
    with threads(n_jobs):
        options = (init, n_init, refine, max_iter, tol, sample_weight, allow_missing, random_state)
        return Search(X, "manhattan", *options).run(n_clusters)
