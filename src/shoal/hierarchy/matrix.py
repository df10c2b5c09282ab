"""SciPy's linkage matrix: row i joins two nodes into node n + i, with its height and its size."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.prefetch import prefetch
from shoal.geometry.checks import as_numbers

# The columns of the disjoint sets. A root's link is the complement of its node's number.
_LINK, _SIZE = range(2)
_AHEAD = 16


def linkage_matrix(sources: Integers, targets: Integers, heights: Floats) -> Floats:
    """The tree that a spanning tree's edges make when they are joined in the order given."""
    matrix = np.empty((len(heights), 4))
    sets = np.empty((len(heights) + 1, 2), np.int32)
    _join_edges(frozen(sources, np.intp), frozen(targets, np.intp), frozen(heights), sets, matrix)
    return matrix


def as_tree(Z: Any) -> tuple[Indexes, Floats]:
    """The children and the heights of a linkage matrix, once it is checked."""
    matrix = as_numbers(Z, "Z")
    if matrix.ndim != 2 or matrix.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, with 4 columns, got shape {matrix.shape}")
    size, nodes, heights = len(matrix) + 1, matrix[:, :2], frozen(matrix[:, 2], np.float64)
    exists = (nodes >= 0) & (nodes < np.arange(size, 2 * size - 1)[:, None])
    _refuse_rows(~exists | (nodes != np.floor(nodes)), "joins a node that does not exist yet")
    children = frozen(nodes, np.intp)
    _refuse_rows(np.bincount(children.ravel())[children] > 1, "joins a node that is used twice")
    _refuse_rows(~(heights >= 0), "has a height that is negative or NaN")
    return children, heights


def leaf_spans(children: Indexes) -> tuple[Indexes, Indexes]:
    """For each node, the position of its first leaf from the left, and its number of leaves."""
    starts, sizes = (
        np.zeros(2 * len(children) + 1, np.intp),
        np.ones(2 * len(children) + 1, np.intp),
    )
    _fill_spans(frozen(children), starts, sizes)
    return starts, sizes


def _refuse_rows(faults: Any, fault: str) -> None:
    if faults.any():
        raise ValueError(f"Z is no linkage matrix: row {np.nonzero(faults)[0][0]} {fault}")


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


@kernel
def _fill_spans(children: Indexes, starts: Indexes, sizes: Indexes) -> None:
    size = len(children) + 1
    for step in range(size - 1):
        sizes[size + step] = sizes[children[step, 0]] + sizes[children[step, 1]]
    for step in range(size - 2, -1, -1):
        left, right = children[step, 0], children[step, 1]
        starts[left], starts[right] = starts[size + step], starts[size + step] + sizes[left]
