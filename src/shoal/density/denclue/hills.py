"""From points to attractors, and from attractors to clusters.

Scouts, one point from each cell, leap to the top and map the hills. The other points climb only
until they have a dense path to a scout, which settles their cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.density.denclue.climb import choose_scouts, climb, shelters_at, summits
from shoal.density.denclue.field import Field, measure
from shoal.density.denclue.passes import find_passes
from shoal.density.grid.coordinates import bounds, is_line
from shoal.density.grid.level import Landscape, best_level
from shoal.density.grid.tally import typical_weight
from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.union_find import connect

# The more hills there are, the higher chance raises one of them.
_PROMINENCE, _PER_HILL = 0.3, 0.35
# Just above the heights of a lone point and of a pair, in their weights.
_LONE, _PAIR = 1.05, 2.05


class Hills(NamedTuple):
    tops: Floats  # Highest first
    top_heights: Floats
    top_groups: Indexes  # -1 under the level
    scouts: Indexes
    groups: Indexes  # For each point
    heights: Floats
    level: float


class Survey(NamedTuple):
    """What the scouts found."""

    scouts: Indexes
    hills: Indexes  # The attractor of each
    tops: Floats
    land: Landscape
    level: float
    score: float  # Of the level, if it was chosen


def survey(
    density: Field, points: Floats, weights: Floats, level: float | None, join: bool
) -> Survey:
    """Map the hills, and choose the level if it is None."""
    scouts, homes = choose_scouts(points)
    starts = points[scouts]
    tops, heights, hills = _ranked(density, climb(density, starts, leaps=join).ends)
    floor = _least_level(weights, heights) if level is None else level
    land = find_passes(density, tops, heights, starts, hills, floor if join else math.inf)
    if level is not None or not join:
        return Survey(scouts, hills, tops, land, floor, 0.0)
    masses = np.bincount(hills, np.bincount(homes, weights), len(tops))
    land = land._replace(masses=masses.astype(np.float64))
    prominence = _PROMINENCE + _PER_HILL * math.log(np.count_nonzero(heights >= floor))
    chosen = best_level(land, floor, prominence, typical_weight(weights), is_line(bounds(points)))
    return Survey(scouts, hills, tops, land, *chosen)


def map_hills(density: Field, points: Floats, found: Survey, join: bool) -> Hills:
    scouts, hills, tops, land, level, _ = found
    starts = points[scouts]
    others = np.ones(len(points), bool)
    scout_heights, _ = measure(density, starts)
    # Below the level, only the plain climb says where a scout belongs.
    others[scouts] = (scout_heights < level) & join
    rows = np.flatnonzero(others)
    shelters = shelters_at(density, starts, level) if join else None
    climbs = climb(density, points.take(rows, axis=0), shelters)
    alone = np.flatnonzero(climbs.shelters < 0)
    n_mapped = len(tops)
    tops, heights, renamed = _ranked(density, np.concatenate([tops, climbs.ends[alone]]))
    hills, lone_hills, mapped = renamed[hills], renamed[n_mapped:], renamed[:n_mapped]
    land = land._replace(sources=mapped[land.sources], targets=mapped[land.targets])
    is_new = (heights[lone_hills] >= level) & ~np.isin(lone_hills, mapped)
    lands = [land]
    if join and is_new.any():
        # Some points found a dense hill that no scout had.
        starts = np.concatenate([starts, points[rows[alone[is_new]]]])
        owners = np.append(hills, lone_hills[is_new])
        lands.append(find_passes(density, tops, heights, starts, owners, level))
    top_groups = np.where(heights >= level, _joined(lands, len(tops), level), -1)

    groups, point_heights = np.empty(len(points), np.intp), np.empty(len(points))
    groups[scouts] = top_groups[hills]
    groups[rows] = top_groups[hills][climbs.shelters]
    groups[rows[alone]] = top_groups[lone_hills]
    # A leap may have found a hill that no point belongs to.
    is_held = np.zeros(len(tops) + 1, bool)
    is_held[groups] = True
    top_groups[~is_held[top_groups]] = -1
    point_heights[rows], point_heights[scouts] = climbs.heights, scout_heights
    return Hills(tops, heights, top_groups, scouts, groups, point_heights, level)


def _ranked(density: Field, ends: Floats) -> tuple[Floats, Floats, Indexes]:
    tops, hills = summits(density, ends)
    heights, _ = measure(density, tops)
    order = np.argsort(-heights, kind="stable")
    return tops[order], heights[order], np.argsort(order)[hills]


def _least_level(weights: Floats, heights: Floats) -> float:
    """The lowest automatic level. Pairs are noise too, unless no hill is much higher."""
    weight, highest = float(np.median(weights)), float(heights[0])
    return min(max(_LONE * weight, min(_PAIR * weight, highest / 2)), highest / _LONE)


def _joined(lands: list[Landscape], n_hills: int, level: float) -> Indexes:
    sources = np.concatenate([land.sources[land.passes >= level] for land in lands])
    targets = np.concatenate([land.targets[land.passes >= level] for land in lands])
    return connect(n_hills, sources, targets).astype(np.intp)
