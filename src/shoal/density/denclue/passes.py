"""The passes between neighboring hills: how high a path from one attractor to another can stay.

A path runs down one climb, across to a neighboring start on the other hill, and up its climb.
The crossing is bent onto the ridge by splitting its weakest link and lifting the new corner
sideways. Its height is a lower bound (see `climb`) that holds all along it, not only at the
corners, so hills are never joined across a valley.
"""

import math

import numpy as np

from shoal.density.denclue.climb import PLAIN_STEPS
from shoal.density.denclue.field import Field, height_at, measure
from shoal.density.denclue.nearby import neighbor_pairs
from shoal.density.grid.level import Landscape
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import scratch

_NEIGHBORS, _NEIGHBORING_HILLS = 10, 5
_CORNERS = 48
_LIFTS = 6
# In the logarithm of the height.
_TOLERANCE = 1e-3


def find_passes(
    density: Field, tops: Floats, heights: Floats, starts: Floats, hills: Indexes, floor: float
) -> Landscape:
    """Link the attractors, which come highest first. `hills` holds the one that each start climbs
    to. Passes under `floor` are left out."""
    n_dense = int(np.count_nonzero(heights >= floor))
    places = np.concatenate([starts[hills < n_dense], tops[:n_dense]])
    owners = np.concatenate([hills[hills < n_dense], np.arange(n_dense)])
    ones = others = np.empty(0, np.intp)
    if n_dense > 1:
        direct = neighbor_pairs(tops[:n_dense], _NEIGHBORING_HILLS) + len(places) - n_dense
        pairs = np.hstack([neighbor_pairs(places, _NEIGHBORS), direct])
        ones, others = _best_crossings(density, places, owners, pairs)
    passes = crossing_heights(density, places[ones], places[others], floor)
    sources, targets = owners[ones], owners[others]
    passes = np.minimum(passes, heights[np.maximum(sources, targets)])
    order = np.argsort(-passes, kind="stable")[: np.count_nonzero(passes >= floor)]
    return Landscape(heights, np.empty(0), sources[order], targets[order], passes[order])


def crossing_heights(density: Field, ones: Floats, others: Floats, floor: float) -> Floats:
    """For each pair of places, a height that some path between their attractors stays above.
    One under `floor` may be far too low."""
    heights = np.empty(len(ones))

    def task(start: int, stop: int) -> None:
        corners = np.empty((2, _CORNERS, ones.shape[1]))
        _cross(start, stop, density, ones, others, math.log(floor), corners, heights)

    parallel(task, len(ones), grain=4, stage="joining hills")
    return heights


def _best_crossings(
    density: Field, places: Floats, owners: Indexes, pairs: Indexes
) -> tuple[Indexes, Indexes]:
    """For each two hills, the pair of places that is highest at its ends and its middle."""
    ones, others = pairs[:, owners[pairs[0]] != owners[pairs[1]]]
    codes = np.unique(np.minimum(ones, others) * len(places) + np.maximum(ones, others))
    ones, others = np.divmod(codes, len(places))
    heights, _ = measure(density, places)
    middles, _ = measure(density, places[ones] / 2 + places[others] / 2)
    lowest = np.minimum(middles, np.minimum(heights[ones], heights[others]))
    low, high = np.sort(owners[np.stack([ones, others])], axis=0)
    hills = low * len(places) + high
    order = np.lexsort((-lowest, hills))
    best = order[np.diff(hills[order], prepend=-1) > 0]
    return ones[best], others[best]


@kernel
def _cross(
    start: int,
    stop: int,
    density: Field,
    ones: Floats,
    others: Floats,
    floor: float,
    corners: Floats,
    heights: Floats,
) -> None:
    places, steps = corners[0], corners[1]
    # Corner 1 is the path's end. Each of the others starts a link.
    logs, bounds = scratch(_CORNERS, np.float64), scratch(_CORNERS, np.float64)
    following = scratch(_CORNERS, np.int64)
    for pair in range(start, stop):
        for axis in range(places.shape[1]):
            places[0, axis], places[1, axis] = ones[pair, axis], others[pair, axis]
        for end in range(2):
            logs[end] = _ascend(density, places, steps, end, end, end)
        following[0], bounds[1], weakest = 1, math.inf, int(np.int64(0))
        bounds[0] = _link_bound(places, steps, logs, weakest, following[0])
        lowest = min(logs[0], logs[1])
        for new in range(2, _CORNERS):
            if lowest < floor or bounds[weakest] >= lowest - _TOLERANCE:
                break
            after = following[weakest]
            for axis in range(places.shape[1]):
                places[new, axis] = places[weakest, axis] / 2 + places[after, axis] / 2
            logs[new] = _ascend(density, places, steps, new, weakest, after)
            following[weakest], following[new], lowest = new, after, min(lowest, logs[new])
            bounds[weakest] = _link_bound(places, steps, logs, weakest, new)
            bounds[new] = _link_bound(places, steps, logs, new, after)
            for link in range(new + 1):
                if bounds[link] < bounds[weakest]:
                    weakest = link
        heights[pair] = math.exp(bounds[weakest]) if lowest >= floor else 0.0


@helper
def _ascend(
    density: Field, places: Floats, steps: Floats, corner: int, one: int, other: int
) -> float:
    """Climb at right angles to the line between two corners, or freely if they are the same one,
    and return the log height."""
    most = PLAIN_STEPS if one == other else _LIFTS
    place, step = places[corner], steps[corner]
    height = 0.0
    for count in range(most + 1):
        height = height_at(density, place, step)
        along = square = stride = 0.0
        for axis in range(len(place)):
            gap = places[other, axis] - places[one, axis]
            along, square = along + step[axis] * gap, square + gap * gap
            stride += step[axis] ** 2
        share = along / square if square else 0.0
        if count == most or not stride - share * along > _TOLERANCE / 4:
            break
        for axis in range(len(place)):
            place[axis] += step[axis] - share * (places[other, axis] - places[one, axis])
    return math.log(height) if height > 0 else -math.inf


@helper
def _link_bound(places: Floats, steps: Floats, logs: Floats, one: int, other: int) -> float:
    """The least, along a straight link, of the higher of its two ends' paraboloids."""
    square = forward = backward = 0.0
    for axis in range(places.shape[1]):
        gap = places[other, axis] - places[one, axis]
        square += gap * gap
        forward += steps[one, axis] * gap
        backward -= steps[other, axis] * gap
    # Each end's lead over the other's paraboloid. The lead changes linearly along the link.
    lead = max(0.0, logs[one] - (logs[other] + backward - square / 2))
    other_lead = max(0.0, logs[other] - (logs[one] + forward - square / 2))
    at = lead / (lead + other_lead) if lead + other_lead > 0 else 0.5
    return float(min(logs[one], logs[other], logs[one] + at * forward - at * at * square / 2))
