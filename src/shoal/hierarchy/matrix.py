"""Builds SciPy's linkage matrix: row i joins two nodes into node n + i, with a height and size."""

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.prefetch import prefetch

# The columns of the disjoint sets. A root's link is the complement of its node's number.
_LINK, _SIZE = range(2)
_AHEAD = 16


def linkage_matrix(sources: Integers, targets: Integers, heights: Floats) -> Floats:
    """The tree that a spanning tree's edges make when they are joined in the order given."""
    matrix = np.empty((len(heights), 4))
    sets = np.empty((len(heights) + 1, 2), np.int32)
    _join_edges(frozen(sources, np.intp), frozen(targets, np.intp), frozen(heights), sets, matrix)
    return matrix


@kernel
def _join_edges(
    sources: Indexes, targets: Indexes, heights: Floats, sets: Integers, matrix: Floats
) -> None:
    for row in range(len(sets)):
        sets[row, _LINK], sets[row, _SIZE] = ~row, 1
    for step in range(len(heights)):
        ahead = min(step + _AHEAD, len(heights) - 1)
        prefetch(sets, 2 * sources[ahead])
        prefetch(sets, 2 * targets[ahead])
        one, other = _root(sets, sources[step]), _root(sets, targets[step])
        node, other_node = ~sets[one, _LINK], ~sets[other, _LINK]
        size = sets[one, _SIZE] + sets[other, _SIZE]
        matrix[step, 0], matrix[step, 1] = min(node, other_node), max(node, other_node)
        matrix[step, 2], matrix[step, 3] = heights[step], size
        larger = one if sets[one, _SIZE] >= sets[other, _SIZE] else other
        sets[one + other - larger, _LINK] = larger
        sets[larger, _LINK], sets[larger, _SIZE] = ~(len(sets) + step), size


@inline
def _root(sets: Integers, row: int) -> int:
    # The first two steps take no branch, since how many are needed cannot be predicted.
    root = row
    for _ in range(2):
        link = sets[np.uint64(root), _LINK]
        root = link if link >= 0 else root
    while sets[root, _LINK] >= 0:
        root = sets[row, _LINK] = sets[root, _LINK]
    return root
