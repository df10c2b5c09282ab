"""Exact costs, from the gap between each cell and its fitted value."""

from typing import Any

import numpy as np

from shoal.cocluster.lines import Cells, Partition, Partitions, grain
from shoal.cocluster.matrix import Matrix
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Reals
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek

_LANES = 8


def block_cost(matrix: Matrix, partitions: Partitions, values: Floats, *, absolute: bool) -> float:
    """The sum over the known cells of the squared or absolute gap to their block's value."""
    rows, columns = partitions
    if not matrix.is_sparse:
        fitted = np.ascontiguousarray(values[:, columns.labels])
        costs, share = np.empty(matrix.shape[0]), grain(matrix.shape[1] / 4 + 4)
        inputs = (matrix.table, rows.labels, fitted, absolute, costs)
        parallel(_dense_costs, len(costs), *inputs, grain=share)
        return float(costs.sum())
    blocks = stored_blocks(matrix.rows.cells, rows, columns)
    gaps, of_zeros = np.abs(matrix.stored - values.reshape(-1)[blocks]), np.abs(values)
    n_stored = np.bincount(blocks, minlength=values.size).reshape(values.shape)
    n_zeros = np.outer(rows.sizes(), columns.sizes()) - n_stored
    power = 1 if absolute else 2
    return float(np.nansum(gaps**power) + (n_zeros * of_zeros**power).sum())


def stored_blocks(cells: Cells, own: Partition, across: Partition) -> Indexes:
    """The flat index of each stored cell's block, for sparse lines."""
    blocks: Indexes = (own.labels * across.n_clusters).repeat(np.diff(cells.starts))
    blocks += across.labels[cells.places]
    return blocks


@inline
def _vector_cost(gaps: Any, absolute: bool) -> Any:
    known = simd.select(gaps == gaps, gaps, 0.0)
    return simd.absolute(known) if absolute else known * known


@kernel
def _dense_costs(
    start: int,
    stop: int,
    table: Reals,
    labels: Indexes,
    fitted: Floats,
    absolute: bool,
    costs: Floats,
) -> None:
    width = table.shape[1]
    vectors_end = width - width % _LANES
    for row in range(start, stop):
        cells, model = row * width, labels[row] * width
        totals = simd.full(0.0, costs, _LANES)
        for column in range(0, vectors_end, _LANES):
            values = simd.convert(simd.load(table, cells + column, _LANES), costs)
            totals += _vector_cost(values - simd.load(fitted, model + column, _LANES), absolute)
        total = simd.total(totals)
        for column in range(vectors_end, width):
            gap = simd.full(peek(table, cells + column) - peek(fitted, model + column), costs, 1)
            total += simd.total(_vector_cost(gap, absolute))
        costs[row] = total
