"""DBSCAN, HDBSCAN and OPTICS in the command."""

from typing import TYPE_CHECKING, Any

import numpy as np

import shoal
from shoal.cli.job import Job
from shoal.cli.methods import gives_length
from shoal.cli.methods.clustering import Clustering, require_rows
from shoal.cli.options import DEFAULT_MIN_SAMPLES, Settings
from shoal.engine.arrays import Floats
from shoal.tables.write import Coded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The libraries' default of 5 finds chance clumps in any large file.
_SMALLEST_SHARE = 0.02
_MOST_DEFAULT_SAMPLES = 10


def dbscan(name: str, job: Job, settings: Settings) -> Clustering:
    radius = job.length(str(settings.eps), "--eps") if gives_length(settings, "eps") else None
    min_samples = settings.min_samples or DEFAULT_MIN_SAMPLES
    if radius is None:
        require_rows(job, min_samples, "--min-samples")
    found = shoal.fit_dbscan(
        job.data.points, radius or "auto", min_samples=min_samples, **job.search
    )

    def refit(points: Any, weights: Floats | None) -> Any:
        return shoal.fit_dbscan(
            points, found.eps, min_samples=min_samples, sample_weight=weights, **job.measure
        )

    def draw(ax: "Axes") -> None:
        require_rows(job, min_samples, "--min-samples")
        distances = shoal.k_distances(job.data.points, min_samples, **job.search)
        shoal.plot.k_distance_curve(
            distances, min_samples, eps=found.eps, unit=job.axis_unit, ax=ax
        )

    types = Coded((found.labels >= 0).astype("u1") + found.is_core, ("noise", "border", "core"))
    notes = []
    if radius is None:
        notes.append("eps was chosen from the data. `shoal eps` shows the choice; --eps sets it.")
    if found.n_clusters == 0:
        notes.append("No row has enough neighbors. Raise --eps or lower --min-samples.")
    parameters = {"eps": float(found.eps), "min_samples": min_samples}
    return Clustering(found, parameters, refit, draw, {"point_type": types}, tuple(notes))


def hdbscan(name: str, job: Job, settings: Settings) -> Clustering:
    size, min_samples, notes = _sizes(job, settings, settings.min_cluster_size)

    def fit(points: Any, weights: Floats | None) -> Any:
        return shoal.fit_hdbscan(
            points, size, min_samples=min_samples, sample_weight=weights, **job.measure
        )

    found = fit(job.data.points, job.data.weights)
    if found.n_clusters == 0:
        notes += ("The rows do not part into groups that large. Try a lower --min-cluster-size.",)
    return Clustering(
        found,
        {"min_cluster_size": size, "min_samples": min_samples},
        fit,
        lambda ax: shoal.plot.condensed_tree(found, unit=job.axis_unit, ax=ax),
        {
            "probability": found.probabilities.round(6),
            "outlier_score": found.outlier_scores.round(6),
        },
        notes,
    )


def optics(name: str, job: Job, settings: Settings) -> Clustering:
    if settings.min_samples == 1:
        raise ValueError("--method optics needs a --min-samples of at least 2.")
    radius = job.length(str(settings.eps), "--eps") if gives_length(settings, "eps") else None
    options: dict[str, Any]
    parameters: dict[str, float]
    if radius is None:
        size, min_samples, notes = _sizes(job, settings, DEFAULT_MIN_SAMPLES)
        require_rows(job, size, "--min-cluster-size")
        options = parameters = {"min_cluster_size": size, "min_samples": min_samples}
    elif settings.min_cluster_size:
        raise ValueError(
            "--eps cuts the reachability at one level, and takes no --min-cluster-size."
        )
    else:
        min_samples, notes = settings.min_samples or DEFAULT_MIN_SAMPLES, ()
        require_rows(job, min_samples, "--min-samples")
        parameters = {"eps": radius, "min_samples": min_samples}
        options = {**parameters, "cluster_method": "dbscan"}

    def fit(points: Any, weights: Floats | None) -> Any:
        return shoal.fit_optics(points, **options, **job.measure)

    found = fit(job.data.points, None)
    return Clustering(
        found,
        parameters,
        fit,
        lambda ax: shoal.plot.reachability(found, eps=radius, unit=job.axis_unit, ax=ax),
        {"reachability": np.where(np.isinf(found.reachability), np.nan, found.reachability)},
        notes,
    )


def _sizes(
    job: Job, settings: Settings, usual_samples: int | None
) -> tuple[int, int, tuple[str, ...]]:
    """The least size of a cluster, min_samples, and what was assumed."""
    size, notes = settings.min_cluster_size, []
    if size is None:
        weights = job.data.weights
        total = len(job.data.points) if weights is None else weights.sum()
        size = max(DEFAULT_MIN_SAMPLES, round(_SMALLEST_SHARE * total))
        usual_samples = min(size, _MOST_DEFAULT_SAMPLES)
        notes.append(f"Groups under {size:,} rows count as noise. --min-cluster-size changes that.")
    min_samples = settings.min_samples or usual_samples or size
    require_rows(job, min_samples, "--min-samples")
    return size, min_samples, tuple(notes)
