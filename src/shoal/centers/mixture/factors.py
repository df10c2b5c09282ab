"""Turns covariances into the triangular factors of their inverses.

One call handles a whole stack, which for small matrices is many times faster than LAPACK's two.
"""

import math

import numpy as np

from shoal.engine.arrays import Flags, Floats
from shoal.engine.blas import serial_blas
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel

_GRAIN_WORK = 2**20
_MANY_COLUMNS = 128


class CollapseError(ValueError):
    """A covariance is singular."""


def precision_factors(covariances: Floats, covariance_type: str) -> Floats:
    """scikit-learn's `precisions_cholesky_`: upper triangular U with U @ U.T the inverse."""
    if covariance_type in ("diag", "spherical"):
        _refuse_collapsed(covariances.reshape(len(covariances), -1).min(axis=1) <= 0, False)
        return 1 / np.sqrt(covariances)
    d = covariances.shape[-1]
    matrices = covariances.reshape(-1, d, d).copy()
    singular = np.zeros(len(matrices), bool)
    task = _invert_roots if d < _MANY_COLUMNS else _invert_large_roots
    parallel(task, len(matrices), matrices, singular, grain=_GRAIN_WORK // d**3 + 1)
    _refuse_collapsed(singular, covariance_type == "tied")
    return matrices.swapaxes(1, 2).reshape(covariances.shape)


def _refuse_collapsed(singular: Flags, is_shared: bool) -> None:
    if singular.any():
        which = "The components have" if is_shared else f"Component {singular.argmax()} has"
        raise CollapseError(
            f"{which} collapsed: the covariance is singular, as for one point, copies of it, or "
            "dependent columns. Raise reg_covar, scale the columns, or use fewer components"
        )


def _invert_large_roots(first: int, last: int, matrices: Floats, singular: Flags) -> None:
    from scipy.linalg.lapack import dpotrf, dtrtri

    with serial_blas():
        for at in range(first, last):
            # LAPACK reads by column, so its upper triangle is the lower one here.
            root, singular[at] = dpotrf(matrices[at].T, overwrite_a=True)
            matrices[at] = dtrtri(root, overwrite_c=True)[0].T


@kernel
def _invert_roots(first: int, last: int, matrices: Floats, singular: Flags) -> None:
    """Replace each matrix by the inverse of its lower Cholesky factor.

    Row operations reduce the upper triangle, and do the same to an identity kept in the lower.
    """
    for at in range(first, last):
        matrix = matrices[at]
        size = len(matrix)
        for top in range(size):
            leader, pivot = matrix[top], matrix[top, top]
            if not pivot > 0:
                singular[at] = True
                break
            for row in range(top + 1, size):
                line, factor = matrix[row], leader[row] / pivot
                _subtract(line[:top], leader, factor)
                _subtract(line[row:], leader[row:], factor)
                line[top] = -factor
            leader[top], scale = 1, 1 / math.sqrt(pivot)
            for column in range(size):
                leader[column] = leader[column] * scale if column <= top else 0


@inline
def _subtract(line: Floats, leader: Floats, factor: float) -> None:
    for column in range(len(line)):
        line[column] -= factor * leader[column]
