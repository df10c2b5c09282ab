"""Which markets are really one, by the length of a description of the log.

In the model, a pair's rate is the product of its two degrees and a density: one for each market,
and one for everything between markets. A market is worth keeping if it adds more log-likelihood
than it costs to name its members and its density, a cost that chance alone does not repay.
"""

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.markets.graph import Labels, market_sizes


def merges(blocks: Integers, labels: Labels, down_to: int | None = None) -> Indexes:
    """Each market's number once all are merged that should be, or once `down_to` are left."""
    pairs = blocks[:-1, :-1].astype(np.float64)
    sizes = np.array([market_sizes(each, len(pairs)) for each in labels], np.float64)
    names = np.arange(len(pairs))
    while len(pairs) > (down_to or 1):
        # Markets that share no pair stay apart, unless their number is set.
        are_open = pairs + pairs.T > 0 if down_to is None else np.ones(pairs.shape, bool)
        first, second = np.nonzero(np.triu(are_open, 1))
        gains = merge_gains(pairs, sizes, first, second)
        order = np.argsort(-gains, kind="stable")[: len(pairs)]
        if down_to is None:
            order = order[gains[order] > 0]
        if not len(order):
            break
        # While there are many markets, merges of unrelated ones can be made together.
        most = max(1, (len(pairs) - (down_to or 1)) // 8)
        into = _joined(first[order], second[order], len(pairs), most)
        names, sizes = into[names], _summed(sizes, into)
        pairs = _summed(_summed(pairs, into).T, into).T
    return names


def merge_gains(pairs: Floats, sizes: Floats, first: Indexes, second: Indexes) -> Floats:
    """How much shorter the description gets if each first market is merged with its second."""
    sent, received, inside, total = (
        pairs.sum(axis=1),
        pairs.sum(axis=0),
        pairs.diagonal(),
        pairs.sum(),
    )
    room, between = sent * received, pairs[first, second] + pairs[second, first]
    new_room = sent[first] * received[second] + sent[second] * received[first]
    outside, outer_room = total - inside.sum(), total**2 - room.sum()

    apart = _fit(inside, room) + _fit(sizes, 1).sum(axis=0)
    together = _fit(inside[first] + inside[second] + between, room[first] + room[second] + new_room)
    together += _fit(sizes[:, first] + sizes[:, second], 1).sum(axis=0)
    rest = _fit(outside - between, outer_room - new_room) - _fit(outside, outer_room)
    gains: Floats = together - apart[first] - apart[second] + rest + np.log(total + 1)
    return gains


def saving(blocks: Integers, labels: Labels) -> float:
    """How much shorter the description is than with all the markets as one."""
    pairs = blocks[:-1, :-1].astype(np.float64)
    sizes = np.array([market_sizes(each, len(pairs)) for each in labels], np.float64)
    inside, room, total = pairs.diagonal(), pairs.sum(axis=1) * pairs.sum(axis=0), pairs.sum()
    fit = _fit(inside, room).sum() + _fit(total - inside.sum(), total**2 - room.sum())
    fit += _fit(sizes, sizes.sum(axis=1, keepdims=True)).sum() - _fit(total, total**2)
    return float(fit - max(len(pairs) - 1, 0) * np.log(total + 1))


def _fit(count: Floats, room: Floats | int) -> Floats:
    """The Poisson log-likelihood of a count at its own density, but for terms that cancel."""
    fit: Floats = count * np.log(np.maximum(count, 1) / np.maximum(room, 1))
    return fit


def _joined(first: Indexes, second: Indexes, n_markets: int, most: int) -> Indexes:
    """New numbers after merging the leading pairs in which each is the other's best partner."""
    into = np.arange(n_markets)
    seen: set[int] = set()
    for a, b in zip(first.tolist(), second.tolist(), strict=True):
        if most and a not in seen and b not in seen:
            into[b] = a
            most -= 1
        seen |= {a, b}
    return np.unique(into, return_inverse=True)[1]


def _summed(table: Floats, into: Indexes) -> Floats:
    order = np.argsort(into, kind="stable")
    starts = np.flatnonzero(np.diff(into[order], prepend=-1))
    return np.add.reduceat(table[:, order], starts, axis=1)
