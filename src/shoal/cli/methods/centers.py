"""k-means, k-medians, k-medoids and Gaussian mixtures in the command."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

import shoal
from shoal.cli.job import Job
from shoal.cli.methods.clustering import Clustering, require_rows
from shoal.cli.options import Settings
from shoal.engine.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The silhouette's time grows with the square of the rows.
_MOST_DRAWN_ROWS = 10_000


def kmeans(name: str, job: Job, settings: Settings) -> Clustering:
    return _by_centers(shoal.fit_kmeans, job, settings, metric=job.data.metric)


def kmedians(name: str, job: Job, settings: Settings) -> Clustering:
    return _by_centers(shoal.fit_kmedians, job, settings)


def kmedoids(name: str, job: Job, settings: Settings) -> Clustering:
    from shoal.centers.medoids.fit import MOST_EXACT_ROWS

    is_large = len(job.data.points) > MOST_EXACT_ROWS
    method = "sampled" if is_large else "exact"
    found = _by_centers(shoal.fit_kmedoids, job, settings, method=method, **job.metric)
    is_medoid = np.zeros(len(found.labels), np.int8)
    is_medoid[found.result.medoid_indices] = 1
    note = f"With over {MOST_EXACT_ROWS:,} rows, the medoids were searched for in samples."
    return replace(found, columns={"is_medoid": is_medoid}, notes=found.notes + (note,) * is_large)


def gmm(name: str, job: Job, settings: Settings) -> Clustering:
    found = _by_centers(shoal.fit_mixture, job, settings)
    probabilities = found.result.predict_proba(job.data.points).max(axis=1)
    return replace(found, columns={"probability": probabilities.round(6)})


def _by_centers(
    function: Callable[..., Any], job: Job, settings: Settings, **options: Any
) -> Clustering:
    require_rows(job, settings.k or 1, "-k", by_weight=False)
    options |= {"random_state": job.run.seed, "n_jobs": job.run.threads}
    found = function(
        job.data.points, settings.k or "auto", sample_weight=job.data.weights, **options
    )
    is_mixture = not hasattr(found, "inertia")
    k = found.n_components if is_mixture else found.n_clusters

    def refit(points: Any, weights: Floats | None) -> Any:
        return function(points, k, sample_weight=weights, **options)

    def draw(ax: "Axes") -> None:
        if getattr(found, "costs_by_k", None) is not None:
            shoal.plot.cost_by_k(found, ax=ax)
        elif getattr(found, "bics", None):
            shoal.plot.bic_by_k(found, ax=ax)
        elif len(np.unique(found.labels)) < 2:
            raise ValueError("One cluster has no silhouette to draw. Leave out -k, or raise it.")
        else:
            rows = job.sample(_MOST_DRAWN_ROWS)
            shoal.plot.silhouette(
                job.data.points_of(rows), found.labels[rows], ax=ax, **job.keywords
            )

    rule = "BIC" if is_mixture else "the silhouette"
    return Clustering(
        found,
        {"k": k},
        refit,
        draw,
        notes=() if settings.k else (f"k was chosen by {rule}. -k sets it.",),
        facts={"log_likelihood": found.lower_bound} if is_mixture else {"cost": found.inertia},
        # A run that is given the chosen k may start elsewhere, and end with other labels.
        repeats_by=None if settings.k else {},
    )
