"""Measures built on the clusters' means and the Euclidean scatter around them.

In each, noise is one more cluster unless `noise="exclude"` leaves it out.

Calinski and Harabasz (1974), "A dendrite method for cluster analysis". Davies and Bouldin (1979),
"A cluster separation measure".
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.prefetch import prefetch
from shoal.geometry.checks import as_points, as_sparse_points, is_sparse
from shoal.geometry.formulas import EUCLIDEAN, Formula, Rows, as_rows, cell, distance_tile, width
from shoal.geometry.magnitude import scale_of
from shoal.metrics.grouping import Grouping, Noise, group_rows, require_rivals

_CHUNK_CELLS = 2**17
_IN_RANGE = 1e100
_LANES, _AHEAD = 8, 8


class Scatter(NamedTuple):
    """For each cluster, with all lengths multiplied by `scale`."""

    means: Floats
    squares: Floats  # The sum of the squared distances to the mean
    lengths: Floats  # The sum of the distances to the mean
    sizes: Indexes
    scale: float


def sse(X: Any, labels: ArrayLike, *, noise: Noise = "cluster") -> float:
    """The sum of the squared distances from the rows to their clusters' means.

    Noise is one more cluster, unless it is excluded.
    """
    return float(cohesion(X, labels, noise=noise).sum())


def cohesion(X: Any, labels: ArrayLike, *, noise: Noise = "cluster") -> Floats:
    """Each cluster's part of the SSE, in the labels' sorted order. Lower is tighter.

    Noise is one more cluster, and so comes first, unless it is excluded.
    """
    scatter, _ = _scatter_of(X, labels, noise)
    return scatter.squares / scatter.scale / scatter.scale


def separation(X: Any, labels: ArrayLike, *, noise: Noise = "cluster") -> Floats:
    """Each cluster's size times the squared distance from its mean to the overall mean, in the
    labels' sorted order. Cohesion and separation add up to the total sum of squares.

    Noise is one more cluster, and so comes first, unless it is excluded.
    """
    scatter, _ = _scatter_of(X, labels, noise)
    return _between(scatter) / scatter.scale / scatter.scale


def calinski_harabasz_score(X: Any, labels: ArrayLike, *, noise: Noise = "cluster") -> float:
    """The variance between the clusters over that within them. Higher is better.

    With no variance within, it is 1, as in scikit-learn. Noise is one more cluster, unless it is
    excluded.
    """
    scatter, grouping = _scatter_of(X, labels, noise)
    require_rivals(grouping, "The Calinski-Harabasz score")
    n, k = len(grouping.order), grouping.n_clusters
    within, between = float(scatter.squares.sum()), float(_between(scatter).sum())
    return between * (n - k) / (within * (k - 1)) if within else 1.0


def davies_bouldin_score(X: Any, labels: ArrayLike, *, noise: Noise = "cluster") -> float:
    """The mean over the clusters of the worst ratio of two spreads to the gap between the two
    means. Lower is better.

    Clusters with the very same mean are not compared, as in scikit-learn. Noise is one more
    cluster, unless it is excluded.
    """
    scatter, grouping = _scatter_of(X, labels, noise)
    require_rivals(grouping, "The Davies-Bouldin score")
    means, spreads = frozen(scatter.means), scatter.lengths / scatter.sizes
    everyone, worst = np.arange(len(means)), np.empty(len(means))
    height = _CHUNK_CELLS // len(means) + 1

    def compare(first: int, last: int) -> None:
        for start in range(first * height, last * height, height):
            some = everyone[start : start + height]
            gaps = distance_tile(Formula(EUCLIDEAN, 1.0), means, some, means, everyone)
            gaps[gaps == 0] = np.inf
            worst[some] = ((spreads[some, None] + spreads) / gaps).max(axis=1)

    parallel(compare, -(-len(means) // height), stage="comparing clusters")
    return float(worst.mean())


def _between(scatter: Scatter) -> Floats:
    shifts = scatter.means - scatter.means[0]
    gaps = shifts - np.average(shifts, axis=0, weights=scatter.sizes)
    return np.asarray(scatter.sizes * (gaps * gaps).sum(axis=1))


def _scatter_of(X: Any, labels: ArrayLike, noise: Noise) -> tuple[Scatter, Grouping]:
    points = as_sparse_points(X) if is_sparse(X) else as_points(X)
    grouping = group_rows(labels, points.shape[0], noise)
    if is_sparse(points):
        return measure_scatter(points, grouping, scale_of(points.data)), grouping
    # A few rows nearly always show the scale, which spares two passes.
    if (sample := points[:: len(points) // 16 + 1]).any():
        scatter = measure_scatter(points, grouping, scale_of(sample))
        if np.abs(scatter.means).max() < _IN_RANGE and scatter.squares.max() < _IN_RANGE:
            return scatter, grouping
    return measure_scatter(points, grouping, scale_of(points)), grouping


def measure_scatter(points: Any, grouping: Grouping, scale: float) -> Scatter:
    k, n_columns = grouping.n_clusters, points.shape[1]
    job = f"Holding the means of {k:,} clusters in {n_columns:,} columns"
    require_memory(32 * k * n_columns, job, "drop the columns that no row uses")
    scatter = Scatter(np.zeros((k, n_columns)), np.zeros(k), np.zeros(k), grouping.sizes, scale)
    if is_sparse(points):
        _measure_sparse(points * scale, grouping, scatter)
    else:
        grain = k * _CHUNK_CELLS // points.size + 1
        parallel(_measure, k, as_rows(points), grouping, scatter, grain=grain)
    return scatter


@kernel
def _measure(first: int, last: int, rows: Rows, grouping: Grouping, scatter: Scatter) -> None:
    scale, d = scatter.scale, width(rows)
    whole = d & -_LANES
    for cluster in range(first, last):
        members = grouping.order[grouping.bounds[cluster] : grouping.bounds[cluster + 1]]
        # Summing the gaps to one member loses nothing to an offset, and is exact for copies.
        mean, anchor = scatter.means[cluster], members[0]
        for at, row in enumerate(members):
            _prefetch_row(rows, members[min(at + _AHEAD, len(members) - 1)])
            for column in range(0, whole, _LANES):
                gaps = _cells(rows, row, column) * scale - _cells(rows, anchor, column) * scale
                simd.store(mean, column, simd.load(mean, column, _LANES) + gaps)
            for column in range(whole, d):
                mean[column] += cell(rows, row, column) * scale - cell(rows, anchor, column) * scale
        for column in range(d):
            mean[column] = mean[column] / len(members) + cell(rows, anchor, column) * scale
        squares = lengths = 0.0
        for at, row in enumerate(members):
            _prefetch_row(rows, members[min(at + _AHEAD, len(members) - 1)])
            sums = simd.full(0, mean, _LANES)
            for column in range(0, whole, _LANES):
                gaps = _cells(rows, row, column) * scale - simd.load(mean, column, _LANES)
                sums += gaps * gaps
            square = simd.total(sums) if whole else 0.0
            for column in range(whole, d):
                gap = cell(rows, row, column) * scale - mean[column]
                square += gap * gap
            squares, lengths = squares + square, lengths + np.sqrt(square)
        scatter.squares[cluster], scatter.lengths[cluster] = squares, lengths


@inline
def _cells(rows: Rows, row: int, column: int) -> Any:
    at = row * width(rows) + column
    if len(rows.wide):
        return simd.load(rows.wide, at, _LANES)
    return simd.convert(simd.load(rows.narrow, at, _LANES), np.float64)


@inline
def _prefetch_row(rows: Rows, row: int) -> None:
    """Its first few cache lines. The processor follows a longer row by itself."""
    for at in range(row * width(rows), row * width(rows) + min(width(rows), 64), _LANES):
        if len(rows.wide):
            prefetch(rows.wide, at)
        else:
            prefetch(rows.narrow, at)


def _measure_sparse(points: Any, grouping: Grouping, scatter: Scatter) -> None:
    for cluster, size in enumerate(scatter.sizes):
        members = points[grouping.members(cluster)]
        # Columns that most members use may carry an offset, so they are measured densely. In the
        # others the mean is small beside the entries, and subtracting its squares is safe.
        is_full = 2 * np.bincount(members.indices, minlength=points.shape[1]) > size
        full, thin = members[:, is_full].toarray(), members[:, ~is_full]
        full_mean, thin_mean = full[0] + (full - full[0]).mean(axis=0), thin.sum(axis=0) / size
        thin.data = thin.data * (thin.data - 2 * thin_mean[thin.indices])
        squares = np.maximum(0, thin.sum(axis=1) + (thin_mean * thin_mean).sum())
        squares += ((full - full_mean) ** 2).sum(axis=1)
        scatter.means[cluster, is_full], scatter.means[cluster, ~is_full] = full_mean, thin_mean
        scatter.squares[cluster], scatter.lengths[cluster] = squares.sum(), np.sqrt(squares).sum()
