"""Agglomerative clustering in the command."""

from typing import Any, NamedTuple

import numpy as np

import shoal
from shoal.cli.job import Job
from shoal.cli.methods import gives_length
from shoal.cli.methods.clustering import Clustering, require_rows
from shoal.cli.options import Settings
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.metric import EARTH_RADIUS_KM
from shoal.geometry.sphere import unit_vectors
from shoal.hierarchy.count import natural_count
from shoal.tables.proximities import row_names

_ON_MEANS = ("centroid", "median", "ward")


class Cut(NamedTuple):
    labels: Indexes
    linkage_matrix: Floats


def linkage(name: str, job: Job, settings: Settings) -> Clustering:
    if settings.k and settings.height:
        raise ValueError("Cut the tree by -k or by --height, not both.")
    height = (
        job.length(str(settings.height), "--height") if gives_length(settings, "height") else None
    )
    require_rows(job, settings.k or 1, "-k")
    if len(job.data.points) < 2:
        raise ValueError("A tree needs at least 2 usable rows.")
    by_chords = name in _ON_MEANS and job.data.metric == "geographic"
    if name in _ON_MEANS and job.data.metric not in ("euclidean", "geographic", "precomputed"):
        raise ValueError(
            f"--method {name} compares means, which needs --metric euclidean. For "
            f"{job.data.metric}, use --method average, complete or single."
        )

    def fit(points: Any, weights: Floats | None, k: int | None) -> Cut:
        if by_chords:
            points = unit_vectors(np.radians(points)) * EARTH_RADIUS_KM
        measure = {"n_jobs": job.run.threads} if by_chords else job.measure
        matrix = shoal.linkage(points, name, **measure)
        count = None if height else k or natural_count(matrix)
        return Cut(shoal.cut_tree(matrix, count, height)[:, 0], matrix)

    found, notes = fit(job.data.points, None, settings.k), []
    k = None if height else int(found.labels.max()) + 1
    if not (height or settings.k):
        notes.append("The tree was cut at its clearest gap. -k or --height cuts it elsewhere.")
    if by_chords:
        notes.append(f"{name} compares means, so distances run straight through the globe.")
    return Clustering(
        found,
        {"height": height} if height else {"k": int(found.labels.max()) + 1},
        lambda points, weights: fit(points, weights, k),
        lambda ax: shoal.plot.dendrogram(
            found.linkage_matrix, names=row_names(job.data), n_clusters=k, height=height, ax=ax
        ),
        notes=tuple(notes),
    )
