"""Exact costs, from the gap between each cell and its fitted value."""

import numpy as np

from shoal.centers.means.cells import gap_cost, grain
from shoal.centers.means.dense import own_costs
from shoal.cocluster.lines import Cells, Partitions, value_at
from shoal.cocluster.matrix import Matrix
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek
from shoal.geometry.formulas import as_rows


def block_cost(matrix: Matrix, partitions: Partitions, values: Floats, *, absolute: bool) -> float:
    """The sum over the known cells of the squared or absolute gap to their block's value."""
    (rows, columns), costs = partitions, np.empty(matrix.shape[0])
    if not matrix.is_sparse:
        fitted = np.ascontiguousarray(values[:, columns.labels])
        inputs = (as_rows(matrix.table), fitted, rows.labels.astype(np.int32), absolute, costs)
        parallel(own_costs, len(costs), *inputs, grain=grain(matrix.shape[1] / 4 + 4))
        return float(costs.sum())
    n_zeros, values = np.outer(rows.sizes(), columns.sizes()), np.array(values, order="C")
    _stored_costs(matrix.rows.cells, rows.labels, columns.labels, values, absolute, costs, n_zeros)
    return float(costs.sum() + (n_zeros * np.abs(values) ** (1 if absolute else 2)).sum())


@kernel
def _stored_costs(
    cells: Cells,
    rows: Indexes,
    columns: Indexes,
    values: Floats,
    absolute: bool,
    costs: Floats,
    n_zeros: Indexes,
) -> None:
    """Each row's cost over its stored cells, which are taken off their blocks' counts."""
    for row, cluster in enumerate(rows):
        cost, fitted, counts = 0.0, values[cluster], n_zeros[cluster]
        for at in range(cells.starts[row], cells.starts[row + 1]):
            across = peek(columns, peek(cells.places, at))
            cost += gap_cost(absolute, value_at(cells, at) - fitted[across])
            counts[across] -= 1
        costs[row] = cost
