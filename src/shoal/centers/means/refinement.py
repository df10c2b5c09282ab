"""What `refine=True` adds to a start: a wide search on a summary of the rows, a short one on the
rows themselves, and moves of single rows."""

import numpy as np

from shoal.centers.means import hartigan
from shoal.centers.means.breathing import breathe
from shoal.centers.means.dense import DensePoints
from shoal.centers.means.lloyd import Lloyd, Solution
from shoal.centers.means.points import Points
from shoal.centers.means.seeding import draw_rows, sampling_shares
from shoal.centers.means.sparse import SparsePoints
from shoal.centers.means.sums import Means
from shoal.engine.arrays import Indexes

# Breaths that may fail. Sparse rows have no bounds to make a breath cheap.
_MOST_SPARSE_FAILURES = 9
# The more clusters, the farther the first breaths already go beyond what restarts could find.
_FEWEST_FAILURES, _FAILURES_TIMES_CLUSTERS = 7, 200
_SUMMARY_FAILURES, _FAILURES_AFTER_SUMMARY = 60, 8
_CELLS, _CELLS_PER_CLUSTER = 400, 24
_BRIEF_FAILURES, _BRIEF_ROUNDS = 1, 8
_RARE = 2  # Cells in a column
_ROUGH_TOLERANCE = 1e-4


def refined(lloyd: Lloyd, max_iter: int, tolerance: float, rng: np.random.Generator) -> Solution:
    points, n_clusters = lloyd.points, len(lloyd.centers)
    # Only the last run need be as fine as the user asks.
    rough = max(tolerance, _ROUGH_TOLERANCE * points.variance())
    is_dense = isinstance(points, DensePoints)
    most = max(_FEWEST_FAILURES, _FAILURES_TIMES_CLUSTERS // n_clusters)
    failures = min(1 + 4 * n_clusters // 3, most if is_dense else min(most, _MOST_SPARSE_FAILURES))
    cells = _CELLS + _CELLS_PER_CLUSTER * n_clusters
    # The more rows a cell stands for, the less a finer summary and a longer search add to the time.
    thrift = points.n_rows // cells
    if is_dense and not points.has_missing and thrift >= 8:
        lloyd.settle(min(max_iter, 2), rough)
        start = lloyd.solution()
        summary = _summary(points, start, cells * (2 if thrift >= 40 else 1), rng)
        if start.cost and summary.n_rows > n_clusters:
            scout = Lloyd(summary, start.centers)
            breathe(scout, min(failures + thrift // 2, _SUMMARY_FAILURES), max_iter, rough, rng)
            lloyd.restart(scout.centers)
            failures = min(1 + n_clusters // 2, _FAILURES_AFTER_SUMMARY)
    if not is_dense and 0 < len(columns := _common_columns(points)) <= points.n_columns // 2:
        narrow = SparsePoints(points.data[:, columns], points.weights, points.metric)
        scout = Lloyd(narrow, lloyd.centers[:, columns])
        breathe(scout, failures, max_iter, rough, rng)
        scout.settle(1, rough)
        lloyd.relabel(np.arange(points.n_rows), scout.solution().labels)
    else:
        breathe(lloyd, failures, max_iter, rough, rng)
    lloyd.settle(max_iter, tolerance / 100)
    best = lloyd.solution()
    if best.cost and hartigan.is_worthwhile(points, n_clusters):
        labels = hartigan.polished_labels(points, best.labels, n_clusters)
        if len(rows := np.flatnonzero(labels != best.labels)):
            lloyd.relabel(rows, labels[rows])
            lloyd.settle(max_iter, tolerance / 100)
            best = min(best, lloyd.solution(), key=lambda solution: solution.cost)
    return best


def briefly_refined(
    lloyd: Lloyd, max_iter: int, tolerance: float, rng: np.random.Generator
) -> Solution:
    """Mends the gross faults of a start: a group without a center, or one with two."""
    breathe(lloyd, _BRIEF_FAILURES, min(max_iter, _BRIEF_ROUNDS), tolerance, rng)
    lloyd.settle(max_iter, tolerance)
    return lloyd.solution()


def _common_columns(points: Points) -> Indexes:
    """Of sparse rows. A rare word's cost is nearly the same in any cluster, but its column takes
    as much of the dense centers' time as any other."""
    columns, squares = points.data.indices, np.nan_to_num(points.data.data) ** 2
    is_common = np.bincount(columns, minlength=points.n_columns) > _RARE
    is_heavy = np.bincount(columns, squares, points.n_columns) > squares.sum() / points.n_rows
    return np.flatnonzero(is_common | is_heavy)


def _summary(points: Points, start: Solution, cells: int, rng: np.random.Generator) -> Points:
    """The means of many small cells, with their weights. Unlike a sample, they give the cost of
    any clustering that keeps the cells whole, but for a constant."""
    rows = np.unique(draw_rows(sampling_shares(points, start.row_costs), cells, rng))
    assignment, means = points.assignment(once=True), Means(points, len(rows))
    means.follow(assignment, assignment.assign(points.as_centers(rows)))
    masses = means.masses()
    is_used = masses > 0
    return DensePoints(
        means.sums()[is_used] / masses[is_used, None], masses[is_used], points.metric
    )
