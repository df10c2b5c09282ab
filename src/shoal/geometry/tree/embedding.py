"""Maps rows to the coordinates that the tree searches, and proves the gauge's band for them.

Directions and places become unit vectors. Many Euclidean columns are turned to their principal
axes and kept in float32: the first few then hold most of any large distance, so that boxes on
them prune well and sums over them can be abandoned early.
"""

import math
from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Reals, frozen
from shoal.engine.pool import parallel
from shoal.geometry import formulas
from shoal.geometry.formulas import Formula
from shoal.geometry.tree.gauge import Gauge

_FEW_COLUMNS = 16
_MOST_BOXED = 32
_BOXED_VARIANCE = 0.9
_BLOCK_CELLS = 2**16
# Rotating costs d squared for each row, which only many rows repay.
_ROWS_PER_AXIS = 16
# float32 must resolve the gaps between neighbors, or every pair would be recomputed.
_FINEST_SPACING = 1e-4


class Embedding:
    """`coordinates` are those of the rows that it was made from; `place` maps new rows."""

    def __init__(self, rows: Reals, formula: Formula) -> None:
        self._code = code = formula.code
        self._center: Floats | None = None
        n_columns = self.boxed = rows.shape[1]
        is_euclidean = code <= formulas.SQUARED_EUCLIDEAN or code > formulas.HAMMING
        shrink, stretch, slack = _band(formula, n_columns)
        if is_euclidean and n_columns > _FEW_COLUMNS and (radius := self._compress(rows)):
            # Each coordinate is rounded once, and each sum once for every column.
            error = (n_columns + 16) * 2.0**-24
            shrink, stretch = (
                shrink * self._scale * (1 - error),
                stretch * self._scale * (1 + error),
            )
            slack = 2 * slack * self._scale + 2.0**-22 * radius
        else:
            self._center, self.boxed = None, n_columns
            self.coordinates = self.place(rows)
        exact = code <= formulas.HAMMING and self._center is None
        fold = code if exact else formulas.SQUARED_EUCLIDEAN
        if code == formulas.MINKOWSKI and _extent(rows) > 1e150:
            raise ValueError("X spans more than 1e150, which this metric cannot search: rescale it")
        self.gauge = Gauge(formula, fold, n_columns, exact, shrink, stretch, slack)

    def place(self, rows: Reals) -> Reals:
        center = self._center
        if center is None:
            return frozen(self._unrotated(rows))
        from shoal.engine.blas import serial_blas

        coordinates = np.empty(rows.shape, np.float32)
        size = max(64, _BLOCK_CELLS // rows.shape[1])

        def fill(first: int, last: int) -> None:
            for start in range(first * size, last * size, size):
                # A new point may lie beyond float32, and infinity is as good a filter for it.
                with np.errstate(over="ignore", invalid="ignore"):
                    block = (self._unrotated(rows[start : start + size]) - center) * self._scale
                    turned = block @ self._axes if self._axes.ndim == 2 else block[:, self._axes]
                    coordinates[start : start + size] = turned

        with serial_blas():
            parallel(fill, -(-len(rows) // size), grain=2, stage="indexing")
        return frozen(coordinates)

    def _unrotated(self, rows: Reals) -> Any:
        points = np.asarray(rows, np.float64)
        if self._code == formulas.COSINE:
            return np.divide(points, np.sqrt(np.einsum("ij,ij->i", points, points))[:, None])
        if self._code != formulas.GREAT_CIRCLE:
            return points
        vectors = np.empty(points.shape)

        def fill(start: int, stop: int) -> None:
            latitude, longitude, parallel_radius = points[start:stop].T
            vectors[start:stop, 0] = parallel_radius * np.cos(longitude)
            vectors[start:stop, 1] = parallel_radius * np.sin(longitude)
            vectors[start:stop, 2] = np.sin(latitude)

        parallel(fill, len(points), grain=8192)
        return vectors

    def _compress(self, rows: Reals) -> float:
        """Set float32 coordinates and return their greatest length, or 0 if they will not do."""
        from shoal.engine.blas import serial_blas

        n, n_columns = rows.shape
        extent = 2.0 if self._code == formulas.COSINE else _extent(rows)
        if not 1e-100 < extent < 1e100:
            return 0.0
        self._scale = 2.0 ** -math.frexp(extent)[1]
        sample = self._unrotated(rows[:: max(1, n // (2048 + 4 * n_columns))])
        self._center = sample.mean(axis=0)
        sample = (sample - self._center) * self._scale
        if n >= _ROWS_PER_AXIS * n_columns:
            with serial_blas():
                variances, axes = np.linalg.eigh(sample.T @ sample)
            self._axes = np.ascontiguousarray(axes[:, ::-1])
        else:
            variances = np.einsum("ij,ij->j", sample, sample)
            self._axes = np.argsort(-variances)
        held = np.sort(variances)[::-1].cumsum()
        self.boxed = min(_MOST_BOXED, n_columns, int((held < _BOXED_VARIANCE * held[-1]).sum()) + 1)
        self.coordinates = self.place(rows)
        squares = np.einsum("ij,ij->i", self.coordinates, self.coordinates, dtype=np.float64)
        radius = math.sqrt(squares.max())
        return radius if _spacing(sample) > _FINEST_SPACING * radius > 1e-12 else 0.0


def _band(formula: Formula, n_columns: int) -> tuple[float, float, float]:
    """The shrink, stretch and slack of float64 coordinates."""
    error = (n_columns + 16) * 2.0**-50
    if formula.code == formulas.COSINE:
        # The formula's own error is in the chord's square.
        return 1 - error, 1 + error, math.sqrt(2 * error)
    if formula.code == formulas.GREAT_CIRCLE:
        return 1 - error, 1 + error, 1e-13
    shrink = stretch = 1.0
    if formula.code == formulas.MINKOWSKI:
        # The Euclidean norm lies between the p-norm and this multiple of it.
        ratio = max(n_columns ** (0.5 - 1 / formula.constant), 1e-100)
        shrink, stretch = min(1.0, ratio), max(1.0, ratio)
        error = 1e-11 + error / min(1.0, formula.constant)
    # Smaller gaps vanish when they are squared.
    return shrink * (1 - error), stretch * (1 + error), 1e-150


def _extent(rows: Reals) -> float:
    return float(rows.max()) - float(rows.min())


def _spacing(sample: Floats) -> float:
    """The usual distance from one of a few rows to the nearest different one."""
    few = sample[:: len(sample) // 24 + 1]
    gaps = few[:, None] - few
    squares = np.einsum("ijk,ijk->ij", gaps, gaps)
    nearest = np.sort(np.where(squares > 0, squares, math.inf).min(axis=1))
    return math.sqrt(nearest[len(nearest) // 2])
