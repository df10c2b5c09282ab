"""Polygons around the regions of a plane or of the globe.

The places are triangulated together with blank points laid where there are none, and a border runs
through the midpoints of the edges that leave a region. So an outline holds all of its region's
places and no others, and outlines never cross. The globe is drawn as GeoJSON sees it: a plane of
longitude and latitude, cut at longitude 180.
"""

import math
from typing import TypeAlias

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.geometry.union_find import connect

# Closed rings: the outer one, counterclockwise, and then the holes.
Polygon: TypeAlias = list[Floats]

_STEPS = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3)])
_FRAME = np.array([180.0, 90.0])
_TURN = np.array([360.0, 0.0])


def outlines(xy: Floats, labels: Indexes, on_globe: bool) -> list[list[Polygon]]:
    """Each region's polygons. On the globe, x is longitude and y is latitude, in degrees."""
    from scipy.spatial import KDTree

    if labels.max() < 0:
        return []
    if on_globe:
        xy = np.column_stack([_wrapped(xy[:, 0]), xy[:, 1]])
    xy, firsts = np.unique(xy, axis=0, return_index=True)
    labels, count = labels[firsts], labels.max() + 1
    # Qhull works best near the origin and near a unit size.
    origin, unit = np.median(xy[labels >= 0], axis=0), np.ptp(xy, axis=0).max() or 1.0
    tree, inside = KDTree(xy / unit, balanced_tree=False), np.flatnonzero(labels >= 0)
    spacings = unit * tree.query(xy[inside] / unit, [min(5, len(xy))])[0][:, 0]
    by_region = [each for n in range(count) if len(each := np.flatnonzero(labels[inside] == n))]
    members = [xy[inside[each]] for each in by_region]
    reaches = [_reach(xy[inside[each]], spacings[each], on_globe) for each in by_region]
    points, labels = _with_blanks(xy, labels, members, reaches, on_globe)
    polygons: list[list[Polygon]] = [[] for _ in range(count)]
    for label, rings in _trace((points - origin) / max(reaches), points, labels):
        if on_globe:
            rings = [_within_frame(ring) for ring in rings]
        rings = sorted((ring for ring in rings if len(ring) > 3), key=_area, reverse=True)
        if rings and _area(rings[0]) > 0:
            polygons[label].append(rings)
    return [sorted(each, key=lambda rings: -_area(rings[0])) for each in polygons]


def _reach(members: Floats, spacings: Floats, on_globe: bool) -> float:
    """How wide an empty patch must be to lie outside the region."""
    width, height = np.ptp(members, axis=0)
    if on_globe:
        width = min(width, np.ptp(members[:, 0] % 360))
    # A wide region does not fall apart into islands where its rows are sparse.
    reach = float(max(np.quantile(spacings, 0.9), width / 25, height / 25)) or 1.0
    return min(reach, 20.0) if on_globe else reach


def _wrapped(longitudes: Floats) -> Floats:
    return np.where(np.abs(longitudes) > 180, (longitudes + 180) % 360 - 180, longitudes)


def _with_blanks(
    xy: Floats, labels: Indexes, members: list[Floats], reaches: list[float], on_globe: bool
) -> tuple[Floats, Indexes]:
    from scipy.spatial import KDTree

    turns = (0 * _TURN, _TURN, -_TURN) if on_globe else (0 * _TURN,)
    unit = max(reaches)
    tree = KDTree(np.vstack([xy + turn for turn in turns]) / unit, balanced_tree=False)
    blanks, corners = [], []
    for inside, reach in zip(members, reaches, strict=True):
        squares = np.unique(np.round((inside - inside[0]) / reach), axis=0)
        nodes = inside[0] + reach * np.unique((squares[:, None] + _STEPS).reshape(-1, 2), axis=0)
        blanks.append(nodes[tree.query(nodes / unit)[0] > 1.01 * reach / unit])
        corners += [nodes.min(axis=0) - reach, nodes.max(axis=0) + reach]
    low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    frame = np.array([low, high, (low[0], high[1]), (high[0], low[1])])
    # Far places change no border, and one remote place would cost Qhull its precision.
    is_near = ((xy >= low) & (xy <= high)).all(axis=1)
    is_near[:] |= on_globe
    points = np.vstack([xy[is_near], *blanks, *([] if on_globe else [frame])])
    labels = np.append(labels[is_near], np.full(len(points) - is_near.sum(), -1))
    return _with_seam(points, labels, min(reaches)) if on_globe else (points, labels)


