"""What region discovery finds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.reference import Reference

SPHERICAL = ("geographic", "haversine")


@dataclass(frozen=True, eq=False)
class Region:
    label: int
    size: int
    reward: float
    p_value: float
    summary: dict[str, Any]
    # Polygons, each a list of closed rings with the outer one first. Rings have two columns: x and
    # y, or for places longitude and latitude in degrees. None unless the coordinates have two.
    outline: list[list[Floats]] | None

    def __repr__(self) -> str:
        figures = "".join(
            f", {name}={value:.4g}" if isinstance(value, float) else f", {name}={value!r}"
            for name, value in self.summary.items()
        )
        return (
            f"Region({self.label}, size={self.size}, reward={self.reward:.4g}, "
            f"p_value={self.p_value:.3g}{figures})"
        )


@dataclass(frozen=True, eq=False)
class RegionsResult:
    labels: Indexes
    regions: list[Region]  # By falling reward
    threshold: float
    overall: dict[str, Any]  # The summary of all the rows
    best_p_value: float  # Of the best region that the search met, whether reported or not
    rows: Reference
    reaches: Floats  # By region: how far from its rows a new point may lie

    @property
    def fitness(self) -> float:
        return float(sum(region.reward for region in self.regions))

    def predict(self, X: Any) -> Indexes:
        """The label of each new point's nearest row, or -1 if that is out of reach."""
        found = self.rows.nearest(X, 1)
        labels = self.labels[found.rows[:, 0]]
        return np.where(found.distances[:, 0] <= np.append(self.reaches, 0)[labels], labels, -1)

    def to_geojson(self) -> dict[str, Any]:
        """A FeatureCollection with one MultiPolygon for each region."""
        if self.rows.points is None or np.shape(self.rows.points)[1] != 2:
            raise ValueError("GeoJSON needs coordinates with two columns")
        features = [
            {
                "type": "Feature",
                "id": region.label,
                "properties": region_properties(region),
                "geometry": {
                    "type": "MultiPolygon",
                    "coordinates": [[r.tolist() for r in rings] for rings in region.outline or []],
                },
            }
            for region in self.regions
        ]
        return {"type": "FeatureCollection", "features": features}

    def __repr__(self) -> str:
        return (
            f"RegionsResult({len(self.labels):,} points, {len(self.regions):,} regions with "
            f"{np.count_nonzero(self.labels >= 0):,} of them, fitness={self.fitness:g})"
        )


def region_properties(region: Region) -> dict[str, Any]:
    head = {"region": region.label, "size": region.size, "reward": region.reward}
    return {**head, "p_value": region.p_value, **region.summary}
