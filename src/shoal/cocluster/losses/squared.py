"""The squared loss: each block stands for its mean.

With the other axis fixed, a line matters only through its mean in each of that axis's clusters,
so a step is one of k-means on a narrow table.
"""

import numpy as np

from shoal.cocluster.dense import sum_rows
from shoal.cocluster.lines import Partition, Partitions
from shoal.cocluster.losses.base import Blocks, Loss, ratio, unlabeled
from shoal.cocluster.losses.gaps import block_cost
from shoal.cocluster.losses.moves import Moves, by_squares
from shoal.cocluster.matrix import Matrix
from shoal.engine.arrays import Floats, Indexes


class Squared(Loss):
    name = "squared"
    allows_missing = True
    steps_per_turn = 3
    worthwhile_gain = 0.02

    def __init__(self, matrix: Matrix) -> None:
        super().__init__(matrix)
        self._reduced: dict[int, tuple[Partition, Floats, Floats]] = {}

    def step(self, axis: int, own: Partition, across: Partition) -> Moves:
        sums, counts = self._reduce(axis, across)
        return by_squares(sums, counts, self._means(sum_rows(sums, own), counts, own), own.labels)

    def fit(self, partitions: Partitions) -> Blocks:
        rows, columns = partitions
        values = self._means(self.block_sums(partitions), self._counts(0, columns), rows)
        return Blocks(values, block_cost(self.matrix, partitions, values, absolute=False))

    def place(self, blocks: Blocks, columns: Partition) -> Indexes:
        sums, counts = self._reduce(0, columns)
        labels = by_squares(sums, counts, blocks.values, unlabeled(len(sums))).labels
        return np.where(counts.any(axis=1), labels, -1)

    def profiles(
        self, axis: int, own: Partition, across: Partition, rng: np.random.Generator
    ) -> tuple[Floats, None]:
        sums, counts = self._reduce(axis, across)
        means = ratio(sums, counts)
        if not self.matrix.is_complete:
            means = np.where(counts > 0, means, ratio(sums.sum(axis=0), counts.sum(axis=0)))
        return (means - means[0]) * np.sqrt(across.sizes()), None

    def _reduce(self, axis: int, across: Partition) -> tuple[Floats, Floats]:
        """Each line's sum and number of known cells, in each cluster across."""
        if axis not in self._reduced or self._reduced[axis][0] is not across:
            self._reduced[axis] = (across, self.sums(axis, across), self._counts(axis, across))
        return self._reduced[axis][1:]

    def _counts(self, axis: int, across: Partition) -> Floats:
        sizes = across.sizes()[None].astype(np.float64)
        if self.matrix.is_complete:
            return sizes
        return sizes - self.matrix.gaps.lines(axis).sums(across)

    def _means(self, block_sums: Floats, counts: Floats, own: Partition) -> Floats:
        cells = own.sizes()[:, None] * counts if len(counts) == 1 else sum_rows(counts, own)
        return ratio(block_sums, cells, self.matrix.mean)
