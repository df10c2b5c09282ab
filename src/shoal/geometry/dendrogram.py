"""Reads SciPy's linkage matrix, whose row i joins two nodes into node n + i, as a tree."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes, frozen
from shoal.engine.kernel import kernel
from shoal.geometry.checks import as_numbers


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
def _fill_spans(children: Indexes, starts: Indexes, sizes: Indexes) -> None:
    size = len(children) + 1
    for step in range(size - 1):
        sizes[size + step] = sizes[children[step, 0]] + sizes[children[step, 1]]
    for step in range(size - 2, -1, -1):
        left, right = children[step, 0], children[step, 1]
        starts[left], starts[right] = starts[size + step], starts[size + step] + sizes[left]
