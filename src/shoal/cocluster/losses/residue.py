"""The sum-squared residue: what is left of a block after its rows' and columns' means.

After Cho, Dhillon, Guan and Sra (2004), their second residue. A step is one of k-means on the
lines less their means in each cluster across. Those are never formed: the centers sum to zero in
each such cluster, so their products with the lines as they stand are the same.
"""

import math

import numpy as np

from shoal.centers.means.cells import grain
from shoal.cocluster.dense import centered
from shoal.cocluster.lines import Cells, Partition, Partitions, one_cluster, value_at
from shoal.cocluster.losses.base import Blocks, Loss, Surprise, ratio, unlabeled
from shoal.cocluster.losses.moves import ROUNDING, Moves, by_costs
from shoal.cocluster.sketch import project, sketch_width
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.scalar import peek


class Residue(Loss):
    name = "residue"

    def step(self, axis: int, own: Partition, across: Partition) -> Moves:
        return self._nearest(axis, self._effects(1 - axis, across, own), own.labels)

    def fit(self, partitions: Partitions) -> Blocks:
        rows, columns = partitions
        values = ratio(self.block_sums(partitions), np.outer(rows.sizes(), columns.sizes()))
        row_effects = self._effects(0, rows, columns)
        column_effects = self._effects(1, columns, rows, exact=True)
        cost = float(self._line_costs(0, rows, columns, column_effects).sum())
        return Blocks(values, cost, row_effects, column_effects)

    def place(self, blocks: Blocks, columns: Partition) -> Indexes:
        assert blocks.column_effects is not None
        return self._nearest(0, blocks.column_effects, unlabeled(self.matrix.shape[0])).labels

    def profiles(
        self, axis: int, own: Partition, across: Partition, rng: np.random.Generator
    ) -> tuple[Floats, None]:
        # Two groups in one cluster differ along a direction that no center shows, so look further.
        lines, others = self.matrix.lines(axis), self.matrix.lines(1 - axis)
        width = min(sketch_width(own.n_clusters + 8), *self.matrix.shape)
        span = rng.standard_normal((lines.length, width))
        for _ in range(2):
            points = project(lines, span, across)
            span = project(others, points, one_cluster(lines.n_lines))
        return project(lines, span, across), None

    def excess(self, axis: int, across: Partition, costs: Floats) -> Floats:
        lines = self.matrix.lines(axis)
        no_effects = np.zeros((lines.length, 1))
        spreads = self._line_costs(axis, one_cluster(lines.n_lines), across, no_effects)
        excess = costs + spreads
        return np.where(excess > ROUNDING * spreads + self._slack(axis, spreads), excess, 0)

    def surprise(self, blocks: Blocks, partitions: Partitions) -> Surprise:
        # Effects are too many for a fixed price each. Generalized cross-validation charges them.
        (n_rows, n_columns), n_cells = self.matrix.shape, self.matrix.n_known
        n_free = (n_rows - partitions[0].n_clusters) * (n_columns - partitions[1].n_clusters)
        if not n_free:
            return Surprise(math.inf)
        return Surprise(n_cells * (self.log_cost(blocks.cost) / 2 - math.log(n_free / n_cells)))

    def _effects(self, axis: int, own: Partition, across: Partition, exact: bool = False) -> Floats:
        """Each line's mean in each cluster across, less the block's."""
        effects = ratio(self.sums(axis, across, exact=exact), across.sizes())
        # Twice, since an offset would multiply what rounding leaves of the first.
        return centered(centered(effects, own), own)

    def _nearest(self, axis: int, centers: Floats, labels: Indexes) -> Moves:
        squares = np.einsum("ij,ij->j", centers, centers)
        products = self.matrix.lines(axis).times(centers)
        return by_costs(squares - 2 * products, labels, self._slack(axis, squares))

    def _slack(self, axis: int, squares: Floats) -> float:
        low, high = self.matrix.range
        blur = 1e-15 * max(-low, high) * math.sqrt(self.matrix.shape[1 - axis])
        return float(ROUNDING * squares.max() + blur * (math.sqrt(squares.max()) + 100 * blur))

    def _line_costs(self, axis: int, own: Partition, across: Partition, centers: Floats) -> Floats:
        lines, sizes = self.matrix.lines(axis), across.sizes()
        means = ratio(self.sums(axis, across, exact=True), sizes)
        costs, fitted = np.empty(lines.n_lines), np.empty(lines.n_lines)
        inputs = (own.labels, across.labels, means, np.ascontiguousarray(centers.T), costs, fitted)
        share = grain(lines.cells.starts[-1] / lines.n_lines + 4)
        parallel(_stored_costs, len(costs), lines.cells, lines.is_sparse, *inputs, grain=share)
        if lines.is_sparse:
            # A zero costs the square of its fitted value.
            whole = (means**2 * sizes).sum(axis=1) + (centers**2).sum(axis=0)[own.labels]
            has_zeros = np.diff(lines.cells.starts) < lines.length
            costs += np.where(has_zeros, np.maximum(whole - fitted, 0), 0)
        return costs


@kernel
def _stored_costs(
    start: int,
    stop: int,
    cells: Cells,
    is_sparse: bool,
    own: Indexes,
    across: Indexes,
    means: Floats,
    centers: Floats,
    costs: Floats,
    fitted: Floats,
) -> None:
    """Over each line's stored cells, the squared residues and the squared fitted values."""
    for line in range(start, stop):
        cost = size = 0.0
        begin, center = cells.starts[line], own[line] * centers.shape[1]
        for at in range(begin, cells.starts[line + 1]):
            place = peek(cells.places, at) if is_sparse else at - begin
            mean = peek(means, line * means.shape[1] + peek(across, place))
            effect = peek(centers, center + place)
            cost += (value_at(cells, at) - mean - effect) ** 2
            size += (mean + effect) ** 2
        costs[line], fitted[line] = cost, size
