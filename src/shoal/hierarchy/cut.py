"""Flat clusters from a tree, each cut in linear time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.engine.arrays import Flags, Floats, Indexes, frozen
from shoal.engine.kernel import kernel
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.geometry.checks import as_integer, as_numbers
from shoal.geometry.dendrogram import as_tree
from shoal.geometry.union_find import number_by_first_row


def cut_tree(
    Z: Any, n_clusters: ArrayLike | None = None, height: ArrayLike | None = None
) -> Indexes:
    """Each row's cluster, numbered by first row, with one column for each cut.

    `n_clusters` or `height` is one value or several. A cut into k clusters applies the first n - k
    merges, and so gives exactly k whatever the heights. A cut at a height applies the merges that
    are below it, with all the merges under them. With neither, column i is the cut after i merges.
    """
    if n_clusters is not None and height is not None:
        raise ValueError("Give n_clusters or height, not both")
    children, heights = as_tree(Z)
    size = len(children) + 1
    levels: Any = np.arange(size - 1)
    if height is not None:
        limits: Any = as_numbers(height, "height").ravel()
        if np.isnan(limits).any():
            raise ValueError("height must be a number, got NaN")
        levels = subtree_heights(children, heights)
    elif n_clusters is not None:
        counts = np.ravel(n_clusters).tolist()
        counts = [int(k) if isinstance(k, float) and k.is_integer() else k for k in counts]
        limits = [size - as_integer(k, "n_clusters", 1, size) for k in counts]
    else:
        limits = range(size)
    job = f"A table of {len(limits):,} cuts of {size:,} points"
    require_memory(8 * size * len(limits), job, "give a few values of n_clusters or height")
    labels = np.empty((len(limits), size), np.intp)

    def cut(start: int, stop: int) -> None:
        for at in range(start, stop):
            labels[at] = number_by_first_row(groups_after(children, levels < limits[at])[:size])

    parallel(cut, len(limits), grain=2**15 // size + 1, stage="cutting")
    return labels.T


def groups_after(children: Indexes, applied: Flags) -> Indexes:
    """For each node, one row of its cluster once the flagged merges are applied."""
    groups = np.empty(2 * len(children) + 1, np.intp)
    _fill_groups(frozen(children), applied, groups)
    return groups


def subtree_heights(children: Indexes, heights: Floats) -> Floats:
    """For each merge, the greatest height at or under it."""
    tops = np.array(heights)
    _raise_to_children(frozen(children), tops)
    return tops


@kernel
def _fill_groups(children: Indexes, applied: Flags, groups: Indexes) -> None:
    size = len(children) + 1
    for row in range(size):
        groups[row] = row
    for step in range(size - 1):
        groups[size + step] = groups[children[step, 0]]
    for step in range(size - 2, -1, -1):
        if applied[step]:
            groups[children[step, 0]] = groups[children[step, 1]] = groups[size + step]


@kernel
def _raise_to_children(children: Indexes, tops: Floats) -> None:
    size = len(children) + 1
    for step in range(size - 1):
        for side in range(2):
            if children[step, side] >= size:
                tops[step] = max(tops[step], tops[children[step, side] - size])
