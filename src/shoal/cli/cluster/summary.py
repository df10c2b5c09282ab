"""A clustering as a summary and a picture."""

from typing import TYPE_CHECKING, Any

import numpy as np

import shoal
from shoal.cli.job import Job
from shoal.cli.methods import as_typed
from shoal.cli.methods.clustering import Clustering
from shoal.cli.summary import Summary, describe_clusters
from shoal.engine.arrays import Indexes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def describe_clustering(job: Job, command: str, method: str, found: Clustering) -> Summary:
    summary = job.summary()
    shown = as_typed(found.parameters, job.unit, ".6g")
    summary.add(
        "Method",
        ", ".join([method, *(f"{name} {value}" for name, value in shown.items())]),
        *found.notes,
        method=method,
        parameters=dict(found.parameters),
        **found.facts,
    )
    summary.facts["notes"] += found.notes
    describe_clusters(summary, job.data, found.labels)
    settings = found.parameters if found.repeats_by is None else found.repeats_by
    line = job.command_line(command, {"method": method, **as_typed(settings, job.unit)})
    summary.add("Repeat", line, command=line)
    return summary


def draw_groups(job: Job, labels: Indexes, ax: "Axes") -> None:
    points, options = coordinates_of(job)
    shoal.plot.clusters(points, labels, ax=ax, **options)


def coordinates_of(job: Job) -> tuple[Any, dict[str, Any]]:
    """The points to draw, and the keywords of `shoal.plot.clusters` that go with them."""
    data = job.data
    if data.metric in ("geographic", "haversine"):
        degrees = data.values if data.metric == "geographic" else np.degrees(data.values)
        return degrees, {"geographic": True}
    if 1 <= len(data.columns) <= 2 and data.metric != "gower":
        return data.values, {"names": data.columns}
    if data.metric == "euclidean":
        # A projection must see the columns as the method did.
        return data.points, {}
    from shoal.geometry.backings import make_space
    from shoal.scaling.classical import lay_out

    layout = lay_out(make_space(data.points, **job.metric))
    return layout.embedding, {"names": ["MDS axis 1", "MDS axis 2"]}
