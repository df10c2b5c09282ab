"""`shoal cluster`: what groups are there?"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from shoal.cli.methods import LENGTHS, METHODS, as_typed, find_method, gives_length
from shoal.cli.options import Dialect, Input, Run, Settings, TableOutput
from shoal.cli.terminal import progress_bar

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

    from shoal.tables.prepare import Prepared


def cluster(
    *,
    method: Annotated[str, Option(metavar="NAME", help=f"{', '.join(METHODS)}.")] = "dbscan",
    settings: Settings,
    source: Input,
    out: TableOutput,
    run: Run,
    dialect: Dialect,
) -> None:
    """Find the groups in FILE and label each row."""
    chosen = find_method(method, settings)
    from shoal.cli.job import start
    from shoal.cli.summary import describe_clusters

    gives_distance = any(gives_length(settings, name) for name in LENGTHS)
    job = start(source, dialect, run, out, gives_distance=gives_distance)
    with progress_bar(run.quiet):
        found = chosen.run(job, settings)

    summary = job.summary()
    shown = as_typed(found.parameters, job.unit, ".6g")
    summary.add(
        "Method",
        ", ".join([method.lower(), *(f"{name} {value}" for name, value in shown.items())]),
        *found.notes,
        method=method.lower(),
        parameters=dict(found.parameters),
    )
    summary.facts["notes"] += found.notes
    describe_clusters(summary, job.data, found.labels)
    exact = {"method": method.lower(), **as_typed(found.parameters, job.unit)}
    command = job.command_line("cluster", exact)
    summary.add("Repeat", command, command=command)
    job.finish(
        summary,
        draw=lambda ax: _draw(job.data, found.labels, ax),
        new_columns={"cluster": found.labels, **found.columns},
    )


def _draw(data: "Prepared", labels: "NDArray[np.intp]", ax: "Axes") -> None:
    import numpy as np

    from shoal import plot

    if data.metric in ("geographic", "haversine"):
        degrees = data.values if data.metric == "geographic" else np.degrees(data.values)
        plot.clusters(degrees, labels, geographic=True, ax=ax)
    elif 1 <= len(data.columns) <= 2:
        plot.clusters(data.values, labels, names=data.columns, ax=ax)
    else:
        # A projection must see the columns as the method did. A row of a distance matrix serves
        # as coordinates too: points that are close have like distances to all others.
        plot.clusters(data.points, labels, ax=ax)
