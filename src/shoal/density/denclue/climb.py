"""The hill climb of DENCLUE 2.0: move to the kernel-weighted mean of the points, and repeat.

The logarithm of the height lies above a paraboloid that touches it at any place x:
log f(x + u) >= log f(x) + step·u - |u|² / 2. So the height never falls along a step, and each
place vouches for a ball in which the height stays above a level. A climb whose ball meets a
scout's has a dense path to that scout, and need go no farther.

A climb may also leap, within such a ball. It crosses a plateau in far fewer steps and may end on
another hill, but never leaves the dense region that it started in.

The paper stops on a small gain in height, which on a plateau is far from the top. Here a climb
stops when its shrinking steps have little way left to go.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.density.denclue.field import Field, height_at, measure
from shoal.density.denclue.nearby import together
from shoal.density.grid.cells import Cells, cells_at, find_cell, occupied_cells
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel

# In bandwidths: the way left when a climb stops, and how near the ends of one hill then lie.
_ROUGH, _FINE = 1e-3, 1e-6
SAME_PLACE = 0.02
# A step this much shorter than the tolerance is rounding, on ground that is flat.
_FLAT = 1e-3
# The cutoff alone can tilt level ground by this much.
_CUTOFF_NOISE = 3e-7
_MOST_STEPS = 10_000
# A climb that leaps takes these first, and stays above the height that they reach.
PLAIN_STEPS = 2
_MOST_LEAPS, _LONGEST_LEAP = 200, 0.5


class Shelters(NamedTuple):
    """For each scout's cell, a ball in which the height is at least the level."""

    cells: Cells
    centers: Floats
    radii: Floats  # -1 if there is none
    level: float


class Climbs(NamedTuple):
    ends: Floats
    shelters: Integers  # The scout whose shelter a climb reached, or -1 if it went to the top
    heights: Floats  # At the start


def choose_scouts(points: Floats) -> tuple[Indexes, Integers]:
    """In each cell of a bandwidth the point nearest to the center, and each point's cell."""
    cells, homes = occupied_cells(points, np.zeros(points.shape[1]), 1.0)
    scouts = np.empty(len(cells.indexes), np.intp)
    _find_central(points, homes, np.full(len(scouts), np.inf), scouts)
    return scouts, homes


def shelters_at(density: Field, scouts: Floats, level: float) -> Shelters:
    heights, steps = measure(density, scouts)
    room = 2 * (np.log(np.maximum(heights, level)) - math.log(level))
    radii = np.where(heights >= level, np.sqrt((steps * steps).sum(axis=1) + room), -1.0)
    return Shelters(cells_at(np.floor(scouts)), scouts + steps, radii, level)


def climb(
    density: Field,
    starts: Floats,
    shelters: Shelters | None = None,
    tolerance: float = _ROUGH,
    leaps: bool = False,
) -> Climbs:
    n, d = starts.shape
    if shelters is None:
        shelters = Shelters(cells_at(np.empty((0, d))), np.empty((0, d)), np.empty(0), math.inf)
    climbs = Climbs(np.array(starts, order="C"), np.empty(n, np.int32), np.empty(n))

    def task(start: int, stop: int) -> None:
        _climb(
            start, stop, density, shelters, tolerance, leaps * _MOST_LEAPS, np.zeros((3, d)), climbs
        )

    parallel(task, n, grain=8, stage="climbing")
    return climbs


def summits(density: Field, ends: Floats) -> tuple[Floats, Indexes]:
    """The attractors, and the one that each end belongs to. As in the paper, ends that lie
    together are one, and the climb goes on from there with a smaller tolerance."""
    firsts, groups = together(ends, SAME_PLACE)
    tops = climb(density, ends[firsts], tolerance=_FINE, leaps=True).ends
    firsts, merged = together(tops, SAME_PLACE)
    return tops[firsts], merged[groups]


@kernel
def _find_central(points: Floats, homes: Integers, least: Floats, scouts: Indexes) -> None:
    for row in range(len(points)):
        square = 0.0
        for value in points[row]:
            square += (value - np.floor(value) - 0.5) ** 2
        if square < least[homes[row]]:
            least[homes[row]], scouts[homes[row]] = square, row


@kernel
def _climb(
    start: int,
    stop: int,
    density: Field,
    shelters: Shelters,
    tolerance: float,
    last_leap: int,
    spare: Floats,
    climbs: Climbs,
) -> None:
    step, before, index = spare[0], spare[1], spare[2]
    flat = max(tolerance * _FLAT, _CUTOFF_NOISE)
    for row in range(start, stop):
        place, last, calm = climbs.ends[row], 0.0, 0
        base, stretch, leaps_end = 0.0, 1.0, last_leap
        climbs.shelters[row] = -1
        # Where leaps have not reached the top, the ground is too flat for plain steps to do so.
        for count in range(2 * last_leap or _MOST_STEPS):
            height = height_at(density, place, step)
            if not count:
                climbs.heights[row] = height
            if height >= shelters.level:
                climbs.shelters[row] = _shelter(shelters, place, height, step, index)
                if climbs.shelters[row] >= 0:
                    break
            square = onward = 0.0
            for axis in range(len(place)):
                square, onward = square + step[axis] ** 2, onward + before[axis] * step[axis]
                before[axis] = step[axis]
            length, followed_leap = math.sqrt(square), stretch != 1
            if count == PLAIN_STEPS:
                base = height
            if PLAIN_STEPS <= count < leaps_end and length > flat:
                # Barzilai and Borwein's step, from the curvature along the last one.
                bend = 1 - onward / (last * last)
                wish = stretch / bend if bend > 0 else math.inf
                if length * wish < tolerance / 10:
                    leaps_end = 0
                room = 1 + math.sqrt(1 + 2 * max(0.0, math.log(height / base)) / square)
                stretch = max(1.0, min(wish, room, _LONGEST_LEAP / length))
            else:
                stretch = 1.0
            has_moved = False
            for axis in range(len(place)):
                moved = place[axis] + stretch * step[axis]
                has_moved |= moved != place[axis]
                place[axis] = moved
            if length <= flat or not has_moved:
                break
            if count and stretch == 1 and not followed_leap:
                # Steps that shrink by a ratio r have length * r / (1 - r) left to go. A plain
                # step never turns back, so one that does is down to the density's error.
                calm = calm + 1 if square <= tolerance * (last - length) else 0
                if calm == 2 or onward < 0:
                    break
            last = length


@inline
def _shelter(shelters: Shelters, place: Floats, height: float, step: Floats, index: Floats) -> int:
    for axis in range(len(place)):
        index[axis] = np.floor(place[axis])
    scout = find_cell(shelters.cells, index)
    if scout < 0 or shelters.radii[scout] < 0:
        return -1
    apart = stride = 0.0
    for axis in range(len(place)):
        apart += (place[axis] + step[axis] - shelters.centers[scout, axis]) ** 2
        stride += step[axis] ** 2
    gap = math.sqrt(apart) - shelters.radii[scout]
    return scout if gap <= 0 or gap**2 <= stride + 2 * math.log(height / shelters.level) else -1
