"""Computes the map of `shoal mds`, apart from how it is shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.cli.mds.input import MapInput
from shoal.cli.mds.options import MapSettings
from shoal.engine.arrays import Floats
from shoal.engine.threads import threads
from shoal.scaling.classical import ClassicalResult, fit_classical_mds
from shoal.scaling.mds import MDSResult, fit_mds, stress_of
from shoal.scaling.pairs import require_room

# Classical scaling needs no stress. Past this size, a sample of the pairs estimates it.
_MOST_POINTS_FOR_STRESS = 5000


@dataclass(frozen=True)
class Map:
    result: MDSResult | ClassicalResult
    names: list[str] | None
    loss: str
    stress: float  # Sammon's error under his loss, and otherwise Kruskal's stress-1
    stress_shares: Floats | None  # None if the stress is an estimate

    @property
    def measure(self) -> str:
        return "Sammon's error" if self.loss == "sammon" else "stress-1"

    @property
    def columns(self) -> dict[str, Floats]:
        axes = {f"mds_{i + 1}": axis for i, axis in enumerate(self.result.embedding.T)}
        return axes if self.stress_shares is None else {**axes, "stress_share": self.stress_shares}


def fit_map(given: MapInput, settings: MapSettings) -> Map:
    job, loss, count = given.job, settings.loss, settings.dimensions
    points, weights = job.data.points, job.data.weights
    names = given.check.names if given.check else given.names
    common: dict[str, Any] = {"random_state": job.run.seed, "names": names, **job.metric}
    with threads(job.run.threads):
        if loss != "classical":
            fit = fit_mds(points, count, loss=loss, weights=_pair_weights(weights), **common)
            return Map(fit, given.names, loss, fit.stress, fit.stress_shares)
        if weights is not None:
            raise ValueError("--loss classical cannot weigh rows. Drop the weights or the loss.")
        result = fit_classical_mds(points, count, n_landmarks=settings.landmarks, **common)
        if len(points) > _MOST_POINTS_FOR_STRESS:
            return Map(result, given.names, loss, result.sample.stress1, None)
        return Map(result, given.names, loss, *stress_of(points, result.embedding, **job.metric))


def _pair_weights(weights: Floats | None) -> Floats | None:
    """A row of weight w stands for w rows, and so for w times as many pairs."""
    if weights is None:
        return None
    if not weights.all():
        raise ValueError("A row of weight zero has no place on the map. Remove such rows.")
    require_room(len(weights), 40)
    return np.outer(weights, weights)
