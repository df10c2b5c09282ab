"""The information loss: the mutual information of rows and columns that the clusters give up.

After Dhillon, Mallela and Modha (2003). The cost is a Kullback-Leibler divergence, in nats.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from shoal.cocluster.dense import sum_rows
from shoal.cocluster.lines import Partition, Partitions
from shoal.cocluster.losses.base import Blocks, Loss, Surprise, ratio, unlabeled
from shoal.cocluster.losses.moves import Moves, by_products
from shoal.cocluster.matrix import Matrix
from shoal.engine.arrays import Flags, Floats, Indexes, Reals

# The price of mass on an empty block. It forbids a move, but still ranks the clusters for a new
# row that fits none, and gives no NaN where the mass is zero.
_FORBIDDEN = 1e100
_PIECE = 2**16
_ROUNDING = 1e-9
_BURST = 2


class Information(Loss):
    name = "information"
    default_init = "spectral"
    steps_per_turn = 2

    def __init__(self, matrix: Matrix) -> None:
        super().__init__(matrix)
        if matrix.range[0] < 0:
            raise ValueError(
                f"Negative values in data: X holds one at {matrix.locate(matrix.stored < 0)}, but "
                'the information loss takes counts. Remove it, or use the "squared" loss'
            )

    def step(self, axis: int, own: Partition, across: Partition) -> Moves:
        # An updated sum would leave dust where a block must be exactly empty.
        sums = self.sums(axis, across, exact=True)
        return by_products(sums, _prices(sum_rows(sums, own)), own.labels)

    def fit(self, partitions: Partitions) -> Blocks:
        masses = self.block_sums(partitions)
        shares = masses / masses.sum()
        kept = _entropy(shares.sum(axis=0)) + _entropy(shares.sum(axis=1)) - _entropy(shares)
        values = ratio(masses, np.outer(*(side.sizes() for side in partitions)))
        effects = []
        for totals, side in zip(self._totals, partitions, strict=True):
            typical = ratio(sum_rows(totals[:, None], side), side.sizes()[:, None])
            effects.append(totals / typical[side.labels, 0])
        return Blocks(values, max(self._information - kept, 0.0), *effects)

    def place(self, blocks: Blocks, columns: Partition) -> Indexes:
        sums = self.sums(0, columns)
        moves = by_products(sums, _prices(blocks.values * columns.sizes()), unlabeled(len(sums)))
        return np.where(sums.any(axis=1), moves.labels, -1)

    def usable(self, axis: int) -> Flags:
        return self._totals[axis] > 0

    def excess(self, axis: int, across: Partition, costs: Floats) -> Floats:
        sums = self.sums(axis, across, exact=True)
        excess = costs - (sums * _prices(sums)).sum(axis=1)
        return np.where(excess > 1e-10 * self._totals[axis], excess, 0)

    def profiles(
        self, axis: int, own: Partition, across: Partition, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        # Between roots, squared distance is Hellinger's, which is near the divergence.
        totals = self._totals[axis]
        return np.sqrt(self.sums(axis, across, exact=True) / totals[:, None]), totals / totals.max()

    def surprise(self, blocks: Blocks, partitions: Partitions) -> Surprise:
        shape, n_cells = self.matrix.shape, self.matrix.n_known
        n_free = math.prod(n - 1 for n in shape) - math.prod(n - 1 for n in blocks.values.shape)
        unit = self._event_size(blocks, partitions) * n_cells / n_free if n_free else math.inf
        of_values = blocks.values.size * math.log(n_cells) / 2
        return Surprise(of_values, float(self._totals[0].sum()) * blocks.cost, unit)

    def _event_size(self, blocks: Blocks, partitions: Partitions) -> float:
        """A cell's variance over its mean, which is 1 where cells count independent events."""
        total, places = float(self._totals[0].sum()), self.matrix.coordinates()
        effects: list[Any] = [blocks.row_effects, blocks.column_effects]
        fitted = blocks.values[partitions[0].labels[places[0]], partitions[1].labels[places[1]]]
        fitted *= effects[0][places[0]] * effects[1][places[1]]
        cells = self.matrix.stored.reshape(fitted.shape).astype(np.float64, copy=False)
        lifts = ratio(cells, fitted)
        size = max(float((lifts * cells).sum()) - total, _ROUNDING * total) / float(lifts.sum())
        if size <= _BURST * cells.min(initial=np.inf, where=cells > 0):
            return size
        # Pearson's estimate heeds the small cells, but where events come in bursts the large ones
        # decide the cost.
        rows, columns = (
            np.bincount(p.labels, e**2) for p, e in zip(partitions, effects, strict=True)
        )
        of_fitted = np.einsum("a,ab,b", rows, blocks.values**2, columns)
        return max(size, float((cells * (cells - 2 * fitted)).sum() + of_fitted) / total)

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        return self.matrix.rows.totals(), self.matrix.columns.totals()

    @cached_property
    def _information(self) -> float:
        stored, (rows, columns) = self.matrix.stored, self._totals
        total = rows.sum()
        pieces = (stored[at : at + _PIECE] / total for at in range(0, len(stored), _PIECE))
        joint = math.fsum(map(_entropy, pieces))
        return _entropy(rows / total) + _entropy(columns / total) - joint


def _entropy(shares: Reals) -> float:
    return -float((shares * np.log(np.where(shares > 0, shares, 1))).sum())


def _prices(masses: Floats) -> Floats:
    """Minus the logarithm of each row's distribution."""
    shares = ratio(masses, masses.sum(axis=1, keepdims=True))
    return np.where(shares > 0, -np.log(np.where(shares > 0, shares, 1)), _FORBIDDEN)
