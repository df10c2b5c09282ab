"""Input for the methods that need coordinates, and not only distances."""

import math
from typing import Any, Literal

import numpy as np

from shoal.engine.arrays import Floats, frozen
from shoal.engine.kernel import kernel
from shoal.geometry.checks import as_points, as_positive, as_queries, densified
from shoal.geometry.metric import resolve_metric
from shoal.geometry.sphere import places_of, unit_vectors

SpaceName = Literal["euclidean", "geographic"]

_EARTH_KM = 6371.0088
# Up to this many cells from the origin, a float places a point well within its cell.
_MOST_CELLS = 2.0**40


def as_coordinates(X: Any, metric: str, n_columns: int | None = None) -> Floats:
    """The rows in float64, or places as points of the globe in km. New points give `n_columns`."""
    if metric not in ("euclidean", "geographic"):
        raise ValueError(f'metric must be "euclidean" or "geographic", got {metric!r}')
    if n_columns is None:
        points = as_points(X)
    else:
        points = densified(as_queries(X, 2 if metric == "geographic" else n_columns))
    if metric == "geographic":
        radians = frozen(resolve_metric(metric, None, None).prepare(points), np.float64)
        return frozen(_EARTH_KM * unit_vectors(radians))
    return frozen(points, np.float64)


def as_given(coordinates: Floats, metric: str) -> Floats:
    """The inverse of `as_coordinates`."""
    return np.degrees(places_of(coordinates)) if metric == "geographic" else coordinates


def positive_or_auto(value: object, name: str, *, allow_zero: bool = False) -> float | None:
    if isinstance(value, str) and value == "auto":
        return None
    return as_positive(value, f'{name}, unless it is "auto",', allow_zero=allow_zero)


def readable(length: float) -> float:
    """Three digits, which can be read and typed again."""
    return float(f"{length:.3g}")


def bounds(points: Floats) -> Floats:
    """Each column's least value, above its greatest."""
    box = np.stack([points[0], points[0]])
    _widen(points, box)
    return box


def is_line(box: Floats) -> bool:
    """Whether at most one column varies."""
    return bool(np.count_nonzero(box[0] < box[1]) <= 1)


def origin_of(box: Floats, size: float, name: str) -> Floats:
    """Each column's least value, unless that is so remote that subtracting it would blur the
    rest. Then the value nearest to zero, which costs no point its precision."""
    low, high = box
    with np.errstate(over="ignore"):
        origin: Floats = np.where((high - low) / size < _MOST_CELLS, low, np.clip(0, low, high))
        if not math.isfinite(np.abs((box - origin) / size).max()):
            raise ValueError(f"{name} {size:g} is too small beside the values of X: raise it")
    return origin


@kernel
def _widen(points: Floats, box: Floats) -> None:
    for axis in range(points.shape[1]):
        low, high = box[0, axis], box[1, axis]
        for row in range(len(points)):
            low, high = min(low, points[row, axis]), max(high, points[row, axis])
        box[0, axis], box[1, axis] = low, high
