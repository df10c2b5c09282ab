"""DENCLUE and grid clustering in the command."""

from typing import TYPE_CHECKING, Any

from shoal.cli.job import Job
from shoal.cli.methods import gives_length
from shoal.cli.methods.clustering import Clustering
from shoal.cli.options import Settings
from shoal.engine.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def denclue(name: str, job: Job, settings: Settings) -> Clustering:
    from shoal.density.denclue.fit import fit_denclue

    is_given = gives_length(settings, "bandwidth")
    width: Any = job.length(str(settings.bandwidth), "--bandwidth") if is_given else "auto"
    found = fit_denclue(job.data.points, width, **job.search)

    def refit(points: Any, weights: Floats | None) -> Any:
        return fit_denclue(points, found.bandwidth, sample_weight=weights, **job.measure)

    def draw(ax: "Axes") -> None:
        from shoal.plot.contours import density_contours

        scale = "" if job.data.scaling.name == "none" else f", {job.axis_unit}"
        names = [f"{column}{scale}" for column in job.data.columns]
        is_named = len(names) == job.data.points.shape[1]
        density_contours(found, job.data.points, names=names if is_named else None, ax=ax)

    notes = [
        f"Hills are joined above a density of {found.noise_density:.3g}; lower ones are noise."
    ]
    if not is_given:
        notes.append("The bandwidth was chosen from the data. --bandwidth sets it.")
    return Clustering(
        found,
        {"bandwidth": found.bandwidth},
        refit,
        draw,
        {"density": found.density},
        tuple(notes),
        {"noise_density": found.noise_density, "n_attractors": len(found.attractors)},
    )


def grid(name: str, job: Job, settings: Settings) -> Clustering:
    from shoal.density.grid.fit import fit_grid

    is_given = gives_length(settings, "cell_size")
    size: Any = job.length(str(settings.cell_size), "--cell-size") if is_given else "auto"
    least: Any = settings.min_samples or "auto"
    found = fit_grid(job.data.points, size, min_samples=least, **job.search)

    def refit(points: Any, weights: Floats | None) -> Any:
        options = {"min_samples": least, "sample_weight": weights}
        return fit_grid(points, found.cell_size, **options, **job.measure)

    def draw(ax: "Axes") -> None:
        from shoal.plot.cell_counts import cell_weights

        cell_weights(found, ax=ax)

    chosen = ["--cell-size"] * (not is_given) + ["--min-samples"] * (least == "auto")
    notes = [f"Chosen from the data, unless you give it: {', '.join(chosen)}."] * bool(chosen)
    if found.n_clusters == 0:
        notes.append("No cell has enough rows. Raise --cell-size or lower --min-samples.")
    is_whole = found.min_samples.is_integer()
    threshold = int(found.min_samples) if is_whole else found.min_samples
    return Clustering(
        found,
        {"cell_size": found.cell_size, "min_samples": threshold},
        refit,
        draw,
        notes=tuple(notes),
        facts={"n_dense_cells": len(found.cells)},
        # A chosen threshold also drops specks, and weights can make it a fraction.
        repeats_by=None if settings.min_samples else {"cell_size": found.cell_size},
    )
