"""What a metric's name and parameters mean, and which rows it accepts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from shoal.engine.arrays import Reals, frozen
from shoal.geometry import formulas
from shoal.geometry.checks import as_positive, describe_cell, first_cell

MetricName: TypeAlias = str | Callable[..., float]

EARTH_RADIUS_KM = 6371.0088
# SciPy's other metrics for which any value but 0 is a member of a set.
ON_SETS = ("dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")

_ALIASES = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "matching": "hamming",
    "p": "minkowski",
}
_MINKOWSKI_NAMES = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}
_FORMULAS = {
    "chebyshev": formulas.CHEBYSHEV,
    "correlation": formulas.COSINE,
    "cosine": formulas.COSINE,
    "euclidean": formulas.EUCLIDEAN,
    "geographic": formulas.GREAT_CIRCLE,
    "hamming": formulas.HAMMING,
    "haversine": formulas.GREAT_CIRCLE,
    "jaccard": formulas.JACCARD,
    "manhattan": formulas.MANHATTAN,
    "minkowski": formulas.MINKOWSKI,
    "sqeuclidean": formulas.SQUARED_EUCLIDEAN,
}
# Beyond these, the product of two lengths leaves the range of float64.
_SQUARED_LENGTHS = (1e-200, 1e200)


@dataclass(frozen=True)
class Metric:
    """A metric under its one canonical name, or a callable."""

    name: MetricName = "euclidean"
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def formula(self) -> formulas.Formula | None:
        """How kernels compute it, or None if only SciPy can or the distances are given."""
        if callable(self.name) or self.name not in _FORMULAS or "w" in self.parameters:
            return None
        constant = EARTH_RADIUS_KM if self.name == "geographic" else self.parameters.get("p", 1.0)
        return formulas.Formula(_FORMULAS[self.name], constant)

    def prepare(self, points: Reals) -> Reals:
        """Checked points as the rows that the formula reads."""
        if self.name in ("haversine", "geographic"):
            return _places(points, in_degrees=self.name == "geographic")
        if self.name == "correlation":
            # Comparing the ends first spares most rows a second pass.
            is_constant = points[:, 0] == points[:, -1]
            is_constant[is_constant] = (points[is_constant] == points[is_constant, :1]).all(axis=1)
            refuse_directionless(is_constant, self.name)
            points = frozen(points, np.float64)
            points = frozen(points - points.mean(axis=1, keepdims=True))
        if self.name in ("correlation", "cosine"):
            return _directions(points)
        return points


def resolve_metric(
    metric: MetricName | Metric = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    p: float | None = None,
) -> Metric:
    """Read scikit-learn's three metric parameters. `p` counts only for Minkowski's metric."""
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric_params, Mapping | None):
        raise ValueError(f"metric_params must be a dict or None, got {metric_params!r}")
    parameters = {key: value for key, value in (metric_params or {}).items() if value is not None}
    if callable(metric):
        return Metric(metric, dict(metric_params or {}))
    if not isinstance(metric, str):
        raise ValueError(f"metric must be a name or a callable, got {metric!r}")
    name = _ALIASES.get(metric.lower(), metric.lower())
    if name == "minkowski":
        power = as_positive(parameters.pop("p", 2 if p is None else p), "p", allow_infinite=True)
        name = _MINKOWSKI_NAMES.get(power, name)
        if name == "minkowski":
            parameters["p"] = power
    if name in metric_names():
        weighable = name not in ("geographic", "gower", "haversine", "precomputed")
        known = {"p": name == "minkowski", "w": weighable}
        known["kinds"] = known["weights"] = name == "gower"
        if unknown := [key for key in parameters if not known.get(key)]:
            raise ValueError(f"The {name} metric has no parameter {unknown[0]!r}")
    return Metric(name, parameters)


def metric_names() -> list[str]:
    return sorted([*_FORMULAS, "gower", "precomputed"])


def refuse_directionless(directionless: Any, name: MetricName) -> None:
    if directionless.any():
        fault = "constant" if name == "correlation" else "all zeros"
        raise ValueError(
            f"The {name} distance is undefined for row {int(directionless.argmax())}, which is "
            f"{fault}: drop the row or choose another metric"
        )


def _directions(points: Reals) -> Reals:
    with np.errstate(over="ignore", under="ignore"):
        squares = np.einsum("ij,ij->i", points, points, dtype=np.float64)
    if _SQUARED_LENGTHS[0] < squares.min() and squares.max() < _SQUARED_LENGTHS[1]:
        return points
    largest = np.abs(points).max(axis=1, keepdims=True)
    refuse_directionless(largest == 0, "cosine")
    # Scaling by a power of two changes no bit of a cosine.
    return frozen(np.ldexp(points, -np.frexp(largest)[1]))


def _places(points: Reals, in_degrees: bool) -> Reals:
    """Latitude and longitude in radians, and the cosine of the latitude."""
    if points.shape[1] != 2:
        raise ValueError(
            f"Places need 2 columns, latitude and then longitude, got {points.shape[1]}"
        )
    # The margin admits a pole that was rounded in float32.
    limits = np.array([90.0, 360.0]) if in_degrees else np.array([0.5, 2.0]) * 3.141593
    outside = np.abs(points) > limits
    if outside.any():
        cell = first_cell(outside)
        remedy = (
            "the degree range: the columns are latitude (-90 to 90), then longitude"
            if in_degrees
            else "the radian range: for degrees and km, use the geographic metric"
        )
        raise ValueError(f"{points[cell]:g} at {describe_cell(cell)} is outside {remedy}")
    places = np.empty((len(points), 3))
    np.multiply(points, math.pi / 180 if in_degrees else 1.0, out=places[:, :2], dtype=np.float64)
    np.cos(places[:, 0], out=places[:, 2])
    return frozen(places)
