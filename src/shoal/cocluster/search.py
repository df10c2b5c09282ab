"""The best clusters at given counts: starts, refinement and restarts."""

from typing import NamedTuple

import numpy as np

from shoal.cocluster.lines import Partition, Partitions
from shoal.cocluster.losses.base import Blocks, Loss
from shoal.cocluster.refine import alternate
from shoal.cocluster.starts import Counts, Starts


class Solution(NamedTuple):
    """Clusters are numbered by their first line, and none is empty."""

    partitions: Partitions
    blocks: Blocks
    rounds: int


def solve(
    loss: Loss, starts: Starts, counts: Counts, n_init: int, max_iter: int, rng: np.random.Generator
) -> Solution:
    """`max_iter` is 0 for no refinement. The starts are the same either way."""
    # Refinement draws from a stream of its own, so that it cannot change the next start.
    proposals = np.random.default_rng(rng.integers(2**63))
    runs = (_run(loss, starts, counts, max_iter, proposals) for _ in range(n_init))
    return min(runs, key=lambda solution: solution.blocks.cost)


def _run(
    loss: Loss, starts: Starts, counts: Counts, max_iter: int, rng: np.random.Generator
) -> Solution:
    partitions, rounds = starts.draw(counts), 0
    if max_iter:
        partitions, rounds = alternate(loss, partitions, max_iter, not starts.are_regrouped, rng)
    partitions = (_in_order(partitions[0]), _in_order(partitions[1]))
    return Solution(partitions, loss.fit(partitions), rounds)


def _in_order(partition: Partition) -> Partition:
    members, starts = partition.members()
    used = np.flatnonzero(np.diff(starts))
    numbers = np.empty(partition.n_clusters, np.intp)
    numbers[used[members[starts[used]].argsort()]] = np.arange(len(used))
    return Partition(numbers[partition.labels], len(used))
