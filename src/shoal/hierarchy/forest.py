"""The clusters of an unfinished tree, which one algorithm can hand on to another.

A cluster goes by one of its rows, the head of a linked list of its members.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, Reals, frozen
from shoal.engine.kernel import helper, inline, kernel
from shoal.geometry.copies import first_copies
from shoal.hierarchy.matrix import linkage_matrix
from shoal.hierarchy.methods import MEDIAN, WEIGHTED


class Forest(NamedTuple):
    method: int
    masses: Floats  # A cluster's size, or 1 where parts count equally; 0 once it is absorbed
    weights: Floats  # A member's part of its cluster's mass
    following: Integers  # The next member, or -1
    lasts: Integers
    n_merges: Integers  # One number
    pairs: Indexes  # The two clusters of each merge, as two rows
    heights: Floats


def new_forest(size: int, method: int) -> Forest:
    return Forest(
        method,
        np.ones(size),
        np.ones(size),
        np.full(size, -1, np.int32),
        np.arange(size, dtype=np.int32),
        np.zeros(1, np.int64),
        np.empty((2, size - 1), np.intp),
        np.empty(size - 1),
    )


def count_clusters(forest: Forest) -> int:
    return len(forest.masses) - int(forest.n_merges[0])


def finished_matrix(forest: Forest, *, by_height: bool) -> Floats:
    """SciPy's matrix, with the merges in the order that they were made in or by height."""
    pairs, heights = forest.pairs, forest.heights
    if by_height:
        _lift_above_parts(pairs, heights, np.zeros(len(forest.masses)))
        order = np.argsort(heights, kind="stable")
        pairs, heights = pairs.take(order, axis=1), heights[order]
    return linkage_matrix(pairs[0], pairs[1], heights)


def merge_copies(forest: Forest, points: Reals) -> None:
    """Merge identical rows, which then count as one member: piles would slow every search."""
    # A few columns tell most wide rows apart.
    few = frozen(points[:, :: points.shape[1] // 8]) if points.shape[1] >= 128 else None
    if few is None or (first_copies(few) != np.arange(len(few))).any():
        _merge_copies(forest, first_copies(points))


def members_of(forest: Forest, clusters: Indexes) -> tuple[Indexes, Floats, Indexes]:
    """The members cluster by cluster, their shares of their clusters, and where each one starts."""
    size = len(forest.masses)
    members, shares = np.empty(size, np.intp), np.empty(size)
    starts = np.zeros(len(clusters) + 1, np.intp)
    _list_members(forest, clusters, members, shares, starts)
    return members[: starts[-1]], shares[: starts[-1]], starts


@helper
def merge(forest: Forest, kept: int, absorbed: int, height: float) -> None:
    forest.following[forest.lasts[kept]] = absorbed
    forest.lasts[kept] = forest.lasts[absorbed]
    _record(forest, kept, absorbed, height)
    member = kept if forest.method == WEIGHTED else -1
    while member >= 0:
        forest.weights[member] *= 0.5
        member = forest.following[member]


@inline
def share_of(forest: Forest, part: int, other: int) -> float:
    """How much a cluster counts in its merge with another."""
    return float(forest.masses[part] / (forest.masses[part] + forest.masses[other]))


@inline
def _record(forest: Forest, kept: int, absorbed: int, height: float) -> None:
    step = forest.n_merges[0]
    forest.pairs[0, step], forest.pairs[1, step], forest.heights[step] = kept, absorbed, height
    forest.n_merges[0] = step + 1
    if forest.method != WEIGHTED and forest.method != MEDIAN:
        forest.masses[kept] += forest.masses[absorbed]
    forest.masses[absorbed] = 0


@kernel
def _merge_copies(forest: Forest, firsts: Indexes) -> None:
    for row, first in enumerate(firsts):
        if first != row:
            _record(forest, first, row, 0.0)
            forest.weights[first] = forest.masses[first]


@kernel
def _list_members(
    forest: Forest, clusters: Indexes, members: Indexes, shares: Floats, starts: Indexes
) -> None:
    count = 0
    for at, cluster in enumerate(clusters):
        member = cluster
        while member >= 0:
            members[count], shares[count] = member, forest.weights[member] / forest.masses[cluster]
            count += 1
            member = forest.following[member]
        starts[at + 1] = count


@kernel
def _lift_above_parts(pairs: Indexes, heights: Floats, tops: Floats) -> None:
    """Rounding can put a merge just below one of its parts, which sorting must not act on."""
    for step in range(len(heights)):
        kept, absorbed = pairs[0, step], pairs[1, step]
        heights[step] = tops[kept] = max(heights[step], tops[kept], tops[absorbed])
