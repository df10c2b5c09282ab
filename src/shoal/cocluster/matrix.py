"""A checked matrix, with a view of it along each axis."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from shoal.centers.means.cells import OCTET, grain, octet
from shoal.centers.means.forms import as_table
from shoal.cocluster.dense import DenseLines
from shoal.cocluster.lines import Lines
from shoal.cocluster.sparse import SparseLines
from shoal.engine import simd
from shoal.engine.arrays import Flags, Floats, Reals, frozen
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import count_bits, first_bits
from shoal.geometry.checks import describe_cell, first_cell, is_sparse, stored_cell
from shoal.geometry.formulas import Rows, as_rows, width

_BLOCK = 2**15
_MAGNITUDES = (1e-120, 1e120)


class Matrix:
    """`table` is a C-ordered array or a canonical CSR matrix. NaN is a missing cell."""

    def __init__(self, table: Any) -> None:
        self.is_sparse = is_sparse(table)
        self.table: Any = table if self.is_sparse else frozen(table)
        self.shape: tuple[int, int] = table.shape
        self.stored: Reals = frozen(table.data) if self.is_sparse else self.table.reshape(-1)

    @cached_property
    def rows(self) -> Lines:
        return SparseLines(self.table) if self.is_sparse else DenseLines(self.table)

    @cached_property
    def columns(self) -> Lines:
        if self.is_sparse:
            return SparseLines(self.table.T.tocsr())
        return DenseLines(self.table, are_columns=True)

    def lines(self, axis: int) -> Lines:
        return self.columns if axis else self.rows

    @cached_property
    def _survey(self) -> Floats:
        n_blocks = max(1, -(-self.stored.size // _BLOCK))
        found = np.empty((n_blocks, 4))
        parallel(
            _survey_blocks, n_blocks, as_rows(self.stored[None]), found, grain=grain(_BLOCK / 4)
        )
        return found

    @property
    def range(self) -> tuple[float, float]:
        """The least and the greatest of the known cells."""
        low, high = float(self._survey[:, 0].min()), float(self._survey[:, 1].max())
        has_zeros = self.stored.size < math.prod(self.shape)
        return (min(low, 0.0), max(high, 0.0)) if has_zeros else (low, high)

    @cached_property
    def n_known(self) -> int:
        return math.prod(self.shape) - int(self._survey[:, 2].sum())

    @property
    def is_complete(self) -> bool:
        return self.n_known == math.prod(self.shape)

    @cached_property
    def mean(self) -> float:
        return float(self._survey[:, 3].sum()) / self.n_known

    @cached_property
    def gaps(self) -> "Matrix":
        """One where a cell is missing, and zero elsewhere."""
        return self.with_stored(np.isnan(self.stored).astype(np.float32))

    def filled(self) -> "Matrix":
        """The matrix with the mean in its missing cells."""
        if self.is_complete:
            return self
        return self.with_stored(np.where(np.isnan(self.stored), np.float64(self.mean), self.stored))

    def with_stored(self, values: Reals) -> "Matrix":
        table = self.table
        if self.is_sparse:
            parts = (values.astype(np.float64, copy=False), table.indices, table.indptr)
            return Matrix(type(table)(parts, self.shape))
        return Matrix(values.reshape(self.shape))

    def subset(self, rows: Flags, columns: Flags) -> "Matrix":
        if rows.all() and columns.all():
            return self
        return Matrix(
            self.table[np.ix_(rows, columns)]
            if not self.is_sparse
            else self.table[rows][:, columns]
        )

    def column_totals(self) -> Floats:
        """`columns.totals()` of a complete matrix, without turning a sparse one."""
        if self.is_sparse:
            return np.bincount(self.table.indices, self.stored, self.shape[1])  # type: ignore[return-value]
        return self.columns.totals()

    def coordinates(self) -> tuple[Any, Any]:
        """The rows and the columns of the stored cells, as index arrays that broadcast."""
        rows = np.arange(self.shape[0])
        if self.is_sparse:
            return rows.repeat(np.diff(self.table.indptr)), self.table.indices
        return rows[:, None], np.arange(self.shape[1])

    def locate(self, flags: Any) -> str:
        """The row and column of the first flagged one among the stored cells."""
        if self.is_sparse:
            return describe_cell(stored_cell(self.table, int(flags.argmax())))
        return describe_cell(first_cell(flags.reshape(self.shape)))


def as_matrix(X: Any) -> Matrix:
    matrix = Matrix(as_table(X, allow_missing=True))
    low, high = matrix.range
    if low == -math.inf or high == math.inf:
        place = matrix.locate(np.isinf(matrix.stored))
        raise ValueError(f"X holds infinity at {place}: drop the row or fill it in")
    largest = max(-low, high)
    if matrix.n_known and largest and not _MAGNITUDES[0] <= largest <= _MAGNITUDES[1]:
        raise ValueError(
            f"The cells of X reach {largest:.0e}, whose square is too near the limits of float64: "
            "rescale it"
        )
    return matrix


@kernel
def _survey_blocks(start: int, stop: int, values: Rows, found: Floats) -> None:
    """Each block's least, greatest, number missing and sum. The values are all in one row."""
    for block in range(start, stop):
        first, end = block * _BLOCK, min((block + 1) * _BLOCK, width(values))
        lows, highs = simd.full(np.inf, found, OCTET), simd.full(-np.inf, found, OCTET)
        sums, n_known = simd.full(0.0, found, OCTET), 0
        for at in range(first, end, OCTET):
            cells = octet(values, 0 * at, at)
            if at + OCTET > end:
                cells = simd.select(first_bits(end - at), cells, np.nan)
            # A comparison with NaN fails, which keeps the second operand.
            lows, highs = simd.minimum(cells, lows), simd.maximum(cells, highs)
            known = cells == cells
            sums += simd.select(known, cells, 0.0)
            n_known += count_bits(known)
        found[block, 0], found[block, 1] = simd.smallest(lows), simd.largest(highs)
        found[block, 2], found[block, 3] = end - first - n_known, simd.total(sums)
