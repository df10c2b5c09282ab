"""What co-clustering asks of a loss."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from shoal.cocluster.dense import sum_rows
from shoal.cocluster.lines import Partition, Partitions
from shoal.cocluster.losses.moves import Moves
from shoal.cocluster.matrix import Matrix
from shoal.engine.arrays import Flags, Floats, Indexes, Reals


class Blocks(NamedTuple):
    """What a loss fits to given clusters. Only some losses have effects, a row for each line."""

    values: Floats
    cost: float
    row_effects: Floats | None = None
    column_effects: Floats | None = None


class Surprise(NamedTuple):
    """The nats that describe a matrix, given its clusters, up to a constant. To `nats` is added
    `deviance` over the least `dispersion` of any clusters that are compared."""

    nats: float
    deviance: float = 0.0
    dispersion: float = 1.0


class Loss(ABC):
    """One loss on one matrix.

    `axis` is 0 for the rows and 1 for the columns. `own` is the partition of that axis, and
    `across` that of the other.
    """

    name: ClassVar[str]
    default_init: ClassVar[str] = "independent"
    allows_missing: ClassVar[bool] = False
    # Steps along one axis before the other's turn: more, where a step need not read the matrix.
    steps_per_turn: ClassVar[int] = 1
    # A proposal that saves this share of the costs of a step earns another.
    worthwhile_gain: ClassVar[float] = 1e-4

    def __init__(self, matrix: Matrix) -> None:
        if not self.allows_missing and not matrix.is_complete:
            raise ValueError(
                f"X holds NaN at {matrix.locate(np.isnan(matrix.stored))}, and the {self.name} "
                'loss takes no missing cells: fill them in, or use the "squared" or "absolute" loss'
            )
        self.matrix = matrix
        self._sums: dict[int, tuple[Partition, Floats, bool]] = {}

    @abstractmethod
    def step(self, axis: int, own: Partition, across: Partition) -> Moves:
        """Fit the blocks, and move each line of one axis to its cheapest cluster."""

    @abstractmethod
    def fit(self, partitions: Partitions) -> Blocks:
        """The best blocks for these clusters, and their exact cost."""

    @abstractmethod
    def place(self, blocks: Blocks, columns: Partition) -> Indexes:
        """For each of this matrix's rows, the cheapest row cluster of blocks fitted elsewhere."""

    @abstractmethod
    def profiles(
        self, axis: int, own: Partition, across: Partition, rng: np.random.Generator
    ) -> tuple[Floats, Floats | None]:
        """Short points and their weights, on which k-means proposes new clusters of the lines."""

    def usable(self, axis: int) -> Flags:
        """The lines that the loss can say something about."""
        matrix = self.matrix
        if matrix.is_complete:
            return np.ones(matrix.shape[axis], np.bool_)
        return matrix.gaps.lines(axis).totals() < matrix.shape[1 - axis]

    def excess(self, axis: int, across: Partition, costs: Floats) -> Floats:
        """From the costs of a step, about what each line would save in a cluster of its own."""
        return costs

    def surprise(self, blocks: Blocks, partitions: Partitions) -> Surprise:
        n_cells = self.matrix.n_known
        nats = n_cells * self.log_cost(blocks.cost) + blocks.values.size * math.log(n_cells)
        return Surprise(nats / 2)

    def log_cost(self, cost: float, power: int = 2) -> float:
        """Gaps that only rounding explains all count alike."""
        low, high = self.matrix.range
        return math.log(max(cost / self.matrix.n_known, (1e-14 * max(-low, high)) ** power, 1e-300))

    def sums(self, axis: int, across: Partition, *, exact: bool = False) -> Floats:
        """`Lines.sums`. Unless `exact`, the last result may be updated for the lines that moved."""
        lines = self.matrix.lines(axis)
        if axis in self._sums and self._sums[axis][0].n_clusters == across.n_clusters:
            before, sums, is_exact = self._sums[axis]
            if (is_exact or not exact) and (before.labels == across.labels).all():
                return sums
            if not exact and (updated := lines.sums_since(before, sums, across)) is not None:
                self._sums[axis] = (across, updated, False)
                return updated
        sums = lines.sums(across)
        self._sums[axis] = (across, sums, True)
        return sums

    def block_sums(self, partitions: Partitions) -> Floats:
        rows, columns = partitions
        return sum_rows(self.sums(0, columns, exact=True), rows)


def ratio(sums: Reals, counts: Floats | Indexes, otherwise: float = 0.0) -> Floats:
    if counts.all():
        return sums / counts
    return np.where(counts > 0, sums / np.where(counts > 0, counts, 1), otherwise)


def unlabeled(n_lines: int) -> Indexes:
    return np.full(n_lines, -1, np.intp)
