"""`shoal eps`: which radius suits DBSCAN?"""

from typing import TYPE_CHECKING

from shoal.cli.input_options import Dialect, Input
from shoal.cli.methods import as_typed
from shoal.cli.options import DEFAULT_MIN_SAMPLES, MinSamples, Run
from shoal.cli.terminal import progress_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PERCENTILES = (25, 50, 75, 90, 95, 99)


def eps(*, min_samples: MinSamples = None, source: Input, run: Run, dialect: Dialect) -> None:
    """Suggest a radius for DBSCAN, from the k-distance curve."""
    import numpy as np

    from shoal.cli.job import start

    job = start(source, dialect, run)
    from shoal.cli.methods.clustering import require_rows
    from shoal.density.eps import k_distances, suggest_eps

    k = min_samples or DEFAULT_MIN_SAMPLES
    require_rows(job, k, "--min-samples")
    with progress_bar(run.quiet):
        distances = k_distances(job.data.points, k, **job.search)
        radius = float(suggest_eps(job.data.points, k, **job.search))

    summary = job.summary()
    core_share = float(np.mean(distances <= radius))
    radii = np.percentile(distances, _PERCENTILES, method="inverted_cdf").tolist()
    curve = {p: r for p, r in zip(_PERCENTILES, radii, strict=True) if np.isfinite(r)}
    summary.add(
        "Curve",
        *(f"{p}% of rows are core at eps {r:.4g}{job.unit}" for p, r in curve.items()),
        k_distance_percentiles=curve,
    )
    parameters = {"eps": radius, "min_samples": k}
    summary.add(
        "Suggest",
        f"eps {radius:.4g}{job.unit} for min_samples {k}: {core_share:.1%} of rows are core",
        eps=radius,
        core_share=core_share,
        method="dbscan",
        parameters=parameters,
    )
    command = job.command_line("cluster", {"method": "dbscan", **as_typed(parameters, job.unit)})
    summary.add("Next", command, command=command)

    def draw(ax: "Axes") -> None:
        from shoal import plot

        plot.k_distance_curve(distances, k, eps=radius, unit=job.axis_unit, ax=ax)

    job.finish(summary, draw)
