"""The work of `shoal cocluster`, apart from what is printed."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shoal.cli.cocluster.input import BlockInput
from shoal.cli.cocluster.options import BlockSettings
from shoal.cocluster.bound import squared_cost_bound
from shoal.cocluster.fit import fit_coclustering
from shoal.cocluster.losses import LOSSES
from shoal.cocluster.matrix import as_matrix
from shoal.cocluster.members import leading_members
from shoal.cocluster.result import CoClusteringResult
from shoal.engine.threads import threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEADERS = 5
# Up to this shorter and longer side, the bound takes a second or so.
_QUICK_BOUND = (1000, 20_000)


@dataclass(frozen=True)
class FoundBlocks:
    source: BlockInput
    result: CoClusteringResult
    cost_of_one_block: float
    lower_bound: float | None
    # The names of the largest members of each row cluster, and of each column cluster
    leaders: tuple[list[list[str]], list[list[str]]]
    notes: list[str]

    def draw(self, ax: "Axes") -> None:
        from shoal.plot.heat_map import blocks

        cross = self.source.cross
        rows, columns = (
            None if names.dtype.is_integer() and len(names) > 50 else names.to_list()
            for names in (cross.row_names, cross.column_names)
        )
        values = self.source.values
        blocks(values, self.result, row_names=rows, column_names=columns, diagonal=True, ax=ax)


def find_blocks(
    source: BlockInput, settings: BlockSettings, seed: int, n_jobs: int | None
) -> FoundBlocks:
    with threads(n_jobs):
        matrix = as_matrix(source.values)
        can_bound = source.loss == "squared" and matrix.is_complete
        if settings.bound and not can_bound:
            raise ValueError("--bound needs the squared loss and no missing cells. Drop it.")
        loss = LOSSES[source.loss](matrix)
        for axis, count in enumerate(settings.counts()):
            _check_count(axis, count, int(loss.usable(axis).sum()))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = fit_coclustering(
                source.values,
                *settings.counts(),
                loss=source.loss,
                init=settings.init,
                refine=settings.refine,
                n_init=settings.starts,
                random_state=seed,
            )
        is_quick = min(matrix.shape) <= _QUICK_BOUND[0] and max(matrix.shape) <= _QUICK_BOUND[1]
        bound = None
        if can_bound and (is_quick if settings.bound is None else settings.bound):
            bound = squared_cost_bound(source.values, *result.block_values.shape)
        rows, columns = (
            [
                [str(names[line]) for line in lines]
                for lines in leading_members(matrix, axis, result.partition(axis), _LEADERS)
            ]
            for axis, names in enumerate((source.cross.row_names, source.cross.column_names))
        )
        notes = [f"{each.message}." for each in caught]
        whole = fit_coclustering(
            source.values, 1, 1, loss=source.loss, refine=False, random_state=0
        )
        return FoundBlocks(source, result, whole.cost, bound, (rows, columns), notes)


def _check_count(axis: int, count: int | str, n_usable: int) -> None:
    option, noun = (("-k", "row"), ("-l", "column"))[axis]
    if not n_usable:
        raise ValueError("The matrix has only zeros or blanks. Check which columns were used.")
    if isinstance(count, int) and count > n_usable:
        raise ValueError(
            f"{option} {count} is more than the {n_usable:,} usable {noun}(s). Give fewer."
        )
