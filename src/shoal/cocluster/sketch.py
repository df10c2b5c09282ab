"""Short points that keep what k-means needs of long lines.

The centers of k clusters span k dimensions, so lines are projected on about that many leading
singular vectors, found by a randomized range finder (Halko, Martinsson and Tropp, 2011). That
also sheds most of the noise. Row and column means are taken out of each product, not out of the
matrix, which therefore stays sparse.
"""

import numpy as np

from shoal.cocluster.dense import centered
from shoal.cocluster.lines import Lines, Partition, one_cluster
from shoal.cocluster.matrix import Matrix
from shoal.cocluster.subspace import orthonormal
from shoal.engine.arrays import Floats
from shoal.engine.blas import serial_blas

_ROUNDS = 2


def sketch_width(n_clusters: int) -> int:
    return -(-(n_clusters + 4) // 8) * 8


def sketch(matrix: Matrix, width: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Points for the rows and for the columns of the doubly centered matrix."""
    rank, rounds = max(1, min(matrix.shape) - 1), _ROUNDS
    if rank <= 2 * width:
        # Nothing need be shed, and a tall matrix then keeps every distance in one round.
        width, rounds = rank, 1 if matrix.shape[0] >= matrix.shape[1] else 2
    columns = rng.standard_normal((matrix.shape[1], width))
    for _ in range(rounds):
        rows = project(matrix.rows, columns, one_cluster(len(columns)))
        columns = project(matrix.columns, rows, one_cluster(len(rows)))
    return rows, columns


def project(lines: Lines, span: Floats, across: Partition) -> Floats:
    """Coordinates in the span of some vectors, of the lines less their means in each cluster
    across, and less the mean line."""
    with serial_blas():
        # A span of too low a rank is completed by vectors that must be centered too.
        basis = centered(orthonormal(centered(span, across)), across)
        return centered(lines.times(basis), one_cluster(lines.n_lines))
