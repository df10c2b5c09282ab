"""The search of `shoal regions`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shoal.cli.job import Job
from shoal.cli.regions.input import Values
from shoal.cli.regions.options import RegionSettings
from shoal.engine.arrays import Floats
from shoal.regions.fit import DEFAULT_BETA, fit_regions
from shoal.regions.result import Region, RegionsResult
from shoal.tables.write import NewColumn

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class Found:
    result: RegionsResult  # With outlines in the file's own units
    values: Values
    parameters: dict[str, Any]  # By the names of their options

    @property
    def columns(self) -> dict[str, NewColumn]:
        chances = np.array([*(region.p_value for region in self.result.regions), None], object)
        return {"cluster": self.result.labels, "p_value": chances[self.result.labels]}


def find_regions(job: Job, values: Values, settings: RegionSettings) -> Found:
    beta = DEFAULT_BETA if settings.beta is None else settings.beta
    result = fit_regions(
        job.data.points,
        values.array,
        values.interest,
        beta=beta,
        threshold="auto" if settings.threshold is None else settings.threshold,
        method=settings.method,
        alpha=settings.alpha,
        n_permutations=settings.permutations,
        random_state=job.run.seed,
        **job.measure,
    )
    if job.data.scaling.name != "none":
        result = replace(result, regions=[_unscaled(job, each) for each in result.regions])
    parameters = {"value": ",".join(values.names), "interest": values.interest, "beta": beta}
    if settings.threshold is not None:
        parameters["threshold"] = settings.threshold
    parameters |= {"alpha": settings.alpha, "permutations": settings.permutations}
    return Found(result, values, {**parameters, "method": settings.method})


def _unscaled(job: Job, region: Region) -> Region:
    if region.outline is None:
        return region
    points, values = job.data.points, job.data.values
    stretch = np.ptp(values, axis=0) / np.where(np.ptp(points, axis=0), np.ptp(points, axis=0), 1)

    def unscale(ring: Floats) -> Floats:
        return np.asarray(values[0] + (ring - points[0]) * np.where(stretch, stretch, 1))

    return replace(region, outline=[list(map(unscale, rings)) for rings in region.outline])
