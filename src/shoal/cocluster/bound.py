"""A proven lower bound on the least squared cost of any co-clustering.

Let P and Q average over the row and the column clusters, so that the cost is |A - PAQ|².

1. The residual splits into orthogonal parts: those of the row means, of the column means, and of
   the centered rest Z. A part of means costs at least its optimal k-means on a line.
2. The blocks keep |PZQ|² of Z. PZQ has rank r < min(k, l), so that is at most Σ s² t over Z's
   singular values s, where t is the share of a singular vector in PZQ's range, and Σ t <= r.
3. No t exceeds the share of its vector that optimal k-means on a line keeps. Spending r on the
   largest s first, within those caps, bounds what any blocks can keep. Without the caps, this is
   the usual sum of the trailing s².
4. Either set of means may also be left in Z, at one more rank on that side. The best of the three
   bounds is returned.

Singular values come from full eigendecompositions, since an iteration would underestimate them.
A matrix too large for one is cut into bands of columns, each bounded alone: looser, but as sure.
"""

import math
from typing import Any

import numpy as np

from shoal.centers.means.line import optimal_centers
from shoal.cocluster.dense import DenseLines
from shoal.cocluster.matrix import Matrix, as_matrix
from shoal.engine.arrays import Floats
from shoal.engine.blas import serial_blas
from shoal.engine.progress import report
from shoal.geometry.checks import as_integer

_WIDEST_BAND = 4500
_NARROW_BAND = 2000
# Past this many columns, step 4 is not worth two more decompositions.
_WIDEST_FOR_VARIANTS = 1200
# Far more than the sums and the eigenvalues can be off, as a share of the matrix's squares.
_ROUNDING = 1e-11


def squared_cost_bound(X: Any, n_row_clusters: int, n_column_clusters: int) -> float:
    """No co-clustering of the complete matrix X into that many clusters costs less."""
    matrix = as_matrix(X)
    if not matrix.is_complete:
        place = matrix.locate(np.isnan(matrix.stored))
        raise ValueError(f"The bound needs a complete matrix, but X holds NaN at {place}")
    counts = (
        as_integer(n_row_clusters, "n_row_clusters", 1, matrix.shape[0]),
        as_integer(n_column_clusters, "n_column_clusters", 1, matrix.shape[1]),
    )
    if matrix.stored.size == math.prod(matrix.shape):
        matrix = matrix.with_stored(matrix.stored - np.float64(matrix.mean))
    if matrix.shape[0] < matrix.shape[1]:
        matrix, counts = Matrix(matrix.columns.table), (counts[1], counts[0])
    variants = [(True, True)]
    if matrix.shape[1] <= _WIDEST_FOR_VARIANTS:
        variants += [(False, True), (True, False)]
    import scipy.linalg  # noqa: F401  (before BLAS is held, so that SciPy's is held too)

    with serial_blas():
        best = max(_bound(matrix, counts, centered) for centered in variants)
    return max(0.0, best - _ROUNDING * float(np.einsum("i,i", matrix.stored, matrix.stored)))


def _bound(matrix: Matrix, counts: tuple[int, int], centered: tuple[bool, bool]) -> float:
    """`centered` says whether the row means, and the column means, are taken out of Z."""
    n_rows, n_columns = matrix.shape
    row_means = matrix.rows.totals() / n_columns * centered[0]
    column_means = (matrix.columns.totals() / n_rows - row_means.mean()) * centered[1]
    bound = n_columns * _line_cost(row_means, counts[0])
    bound += n_rows * _line_cost(column_means, counts[1])
    # Taking out the column means leaves the row clusters one rank fewer, and conversely.
    rank = min(counts[0] - centered[1], counts[1] - centered[0])
    width = n_columns if n_columns <= _WIDEST_BAND else _NARROW_BAND
    for first in range(0, n_columns, width):
        report("lower bound", first, n_columns)
        band = slice(first, first + width)
        # Z is the band less a product of two narrow factors, and is never formed.
        left = np.column_stack([row_means, np.ones(n_rows)])
        right = np.column_stack([np.ones(n_columns), column_means])[band]
        caps = counts if width == n_columns else (counts[0], None)
        bound += _least_residual(matrix.table[:, band], left, right, rank, caps)
    return bound


def _least_residual(
    table: Any, left: Floats, right: Floats, rank: int, counts: tuple[int, int | None]
) -> float:
    """A bound on |Z - PZQ|² for Z = table - left @ right.T."""
    from scipy.linalg import eigh

    gram = _gram(table)
    cross = (table.T @ left - right @ (left.T @ left) / 2) @ right.T
    gram -= cross
    gram -= cross.T
    total, size = float(np.trace(gram)), len(gram)
    if not rank:
        return total
    n_vectors = min(size, 2 * rank + 8)
    squares, axes = eigh(gram, subset_by_index=(size - n_vectors, size - 1), driver="evx")
    squares, axes = np.maximum(squares[::-1], 0), axes[:, ::-1]
    kept = _most_kept(squares, table @ axes - left @ (right.T @ axes), counts[0], rank, size)
    if counts[1] is not None:
        kept = min(kept, _most_kept(squares, axes, counts[1], rank, size))
    return max(0.0, total - kept)


def _gram(table: Any) -> Any:
    if isinstance(table, np.ndarray):
        return DenseLines(np.ascontiguousarray(table), are_columns=True).times(table)
    return (table.T @ table).toarray()


def _most_kept(squares: Floats, vectors: Floats, n_clusters: int, rank: int, size: int) -> float:
    kept, budget = 0.0, float(rank)
    for square, vector in zip(squares, vectors.T, strict=True):
        if budget <= 0 or not (length := vector @ vector):
            break
        share = min(budget, 1 - _line_cost(vector, n_clusters) / length)
        kept, budget = kept + share * square, budget - share
    # No value that was not computed exceeds the last that was.
    return float(kept + budget * squares[-1] * (len(squares) < size))


def _line_cost(values: Floats, n_clusters: int) -> float:
    centers = optimal_centers(values, None, n_clusters)
    nearest = np.searchsorted((centers[1:] + centers[:-1]) / 2, values)
    return float(np.square(values - centers[nearest]).sum())
