"""MOSAIC: merge the neighboring groups whose union raises the fitness most.

The paper merges on when the fitness falls, in the hope of a later gain. Here that would first fuse
all the dull cells into one. Instead, once no pair gains, two regions may be joined through one
group between them, and merging resumes.

Choo, Jiamthapthaksin, Chen, Celepcikay, Giusti and Eick (2007), "MOSAIC: a proximity graph
approach for agglomerative clustering".
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper, kernel
from shoal.regions.cells import Graph
from shoal.regions.groups import NONE, Groups, Rule, reward

# A smaller relative gain is rounding.
LEAST_GAIN = 1e-12


class _Offers(NamedTuple):
    """Each group's best merger, as last seen. Of two neighbors, the one that changed later has
    seen their true gain, so the best offer of all is right unless its partner has changed since."""

    gains: Floats
    partners: Indexes
    partner_sizes: Floats
    waiting: Indexes  # The groups that may have an offer
    seen: Indexes  # By head, the last scan that met the group. The spare entry counts the scans.
    around: Indexes


def merge_groups(rule: Rule, graph: Graph, groups: Groups) -> None:
    size = len(groups.heads)
    partners, waiting, seen, around = np.zeros((4, size + 1), np.intp)
    offers = _Offers(np.zeros(size), partners, np.zeros(size), waiting, seen, around)
    _merge(rule, graph, groups, offers)


@kernel
def _merge(rule: Rule, graph: Graph, groups: Groups, offers: _Offers) -> None:
    heads, waiting = groups.heads, offers.waiting
    n_waiting = 0
    for head in range(len(heads)):
        if heads[head] == head and _make_offer(rule, graph, groups, offers, head):
            waiting[n_waiting] = head
            n_waiting += 1
    _take_offers(rule, graph, groups, offers, n_waiting)
    has_grown = True
    while has_grown:
        has_grown = False
        for head in range(len(heads)):
            if heads[head] == head and _bridge(rule, graph, groups, offers, head):
                has_grown = True
                waiting[0] = heads[head]
                n_waiting = int(_make_offer(rule, graph, groups, offers, heads[head]))
                _take_offers(rule, graph, groups, offers, n_waiting)


@helper
def _take_offers(rule: Rule, graph: Graph, groups: Groups, offers: _Offers, n_waiting: int) -> None:
    gains, waiting = offers.gains, offers.waiting
    while True:
        best, most, kept = -1, 0.0, 0
        for at in range(n_waiting):
            head = waiting[at]
            waiting[kept] = head
            kept += gains[head] > 0
            if gains[head] > most:
                best, most = head, gains[head]
        n_waiting = kept
        if best < 0:
            return
        partner = offers.partners[best]
        if groups.heads[partner] == partner and (
            groups.sums[partner, 0] == offers.partner_sizes[best]
        ):
            _absorb(rule, groups, best, partner)
            gains[partner] = 0.0
        _make_offer(rule, graph, groups, offers, best)


@helper
def _make_offer(rule: Rule, graph: Graph, groups: Groups, offers: _Offers, head: int) -> bool:
    offers.gains[head] = 0.0
    for at in range(_list_neighbors(graph, groups, offers, head)):
        other = offers.around[at]
        apart = groups.rewards[head] + groups.rewards[other]
        gain = reward(rule, groups, head, other, NONE) - apart
        if gain > max(offers.gains[head], LEAST_GAIN * apart):
            offers.gains[head], offers.partners[head] = gain, other
            offers.partner_sizes[head] = groups.sums[other, 0]
    return bool(offers.gains[head] > 0)


@helper
def _bridge(rule: Rule, graph: Graph, groups: Groups, offers: _Offers, middle: int) -> bool:
    """Join the best two regions that touch the group `middle` through it, if that gains."""
    rewards, count = groups.rewards, _list_neighbors(graph, groups, offers, middle)
    most, left, right = 0.0, -1, -1
    for i in range(count):
        for j in range(i):
            one, other = offers.around[i], offers.around[j]
            if rewards[one] > 0 and rewards[other] > 0:
                apart = rewards[one] + rewards[other] + rewards[middle]
                gain = reward(rule, groups, one, other, middle) - apart
                if gain > max(most, LEAST_GAIN * apart):
                    most, left, right = gain, one, other
    if left >= 0:
        _absorb(rule, groups, left, middle)
        _absorb(rule, groups, left, right)
    return left >= 0


@helper
def _list_neighbors(graph: Graph, groups: Groups, offers: _Offers, head: int) -> int:
    seen, count, cell = offers.seen, 0, head
    seen[-1] += 1
    scan = seen[head] = seen[-1]
    while cell >= 0:
        for at in range(graph.starts[cell], graph.starts[cell + 1]):
            other = groups.heads[graph.neighbors[at]]
            if seen[other] != scan:
                seen[other], offers.around[count] = scan, other
                count += 1
        cell = groups.following[cell]
    return count


@helper
def _absorb(rule: Rule, groups: Groups, head: int, other: int) -> None:
    heads, following, sums, rewards = groups
    rewards[head], rewards[other] = reward(rule, groups, head, other, NONE), 0.0
    for j in range(sums.shape[1]):
        sums[head, j] += sums[other, j]
    last = other
    heads[last] = head
    while following[last] >= 0:
        last = following[last]
        heads[last] = head
    following[last], following[head] = following[head], other
