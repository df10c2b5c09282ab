"""The absolute loss: each block stands for its median, the midpoint where two values tie."""

import math
from functools import cached_property

import numpy as np

from shoal.centers.means.cells import grain
from shoal.cocluster.lines import Cells, Partition, Partitions, value_at
from shoal.cocluster.losses.base import Blocks, Loss, Surprise, unlabeled
from shoal.cocluster.losses.gaps import block_cost
from shoal.cocluster.losses.moves import Moves, by_absolute_gaps
from shoal.cocluster.losses.squared import Squared
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek

_FEW_VALUES = 12


class Absolute(Loss):
    name = "absolute"
    allows_missing = True

    def step(self, axis: int, own: Partition, across: Partition) -> Moves:
        medians = self._medians((across, own)).T if axis else self._medians((own, across))
        return by_absolute_gaps(self.matrix.lines(axis), across, medians, own.labels)

    def fit(self, partitions: Partitions) -> Blocks:
        values = self._medians(partitions)
        return Blocks(values, block_cost(self.matrix, partitions, values, absolute=True))

    def place(self, blocks: Blocks, columns: Partition) -> Indexes:
        matrix = self.matrix
        labels = by_absolute_gaps(matrix.rows, columns, blocks.values, unlabeled(matrix.shape[0]))[
            0
        ]
        if matrix.is_complete:
            return labels
        is_known = (matrix.gaps.rows.sums(columns) < columns.sizes()).any(axis=1)
        return np.where(is_known, labels, -1)

    def profiles(
        self, axis: int, own: Partition, across: Partition, rng: np.random.Generator
    ) -> tuple[Floats, None]:
        return Squared(self.matrix).profiles(axis, own, across, rng)

    def surprise(self, blocks: Blocks, partitions: Partitions) -> Surprise:
        if self._has_few_values:
            # Laplace's law fits such cells so badly that noise would pass for blocks.
            means = Squared(self.matrix)
            return means.surprise(means.fit(partitions), partitions)
        n_cells = self.matrix.n_known
        of_values = blocks.values.size * math.log(n_cells) / 2
        return Surprise(n_cells * self.log_cost(blocks.cost, 1) + of_values)

    @cached_property
    def _has_few_values(self) -> bool:
        return len(np.unique(self.matrix.stored)) <= _FEW_VALUES

    def _medians(self, partitions: Partitions) -> Floats:
        rows, columns = partitions
        lines, (members, starts) = self.matrix.rows, rows.members()
        medians, widths = np.empty((rows.n_clusters, columns.n_clusters)), columns.sizes()

        def fit_bands(start: int, stop: int) -> None:
            for cluster in range(start, stop):
                band = members[starts[cluster] : starts[cluster + 1]]
                n_stored = widths * (0 if lines.is_sparse else len(band))
                if lines.is_sparse:
                    _count_stored(lines.cells, band, columns.labels, n_stored)
                firsts = n_stored.cumsum() - n_stored
                values, ends = np.empty(n_stored.sum()), firsts.copy()
                _deal(lines.cells, lines.is_sparse, band, columns.labels, ends, values)
                n_zeros = len(band) * widths - n_stored
                parts = zip(firsts.tolist(), ends.tolist(), n_zeros.tolist(), strict=True)
                medians[cluster] = [_median(values[first:end], n) for first, end, n in parts]

        share = grain(4 * lines.cells.starts[-1] / rows.n_clusters)
        parallel(fit_bands, rows.n_clusters, grain=share)
        is_blank = np.isnan(medians)
        if is_blank.any():
            medians[is_blank] = np.median(medians[~is_blank])
        return medians


def _median(values: Floats, n_zeros: int) -> float:
    """Of the values, which it reorders, and that many zeros. NaN if there is nothing."""
    size = len(values) + n_zeros
    if n_zeros > len(values) or not size:
        return 0.0 if size else math.nan
    if n_zeros:
        values = np.concatenate([values, np.zeros(n_zeros)])
    half = size // 2
    values.partition(half)
    return float(values[half] if size % 2 else (values[:half].max() + values[half]) / 2)


@kernel
def _count_stored(cells: Cells, band: Indexes, labels: Indexes, counts: Indexes) -> None:
    for row in band:
        for at in range(cells.starts[row], cells.starts[row + 1]):
            counts[labels[cells.places[at]]] += 1


@kernel
def _deal(
    cells: Cells, is_sparse: bool, band: Indexes, labels: Indexes, ends: Indexes, values: Floats
) -> None:
    """Append each known cell of the band's rows to the run of its column's cluster."""
    for row in band:
        begin = cells.starts[row]
        for at in range(begin, cells.starts[row + 1]):
            value = value_at(cells, at)
            if value == value:
                cluster = peek(labels, peek(cells.places, at) if is_sparse else at - begin)
                values[ends[cluster]] = value
                ends[cluster] += 1
