"""The rule behind "auto": the counts whose blocks describe the matrix in the fewest nats.

The length is that of the labels, plus that of the block values and the cells under the loss's own
law of noise: the integrated classification likelihood of a latent block model. The search climbs
a ladder of counts along the diagonal, and then moves one count at a time.
"""

import math
from collections.abc import Callable

import numpy as np

from shoal.cocluster.lines import Partition
from shoal.cocluster.losses.base import Loss, Surprise
from shoal.cocluster.search import Solution
from shoal.cocluster.starts import Counts
from shoal.engine.progress import outer_stage

MOST_CLUSTERS = 50
_LADDER = (1, 2, 3, 4, 6, 9, 13, 18, 25, 35, MOST_CLUSTERS)
# Rungs climbed past the best before giving up.
_PATIENCE = 3
_USUAL_TRIES = 30


def most_clusters(n_lines: int) -> int:
    """Clusters of one line would fit a small table perfectly."""
    return min(MOST_CLUSTERS, n_lines, max(2, n_lines // 2))


def choose_counts(
    loss: Loss, solve: Callable[[Counts], Solution], given: tuple[int | None, int | None]
) -> Solution:
    """The best solution. A count of None is free."""
    limits = [most_clusters(size) for size in loss.matrix.shape]
    lengths: dict[Counts, Surprise] = {}
    best: dict[Counts, Solution] = {}

    def improves(rows: int, columns: int) -> bool:
        counts = (
            given[0] or min(max(rows, 1), limits[0]),
            given[1] or min(max(columns, 1), limits[1]),
        )
        if counts in lengths:
            return False
        advance(min(len(lengths), _USUAL_TRIES - 1))
        solution = solve(counts)
        length = loss.surprise(solution.blocks, solution.partitions)
        of_labels = sum(map(_label_length, solution.partitions))
        lengths[counts] = length._replace(nats=length.nats + of_labels)
        unit = min(each.dispersion for each in lengths.values())
        rivals = (lengths[each] for each in (*best, counts))
        *old, new = (each.nats + each.deviance / unit for each in rivals)
        is_best = not old or new < old[0]
        if is_best:
            best.clear()
            best[counts] = solution
        return is_best

    with outer_stage("choosing the counts", _USUAL_TRIES) as advance:
        misses = 0
        for count in _LADDER:
            misses = 0 if improves(count, count) else misses + 1
            if misses == _PATIENCE:
                break
        while any(improves(*counts) for counts in _neighbors(next(iter(best)))):
            pass
    return next(iter(best.values()))


def _neighbors(counts: Counts) -> list[Counts]:
    """Long strides first."""
    rows, columns = counts
    strides = [(max(2, rows // 3), max(2, columns // 3)), (2, 2), (1, 1)]
    return [
        (rows + down * row_stride, columns + right * column_stride)
        for row_stride, column_stride in strides
        for down, right in ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (1, 1))
    ]


def _label_length(partition: Partition) -> float:
    """Under Jeffreys' prior on the clusters' shares."""
    sizes, half = partition.sizes(), partition.n_clusters / 2
    known = np.sum([math.lgamma(size + 0.5) - math.lgamma(0.5) for size in sizes.tolist()])
    return math.lgamma(sizes.sum() + half) - math.lgamma(half) - float(known)
