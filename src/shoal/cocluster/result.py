"""The result of co-clustering: parameters and plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.cocluster.lines import Partition
from shoal.cocluster.losses import LOSSES
from shoal.cocluster.losses.base import Blocks
from shoal.cocluster.matrix import as_matrix
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.memory import require_memory


@dataclass(frozen=True, eq=False)
class CoClusteringResult:
    """Clusters are numbered by their first line. A line that the loss cannot use has -1.

    Under the residue loss, an effect is a line's mean in each cluster of the other axis, less the
    block's. Under the information loss, it is the line's sum over the mean sum in its cluster.
    """

    row_labels: Indexes
    column_labels: Indexes
    block_values: Floats
    cost: float
    loss: str
    init: str
    n_iter: int
    row_effects: Floats | None = None
    column_effects: Floats | None = None

    @property
    def n_row_clusters(self) -> int:
        return len(self.block_values)

    @property
    def n_column_clusters(self) -> int:
        return int(self.block_values.shape[1])

    def reconstruct(self) -> Floats:
        """The dense matrix that the blocks stand for."""
        rows, columns = self.row_labels, self.column_labels
        copies = 2 if self.loss == "residue" else 1
        require_memory(
            8 * copies * len(rows) * len(columns),
            "The reconstructed matrix",
            "index the block values by the labels of the cells that you need",
        )
        # The label -1 finds the last row and column, which average the others.
        values = self.block_values
        values = np.vstack([values, np.average(values, 0, self.partition(0).sizes())])
        values = np.column_stack([values, np.average(values, 1, self.partition(1).sizes())])
        fitted: Floats = values[np.ix_(rows, columns)]
        if self.row_effects is None or self.column_effects is None:
            return fitted
        if self.loss == "residue":
            fitted += self.row_effects[:, columns]
            fitted += self.column_effects.T[rows]
        else:
            fitted *= self.row_effects[:, None]
            fitted *= self.column_effects
        return fitted

    def predict(self, X: Any) -> Indexes:
        """Each new row's cheapest row cluster, the lowest on a tie, or -1 if it has no cell that
        the loss can use."""
        matrix = as_matrix(X)
        if matrix.shape[1] != (n_columns := len(self.column_labels)):
            raise ValueError(
                f"X has {matrix.shape[1]} columns, but the fitted data had {n_columns}"
            )
        # Clusters that stayed empty come last, and take no rows.
        used, effects = slice(self.row_labels.max() + 1), self.column_effects
        if self.loss == "residue" and effects is not None:
            effects = effects[:, used]
        blocks = Blocks(self.block_values[used], self.cost, None, effects)
        return LOSSES[self.loss](matrix).place(blocks, self.partition(1))

    def partition(self, axis: int) -> Partition:
        labels = self.column_labels if axis else self.row_labels
        return Partition(np.array(labels, np.intp), self.block_values.shape[axis])

    def __repr__(self) -> str:
        return (
            f"CoClusteringResult({len(self.row_labels):,} x {len(self.column_labels):,} cells, "
            f"{self.n_row_clusters} x {self.n_column_clusters} blocks, "
            f"{self.loss} cost {self.cost:g})"
        )
