"""Co-clustering, from users' input to the result."""

from typing import Any, Literal

import numpy as np

from shoal.centers.counts import as_count, warn_of_empty_clusters
from shoal.cocluster.counts import choose_counts, most_clusters
from shoal.cocluster.losses import LOSSES
from shoal.cocluster.losses.base import Loss
from shoal.cocluster.matrix import as_matrix
from shoal.cocluster.result import CoClusteringResult
from shoal.cocluster.search import Solution, solve
from shoal.cocluster.starts import INITS, Counts, Starts
from shoal.engine.arrays import Flags
from shoal.engine.memory import require_memory
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer
from shoal.geometry.options import as_flag, check_choice

Count = int | Literal["auto"]

_AXES = ("row", "column")
# Arrays with a number for each line and cluster that can be alive at once.
_WORKING_COPIES = 5


def fit_coclustering(
    X: Any,
    n_row_clusters: Count = "auto",
    n_column_clusters: Count = "auto",
    *,
    loss: str = "squared",
    init: str = "auto",
    refine: bool = True,
    n_init: int = 1,
    max_iter: int = 300,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
) -> CoClusteringResult:
    """Cluster the rows and the columns of X. `shoal.CoClustering` describes the parameters."""
    check_choice(loss, "loss", tuple(LOSSES))
    check_choice(init, "init", ("auto", *INITS))
    kind = LOSSES[loss]
    max_iter = as_integer(max_iter, "max_iter") * as_flag(refine, "refine")
    n_starts, rng = as_integer(n_init, "n_init"), as_generator(random_state)
    given = (
        as_count(n_row_clusters, "n_row_clusters"),
        as_count(n_column_clusters, "n_column_clusters"),
    )
    with threads(n_jobs):
        objective = kind(as_matrix(X))
        usable = (objective.usable(0), objective.usable(1))
        _check_counts(objective, given, usable)
        if (matrix := objective.matrix.subset(*usable)) is not objective.matrix:
            objective = kind(matrix)
        most = max(n or most_clusters(size) for n, size in zip(given, matrix.shape, strict=True))
        require_memory(
            8 * _WORKING_COPIES * sum(matrix.shape) * most,
            "Co-clustering",
            "ask for fewer clusters",
        )
        starts = Starts(objective, init, most, rng)

        def solve_at(counts: Counts) -> Solution:
            return solve(objective, starts, counts, n_starts, max_iter, rng)

        if given[0] and given[1]:
            solution = solve_at((given[0], given[1]))
        else:
            solution = choose_counts(objective, solve_at, given)
    return _as_result(solution, given, usable, loss, starts.init)


def _check_counts(loss: Loss, counts: tuple[int | None, ...], usable: tuple[Flags, ...]) -> None:
    needed = "a cell above zero" if loss.name == "information" else "a known cell"
    if not usable[0].any():
        raise ValueError(f"X has nothing to cluster: no row has {needed}")
    for axis, size_name, count, flags in zip(
        _AXES, ("n_samples", "n_features"), counts, usable, strict=True
    ):
        if count and count > (n_lines := np.count_nonzero(flags)):
            lines = f"({size_name}={n_lines})" if flags.all() else f"with {needed}"
            raise ValueError(
                f"X has only {n_lines:,} {axis}(s) {lines}, too few for {count:,} {axis} "
                "clusters: ask for fewer"
            )


def _as_result(
    solution: Solution,
    given: tuple[int | None, ...],
    usable: tuple[Flags, ...],
    loss: str,
    init: str,
) -> CoClusteringResult:
    """Put back the lines that were left out, and the clusters that stayed empty."""
    values, cost = solution.blocks[:2]
    effects: list[Any] = list(solution.blocks[2:])
    labels = []
    for axis, (side, count) in enumerate(zip(solution.partitions, given, strict=True)):
        labels.append(_spread(side.labels, usable[axis], -1))
        if loss == "information":
            effects[axis] = _spread(effects[axis], usable[axis], 0)
        if count and count > side.n_clusters:
            found = f"Found only {side.n_clusters} distinct {_AXES[axis]} cluster(s) of {count}"
            warn_of_empty_clusters(f"{found}: more would fit no better")
            copies = np.minimum(np.arange(count), side.n_clusters - 1)
            values = values.take(copies, axis)
            if loss == "residue":
                effects[1 - axis] = np.take(effects[1 - axis], copies, 1)
    return CoClusteringResult(
        labels[0], labels[1], values, cost, loss, init, solution.rounds, *effects
    )


def _spread(values: Any, usable: Flags, otherwise: int) -> Any:
    spread = np.full(len(usable), otherwise, values.dtype)
    spread[usable] = values
    return spread
