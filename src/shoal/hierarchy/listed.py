"""Finds clusters' nearest others from their members' lists of neighbors, without measuring.

A pair that a list leaves out is no nearer than its last entry. That bounds the distance to every
cluster from below, and gives it outright if all the pairs are listed.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.geometry.heap import Neighbors
from shoal.geometry.space import Space
from shoal.hierarchy.blocks import Group
from shoal.hierarchy.methods import COMPLETE

_NEIGHBORS = 32
# Clusters of more members than this, on average, rarely have all their pairs listed.
_LARGEST_MEAN = 2
# Covers the rounding of a difference of two sums.
_MARGIN = 1e-12


class _Tallies(NamedTuple):
    """For each cluster, over its pairs that one cluster's lists hold. Zero between uses."""

    n_pairs: Indexes
    known: Floats  # Their part of the distance
    assumed: Floats  # What their lists' last entries would have given


def list_neighbors(space: Space, group: Group) -> Neighbors | None:
    """Each member's nearest members, in a line for each row of the space, if that can pay."""
    if len(group.members) > _LARGEST_MEAN * (len(group.starts) - 1):
        return None
    is_member = np.zeros(space.size, bool)
    is_member[group.members] = True
    return space.nearest(min(_NEIGHBORS, len(group.members)), members=is_member)


def settle(
    method: int,
    lists: Neighbors,
    clusters: Indexes,
    group: Group,
    partners: Indexes,
    bounds: Floats,
) -> None:
    """Give each cluster that has no partner its nearest other, or else perhaps a higher bound."""
    owners, shares = np.empty(len(partners), np.intp), np.empty(len(partners))
    owners[group.members] = np.arange(len(clusters)).repeat(np.diff(group.starts))
    shares[group.members] = group.shares
    count = len(clusters)
    tallies = _Tallies(np.zeros(count, np.intp), np.zeros(count), np.zeros(count))
    _settle(method, lists, clusters, group, owners, shares, tallies, partners, bounds)


@kernel
def _settle(
    method: int,
    lists: Neighbors,
    clusters: Indexes,
    group: Group,
    owners: Indexes,
    shares: Floats,
    tallies: _Tallies,
    partners: Indexes,
    bounds: Floats,
) -> None:
    n_pairs, known, assumed = tallies
    for own, cluster in enumerate(clusters):
        members = group.members[group.starts[own] : group.starts[own + 1]]
        mean, least, most = 0.0, math.inf, 0.0
        for member in members:
            last = lists.distances[member, -1]
            mean, least, most = mean + shares[member] * last, min(least, last), max(most, last)
        if partners[cluster] >= 0 or most == math.inf:
            continue
        for member in members:
            for at, row in enumerate(lists.rows[member]):
                other, gap = owners[row], lists.distances[member, at]
                share = shares[member] * shares[row]
                n_pairs[other] += 1
                assumed[other] += share * lists.distances[member, -1]
                is_complete = method == COMPLETE
                known[other] = max(known[other], gap) if is_complete else known[other] + share * gap
        partner, best = -1, most if method == COMPLETE else mean
        for member in members:
            for row in lists.rows[member]:
                other = owners[row]
                size, value = group.starts[other + 1] - group.starts[other], known[other]
                is_whole = n_pairs[other] == len(members) * size
                if not is_whole:
                    rest = max(0.0, mean * (1 - _MARGIN) - assumed[other])
                    value = max(value, least) if method == COMPLETE else value + rest
                if n_pairs[other] and other != own and value < best:
                    partner, best = clusters[other] if is_whole else -1, value
                n_pairs[other], known[other], assumed[other] = 0, 0.0, 0.0
        partners[cluster] = partner
        bounds[cluster] = best if partner >= 0 else max(best, bounds[cluster])
