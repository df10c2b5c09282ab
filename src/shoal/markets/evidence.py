"""Four estimates of the chance that an item is a query's next link.

An advertiser asks about keywords, and a keyword about advertisers. In the first case:

- market: the share of its bids that goes to the keyword's market, times the keyword's share there.
- neighbors: a walk to the advertisers with the most keywords in common, and on to their keywords.
- profile: the log's low-rank approximation, which sees leanings too weak to make a market.
- popularity: the keyword's share of all pairs.

They are computed for a shortlist: the best of the walk, of the likely markets and of the log.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, Reals, frozen
from shoal.markets.graph import KEYWORDS, Graph, Labels, count_markets, linked
from shoal.markets.tally import admit, new_tally, spread
from shoal.markets.votes import NO_MARKET, odds_of

SCORERS = MARKET, NEIGHBORS, PROFILE, POPULARITY = "market", "neighbors", "profile", "popularity"

_BUDGET = 12_000  # Links followed in each step of the walk
_MOST_SEEDS = 1500
_NEIGHBORS = 256
_DEPTH = 100  # Items taken from each list
_LEAST_SHARE = 0.05  # Of a query's links, for a market's list to be read
# A query's own links outweigh what is usual in its market once it has this many.
_MARKET_LINKS = 50
_RESELLER_FAVOR = 0.01
_NOBODY = frozen([], np.int32)


class Blend(NamedTuple):
    weights: dict[str, float]  # By scorer. They sum to 1.
    recall: dict[str, float]  # Of hidden pairs in the top ten, by scorer and for the "blend"
    n_hidden: int  # The pairs that this was measured on


class Query(NamedTuple):
    seeds: Integers  # The items that it is linked to
    weights: Floats  # How surely, up to 1
    profile: Reals
    itself: Integers = _NOBODY
    excluded: Integers = _NOBODY
    included: Integers = _NOBODY  # Items that head the shortlist


class Shortlist(NamedTuple):
    items: Indexes
    chances: Floats  # A row for each scorer
    neighbors: Integers  # The closest neighbor that has each item, or -1
    market: int  # The query's likeliest


class Evidence:
    def __init__(
        self, graph: Graph, labels: Labels, profiles: tuple[Reals, Reals], side: int
    ) -> None:
        """For queries from `side`."""
        self._graph, self._side, self._profiles = graph, side, profiles
        count = count_markets(labels)
        blocks = graph.blocks(labels, count)
        self._odds = odds_of(blocks, labels, side)
        destinations = (blocks.T if side else blocks).astype(np.float64)
        destinations[-1] += destinations.sum(axis=0) / max(graph.n_pairs, 1)
        self._destinations = destinations / np.maximum(destinations.sum(axis=1, keepdims=True), 1)
        self._markets = labels[1 - side] % (count + 1)
        self._popularity = graph.degrees[1 - side] / max(graph.n_pairs, 1)
        # Resellers' links say little about what a market's members want.
        are_placed = labels[side][graph.ends(side)] >= 0
        fans = np.bincount(graph.ends(1 - side), are_placed, graph.shape[1 - side]) + 0.1
        self._within_market = fans / np.bincount(self._markets, fans)[self._markets]
        # A reseller is likely to bid on any keyword, and so would head every answer.
        self._favor = np.where((labels[1 - side] < 0) & (side == KEYWORDS), _RESELLER_FAVOR, 1.0)
        self._dampers = [1 / np.sqrt(np.maximum(each, 1)) for each in graph.degrees]
        self._most_popular = frozen(np.argsort(-self._popularity, kind="stable"), np.int32)
        order = frozen(np.lexsort((-self._within_market, self._markets)), np.int32)
        self._best_by_market = np.split(
            order, self._markets[order].searchsorted(range(1, count + 1))
        )

    def query(self, node: int) -> Query:
        seeds = linked(self._graph.links[self._side], node)
        profile = self._profiles[self._side][node] / max(len(seeds), 1)
        return Query(seeds, np.ones(len(seeds)), profile, frozen([node], np.int32), seeds)

    def shortlist(self, query: Query, n: int) -> Shortlist:
        """At least n items, if there are that many."""
        shares, market = self._market_shares(query)
        likely = np.flatnonzero(shares >= _LEAST_SHARE).tolist()
        depth = max(_DEPTH, min(n, len(self._most_popular)))
        given = len(query.excluded) + len(query.included)
        tally = new_tally(min(given + depth * (len(likely) + 1) + _BUDGET, len(self._most_popular)))
        first = admit(tally, query.excluded, given)
        admit(tally, query.included, given)
        for each in likely:
            admit(tally, self._best_by_market[each], depth)
        listed = admit(tally, self._most_popular, depth)
        end = spread(tally, self._graph.links[self._side], *self._neighbors(query), _BUDGET)

        reached = listed + largest(tally.sums[listed:end], depth)
        places = np.concatenate([np.arange(first, listed), reached])
        items = tally.nodes[places]
        chances = np.empty((len(SCORERS), len(items)))
        chances[0] = shares[self._markets[items]] * self._within_market[items]
        total = tally.sums[first:end].sum()
        chances[1] = tally.sums[places] / total if total else chances[0]
        products = np.einsum("ij,j->i", self._profiles[1 - self._side][items], query.profile)
        chances[2] = np.maximum(products, 0)
        chances[3] = self._popularity[items]
        return Shortlist(items, chances * self._favor[items], tally.first_source[places], market)

    def _market_shares(self, query: Query) -> tuple[Floats, int]:
        """Where the next link goes. A query with few links may belong to any of a few markets."""
        counts = np.bincount(self._markets[query.seeds], query.weights, len(self._destinations))
        odds, placed = self._odds, counts[:-1]
        scores = odds.prior + placed * odds.inside + (placed.sum() - placed) * odds.outside
        scores = np.append(scores, NO_MARKET)
        likeliest = largest(scores, 5)
        belief = np.exp(scores[likeliest] - scores[likeliest[0]])
        usual = np.einsum("i,ij->j", belief / belief.sum(), self._destinations[likeliest])
        shares = (counts + _MARKET_LINKS * usual) / (counts.sum() + _MARKET_LINKS)
        return shares, int(likeliest[0]) if likeliest[0] < len(placed) else -1

    def _neighbors(self, query: Query) -> tuple[Integers, Floats]:
        """The most alike first. Rare items count for more, and so do neighbors with few links."""
        side, step = self._side, len(query.seeds) // _MOST_SEEDS + 1
        seeds = frozen(query.seeds[::step])
        weights = query.weights[::step] * self._dampers[1 - side][seeds]
        tally = new_tally(min(_BUDGET + 1, self._graph.shape[side]))
        first = admit(tally, query.itself, 1)
        end = spread(tally, self._graph.links[1 - side], seeds, weights, _BUDGET)
        nodes = tally.nodes[first:end]
        likeness = tally.sums[first:end] * self._dampers[side][nodes]
        closest = largest(likeness, _NEIGHBORS)
        return frozen(nodes[closest], np.int32), likeness[closest] ** 2


def largest(values: Floats, count: int) -> Indexes:
    """The places of the largest values, in falling order, and the earliest on a tie."""
    if len(values) <= 2 * count:
        return np.argsort(-values, kind="stable")[:count]
    places = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return places[np.argsort(-values[places], kind="stable")[:count]]
