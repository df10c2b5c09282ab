"""The result of clustering without parameters."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.geometry.reference import Reference


class Rival(NamedTuple):
    """A single method that was run beside the choice, under its names in the command."""

    method: str
    settings: dict[str, int]
    n_clusters: int
    agreement: float  # The adjusted Rand index with the chosen labels, on a sample


@dataclass(frozen=True, eq=False)
class AutoResult:
    labels: Indexes
    method: str
    settings: dict[str, int]
    reason: str
    runners_up: tuple[Rival, ...]
    has_groups: bool  # Whether the rows part by themselves, whatever number was asked for
    reference: Reference  # The rows that the choice was made on

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    def predict(self, X: Any) -> Indexes:
        """The label of each new point's nearest row among those that the choice was made on."""
        nearest = self.reference.nearest(X, 1).rows[:, 0]
        return np.where(nearest < 0, -1, self.labels[nearest])

    def __repr__(self) -> str:
        return (
            f"AutoResult({len(self.labels):,} points, {self.n_clusters:,} clusters, "
            f"{np.count_nonzero(self.labels < 0):,} noise, method={self.method!r})"
        )
