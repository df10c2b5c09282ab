"""Disjoint sets that threads may join at once, without locks.

A root is its own parent and the lowest member of its set. Links only point down, so no
interleaving makes a cycle, and the final sets and roots do not depend on the order of the joins.
"""

import numpy as np

from shoal.engine.arrays import Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.engine.scalar import read_shared, replace_shared, write_shared


@inline
def find(parents: Integers, member: int) -> int:
    parent = read_shared(parents, member)
    while parent != member:
        grandparent = read_shared(parents, parent)
        if grandparent == parent:
            return int(parent)
        write_shared(parents, member, grandparent)
        member, parent = grandparent, read_shared(parents, grandparent)
    return member


@inline
def join(parents: Integers, one: int, other: int) -> bool:
    """Merge two members' sets, and say whether they were apart."""
    while True:
        one, other = find(parents, one), find(parents, other)
        if one == other:
            return False
        if replace_shared(parents, max(one, other), max(one, other), min(one, other)):
            return True


def connect(size: int, sources: Indexes, targets: Indexes) -> Integers:
    """For each member, the lowest one that the edges connect it to."""
    parents = np.arange(size, dtype=np.int32)
    _join_all(parents, sources, targets)
    find_roots(parents)
    return parents


@kernel
def _join_all(parents: Integers, sources: Indexes, targets: Indexes) -> None:
    for edge in range(len(sources)):
        join(parents, sources[edge], targets[edge])


def number_by_first_row(groups: Integers, n_groups: int = 0) -> Indexes:
    """Renumber groups from 0, in order of appearance. -1 stays -1.

    The old numbers lie below `n_groups` or below the number of rows.
    """
    labels = np.empty(len(groups), np.intp)
    _number(groups, np.zeros(max(len(groups), n_groups), np.int32), labels)
    return labels


@kernel
def _number(groups: Integers, numbers: Integers, labels: Indexes) -> None:
    # Numbers start from 1, so that zeroed pages, which cost nothing until used, mean "unseen".
    count = 0
    for row in range(len(groups)):
        group = groups[row]
        if group >= 0 and not numbers[group]:
            count += 1
            numbers[group] = count
        labels[row] = numbers[group] - 1 if group >= 0 else -1


@kernel
def find_roots(parents: Integers) -> None:
    """Point each member straight at its root. Entries of -1 are no members."""
    for member in range(len(parents)):
        if parents[member] >= 0:
            parents[member] = parents[parents[member]]
