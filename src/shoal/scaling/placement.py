"""Places new points in a finished map, each where its own stress is least."""

import math

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats
from shoal.engine.kernel import helper, kernel
from shoal.engine.scalar import peek
from shoal.scaling.pairs import LANES, as_lanes

_NEAREST_STARTS = 3
_MOST_STEPS = 1000
_TOLERANCE = 1e-10


def place(embedding: Floats, targets: Floats, weights: Floats) -> Floats:
    """Each row of `targets` holds the wanted lengths to the map's points, or NaN at weight 0.

    The starts are the solution of the linearized problem, which is exact for distances that the
    map can keep, and the places of the nearest points.
    """
    unit = np.abs(embedding).max() or 1.0
    points, known = embedding / unit, np.where(weights > 0, targets / unit, 0)
    n_nearest = min(_NEAREST_STARTS, len(points))
    nearest = np.where(weights > 0, known, math.inf).argpartition(n_nearest - 1)[:, :n_nearest]
    starts = np.concatenate([_linearized(points, known, weights)[:, None], points[nearest]], axis=1)
    stresses = np.empty(starts.shape[:2])
    lanes, step = as_lanes(points), np.empty(points.shape[1])
    _settle_all(lanes, as_lanes(known.T), as_lanes(weights.T), starts, stresses, step)
    return np.asarray(unit * starts[np.arange(len(starts)), stresses.argmin(axis=1)])


def _linearized(points: Floats, targets: Floats, weights: Floats) -> Floats:
    """|y - p|² = t² is linear in y once |y|² counts as one more unknown."""
    design = np.column_stack([-2 * points, np.ones(len(points))])
    used = weights > 0
    normal = (design.T * used[:, None]) @ design
    right = (used * (targets**2 - (points**2).sum(axis=1))) @ design
    return np.asarray((np.linalg.pinv(normal, hermitian=True) @ right[..., None])[:, :-1, 0])


@kernel
def _settle_all(
    lanes: Floats, targets: Floats, weights: Floats, starts: Floats, stresses: Floats, step: Floats
) -> None:
    for row in range(len(starts)):
        for start in range(starts.shape[1]):
            stress = math.inf
            for _ in range(_MOST_STEPS):
                before = stress
                stress = _majorize(lanes, targets[row], weights[row], starts[row, start], step)
                if not stress < before * (1 - _TOLERANCE):
                    break
            stresses[row, start] = stress


@helper
def _majorize(
    lanes: Floats, targets: Floats, weights: Floats, place: Floats, step: Floats
) -> float:
    """Take one step of SMACOF for one point, and return the stress before it."""
    n_axes, stride = lanes.shape
    stress = total_weight = simd.full(0, lanes, LANES)
    for axis in range(n_axes):
        step[axis] = 0
    for point in range(0, stride, LANES):
        squares = simd.full(1e-34, lanes, LANES)
        for axis in range(n_axes):
            gap = simd.load(lanes, axis * stride + point, LANES) - peek(place, axis)
            squares += gap * gap
        lengths, weight = simd.sqrt(squares), simd.load(weights, point, LANES)
        errors = lengths - simd.load(targets, point, LANES)
        stress += weight * errors * errors
        total_weight += weight
        pulls = weight * errors / lengths
        for axis in range(n_axes):
            gap = simd.load(lanes, axis * stride + point, LANES) - peek(place, axis)
            step[axis] += simd.total(pulls * gap)
    for axis in range(n_axes):
        place[axis] += step[axis] / simd.total(total_weight)
    return float(simd.total(stress))
