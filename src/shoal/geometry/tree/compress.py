"""Turns many Euclidean columns to their principal axes, and keeps them in float32.

The first few coordinates then hold most of any large distance, so that boxes on them prune well
and sums over them can be abandoned early. Where a full rotation would cost more than it saves, the
leading axes are followed by what they leave of the row, which preserves distances just as well.
"""

import math
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Reals, frozen
from shoal.engine.blas import serial_blas
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel

_MOST_BOXED = 32
_BOXED_VARIANCE = 0.9
_BLOCK_CELLS = 2**16
# A rotation costs d squared for each row, which only many rows repay.
_ROWS_PER_AXIS = 16
_LEADING_AXES = 64
_FEWEST_ROWS_TO_TURN = 2048
# float32 must resolve the gaps between neighbors, or every pair would be recomputed.
_FINEST_SPACING = 1e-4
_SPACING_ROWS = 24
# A new point farther out than this is as far from every point, and its squares stay finite.
_FARTHEST = 1e15


class Frame(NamedTuple):
    are_directions: bool
    center: Floats
    scale: float


class Compression(NamedTuple):
    frame: Frame
    axes: Floats | None
    boxed: int

    def apply(self, rows: Reals) -> Reals:
        (n, n_columns), axes = rows.shape, self.axes
        n_axes = 0 if axes is None else axes.shape[1]
        coordinates = np.empty((n, n_axes + (n_columns if n_axes < n_columns else 0)), np.float32)
        size = max(64, _BLOCK_CELLS // n_columns)

        def fill(first: int, last: int) -> None:
            for start in range(first * size, last * size, size):
                part = slice(start, start + size)
                if axes is None:
                    _frame_rows(rows[part], self.frame, coordinates[part])
                    continue
                block = _framed(rows[part], self.frame)
                coordinates[part, :n_axes] = leading = block @ axes
                if n_axes < n_columns:
                    np.subtract(block, leading @ axes.T, out=coordinates[part, n_axes:])

        with nullcontext() if axes is None else serial_blas():
            parallel(fill, -(-n // size), grain=2, stage="indexing")
        return frozen(coordinates)


def compress(rows: Reals, are_directions: bool) -> tuple[Compression, Reals, float] | None:
    """The compression, the coordinates and a bound on their lengths. None if float32 won't do."""
    n, n_columns = rows.shape
    extent = 2.0 if are_directions else float(rows.max()) - float(rows.min())
    if not 1e-100 < extent < 1e100:
        return None
    n_axes = n_columns if n >= _ROWS_PER_AXIS * n_columns else _LEADING_AXES
    is_turned = n_axes == n_columns or n >= _FEWEST_ROWS_TO_TURN
    sample = frozen(rows[:: n // (1024 + 4 * n_axes if is_turned else _SPACING_ROWS) + 1])
    origin = np.zeros(n_columns) if are_directions else sample[0].astype(np.float64)
    frame = Frame(are_directions, origin, 2.0 ** -math.frexp(extent)[1])
    points = _framed(sample, frame)
    mean = points.mean(axis=0)
    frame, points = frame._replace(center=origin + mean / frame.scale), points - mean
    axes, boxed = _principal_axes(points, n_axes) if is_turned else (None, n_columns)
    compression = Compression(frame, axes, min(boxed, _MOST_BOXED))
    coordinates = compression.apply(rows)
    radius = 1.01 * math.sqrt(np.einsum("ij,ij->i", coordinates, coordinates).max())
    is_fine = _spacing(points) > _FINEST_SPACING * radius > 1e-12
    return (compression, coordinates, radius) if is_fine else None


def _principal_axes(points: Floats, count: int) -> tuple[Floats, int]:
    """The leading axes, and how many hold most of the variance."""
    with serial_blas():
        basis = None
        if count < points.shape[1]:
            # One step of subspace iteration. Any orthonormal axes are correct; these are good.
            mixes = np.random.default_rng(0).standard_normal((len(points), count))
            basis = np.linalg.qr(points.T @ (points @ (points.T @ mixes)))[0]
        within = points if basis is None else points @ basis
        variances, axes = np.linalg.eigh(within.T @ within)
        axes = np.ascontiguousarray(axes[:, ::-1])
        axes = axes if basis is None else basis @ axes
    held = variances[::-1].cumsum()
    return axes, min(count, int((held < _BOXED_VARIANCE * held[-1]).sum()) + 1)


def _spacing(points: Floats) -> float:
    """The usual distance from one of a few rows to the nearest different one."""
    few = points[:: (len(points) - 1) // _SPACING_ROWS + 1]
    gaps = few[:, None] - few
    squares = np.einsum("ijk,ijk->ij", gaps, gaps)
    nearest = np.sort(np.where(squares > 0, squares, math.inf).min(axis=1))
    return math.sqrt(nearest[len(nearest) // 2])


def _framed(rows: Reals, frame: Frame) -> Floats:
    block = np.empty(rows.shape)
    _frame_rows(rows, frame, block)
    return block


def _frame_rows(rows: Reals, frame: Frame, framed: Reals) -> None:
    factors = np.ones(len(rows))
    if frame.are_directions:
        factors /= np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    _shift_and_scale(rows, factors, frame.center, frame.scale, framed)


@kernel
def _shift_and_scale(
    rows: Reals, factors: Floats, center: Floats, scale: float, framed: Reals
) -> None:
    for row in range(len(rows)):
        for column in range(len(center)):
            value = (rows[row, column] * factors[row] - center[column]) * scale
            framed[row, column] = min(max(value, -_FARTHEST), _FARTHEST)
