"""Alternates between the rows and the columns. No step raises the cost."""

import numpy as np

from shoal.cocluster.lines import Partition, Partitions
from shoal.cocluster.losses.base import Loss
from shoal.cocluster.losses.moves import Moves
from shoal.cocluster.one_way import regroup
from shoal.engine.arrays import Indexes
from shoal.engine.progress import report

_MOST_PROPOSALS, _PROPOSAL_STEPS = 5, 3
# A proposal is made once fewer than this share of the lines move in a round.
_CALM = 0.05
# On a long axis, a few lines drift between clusters for hundreds of rounds, to little gain. This
# share of the lines past the first so many may still be moving at the end.
_STRAGGLERS, _EXACT_UP_TO = 0.005, 10_000


def alternate(
    loss: Loss, start: Partitions, max_iter: int, proposes: bool, rng: np.random.Generator
) -> tuple[Partitions, int]:
    """Clusters that no line wants to leave, unless `max_iter` rounds end first, and the rounds.

    Moves of single lines cannot split one cluster and merge two others. So once things calm down,
    k-means proposes that for each axis, as seen through the other's clusters.
    """
    sides, proposals = list(start), _MOST_PROPOSALS * proposes
    n_lines = np.array([len(side.labels) for side in start])
    n_stragglers = _STRAGGLERS * np.maximum(0, n_lines - _EXACT_UP_TO)
    for done in range(max_iter):
        report("refining", done, max_iter)
        before = tuple(sides)
        for axis in 0, 1:
            sides[axis], _ = _settle(loss, axis, sides[axis], sides[1 - axis], loss.steps_per_turn)
        if proposals and (_count_moved(before, sides) < _CALM * n_lines).all():
            gain = max(_propose(loss, sides, axis, rng) for axis in (0, 1))
            proposals = proposals - 1 if gain > loss.worthwhile_gain else 0
        if (_count_moved(before, sides) <= n_stragglers).all():
            break
    return (sides[0], sides[1]), done + 1


def _count_moved(before: tuple[Partition, ...], after: list[Partition]) -> Indexes:
    pairs = zip(before, after, strict=True)
    return np.array([np.count_nonzero(old.labels != new.labels) for old, new in pairs])


def _settle(
    loss: Loss, axis: int, own: Partition, across: Partition, n_steps: int
) -> tuple[Partition, float]:
    """The partition after some steps, and its cost. If nothing moved it is the very same object,
    by which a loss knows that its sums still hold."""
    for _ in range(n_steps):
        moves = loss.step(axis, own, across)
        moved = Partition(moves.labels, own.n_clusters)
        _fill_empty_clusters(loss, axis, moved, across, moves)
        if (moved.labels == own.labels).all():
            break
        own = moved
    return own, float(moves.costs.sum())


def _fill_empty_clusters(
    loss: Loss, axis: int, own: Partition, across: Partition, moves: Moves
) -> None:
    """Give each the line that fits worst, which can only be cheaper alone."""
    sizes = own.sizes()
    if sizes.all():
        return
    empty = np.flatnonzero(sizes == 0).tolist()
    excess = loss.excess(axis, across, moves.costs)
    for line in np.argsort(-excess, kind="stable"):
        if not empty or excess[line] <= 0:
            return
        if sizes[own.labels[line]] > 1:
            sizes[own.labels[line]] -= 1
            own.labels[line] = empty.pop()


def _propose(loss: Loss, sides: list[Partition], axis: int, rng: np.random.Generator) -> float:
    """Take the proposal if it is cheaper, and return the share of the cost that it saves."""
    own, across = sides[axis], sides[1 - axis]
    if own.n_clusters in (1, len(own.labels)):
        return 0.0
    labels = regroup(*loss.profiles(axis, own, across, rng), own, rng)
    if (labels == own.labels).all():
        return 0.0
    sides[axis], cost = _settle(loss, axis, own, across, 1)
    proposal = Partition(labels, own.n_clusters)
    proposal, new_cost = _settle(loss, axis, proposal, across, _PROPOSAL_STEPS)
    if new_cost >= cost - 1e-9 * abs(cost):
        return 0.0
    sides[axis] = proposal
    return (cost - new_cost) / max(abs(cost), abs(new_cost))
