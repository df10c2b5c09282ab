"""Chooses the density level at which to cut a landscape of cells or hills into clusters.

A peak is real if it stands above the pass to a higher one by more than counting noise explains.
Heights are compared by their roots, whose noise is the same at any density. A level earns the
root of each cluster's mass, so that parting real peaks pays. It loses for clusters without a real
peak, and for the mass that it leaves outside the real ones.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes, Integers
from shoal.engine.kernel import kernel
from shoal.geometry.union_find import find, join

# One thin place parts a line, where a path in the plane could go around it. So there a peak must
# stand out farther the more observations there are: up to so many times, at so many.
_STRICTER_ON_A_LINE, _FULL_LINE = 1.6, 1000
_RUNGS = 48
_FRAGMENT_COST = 0.5
# A group of fewer observations is a fragment whatever its peak, unless the data is that small.
_FEWEST, _SMALL_SHARE = 15, 0.1
# Levels that score this near the best are as good, and the middle one is the safest.
_AS_GOOD = 0.995


class Landscape(NamedTuple):
    """Nodes from the highest down, and links between them from the highest down."""

    heights: Floats
    masses: Floats
    sources: Indexes
    targets: Indexes
    passes: Floats


def best_level(
    land: Landscape, lowest: float, prominence: float, draw: float, is_line: bool
) -> tuple[float, float]:
    """A level of at least `lowest`, and its score. A real peak's root is `prominence` above its
    pass's, where heights are counted in `draw`, the weight of one observation."""
    if is_line:
        fullness = min(1.0, math.log(max(1.0, land.masses.sum() / draw), _FULL_LINE))
        prominence *= max(1.0, _STRICTER_ON_A_LINE * fullness)
    size = len(land.heights)
    floors = np.zeros(size)
    _find_floors(land, np.arange(size, dtype=np.int32), floors)
    is_real = np.sqrt(land.heights) - np.sqrt(floors) >= prominence * math.sqrt(draw)
    if not is_real.any():
        return lowest, 0.0
    top = max(lowest, land.heights[0])
    levels = lowest * (top / lowest) ** np.linspace(1, 0, _RUNGS)
    scores = np.empty(_RUNGS)
    shares, least = land.masses / land.masses.sum(), _FEWEST * draw / land.masses.sum()
    parents = np.arange(size, dtype=np.int32)
    _score(land, is_real, min(least, _SMALL_SHARE), levels, parents, shares, scores)
    good = np.flatnonzero(scores >= scores.max() - (1 - _AS_GOOD) * abs(scores.max()))
    return float(levels[good[len(good) // 2]]), float(scores.max())


@kernel
def _find_floors(land: Landscape, parents: Integers, floors: Floats) -> None:
    """The level at which each node meets a higher one. A set's root is its highest node."""
    for link in range(len(land.passes)):
        one, other = find(parents, land.sources[link]), find(parents, land.targets[link])
        if join(parents, one, other):
            floors[max(one, other)] = land.passes[link]


@kernel
def _score(
    land: Landscape,
    is_real: Flags,
    least: float,
    levels: Floats,
    parents: Integers,
    shares: Floats,
    scores: Floats,
) -> None:
    link = 0
    for rung, level in enumerate(levels):
        while link < len(land.passes) and land.passes[link] >= level:
            one, other = find(parents, land.sources[link]), find(parents, land.targets[link])
            if join(parents, one, other):
                shares[min(one, other)] += shares[max(one, other)]
            link += 1
        worth = covered = 0.0
        for node in range(len(parents)):
            if land.heights[node] < level:
                break
            if parents[node] == node:
                counts = is_real[node] and shares[node] >= least
                worth += math.sqrt(shares[node]) * (1.0 if counts else -_FRAGMENT_COST)
                covered += shares[node] * counts
        scores[rung] = worth * covered
