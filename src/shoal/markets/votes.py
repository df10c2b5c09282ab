"""Placing a node by the markets of the nodes it is linked to.

A market's member sends a share p of its links into the market, which has a share s of all links.
So a link inside is evidence log(p / s) for membership, and one outside log((1 - p) / (1 - s)).
A node whose links fall much as anyone's do, as a reseller's, belongs to no market.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import allocating_kernel, kernel
from shoal.engine.pool import parallel
from shoal.markets.graph import Graph, Labels, Links

# The log of the prior chance of belonging to no market.
NO_MARKET = math.log(0.01)


class Odds(NamedTuple):
    """A node with n of its d links in market c scores prior + n * inside + (d - n) * outside."""

    prior: Floats
    inside: Floats
    outside: Floats


def odds_of(blocks: Integers, labels: Labels, side: int, loyalty: float = 1.0) -> Odds:
    """`loyalty` moves p from s, at 0, to its estimate, at 1, on the scale of log odds."""
    odds = Odds(*np.empty((3, len(blocks) - 1)))
    _write_odds(frozen(blocks.T if side else blocks), frozen(labels[side]), loyalty, *odds)
    return odds


def vote(graph: Graph, labels: Labels, side: int, blocks: Integers, even: bool = False) -> Indexes:
    """The likeliest market of each node of one side, given the other side's.

    Larger markets are likelier, unless the priors are to be `even`.
    """
    # Half the usual loyalty is enough to stay out of "no market": a large advertiser runs out of
    # keywords at home, and some serve two markets.
    strict, lenient = (odds_of(blocks, labels, side, loyalty) for loyalty in (1.0, 0.5))
    if even:
        strict.prior[:] = lenient.prior[:] = -math.log(max(len(strict.prior), 1))
    chosen = np.empty(graph.shape[side], np.intp)
    arguments = graph.links[side], frozen(labels[1 - side]), strict, lenient, chosen
    parallel(_vote, len(chosen), *arguments, grain=2000)
    return chosen


@allocating_kernel
def _vote(
    start: int, stop: int, links: Links, other: Indexes, odds: Odds, lenient: Odds, chosen: Indexes
) -> None:
    votes = np.zeros(len(odds.prior) + 1, np.int64)
    met = np.empty(len(votes) + 1, np.int64)
    for node in range(start, stop):
        n_met = 0
        for at in range(links.starts[node], links.starts[node + 1]):
            market = other[links.targets[at]]
            met[n_met] = market
            n_met += votes[market] == 0
            votes[market] += 1
        total = links.starts[node + 1] - links.starts[node] - votes[-1]
        best, best_score, best_votes = -1, -np.inf, 0
        for i in range(n_met):
            market = met[i]
            n, votes[market] = votes[market], 0
            if market >= 0:
                score = odds.prior[market] + n * odds.inside[market]
                score += (total - n) * odds.outside[market]
                if score > best_score or (score == best_score and market < best):
                    best, best_score, best_votes = market, score, n
        if best >= 0 and best_score < NO_MARKET:
            score = lenient.prior[best] + best_votes * lenient.inside[best]
            if score + (total - best_votes) * lenient.outside[best] < NO_MARKET:
                best = -1
        chosen[node] = best


@kernel
def _write_odds(
    blocks: Integers, own: Indexes, loyalty: float, prior: Floats, inside: Floats, outside: Floats
) -> None:
    sizes, sent, received = prior, inside, outside
    sizes[:], sent[:], received[:] = 0.5, 0, 0
    n_placed, total = len(sizes) / 2, 0
    for market in own:
        if market >= 0:
            sizes[market] += 1
            n_placed += 1
    for a in range(len(sizes)):
        for b in range(len(sizes)):
            sent[a], received[b] = sent[a] + blocks[a, b], received[b] + blocks[a, b]
            total += blocks[a, b]
    for a in range(len(sizes)):
        share = (received[a] + 0.5) / (total + 1)
        home = (blocks[a, a] + share) / (sent[a] + 1)
        lift = max(home / (1 - home) * (1 - share) / share, 1) ** loyalty
        home = lift * share / (lift * share + 1 - share)
        prior[a], inside[a] = math.log(sizes[a] / n_placed), math.log(home / share)
        outside[a] = math.log((1 - home) / (1 - share))