def _with_seam(points: Floats, labels: Indexes, reach: float) -> tuple[Floats, Indexes]:
    """Line both sides of longitude 180 alike, so that a region's two halves meet there."""
    from scipy.spatial import KDTree

    points[:, 0] = _wrapped(points[:, 0])
    distances = 180 - np.abs(points[:, 0])
    # The seam needs detail only beside the points that lie near it.
    step = max(reach / 2, 1e-9)
    beside = np.round(points[distances < 8 * step, 1] / step)[:, None] + np.arange(-2, 3)
    coarse = step * np.round(np.arange(-135, 136) / step)
    heights = np.unique(np.append(step * beside, coarse))
    seam = np.column_stack([np.full(len(heights), 180.0), heights])
    folded = np.column_stack([points[:, 0] % 360, points[:, 1]])
    gaps, nearest = KDTree(folded, balanced_tree=False).query(seam)
    sides = np.where((np.abs(heights) <= 90) & (gaps < 45), labels[nearest], -1)
    beyond = seam + np.array([step / 4, 0])
    mirror = np.array([-1, 1])
    points = np.vstack([points, seam, seam * mirror, beyond, beyond * mirror])
    return points, np.concatenate([labels, sides, sides, np.full(2 * len(seam), -1)])


def _trace(scaled: Floats, points: Floats, labels: Indexes) -> list[tuple[int, Polygon]]:
    """The rings around each connected part of a region."""
    from scipy.spatial import Delaunay

    # Each triangle runs counterclockwise from `first`, in each of its three rotations.
    triangles = Delaunay(scaled).simplices.astype(np.intp)
    first, second, third = (np.roll(triangles, -turn, axis=1).ravel() for turn in range(3))
    is_inner = (labels[first] == labels[second]) & (labels[first] >= 0)
    parts = connect(len(points), first[is_inner], second[is_inner])
    leaves = (labels[first] >= 0) & ~is_inner
    first, second, third = first[leaves], second[leaves], third[leaves]
    # With the region on its left, a border enters a triangle by one edge and leaves by another.
    turns_right = labels[third] == labels[first]
    exits = np.where(turns_right, third * len(points) + second, first * len(points) + third)
    following = dict(zip((first * len(points) + second).tolist(), exits.tolist(), strict=True))
    found: dict[int, Polygon] = {}
    while following:
        start, edge = following.popitem()
        edges = [start]
        while edge in following:
            edges.append(edge)
            edge = following.pop(edge)
        inside, outside = np.divmod([*edges, start], len(points))
        found.setdefault(int(parts[inside[0]]), []).append(points[inside] / 2 + points[outside] / 2)
    return [(int(labels[part]), rings) for part, rings in sorted(found.items())]


def _within_frame(ring: Floats) -> Floats:
    """Cut at the world's edges. A stretch along one keeps only its ends, lest it double back."""
    ring = ring.clip(-_FRAME, _FRAME)
    ring = ring[1:][np.diff(ring, axis=0).any(axis=1)]
    is_level = (ring == np.roll(ring, 1, axis=0)) & (ring == np.roll(ring, -1, axis=0))
    ring = ring[~(is_level & (np.abs(ring) == _FRAME)).any(axis=1)]
    return np.vstack([ring, ring[:1]])


def _area(ring: Floats) -> float:
    """Signed, and the square root of the true area, which cannot overflow."""
    offsets = ring - ring[0]
    unit = float(np.abs(offsets).max())
    x, y = (offsets / unit).T
    area = float(np.sum(x[:-1] * y[1:] - x[1:] * y[:-1])) / 2
    return math.copysign(math.sqrt(abs(area)) * unit, area)
