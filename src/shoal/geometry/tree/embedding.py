"""Maps rows to the coordinates that the tree searches, and proves the gauge's band for them.

Directions and places become unit vectors, scaled metrics become Euclidean, and many Euclidean
columns are compressed.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from shoal.engine.arrays import Floats, Integers, Reals, frozen
from shoal.geometry import formulas
from shoal.geometry.formulas import Formula
from shoal.geometry.magnitude import largest_size
from shoal.geometry.sphere import unit_vectors
from shoal.geometry.tree.gauge import Gauge
from shoal.geometry.tree.linear import linear_map

if TYPE_CHECKING:
    from shoal.geometry.tree.compress import Compression

_FEW_COLUMNS = 16
# At most a share of the probed pairs may lie closer than so many slacks.
_PROBED_PAIRS, _MOST_BLURRED, _CLEAR_GAP = 128, 0.05, 32
# A new point's value beyond this has a ratio of exactly 1 to any that the tree holds.
_VAST = 1e200


class Embedding:
    """`coordinates` are those of the rows that it was made from; `place` maps new rows."""

    def __init__(self, rows: Reals, formula: Formula, may_compress: bool = True) -> None:
        self._code = code = formula.code
        self._compression: Compression | None = None
        n_columns = self.boxed = rows.shape[1]
        if code == formulas.MINKOWSKI and float(rows.max()) - float(rows.min()) > 1e150:
            raise ValueError("X spans more than 1e150, which this metric cannot search: rescale it")
        shrink, stretch, slack = _band(formula, n_columns)
        compressed, self._map = None, None
        self._evening = _evening_factors(rows) if code == formulas.CANBERRA else 1.0
        if len(formula.factors) and (linear := linear_map(formula, n_columns)):
            self._map = linear, rows[len(rows) // 2].astype(np.float64)
            rows = self._mapped(rows)
            shrink, stretch = shrink - linear.error, stretch + linear.error
            # Weights magnify the gaps that vanish when they are squared.
            slack = 1e-100 + 2 * linear.error * math.sqrt(n_columns) * largest_size(rows)
        if may_compress and is_compressed(rows, formula):
            from shoal.geometry.tree.compress import compress

            compressed = compress(rows, code == formulas.COSINE)
        if compressed is None:
            self.coordinates = self._placed(rows)
        else:
            self._compression, self.coordinates, radius = compressed
            n_columns, self.boxed = self.coordinates.shape[1], self._compression.boxed
            # Each coordinate is rounded once, and each sum once for every column.
            scale, error = self._compression.frame.scale, (n_columns + 16) * 2.0**-24
            shrink, stretch = shrink * scale * (1 - error), stretch * scale * (1 + error)
            slack = 2 * slack * scale + 2.0**-22 * radius
        exact = formulas.is_columnwise(code) and compressed is None
        fold = code if exact else formulas.SQUARED_EUCLIDEAN
        self.gauge = Gauge(formula, fold, n_columns, exact, shrink, stretch, slack)

    def blurs_neighbors(self, rows: Reals, order: Integers) -> bool:
        """Whether float32 cannot part many rows from the next in the tree's order, as where small
        groups lie far apart. Each such pair would be recomputed."""
        if self._compression is None:
            return False
        step = len(order) // _PROBED_PAIRS + 1
        ones, others = order[:-1:step], order[1::step]
        gaps = self.coordinates[ones] - self.coordinates[others]
        are_close = np.einsum("ij,ij->i", gaps, gaps) < (_CLEAR_GAP * self.gauge.slack) ** 2
        are_distinct = (rows[ones[are_close]] != rows[others[are_close]]).any(axis=1)
        return bool(are_distinct.sum() > _MOST_BLURRED * len(ones))

    def place(self, rows: Reals) -> Reals:
        return self._placed(self._mapped(rows))

    def _mapped(self, rows: Reals) -> Reals:
        return rows if self._map is None else self._map[0].apply(rows - self._map[1])

    def _placed(self, rows: Reals) -> Reals:
        if self._compression is not None:
            return self._compression.apply(rows)
        points = np.asarray(rows, np.float64)
        if self._code >= formulas.CANBERRA:
            return frozen(points.clip(-_VAST, _VAST) * self._evening)
        if self._code == formulas.COSINE:
            return frozen(points / np.sqrt(np.einsum("ij,ij->i", points, points))[:, None])
        return frozen(unit_vectors(points) if self._code == formulas.GREAT_CIRCLE else points)


def is_compressed(rows: Reals, formula: Formula) -> bool:
    """Whether the rows are compressed, where float32 can hold them."""
    code = formula.code
    is_euclidean = code <= formulas.SQUARED_EUCLIDEAN or not formulas.is_columnwise(code)
    return is_euclidean and rows.shape[1] > _FEW_COLUMNS


def _evening_factors(rows: Reals) -> Floats:
    """Powers of two that bring the columns to one size, so that the tree cuts them all. They
    change no bit of a ratio."""
    exponents = np.frexp(np.abs(rows[:: len(rows) // 256 + 1]).mean(axis=0, dtype=np.float64))[1]
    return frozen(np.ldexp(1.0, (exponents.max() - exponents).clip(max=200)))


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
