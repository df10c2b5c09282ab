"""Dunn's index: the narrowest gap between clusters over the widest cluster.

Dunn (1974), "Well-separated clusters and optimal fuzzy partitions".
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Indexes
from shoal.engine.pool import parallel
from shoal.engine.threads import threads
from shoal.geometry.callables import threads_for
from shoal.geometry.metric import Metric, MetricName
from shoal.geometry.space import Space
from shoal.metrics.gaps import gaps_to_others
from shoal.metrics.grouping import Noise, group_rows, require_rivals
from shoal.metrics.runs import Tile, is_wide, run_tiles
from shoal.metrics.spaces import largest_zero, symmetric_space

_TRUE_METRICS = (
    *("chebyshev", "euclidean", "geographic", "hamming"),
    *("haversine", "jaccard", "manhattan", "minkowski"),
)
_FEW_ROWS, _FEW_WIDE_ROWS = 128, 1024
_TILE_ROWS, _TILE_COLUMNS = 64, 2048
# Covers the rounding of the three distances in a triangle, even between antipodes.
_MARGIN = 1 + 1e-7


def dunn_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    noise: Noise = "cluster",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """The least distance between rows of two clusters over the greatest within one. Higher is
    better: 0 if two clusters share a point, else infinite if every cluster is a single point.

    Noise is one more cluster, unless it is excluded.
    """
    with threads(n_jobs):
        space = symmetric_space(X, metric, kwds)
        grouping = group_rows(labels, space.size, noise)
        require_rivals(grouping, "Dunn's index")
        gap = float(gaps_to_others(space, grouping.order, grouping.clusters).min())
        if not gap:
            return 0.0
        diameter, tile_among = 0.0, run_tiles(space, space.quick_tile)
        with threads_for(space.metric):
            for cluster in np.flatnonzero(grouping.sizes > 1):
                diameter = _widened(diameter, space, tile_among, grouping.members(int(cluster)))
    if math.isinf(gap) or math.isinf(diameter):
        raise ValueError("The distances are too large to compare: rescale X")
    return gap / diameter if diameter > largest_zero(space) else math.inf


def _widened(
    known: float, space: Space, tile_among: Callable[[Indexes], Tile], rows: Indexes
) -> float:
    """The greater of a known distance and the rows' diameter."""
    if len(rows) <= _FEW_ROWS:
        return max(known, float(tile_among(rows)(np.arange(len(rows)), np.arange(len(rows))).max()))
    radii = np.full(len(rows), np.inf)
    if _obeys_triangles(space.metric) and (len(rows) > _FEW_WIDE_ROWS or not is_wide(space)):
        # Hopping to the row farthest from all the earlier ones outlines the cluster.
        farthest = nearest = space.tile(rows[:1], rows)[0]
        for _ in range(4):
            line = space.tile(rows[[nearest.argmax()]], rows)[0]
            farthest, nearest = np.maximum(farthest, line), np.minimum(nearest, line)
        known = max(known, float(farthest.max()))
        radii = space.tile(rows[[farthest.argmin()]], rows)[0] * _MARGIN
    # Two rows lie no farther apart than the sum of their distances to the central one.
    hopeful = np.flatnonzero(radii + radii.max() > known)
    outward = hopeful[np.argsort(radii[hopeful])]
    rows, radii = rows[outward], radii[outward]
    widths, tile = np.full(-(-len(rows) // _TILE_ROWS), known), tile_among(rows)

    def compare(first: int, last: int) -> None:
        for band in range(first, last):
            stop = len(rows) - band * _TILE_ROWS
            some = np.arange(max(0, stop - _TILE_ROWS), stop)
            is_bounded = radii[stop - 1] < math.inf
            low = radii.searchsorted(widths.max() - radii[stop - 1]) if is_bounded else 0
            for start in range(low, stop, _TILE_COLUMNS):
                gaps = tile(some, np.arange(start, min(stop, start + _TILE_COLUMNS)))
                widths[band] = max(widths[band], gaps.max())

    parallel(compare, len(widths), grain=1 if is_wide(space) else 4, stage="measuring diameters")
    return float(widths.max(initial=known))


def _obeys_triangles(metric: Metric) -> bool:
    return metric.name in _TRUE_METRICS and metric.parameters.get("p", 1) >= 1
