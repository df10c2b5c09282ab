"""How faithfully a hierarchy keeps the distances, in linear memory.

In the dendrogram's order of leaves, each merge closes one gap between neighbors, and two leaves
meet at the latest merge among the gaps between them. So along a line of the distance matrix the
height is constant in runs, each ending at the next gap that closes later.

Sokal and Rohlf (1962), "The comparison of dendrograms by objective methods".
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import first_bits, peek
from shoal.engine.threads import threads
from shoal.geometry.callables import threads_for
from shoal.geometry.dendrogram import as_tree, leaf_spans
from shoal.geometry.magnitude import scale_of
from shoal.geometry.metric import MetricName
from shoal.metrics.lines import Lines, LineSource, line_at
from shoal.metrics.spaces import symmetric_space

_LANES = 16


class _Gaps(NamedTuple):
    """Gap g lies just before the leaf at position g."""

    heights: Floats  # Less their mean over all pairs
    next_later: Indexes


def cophenetic_correlation(
    Z: ArrayLike,
    X: Any,
    *,
    metric: MetricName = "euclidean",
    n_jobs: int | None = None,
    **kwds: Any,
) -> float:
    """Pearson's correlation, over all pairs, of the distance with the height at which the linkage
    matrix Z joins the pair. A flat X is condensed distances. A hierarchy has no noise."""
    with threads(n_jobs):
        space = symmetric_space(X, "precomputed" if np.ndim(X) == 1 else metric, kwds)
        order, gaps, height_squares = _read_tree(Z, space.size)
        source, n = LineSource(space, order), space.size
        # Blocks come scaled. Other distances are brought near 1 here, to keep squares in range.
        scale = scale_of(space.tile(order[:1], order)) if source.is_fetched else 1.0
        moments, height = np.zeros((n, 4)), source.height(n)

        def measure(first: int, last: int) -> None:
            for start in range(first * height, min(last * height, n - 1), height):
                stop = min(start + height, n - 1)
                lines = source.lines(start, stop, start + 1, n)
                _sum_lines(start, stop, lines, scale, gaps, moments)

        with threads_for(space.metric):
            parallel(measure, -(-n // height), stage="measuring distances")
    return _correlation(moments[:-1], gaps, height_squares)


def _correlation(moments: Floats, gaps: _Gaps, height_squares: float) -> float:
    """Pool the lines, whose moments are each about a distance of their own."""
    counts = np.arange(len(moments), 0, -1)
    pivots, sums, squares, products = moments.T
    shifts = pivots - pivots[0]
    shifts -= (sums + counts * shifts).sum() / counts.sum()
    variation = (squares + shifts * (2 * sums + counts * shifts)).sum()
    if not variation > 0:
        raise ValueError("All the distances are equal, so they have no correlation with anything")
    line_heights = np.zeros(len(gaps.heights) + 1)
    _sum_heights(gaps, line_heights)
    covariation = (products + shifts * line_heights[1:-1]).sum()
    return float(np.clip(covariation / math.sqrt(variation * height_squares), -1, 1))


def _read_tree(Z: ArrayLike, n: int) -> tuple[Indexes, _Gaps, float]:
    """The order of the leaves, the gaps, and the heights' sum of squares over all pairs."""
    children, heights = as_tree(Z)
    if len(children) != n - 1:
        raise ValueError(f"Z must have shape ({n - 1}, 4) for {n} rows of X, got {np.shape(Z)}")
    if np.isinf(heights).any():
        raise ValueError(f"Z has an infinite height at row {np.isinf(heights).argmax()}")
    if not len(heights) or heights.min() == heights.max():
        raise ValueError("All the merges have one height, so it has no correlation with anything")
    starts, sizes = leaf_spans(children)
    pairs, heights = sizes[children].prod(axis=1, dtype=np.float64), heights * scale_of(heights)
    heights -= np.average(heights, weights=pairs)
    order, gaps = np.empty(n, np.intp), _Gaps(np.zeros(n), np.full(n, n))
    order[starts[:n]] = np.arange(n)
    closed = starts[children[:, 1]]
    gaps.heights[closed], gaps.next_later[closed] = heights, closed + sizes[children[:, 1]]
    return order, gaps, float((pairs * heights * heights).sum())


@kernel
def _sum_heights(gaps: _Gaps, totals: Floats) -> None:
    """For each gap, the sum of the heights along the line of the leaf before it."""
    for gap in range(len(gaps.heights) - 1, 0, -1):
        end = gaps.next_later[gap]
        totals[gap] = gaps.heights[gap] * (end - gap) + totals[end]


@kernel
def _sum_lines(
    start: int, stop: int, lines: Lines, scale: float, gaps: _Gaps, moments: Floats
) -> None:
    n, values = len(gaps.heights), lines.values
    for position in range(start, stop):
        offset = line_at(lines, position, position + 1, n)
        # Moments about zero would cancel where the distances are nearly equal.
        pivot = peek(values, offset + n - 1) * scale
        sums = squares = products = simd.full(0, values, _LANES)
        gap = position + 1
        while gap < n:
            end, height = peek(gaps.next_later, gap), peek(gaps.heights, gap)
            for at in range(gap, end, _LANES):
                shifted = simd.load(values, offset + at, _LANES) * scale - pivot
                shifted = simd.select(first_bits(end - at), shifted, 0.0)
                sums = sums + shifted
                squares = simd.multiply_add(shifted, shifted, squares)
                products = simd.multiply_add(shifted, height, products)
            gap = end
        moments[position, 0], moments[position, 1] = pivot, simd.total(sums)
        moments[position, 2], moments[position, 3] = simd.total(squares), simd.total(products)
