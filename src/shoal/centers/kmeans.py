"""k-means: the centers of least squared distance to their rows. The parts are in `means/`."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shoal.centers.means import forms
from shoal.centers.means.queries import Queries
from shoal.centers.means.result import CentersResult
from shoal.centers.means.search import Search
from shoal.centers.means.seeding import plus_plus_seeds
from shoal.centers.means.sums import Means
from shoal.engine.arrays import Floats, Indexes, Integers, Reals
from shoal.engine.memory import require_memory
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_weights, is_sparse

METRICS = ("euclidean", "cosine", "geographic")


def fit_kmeans(
    X: Any,
    n_clusters: int | Literal["auto"] = 8,
    *,
    init: Any = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    refine: bool = True,
    metric: str = "euclidean",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: ArrayLike | None = None,
    allow_missing: bool = False,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
) -> CentersResult:
    """Cluster the rows of X. `shoal.KMeans` describes the parameters.

    With `allow_missing`, NaN is a missing cell, which adds nothing to a cost or a mean.
    """
    if not isinstance(metric, str) or metric not in METRICS:
        raise ValueError(
            f"metric must be one of {', '.join(METRICS)}, got {metric!r}: KMedians takes "
            "absolute gaps, and KMedoids any metric"
        )
    with threads(n_jobs):
        options = (init, n_init, refine, max_iter, tol, sample_weight, allow_missing, random_state)
        return Search(X, metric, *options).run(n_clusters)


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: RandomSource = None,
    n_local_trials: int | None = None,
) -> tuple[Reals, Indexes]:
    """`n_clusters` seeds by greedy k-means++, and the rows that they are.

    Each seed is the best of `n_local_trials` draws, by default 2 + log(n_clusters); 1 gives the
    original k-means++. `x_squared_norms` is accepted for scikit-learn's sake, and changes nothing.
    """
    table = forms.as_table(X, False)
    count = as_integer(n_clusters, "n_clusters", 1, table.shape[0])
    if x_squared_norms is not None and np.shape(x_squared_norms) != table.shape[:1]:
        raise ValueError(
            f"x_squared_norms must hold one number for each of the {table.shape[0]} rows, "
            f"got shape {np.shape(x_squared_norms)}"
        )
    n_trials = None
    if n_local_trials is not None:
        n_trials = as_integer(n_local_trials, "n_local_trials")
        job = f"Trying {n_trials:,} rows for each seed"
        require_memory(16 * n_trials * (table.shape[0] + count), job, "lower n_local_trials")
    points = forms.make_points(table, "euclidean", as_weights(sample_weight, table.shape[0]), False)
    rows = plus_plus_seeds(points, count, as_generator(random_state), n_trials)
    is_narrow = (X if is_sparse(X) else table).dtype == np.float32
    return points.as_centers(rows).astype(np.float32 if is_narrow else np.float64), rows


class Step(NamedTuple):
    labels: Integers
    sums: Floats  # Of each cluster's weighted rows
    masses: Floats
    inertia: float


def lloyd_step(X: Any, centers: ArrayLike, sample_weight: ArrayLike | None = None) -> Step:
    """Assign a block of rows to the centers. Over blocks, sums / masses gives the next centers."""
    queries = Queries(X, centers, "euclidean")
    points, inner = queries.points(sample_weight), queries.centers
    assignment, means = points.assignment(inner, once=True), Means(points, len(inner))
    means.follow(assignment, assignment.assign(inner))
    labels = assignment.row_labels()
    inertia = float(points.weighted(points.costs(inner, labels)).sum())
    return Step(labels, means.sums(), means.masses().copy(), inertia)
