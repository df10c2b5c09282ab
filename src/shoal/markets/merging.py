"""Which markets are really one, by the length of a description of the log.

In the model, a pair's rate is the product of its two degrees and a density: one for each market,
and one for everything between markets. A market is worth keeping if it adds more log-likelihood
than it costs to name its members and its density, a cost that chance alone does not repay.
"""

import math

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import helper, kernel
from shoal.markets.graph import Labels, market_sizes

# The lines of a table with a column for each market.
_ADVERTISERS, _KEYWORDS, _SENT, _RECEIVED, _GAIN = range(5)


def merges(blocks: Integers, labels: Labels, down_to: int | None = None) -> Indexes:
    """Each market's number once all are merged that should be, or once `down_to` are left."""
    pairs, table = _tables_of(blocks, labels)
    names, partners = np.arange(len(pairs)), np.empty(len(pairs), np.intp)
    _merge(pairs, table, down_to or 0, names, partners)
    numbers: Indexes = (names == np.arange(len(pairs))).cumsum() - 1
    return numbers[names]


def saving(blocks: Integers, labels: Labels) -> float:
    """How much shorter the description is than with all the markets as one."""
    return _saving(*_tables_of(blocks, labels))


def _tables_of(blocks: Integers, labels: Labels) -> tuple[Floats, Floats]:
    pairs = blocks[:-1, :-1].astype(np.float64)
    sizes = [market_sizes(each, len(pairs)) for each in labels]
    return pairs, np.array([*sizes, pairs.sum(axis=1), pairs.sum(axis=0), np.zeros(len(pairs))])


@helper
def _fit(count: float, room: float) -> float:
    """The Poisson log-likelihood of a count at its own density, but for terms that cancel."""
    return count * math.log(max(count, 1.0) / max(room, 1.0))


@helper
def _own_fit(inside: float, room: float, n_advertisers: float, n_keywords: float) -> float:
    return _fit(inside, room) + _fit(n_advertisers, 1.0) + _fit(n_keywords, 1.0)


@helper
def _market_fit(pairs: Floats, table: Floats, a: int) -> float:
    room = table[_SENT, a] * table[_RECEIVED, a]
    return _own_fit(pairs[a, a], room, table[_ADVERTISERS, a], table[_KEYWORDS, a])


@helper
def _outside(pairs: Floats, table: Floats) -> tuple[float, float, float]:
    """The number of all pairs, that of those between markets, and the room for the latter."""
    total = inside = room = 0.0
    for a in range(len(pairs)):
        total, inside = total + table[_SENT, a], inside + pairs[a, a]
        room += table[_SENT, a] * table[_RECEIVED, a]
    return total, total - inside, total**2 - room


@kernel
def _saving(pairs: Floats, table: Floats) -> float:
    total, outside, outer_room = _outside(pairs, table)
    fit, n_advertisers, n_keywords = _fit(outside, outer_room), 0.0, 0.0
    for a in range(len(pairs)):
        fit += _market_fit(pairs, table, a) - (a > 0) * math.log(total + 1)
        n_advertisers += table[_ADVERTISERS, a]
        n_keywords += table[_KEYWORDS, a]
    return fit - _own_fit(total, total**2, n_advertisers, n_keywords)


@helper
def _choose_partners(
    pairs: Floats, table: Floats, is_forced: bool, names: Indexes, partners: Indexes
) -> None:
    """For each market, the merge that shortens the description the most, and by how much."""
    total, outside, outer_room = _outside(pairs, table)
    for a in range(len(pairs)):
        partners[a], table[_GAIN, a] = -1, -np.inf if is_forced else 0.0
    for a in range(len(pairs)):
        before = _market_fit(pairs, table, a) + _fit(outside, outer_room) - math.log(total + 1)
        for b in range(a if names[a] == a else 0):
            between = pairs[a, b] + pairs[b, a]
            # Markets that share no pair stay apart, unless their number is set.
            if names[b] != b or not (between or is_forced):
                continue
            gain = _own_fit(
                pairs[a, a] + pairs[b, b] + between,
                (table[_SENT, a] + table[_SENT, b]) * (table[_RECEIVED, a] + table[_RECEIVED, b]),
                table[_ADVERTISERS, a] + table[_ADVERTISERS, b],
                table[_KEYWORDS, a] + table[_KEYWORDS, b],
            )
            room = table[_SENT, a] * table[_RECEIVED, b] + table[_SENT, b] * table[_RECEIVED, a]
            gain += (
                _fit(outside - between, outer_room - room) - _market_fit(pairs, table, b) - before
            )
            for one, other in (a, b), (b, a):
                if gain > table[_GAIN, one]:
                    partners[one], table[_GAIN, one] = other, gain


@helper
def _pour(table: Floats, source: int, into: int) -> None:
    for line in range(len(table)):
        table[line, into], table[line, source] = table[line, into] + table[line, source], 0


@kernel
def _merge(pairs: Floats, table: Floats, down_to: int, names: Indexes, partners: Indexes) -> None:
    """A merged market goes by its first member's name. A `down_to` of 0 goes by the evidence."""
    left = len(pairs)
    while left > down_to:
        _choose_partners(pairs, table, down_to > 0, names, partners)
        # While there are many markets, merges of unrelated ones can be made together.
        for done in range(max(1, (left - max(down_to, 1)) // 8)):
            first, most = -1, -np.inf
            for a, b in enumerate(partners):
                if b > a and partners[b] == a and table[_GAIN, a] > most:
                    first, most = a, table[_GAIN, a]
            if first < 0:
                if not done:
                    return
                break
            second, partners[first], left = partners[first], -1, left - 1
            _pour(table, second, first)
            _pour(pairs, second, first)
            for a in range(len(pairs)):
                pairs[first, a], pairs[second, a] = pairs[first, a] + pairs[second, a], 0
                names[a] = first if names[a] == second else names[a]
