"""Sums by node, for one step of a walk whose cost does not grow with the log.

A small hash table stays in the cache, and belongs to one call, so queries can run concurrently.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import inline, kernel
from shoal.markets.graph import Links


class Tally(NamedTuple):
    """The nodes met so far, in that order."""

    slots: Integers
    n_met: Integers
    nodes: Indexes
    sums: Floats
    first_source: Integers


def new_tally(capacity: int) -> Tally:
    return Tally(
        np.zeros(2 << capacity.bit_length(), np.int32),
        np.zeros(1, np.int64),
        np.empty(capacity, np.intp),
        np.empty(capacity),
        np.empty(capacity, np.int32),
    )


@kernel
def admit(tally: Tally, nodes: Integers, most: int) -> int:
    """Meet the nodes in order until `most` were new, and return the number met in all."""
    enough = tally.n_met[0] + most
    for node in nodes:
        if tally.n_met[0] == enough:
            break
        _place(tally, node)
    return int(tally.n_met[0])


@kernel
def spread(tally: Tally, links: Links, sources: Integers, weights: Floats, budget: int) -> int:
    """Add each source's weight to the nodes it links to, and return the number met in all.

    Past `budget` links, of which there must be one for each source, the sources with the most
    are sampled evenly. They say the least about any one node.
    """
    cap = budget // max(len(sources), 1)
    while cap < budget and _visits(links, sources, 2 * cap) <= budget:
        cap *= 2
    for i, source in enumerate(sources):
        first, end = links.starts[source], links.starts[source + 1]
        step = max(1, (end - first + cap - 1) // cap)
        for at in range(first + source % step, end, step):
            place = _place(tally, links.targets[at])
            tally.sums[place] += weights[i]
            if tally.first_source[place] < 0:
                tally.first_source[place] = source
    return int(tally.n_met[0])


@inline
def _visits(links: Links, sources: Integers, cap: int) -> int:
    total = 0
    for source in sources:
        total += min(cap, links.starts[source + 1] - links.starts[source])
    return total


@inline
def _place(tally: Tally, node: int) -> int:
    mask = len(tally.slots) - 1
    slot = (node * 2654435761 >> 11) & mask
    while tally.slots[slot]:
        if tally.nodes[tally.slots[slot] - 1] == node:
            return int(tally.slots[slot] - 1)
        slot = (slot + 1) & mask
    place = tally.n_met[0]
    tally.n_met[0] = tally.slots[slot] = place + 1
    tally.nodes[place], tally.sums[place], tally.first_source[place] = node, 0.0, -1
    return int(place)
